"""Lower triangular matrices, by blocks that skip their zeros. Torch's own routines do not."""

import torch
from torch import Tensor

SMALL = 96  # rows of a matrix that is inverted in one call
BLOCK = 256


def invert_lower_(lower: Tensor) -> Tensor:
    """Replace each matrix of (..., n, n) by its inverse."""
    size = lower.shape[-1]
    if size <= SMALL:
        identity = torch.eye(size, dtype=lower.dtype, device=lower.device)
        return lower.copy_(torch.linalg.solve_triangular(lower, identity, upper=False))
    half = size // 2
    first, last = invert_lower_(lower[..., :half, :half]), invert_lower_(lower[..., half:, half:])
    corner = lower[..., half:, :half]
    corner.copy_(times_transposed((corner @ first).mT, last).mT).neg_()
    return lower


def times_transposed(rows: Tensor, lower: Tensor) -> Tensor:
    """`rows @ lower.mT`, for (..., rows, n) and (..., n, n)."""
    if lower.shape[-1] <= BLOCK:
        return rows @ lower.mT
    ends = range(BLOCK, lower.shape[-1] + BLOCK, BLOCK)
    return torch.cat([rows[..., :end] @ lower[..., end - BLOCK : end, :end].mT for end in ends], -1)

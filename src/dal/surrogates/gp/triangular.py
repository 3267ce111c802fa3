"""Lower triangular matrices, by blocks that skip their zeros. Torch's own routines do not."""

import torch
from torch import Tensor

SMALL = 96  # rows of a matrix that is inverted in one call
BLOCK = 256


def lower_inverse(lower: Tensor) -> Tensor:
    """The inverses of (..., n, n)."""
    size = lower.shape[-1]
    if size <= SMALL:
        identity = torch.eye(size, dtype=lower.dtype, device=lower.device)
        return torch.linalg.solve_triangular(lower, identity, upper=False)
    half, inverse = size // 2, torch.zeros_like(lower)
    first = inverse[..., :half, :half] = lower_inverse(lower[..., :half, :half])
    last = inverse[..., half:, half:] = lower_inverse(lower[..., half:, half:])
    inverse[..., half:, :half] = (last @ (lower[..., half:, :half] @ first)).neg_()
    return inverse


def times_transposed(rows: Tensor, lower: Tensor) -> Tensor:
    """`rows @ lower.mT`, for (..., rows, n) and (..., n, n)."""
    if lower.shape[-1] <= BLOCK:
        return rows @ lower.mT
    ends = range(BLOCK, lower.shape[-1] + BLOCK, BLOCK)
    return torch.cat([rows[..., :end] @ lower[..., end - BLOCK : end, :end].mT for end in ends], -1)

"""A random projection of each row's gradient by all of a network's weights.

Inner products of sketches estimate the neural tangent kernel (Holzmüller and others, 2023).
"""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from dal import progress
from dal.nets.device import chunk_rows
from dal.nets.modules import Network
from dal.seeds import derive


def by_chunks(rows: Tensor, size: int, compute: Callable[[Tensor], Tensor]) -> Tensor:
    """`compute` on `size` rows at a time, joined without a second copy of the result."""
    found = rows.new_empty(0)
    with progress.task("rows scored", len(rows)) as advance:
        for start in range(0, len(rows), size):
            part = compute(rows[start : start + size])
            if not start:
                found = part.new_empty(len(rows), *part.shape[1:])
            found[start : start + size] = part
            advance(len(part))
    return found


def as_predictions(outputs: Tensor, task: str) -> Tensor:
    """Logits become probabilities. A single logit stands for two classes."""
    if task == "regression":
        return outputs
    if outputs.shape[-1] == 1:
        outputs = torch.cat([torch.zeros_like(outputs), outputs], dim=-1)
    return outputs.softmax(-1)


def gaussian_matrix(seed: int, height: int, width: int, device: torch.device) -> Tensor:
    random = torch.Generator().manual_seed(seed)
    matrix = torch.randn(height, width, generator=random, dtype=torch.float32, device="cpu")
    return matrix.to(device)


def sketch_gradients(
    networks: Sequence[Network], rows: Tensor, *, width: int, seed: int, task: str
) -> Tensor:
    """Shape (rows, width), over all the networks.

    The gradient is the output's or, for classes, that of the loss at the likeliest class.
    """

    @cache
    def projection(member: int, layer: int, side: str, height: int) -> Tensor:
        return gaussian_matrix(derive(seed, member, layer, side), height, width, rows.device)

    def direction(outputs: Tensor) -> Tensor:
        if task == "regression":
            return torch.ones_like(outputs)
        p = as_predictions(outputs, task)
        loss_gradient = p.scatter_add(1, p.argmax(1, keepdim=True), -torch.ones_like(p))
        return loss_gradient[:, -outputs.shape[1] :]

    def compute(chunk: Tensor) -> Tensor:
        total = chunk.new_zeros(len(chunk), width)
        for member, network in enumerate(networks):
            for layer, (inputs, gradient) in enumerate(network.tangents(chunk, direction)):
                u = projection(member, layer, "in", inputs.shape[-1] + 1)  # the last is the bias's
                v = projection(member, layer, "out", gradient.shape[-1])
                term = (inputs @ u[:-1]).add_(u[-1]).mul_(gradient @ v)
                total += term if term.ndim == 2 else term.flatten(1, -2).sum(1)
        return total.div_((width * len(networks)) ** 0.5)

    with torch.no_grad():
        return by_chunks(rows, chunk_rows(2 * width, rows.device), compute)

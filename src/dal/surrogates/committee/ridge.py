"""Kernel ridge regression on one-hot labels, whose leave-one-out scores have a closed form."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dal.surrogates.committee.blending import Member, Sample

MOST_ROWS = 2000  # the centres of a kernel
RIDGES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
CHUNK = 1024

# Functions of the distance, in units of the typical distance between two rows.
SHAPES: dict[str, Callable[[Tensor], Tensor]] = {
    "wide": lambda r: r.square().neg_().exp_(),
    "narrow": lambda r: r.square().mul_(-4).clamp_min_(-40).exp_(),
    "Laplace": lambda r: r.mul(-1).exp_(),
}


def distances(a: Tensor, b: Tensor) -> Tensor:
    squares = torch.addmm(b.square().sum(1), a, b.T, alpha=-2).add_(a.square().sum(1, True))
    return squares.relu_().sqrt_()


def tuned_ridge(kernel: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The weights for the ridge of least leave-one-out error, and the leave-one-out predictions."""
    values, basis = torch.linalg.eigh(kernel)
    projected, squares, fits = basis.T @ y, basis.square(), []
    for ridge in RIDGES:
        inverse = 1 / (values.relu() + ridge)
        weights = basis @ (inverse[:, None] * projected)
        residuals = weights / (squares @ inverse)[:, None]
        fits.append((float(residuals.square().mean()), weights, y - residuals))
    return min(fits, key=lambda fit: fit[0])[1:]


def ridge_member(name: str, data: Sample, kernel: Callable[[np.ndarray], Tensor]) -> Member:
    """`kernel` compares any rows with the sample's first `MOST_ROWS`."""
    y = torch.from_numpy(data.y[:MOST_ROWS] - data.y.mean(0))
    weights, left_out = tuned_ridge(kernel(data.x[:MOST_ROWS]), y)

    def score(x: np.ndarray) -> np.ndarray:
        chunks = np.split(x, range(CHUNK, len(x), CHUNK))
        return torch.cat([kernel(chunk) @ weights for chunk in chunks]).numpy()

    held_out = np.r_[left_out.numpy(), score(data.x[MOST_ROWS:])]
    return Member(name, score, held_out).tempered(data.y)


def views(data: Sample) -> dict[str, Callable[[np.ndarray], Tensor]]:
    """The rows with their numbers standardised, or scaled by their ranges. Distances are near 1."""
    rows, found = np.r_[data.x, data.unlabelled], dict[str, Callable[[np.ndarray], Tensor]]()
    spreads = {"standard": rows.std(0), "range": np.ptp(rows, axis=0) / 3}
    for name in list(spreads)[: 1 + bool(len(data.numbers))]:
        scale = np.ones(rows.shape[1], np.float32)
        scale[data.numbers] = np.where(spreads[name] > 0, spreads[name], 1)[data.numbers]
        scale *= np.sqrt(2 * (rows.var(0) / scale**2).sum()) or 1.0
        found[name] = partial(_scaled, rows.mean(0), scale)
    return found


def _scaled(centre: np.ndarray, scale: np.ndarray, x: np.ndarray) -> Tensor:
    return torch.from_numpy((x - centre) / scale)


def kernels(data: Sample, *, few: bool = False) -> list[Member]:
    """Each shape on each view, or if `few` the Gaussian ones on the last. They are for classes."""

    def member(name: str, view: Callable[[np.ndarray], Tensor], shape: str) -> Member:
        centres = view(data.x[:MOST_ROWS])
        return ridge_member(
            f"{shape} {name}", data, lambda x: SHAPES[shape](distances(view(x), centres))
        )

    seen, shapes = list(views(data).items()), list(SHAPES)
    if few:
        seen, shapes = seen[-1:], shapes[:2]
    return [member(name, view, shape) for name, view in seen for shape in shapes]

"""Kernel ridge regression with a learned metric, as one of the blended teacher's members.

The metric comes from the mean outer product of the fitted function's gradients, as in the
recursive feature machines of Radhakrishnan, Beaglehole, Pandit and Belkin (2024).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

MOST_ROWS = 2000
_RIDGES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_METRIC_RIDGE = 1e-2
_LENGTH_SCALE = 4.0  # in typical distances between rows
_ROUNDS = 2


def _distances(a: Tensor, b: Tensor) -> Tensor:
    squares = torch.addmm(b.square().sum(1), a, b.T, alpha=-2).add_(a.square().sum(1, True))
    return squares.relu_().sqrt_()


@dataclass(frozen=True)
class KernelModel:
    """`metric` maps rows to coordinates in which the kernel is exp(-distance)."""

    metric: Tensor
    centres: Tensor
    weights: Tensor
    mean: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        parts = (_distances(chunk @ self.metric, self.centres) for chunk in x.split(1024))
        return torch.cat([part.neg_().exp_() @ self.weights for part in parts]) + self.mean


def _tuned_weights(kernel: Tensor, y: Tensor) -> Tensor:
    """For the ridge of least leave-one-out error, which has a closed form."""
    values, basis = torch.linalg.eigh(kernel)
    projected, fits = basis.T @ y, []
    for ridge in _RIDGES:
        inverse = 1 / (values.relu() + ridge)
        weights = basis @ (inverse[:, None] * projected)
        left_out = weights / (basis.square() @ inverse)[:, None]
        fits.append((float(left_out.square().mean()), weights))
    return min(fits, key=lambda fit: fit[0])[1]


def _solve(x: Tensor, y: Tensor, metric: Tensor, *, tuned: bool) -> KernelModel:
    """A fit that only serves to find the next metric takes a fixed ridge, which is far cheaper."""
    metric = metric / (_LENGTH_SCALE * float((x @ metric).var(0).sum().mul(2).sqrt()) or 1.0)
    centres, mean = x @ metric, y.mean(0)
    kernel = _distances(centres.double(), centres.double()).neg_().exp_()
    if tuned:
        weights = _tuned_weights(kernel, (y - mean).double())
    else:
        kernel.diagonal().add_(_METRIC_RIDGE)
        weights = torch.linalg.solve(kernel, (y - mean).double())
    return KernelModel(metric, centres, weights.float(), mean)


def _gradient_metric(model: KernelModel) -> Tensor:
    centres = model.centres
    distances = _distances(centres.double(), centres.double()).float()
    coefficients = torch.where(distances > 1e-4, (-distances).exp() / distances, 0)
    outer = centres.new_zeros(len(model.metric), len(model.metric))
    for weights in model.weights.T:
        slopes = (coefficients * weights) @ centres - (coefficients @ weights)[:, None] * centres
        gradients = slopes @ model.metric.T
        outer += gradients.T @ gradients
    values, basis = torch.linalg.eigh(outer.double())
    return (basis * values.relu() ** 0.25).float()


def fit_kernel(x: Tensor, y: Tensor) -> KernelModel:
    """On the first `MOST_ROWS` rows. Tables wider than that keep the plain metric."""
    x, y = x[:MOST_ROWS], y[:MOST_ROWS]
    metric = torch.eye(x.shape[1])
    for _ in range(_ROUNDS if x.shape[1] <= MOST_ROWS else 0):
        metric = _gradient_metric(_solve(x, y, metric, tuned=False))
    return _solve(x, y, metric, tuned=True)

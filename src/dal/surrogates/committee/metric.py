"""Kernel ridge regression with a learned metric.

The metric comes from the mean outer product of the fitted function's gradients, as in the
recursive feature machines of Radhakrishnan, Beaglehole, Pandit and Belkin (2024).
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dal.surrogates.committee.blending import Member, Sample, Scorer
from dal.surrogates.committee.ridge import MOST_ROWS, distances, tuned_ridge

_METRIC_RIDGE = 1e-2
_LENGTH_SCALE = 4.0  # in typical distances between rows
_ROUNDS = 2
_MOST_OUTPUTS = 32


@dataclass(frozen=True)
class KernelModel:
    """`metric` maps rows to coordinates in which the kernel is exp(-distance)."""

    metric: Tensor
    centres: Tensor
    weights: Tensor
    mean: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        parts = (distances(chunk @ self.metric, self.centres) for chunk in x.split(1024))
        return torch.cat([part.neg_().exp_() @ self.weights for part in parts]) + self.mean


def _solve(x: Tensor, y: Tensor, metric: Tensor, *, tuned: bool) -> KernelModel:
    """A fit that only serves to find the next metric takes a fixed ridge, which is far cheaper."""
    metric = metric / (_LENGTH_SCALE * float((x @ metric).var(0).sum().mul(2).sqrt()) or 1.0)
    centres, mean = x @ metric, y.mean(0)
    kernel = distances(centres.double(), centres.double()).neg_().exp_()
    if tuned:
        weights = tuned_ridge(kernel, (y - mean).double())[0]
    else:
        kernel.diagonal().add_(_METRIC_RIDGE)
        weights = torch.linalg.solve(kernel, (y - mean).double())
    return KernelModel(metric, centres, weights.float(), mean)


def _gradient_metric(model: KernelModel) -> Tensor:
    centres = model.centres
    gaps = distances(centres.double(), centres.double()).float()
    coefficients = torch.where(gaps > 1e-4, (-gaps).exp() / gaps, 0)
    outer, outputs = centres.new_zeros(len(model.metric), len(model.metric)), model.weights
    if outputs.shape[1] > _MOST_OUTPUTS:  # random mixes of many classes have the same mean product
        mixes = torch.randn(
            outputs.shape[1], _MOST_OUTPUTS, generator=torch.Generator().manual_seed(0)
        )
        outputs = outputs @ mixes
    for weights in outputs.T:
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


def metric_kernel(data: Sample) -> Member:
    x, y = torch.from_numpy(data.x), torch.from_numpy(data.y)

    def scorer(rows: np.ndarray) -> Scorer:
        rows = np.random.default_rng(data.seed).permutation(rows)
        model = fit_kernel(x[rows], y[rows])
        return lambda rows: model(torch.from_numpy(rows)).numpy()

    folds = [scorer(fold.train) for fold in data.folds]
    member = Member.of_folds("kernel", data, folds, scorer(np.arange(len(x))))
    return member.tempered(data.y) if data.has_classes else member

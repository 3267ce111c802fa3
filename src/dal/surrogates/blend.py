"""For many labels: networks of two forms and a Gaussian process, weighted by held-out labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dal.nets.modules import Network
from dal.settings import ModelSettings
from dal.surrogates.gp.surrogate import GaussianProcess
from dal.surrogates.network.intervals import NetworkIntervals
from dal.surrogates.network.surrogate import NetworkSurrogate
from dal.surrogates.outliers import Outliers
from dal.surrogates.protocol import (
    LEVEL,
    Interval,
    Positions,
    Posterior,
    Surrogate,
    TrainingSet,
    held_out_rmse,
)
from dal.surrogates.transform import Transform

PULL = 20  # towards equal weights, as by this many more labels
LEAST_WEIGHT = 0.03
NEARLY_ALL = 0.9  # a Gaussian process of this weight serves alone
NEARLY_EXACT = 0.003  # a held-out RMSE, over the labels' deviation, that our networks do not reach


def has_default_form(model: ModelSettings) -> bool:
    usual = ModelSettings()
    return (model.scaling, model.bins, model.link) == (usual.scaling, usual.bins, usual.link)


def forms(model: ModelSettings) -> list[ModelSettings]:
    """The network as it is set, and the plain one."""
    return [model, replace(model, scaling="standard", bins=0, link="identity")]


def nearly_exact(gp: GaussianProcess) -> bool:
    return bool(
        held_out_rmse(gp) < NEARLY_EXACT * np.delete(gp.data.labels, gp.outliers.rows).std()
    )


def blend_weights(held_out: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The weights of least squared error that are non-negative and sum to 1, with a ridge.

    `held_out` has shape (parts, labels). A part that would get next to nothing is dropped, and the
    rest are solved for again.
    """
    errors = held_out - labels
    products = errors @ errors.T
    ridge = PULL * products.diagonal().min() / len(labels) + 1e-12 * products.trace() + 1e-300
    products = products + ridge * np.eye(len(products))
    kept, weights = list(range(len(products))), np.zeros(len(products))
    while True:
        solved = np.linalg.solve(products[np.ix_(kept, kept)], np.ones(len(kept)))
        solved /= solved.sum()
        if solved.min() >= LEAST_WEIGHT:
            weights[kept] = solved
            return weights
        del kept[solved.argmin()]


@dataclass(frozen=True)
class Recentred:
    """One part's posterior around the blend's mean."""

    mean: Tensor
    variance: Tensor
    noise: Tensor
    inner: Posterior

    def covariance(self, rows: Positions, columns: Positions, other: Any = None) -> Tensor:
        return self.inner.covariance(rows, columns, other and other.inner)


@dataclass(eq=False)
class Blend:
    """`weights` are those of `nets` and then of any `gp`.

    Selectors, intervals and importance weights use the network of most weight.
    """

    data: TrainingSet
    nets: Sequence[NetworkSurrogate]
    gp: GaussianProcess | None
    weights: np.ndarray

    @classmethod
    def weighed(cls, nets: Sequence[NetworkSurrogate], gp: GaussianProcess | None) -> "Blend":
        data = nets[0].data
        parts: list[Surrogate] = [*nets, gp] if gp else [*nets]
        trusted = np.delete(np.arange(len(data)), gp.outliers.rows if gp else [])
        held_out = np.array([part.held_out for part in parts])
        weights = blend_weights(held_out[:, trusted], data.labels[trusted])
        if gp and weights[-1] >= NEARLY_ALL:
            weights = np.eye(len(parts))[-1]
        return cls(data, nets, gp, weights)

    @property
    def parts(self) -> list[tuple[float, Surrogate]]:
        every: list[Surrogate] = [*self.nets, self.gp] if self.gp else [*self.nets]
        return [(weight, part) for weight, part in zip(self.weights, every, strict=True) if weight]

    @property
    def outliers(self) -> Outliers:
        return (self.gp or self._lead).outliers

    @property
    def transform(self) -> Transform:
        """The Gaussian process's where that serves alone, and otherwise only its bounds."""
        own = (self.gp or self._lead).transform
        return own if self._alone else Transform(low=own.low, high=own.high)

    def latent(self, x: np.ndarray) -> Posterior:
        return self._alone.latent(x) if self._alone else self.posterior(x)

    @property
    def _alone(self) -> GaussianProcess | None:
        return self.gp if self.weights[-1] == 1 else None

    @property
    def _lead(self) -> NetworkSurrogate:
        return self.nets[int(self.weights[: len(self.nets)].argmax())]

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.sum([weight * part.predict(x) for weight, part in self.parts], axis=0)

    def posterior(self, x: np.ndarray) -> Posterior:
        if self._alone:
            return self._alone.posterior(x)
        source = self.gp or self._lead
        inner = source.posterior(x)
        mean = torch.zeros_like(inner.mean)
        for weight, part in self.parts:
            mean += weight * (inner.mean if part is source else mean.new_tensor(part.predict(x)))
        return Recentred(mean, inner.variance, inner.noise, inner)

    def refit(self, subsets: Sequence[np.ndarray]) -> Sequence[Surrogate]:
        """With the same weights."""
        if self._alone:
            return self._alone.refit(subsets)
        nets = zip(*(net.refit(subsets) for net in self.nets), strict=True)
        gps = self.gp.refit(subsets) if self.gp else [None] * len(subsets)
        return [
            Blend(own[0].data, own, gp, self.weights) for own, gp in zip(nets, gps, strict=True)
        ]

    @cached_property
    def held_out(self) -> np.ndarray:
        return np.sum([weight * part.held_out for weight, part in self.parts], axis=0)

    @cached_property
    def _intervals(self) -> NetworkIntervals:
        return NetworkIntervals.fit(self._lead, self.held_out)

    def interval(self, x: np.ndarray, level: float = LEVEL) -> Interval:
        if self._alone:
            return self._alone.interval(x, level)
        half_widths = self._intervals.half_width(self._lead, x, level)
        return Interval(*self.transform.interval(self.predict(x), half_widths, level))

    def held_out_half_width(self, level: float = LEVEL) -> np.ndarray:
        return (self._alone or self._intervals).held_out_half_width(level)

    def expected_error(self, x: np.ndarray) -> float:
        if self._alone:
            return self._alone.expected_error(x)
        squares = (self.held_out - self.data.labels) ** 2
        return float(np.sqrt(np.average(squares, weights=self._lead.importance_weights(x))))

    def encode(self, x: np.ndarray) -> Tensor:
        return self._lead.encode(x)

    def networks(self) -> Sequence[Network]:
        return [] if self._alone else self._lead.networks()[:1]

"""A network's joint posterior: Bayesian linear regression on its sketched gradients.

With features phi and the labelled rows' features Phi, the covariance of two rows is
noise * phi(a)' (Phi' Phi + ridge I)^-1 phi(b). The noise is set so that the labelled rows' mean
predictive variance equals their held-out squared error.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from dal.nets.distances import precise

if TYPE_CHECKING:
    from dal.surrogates.network import NetworkSurrogate

WIDTH = 256
RIDGE = 0.03  # as a share of the features' mean squared norm


@dataclass(frozen=True)
class LowRankPosterior:
    """The covariance is `factor @ factor.T`."""

    mean: Tensor
    factor: Tensor
    noise: Tensor

    @property
    def variance(self) -> Tensor:
        return self.factor.square().sum(1)

    def covariance(self, rows: Tensor, columns: Tensor) -> Tensor:
        return self.factor[rows] @ self.factor[columns].T


@dataclass(frozen=True)
class LinearisedNetwork:
    """`root` takes a sketch to a row of the posterior's factor."""

    root: Tensor
    noise: float

    @classmethod
    def fit(cls, network: "NetworkSurrogate") -> "LinearisedNetwork":
        features = precise(network.sketch(network.data.x, WIDTH))
        eigenvalues, basis = torch.linalg.eigh(features.T @ features)
        ridge = RIDGE * float(features.square().sum(1).mean()) or 1.0
        root = basis / (eigenvalues.relu() + ridge).sqrt()
        leverage = float((features @ root).square().sum(1).mean())
        squared_error = float(np.mean((network.held_out - network.data.labels) ** 2))
        noise = squared_error * max(1 - leverage, 0.01)
        return cls(root * noise**0.5, noise)

    def posterior(self, network: "NetworkSurrogate", x: np.ndarray) -> LowRankPosterior:
        factor = precise(network.sketch(x, WIDTH)) @ self.root
        mean = torch.from_numpy(network.predict(x)).to(factor)
        return LowRankPosterior(mean, factor, torch.full_like(mean, self.noise))

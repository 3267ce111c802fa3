"""A network's joint posterior: Bayesian linear regression on its sketched gradients.

With features phi and the labelled rows' features Phi, the covariance of two rows is
noise * phi(a)' (Phi' Phi + ridge I)^-1 phi(b). The noise is set so that the labelled rows' mean
predictive variance equals their held-out squared error.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dal.nets.distances import precise
from dal.surrogates.protocol import Positions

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

    def covariance(self, rows: Positions, columns: Positions, other: Any = None) -> Tensor:
        return self.factor[rows] @ (other or self).factor[columns].T


@dataclass(frozen=True)
class LinearisedNetwork:
    """`root` takes a sketch to a row of the posterior's factor."""

    root: Tensor
    noise: float

    @classmethod
    def fit(cls, sketches: Tensor, squared_error: float) -> "LinearisedNetwork":
        """From the labelled rows' sketches, (rows, WIDTH), and their held-out squared error."""
        features = precise(sketches)
        eigenvalues, basis = torch.linalg.eigh(features.T @ features)
        ridge = RIDGE * float(features.square().sum(1).mean()) or 1.0
        root = basis / (eigenvalues.relu() + ridge).sqrt()
        leverage = float((features @ root).square().sum(1).mean())
        noise = squared_error * max(1 - leverage, 0.01)
        return cls(root * noise**0.5, noise)

    def posterior(self, sketches: Tensor, predicted: np.ndarray) -> LowRankPosterior:
        factor = precise(sketches) @ self.root
        mean = torch.from_numpy(predicted).to(factor)
        return LowRankPosterior(mean, factor, torch.full_like(mean, self.noise))

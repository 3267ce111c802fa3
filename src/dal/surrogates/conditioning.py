"""A posterior as it will be once more rows are measured. Its covariance needs no results."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dal.surrogates.protocol import Positions, Posterior

JITTER = 1e-7  # of the largest variance: the least noise, which keeps the updates stable


class Conditioned:
    """The posterior at the rows `x`, given the `pending` rows and up to `room` of its own.

    What they explain of the covariance is `factor.T @ factor`, which grows by a row for each.
    """

    def __init__(
        self,
        posterior_at: Callable[[np.ndarray], Posterior],
        x: np.ndarray,
        pending: np.ndarray,
        room: int = 0,
    ) -> None:
        self.posterior = posterior = posterior_at(np.concatenate([x, pending]))
        self.rows, underway, every = slice(len(x)), slice(len(x), None), slice(None)
        self.noise = posterior.noise + JITTER * posterior.variance.max() + 1e-300
        self.factor = posterior.mean.new_zeros(len(pending) + room, len(x))
        self.taken = len(pending)
        if len(pending):
            across, among = posterior.covariance(underway, every).split([len(x), len(pending)], 1)
            values, basis = torch.linalg.eigh(among + self.noise[underway].diag())
            whitening = basis / values.clamp_min(self.noise[underway].min()).sqrt()
            self.factor[: len(pending)] = whitening.T @ across
        self.mean = posterior.mean[: len(x)]
        self.variance = (posterior.variance[: len(x)] - self.factor.square().sum(0)).relu()

    def covariance(self, rows: Positions, columns: Positions) -> Tensor:
        factor = self.factor[: self.taken]
        return self.posterior.covariance(rows, columns) - factor[:, rows].T @ factor[:, columns]

    def condition_on(self, row: int) -> Tensor:
        """Returns the new row of the factor."""
        covariance = self.covariance(self.rows, slice(row, row + 1))[:, 0]
        step = covariance / (self.variance[row] + self.noise[row]).sqrt()
        self.factor[self.taken] = step
        self.taken += 1
        self.variance.sub_(step.square()).clamp_min_(0)
        return step

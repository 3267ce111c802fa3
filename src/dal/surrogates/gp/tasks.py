"""Transfer learning from earlier campaigns, each of which is a *task*.

For rows i and j the usual kernel is multiplied by

    u_i u_j * (1 in one task, and otherwise rho l_i l_j),

and each task gets a constant and effects of the categories' levels of its own. u is the task's
spread, times a learned amplitude for earlier tasks, which also get a learned noise. l is 1 for
earlier tasks and learned for the current one. So earlier results that are noise, or that agree only
among themselves, lose their say.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dal.problem.given import Given

OFFSET_VARIANCE = 1.0  # of a task's constant, in units of the labels' variance
PRIOR_LABELS = 3  # with the tasks' typical spread, added to each task's own

# The normal priors, as mean and deviation, of the logarithms of a `Coupling`'s parameters.
PRIORS = ((0.0, 2.0), (-4.0, 2.5), (-1.0, 1.2), (-1.8, 1.3), (-1.0, 1.2))


@dataclass(frozen=True)
class Tasks:
    """The tasks of some training data, with their spreads over that of all labels.

    `spreads` has one more entry than `keys`, for a task that has no label.
    """

    given: Given
    keys: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, given: Given, x: np.ndarray, labels: np.ndarray) -> "Tasks":
        keys, tasks, sizes = np.unique(
            given.task_keys(x), axis=0, return_inverse=True, return_counts=True
        )
        squares = np.bincount(tasks, (labels - (np.bincount(tasks, labels) / sizes)[tasks]) ** 2)
        total, varied = labels.var() or 1.0, squares > 0
        typical = np.median(squares[varied] / (sizes[varied] - 1)) if varied.any() else total
        variances = (squares + PRIOR_LABELS * typical) / (sizes - 1 + PRIOR_LABELS)
        return cls(given, keys, np.sqrt(np.r_[variances, typical] / total))

    def describe(self, x: np.ndarray) -> np.ndarray:
        """Each row's task, that task's spread, and 1 if it is an earlier one. (rows, 3)"""
        matches = (self.given.task_keys(x)[:, None] == self.keys).all(2)
        tasks = np.where(matches.any(1), matches.argmax(1), -1)
        return np.c_[tasks, self.spreads[tasks], ~self.given.is_current(x)]


def mean_similarity(similarity: Tensor) -> Tensor:
    """Over the channels of (..., channels, rows, columns), of which there may be none."""
    return similarity.sum(-3, keepdim=True) / max(1, similarity.shape[-3])


@dataclass(frozen=True)
class Coupling:
    """`parameters` is (..., members, 5): the earlier tasks' squared amplitude and their added
    noise, -log(rho), -log(l) of the current task, and the variance of a task's own level effects.

    Rows come as `Tasks.describe` gives them. `alike` is their mean similarity over the channels.
    """

    parameters: Tensor

    def _scales(self, rows: Tensor) -> Tensor:
        return rows[..., 1] * self.parameters[..., :1] ** (rows[..., 2] / 2)

    def _weights(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        """The kernel's factor, and whether the two rows share a task."""
        same = first[..., :, None, 0] == second[..., None, :, 0]
        among, across = self.parameters[..., 2:3, None], self.parameters[..., 3:4, None]
        current = 2 - first[..., :, None, 2] - second[..., None, :, 2]
        scales = self._scales(first)[..., :, None] * self._scales(second)[..., None, :]
        return scales * torch.exp(-(among + across * current) * ~same), same

    def _own(self, alike: Tensor, same: Tensor) -> Tensor:
        return self.parameters[..., 4:, None] * alike * same

    def covariance(self, usual: Tensor, alike: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """From the usual kernel's, (..., members, rows, columns)."""
        weights, same = self._weights(first, second)
        return (usual + self._own(alike, same)) * weights + OFFSET_VARIANCE * same

    def variance(self, usual: Tensor, alike: float, rows: Tensor) -> Tensor:
        own = self.parameters[..., 4:] * alike
        return (usual + own) * self._scales(rows).square() + OFFSET_VARIANCE

    def noise(self, usual: Tensor, rows: Tensor) -> Tensor:
        return rows[..., 1].square() * (usual + self.parameters[..., 1:2] * rows[..., 2])

    def pull_back(
        self, g: Tensor, usual: Tensor, alike: Tensor, rows: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From the gradient by the covariance to those by the usual kernel, by the usual noise,
        and by the logarithms of the parameters."""
        weights, same = self._weights(rows, rows)
        by_usual, earlier = g * weights, rows[..., 2]
        by_noise, by_own = g.diagonal(0, -2, -1) * rows[..., 1].square(), by_usual * alike * same
        by_logs = by_usual * (usual + self._own(alike, same))
        between = (by_logs * ~same).sum(-1)
        parts = by_logs.sum(-1) * earlier, by_noise * earlier, -between, 2 * between * (earlier - 1)
        gradient = torch.stack([part.sum(-1) for part in (*parts, by_own.sum(-1))], -1)
        gradient[..., 1:] *= self.parameters[..., 1:]
        return by_usual, by_noise.sum(-1, keepdim=True), gradient

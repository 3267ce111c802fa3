"""Prediction intervals: a forest learns how large the errors are, and held-out rows calibrate it.

The forest makes the intervals hold row by row and not only on average, which is what lets rows
that were actively chosen calibrate them for all the others.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dal.active.validation import Folds
from dal.errors import SettingError
from dal.nets.learner import Job, Learner

_RATE, _PASSES = 0.1, 32


def _signs(learner: Learner, x: Tensor) -> np.ndarray:
    """What may tell of a row's error: its prediction, its dropout spread and its inputs."""
    with torch.no_grad():
        passes = torch.cat(list(learner.stack.member(0).passes(x, _PASSES, _RATE, 0)))
    unit = getattr(learner.target, "scale", 1.0) or 1.0
    spread = learner.target.decode(passes.cpu().numpy()).std(1) / unit
    centre = (learner.predict(x) - getattr(learner.target, "centre", 0.0)) / unit
    return np.column_stack([centre, spread, x.cpu().numpy()])


@dataclass(frozen=True)
class ErrorSizes:
    """`ratios` are held-out errors over the sizes foreseen for them, sorted."""

    forest: Any
    unit: float
    ratios: np.ndarray

    @classmethod
    def fit(cls, signs: np.ndarray, errors: np.ndarray, seed: int) -> "ErrorSizes":
        from sklearn.ensemble import ExtraTreesRegressor

        unit = float(errors.mean())
        roots = np.sqrt(errors / (unit or 1.0))  # so that a few huge errors do not rule the fit
        forest = ExtraTreesRegressor(
            100,
            min_samples_leaf=5,
            max_features=0.5,
            bootstrap=True,
            oob_score=lambda truth, foreseen: 0.0,
            random_state=seed,
        ).fit(signs, roots)
        ratios = np.sort(roots**2 / _floored(forest.oob_prediction_))
        return cls(forest, unit, ratios)

    def size(self, signs: np.ndarray) -> np.ndarray:
        return self.unit * _floored(self.forest.predict(signs))

    def factor(self, level: float) -> float:
        """The conformal quantile, or the largest ratio where the rows are too few for one."""
        if not 0 < level < 1:
            raise SettingError(f"level must lie between 0 and 1, such as 0.9, not {level}.")
        rank = int(np.ceil(level * (len(self.ratios) + 1)))
        return float(self.ratios[min(rank, len(self.ratios)) - 1])


def _floored(roots: np.ndarray) -> np.ndarray:
    return roots**2 + 1e-3


@dataclass(frozen=True)
class Intervals:
    learner: Learner
    sizes: ErrorSizes

    @classmethod
    def fit(cls, job: Job, learner: Learner, folds: Folds) -> "Intervals":
        parts = zip(folds.learners, folds.held, strict=True)
        signs = np.concatenate([_signs(own, job.x[held]) for own, held in parts])
        errors = np.abs(folds.predicted - job.labels)[np.concatenate(folds.held)]
        return cls(learner, ErrorSizes.fit(signs, errors, job.seed))

    def half_width(self, x: Tensor, level: float = 0.9) -> np.ndarray:
        return self.sizes.factor(level) * self.sizes.size(_signs(self.learner, x))

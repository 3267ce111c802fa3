"""Prediction intervals that also hold when the labelled rows were actively chosen.

Such rows are harder than most, and lie farther from each other than other rows do from them. So
an error's size is modelled row by row, and grows with the distance to the nearest labelled row.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dal.active.validation import Folds, sketch
from dal.features.targets import RegressionTarget
from dal.nets.distances import nearest_distance, precise
from dal.nets.ensemble import Ensemble, TrainingJob
from dal.surrogates.intervals import ErrorModel

_RATE, _PASSES = 0.1, 32


def _signs(learner: Ensemble, x: Tensor, gaps: np.ndarray) -> np.ndarray:
    """What may tell of a row's error: its prediction, dropout spread, distance and inputs."""
    target = learner.target
    assert isinstance(target, RegressionTarget)
    with torch.no_grad():
        passes = torch.cat(list(learner.stack.member(0).passes(x, _PASSES, _RATE, 0)))
    spread = target.decode(passes.cpu().numpy()).std(1) / (target.scale or 1.0)
    return np.column_stack([target.encode(learner.predict(x)), spread, gaps, x.cpu().numpy()])


def _gaps(rows: Tensor, centres: Tensor) -> np.ndarray:
    return nearest_distance(precise(rows), precise(centres)).sqrt().cpu().numpy()


def _stretch(gaps: np.ndarray) -> np.ndarray:
    return np.sqrt(gaps + 0.1)


@dataclass(frozen=True)
class Intervals:
    """`centres` are the labelled rows' sketches, and `unit` their typical distance apart."""

    learner: Ensemble
    centres: Tensor
    unit: float
    sizes: ErrorModel

    @classmethod
    def fit(cls, job: TrainingJob, learner: Ensemble, folds: Folds) -> "Intervals":
        order, apart = np.concatenate(folds.held), []
        for own, held in zip(folds.learners, folds.held, strict=True):
            placed = sketch(own, job.x)  # by a network that has not been bent to fit these rows
            apart.append(_gaps(placed[held], placed[np.setdiff1d(order, held)]))
        unit = float(np.concatenate(apart).mean()) or 1.0
        parts = zip(folds.learners, folds.held, apart, strict=True)
        signs = np.concatenate([_signs(own, job.x[held], gaps / unit) for own, held, gaps in parts])
        errors = np.abs(folds.predicted - job.labels)[order] / _stretch(
            np.concatenate(apart) / unit
        )
        return cls(learner, sketch(learner, job.x), unit, ErrorModel.fit(signs, errors, job.seed))

    def half_width(self, x: Tensor, level: float = 0.9) -> np.ndarray:
        gaps = _gaps(sketch(self.learner, x), self.centres) / self.unit
        size = self.sizes.scale(_signs(self.learner, x, gaps)) * _stretch(gaps)
        return self.sizes.factor(level) * size

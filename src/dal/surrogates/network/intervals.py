"""A network's prediction intervals, which also hold when the labelled rows were actively chosen.

Such rows are harder than most, and lie farther from each other than other rows do from them. So
the scale of a row's error is learned, and grows as the root of its distance to the nearest label.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np
import torch
from torch import Tensor

from dal.errors import SettingError
from dal.features.targets import RegressionTarget
from dal.nets.distances import nearest_distance, precise
from dal.nets.ensemble import Ensemble
from dal.surrogates.intervals import ErrorModel
from dal.surrogates.protocol import TrainingSet
from dal.surrogates.validation import CrossValidation, in_row_order

_RATE, _PASSES = 0.1, 32


class Scorable(Protocol):
    """What these intervals need of a network surrogate."""

    data: TrainingSet
    ensemble: Ensemble

    def encode(self, x: np.ndarray) -> Tensor: ...

    def chunks(self, x: np.ndarray) -> list[np.ndarray]: ...

    def sketch(self, x: np.ndarray) -> Tensor: ...

    @property
    def validation(self) -> CrossValidation: ...


def _covariates(network: Scorable, x: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Each row's prediction, dropout deviation, distance and inputs."""
    target, inputs = network.ensemble.target, network.encode(x)
    assert isinstance(target, RegressionTarget)
    deviation = np.zeros(len(x))
    with torch.no_grad(), suppress(SettingError):  # a user's module may have no dropout
        passes = torch.cat(list(network.ensemble.stack.member(0).passes(inputs, _PASSES, _RATE, 0)))
        deviation = target.decode(passes.cpu().numpy()).std(1) / (target.scale or 1.0)
    predicted = target.encode(network.ensemble.predict(inputs))
    return np.column_stack([predicted, deviation, distances, inputs.cpu().numpy()])


def _to_nearest(rows: Tensor, centres: Tensor) -> np.ndarray:
    return nearest_distance(precise(rows), precise(centres)).sqrt().cpu().numpy()


def _growth(distances: np.ndarray) -> np.ndarray:
    return np.sqrt(distances + 0.1)


@dataclass(frozen=True)
class NetworkIntervals:
    """`centres` are the labelled rows' sketches, and `unit` their typical distance apart."""

    centres: Tensor
    unit: float
    errors: ErrorModel
    held_out_scale: np.ndarray

    @classmethod
    def fit(cls, network: Scorable, held_out: np.ndarray) -> "NetworkIntervals":
        """`held_out` are the predictions whose errors are to be covered."""
        data, folds = network.data, network.validation.folds
        models = cast(list[Scorable], network.validation.models)
        apart = []
        for model, fold in zip(models, folds, strict=True):
            sketch = model.sketch(data.x)  # by a network that was not fitted to the held-out rows
            apart.append(_to_nearest(sketch[fold.held_out], sketch[fold.train]))
        distances = in_row_order(folds, apart)
        unit = float(distances.mean()) or 1.0
        covariates = [
            _covariates(model, data.x[fold.held_out], distances[fold.held_out] / unit)
            for model, fold in zip(models, folds, strict=True)
        ]
        residuals = np.abs(held_out - data.labels) / _growth(distances / unit)
        errors = ErrorModel.fit(in_row_order(folds, covariates), residuals, data.seed)
        scale = errors.out_of_bag_scale * _growth(distances / unit)
        return cls(network.sketch(data.x), unit, errors, scale)

    def held_out_half_width(self, level: float) -> np.ndarray:
        return self.errors.factor(level) * self.held_out_scale

    def half_width(self, network: Scorable, x: np.ndarray, level: float) -> np.ndarray:
        scales = []
        for chunk in network.chunks(x):
            distances = _to_nearest(network.sketch(chunk), self.centres) / self.unit
            covariates = _covariates(network, chunk, distances)
            scales.append(self.errors.scale(covariates) * _growth(distances))
        return self.errors.factor(level) * np.concatenate(scales)

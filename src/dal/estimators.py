"""The scikit-learn estimators. They take arrays, or data frames with categories and empty cells."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from dal.active.predictor import Predictor
from dal.errors import DataError
from dal.features.encoder import Encoder
from dal.features.matching import warn_of_strangers
from dal.features.numbers import Number
from dal.nets.device import pick_device
from dal.settings import RunSettings, changed
from dal.surrogates.protocol import LEVEL
from dal.tutor.fit import fit_model

_SIGMAS = float(special.ndtri((1 + LEVEL) / 2))  # a normal interval's half-width, in deviations


class _Estimator(BaseEstimator):
    random_state: Any
    device: str
    settings: Mapping[str, Any] | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            rows = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
            frame = pd.DataFrame(rows)
        else:
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = X.infer_objects().reset_index(drop=True)
            if frame.empty:
                raise DataError(f"X has no rows or no columns: its shape is {frame.shape}.")
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(frame.shape[1])])
        return frame.set_axis(list(names), axis=1)

    def _checked(self, X: Any, encoder: Encoder) -> pd.DataFrame:
        frame = self._frame(X, reset=False)
        for column in encoder.columns:
            if isinstance(column, Number) and frame[column.name].dtype.kind not in "iufbmM":
                frame[column.name] = pd.to_numeric(frame[column.name])
        warn_of_strangers(frame, encoder)
        return frame

    def _labels(self, frame: pd.DataFrame, y: Any, dtype: Any) -> np.ndarray:
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        labels = column_or_1d(
            check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True
        )
        check_consistent_length(frame, labels)
        return labels

    def _settings(self, **own: Any) -> RunSettings:
        given = self.random_state
        seed = given if isinstance(given, int) else int(check_random_state(given).randint(1 << 31))
        base = changed(RunSettings(), {"seed": seed, "device": self.device, **own})
        return changed(base, self.settings or {})


class DropoutRegressor(RegressorMixin, _Estimator):
    """The network that `dal suggest` uses, with calibrated prediction intervals.

    Args:
        steps: the least number of optimiser steps.
        random_state: fixes the weights, the dropout masks and the folds.
        device: auto, cpu, cuda, cuda:N or mps.
        settings: changes to the run settings, nested, such as {"model": {"dropout": 0.2}}.
    """

    def __init__(
        self,
        *,
        steps: int = 800,
        random_state: Any = 0,
        device: str = "auto",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.steps = steps
        self.random_state = random_state
        self.device = device
        self.settings = settings

    def fit(self, X: Any, y: Any) -> Self:
        frame = self._frame(X, reset=True)
        labels, settings = (
            self._labels(frame, y, float),
            self._settings(train={"steps": self.steps}),
        )
        if len(labels) < 2:
            raise DataError("A model needs at least 2 labelled rows, and has 1 sample.")
        encoder = Encoder.fit(frame, settings.model.scaling, settings.model.bins)
        device = pick_device(settings.device)
        self.predictor_ = Predictor.fit(encoder, frame, labels, "regression", settings, device)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The standard deviation is that of a normal error with the same 90% interval.

        The first call that asks for uncertainty trains the folds that calibrate it.
        """
        if return_std:
            mean, half = self._with_width(X, LEVEL)
            return mean, half / _SIGMAS
        check_is_fitted(self)
        model = self.predictor_
        return model.learner.predict(model.encode(self._checked(X, model.encoder)))

    def predict_interval(self, X: Any, level: float = LEVEL) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of intervals meant to hold this share of the labels."""
        mean, half = self._with_width(X, level)
        return mean - half, mean + half

    def _with_width(self, X: Any, level: float) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        model = self.predictor_
        x = model.encode(self._checked(X, model.encoder))
        return model.learner.predict(x), model.intervals.half_width(x, level)


class _Tutor(_Estimator):
    def __init__(
        self,
        *,
        max_params: int | None = None,
        effort: float = 1.0,
        random_state: Any = 0,
        device: str = "auto",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """
        Args:
            max_params: the most parameters. By default, the least that cost next to no accuracy.
            effort: scales the synthetic rows, the trees and the training steps.
            random_state: fixes everything that is random.
            device: where to train: auto, cpu, cuda, cuda:N or mps.
            settings: changes to the run settings, nested, such as {"tutor": {"price": 0.001}}.
        """
        self.max_params = max_params
        self.effort = effort
        self.random_state = random_state
        self.device = device
        self.settings = settings

    def _fit(self, frame: pd.DataFrame, labels: np.ndarray, task: str) -> None:
        tutor = {"max_params": self.max_params, "effort": self.effort}
        rows = int(RunSettings().sampler.rows * min(1, self.effort, len(labels) / 200))
        settings = self._settings(tutor=tutor, sampler={"rows": max(rows, 1000)})
        self.model_ = fit_model(frame, labels, task, settings, pick_device(settings.device))
        self.n_params_ = self.model_.cost.params

    def _predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.model_.predict(self._checked(X, self.model_.encoder))


class TutorClassifier(ClassifierMixin, _Tutor):
    """A small network for classes, distilled from a blended teacher and pruned."""

    def fit(self, X: Any, y: Any) -> Self:
        frame = self._frame(X, reset=True)
        labels = self._labels(frame, y, None)
        check_classification_targets(labels)
        self._fit(frame, labels, "classification")
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict(X).values

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]


class TutorRegressor(RegressorMixin, _Tutor):
    """A small network for a number, with its own 90% intervals."""

    def fit(self, X: Any, y: Any) -> Self:
        frame = self._frame(X, reset=True)
        self._fit(frame, self._labels(frame, y, float), "regression")
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The standard deviation is that of a normal error with the same 90% interval."""
        mean, half = self._predict(X)
        return (mean, half / _SIGMAS) if return_std else mean

    def predict_interval(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of 90% intervals."""
        mean, half = self._predict(X)
        return mean - half, mean + half

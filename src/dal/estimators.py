"""The scikit-learn estimators. They take arrays, or data frames with categories and empty cells."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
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

from dal.configs import with_overrides
from dal.errors import DataError
from dal.features.declared import as_declared
from dal.features.matching import warn_of_unfamiliar
from dal.features.schema import Schema
from dal.features.set_aside import without_identifiers
from dal.nets.device import device_for, neutral_torch
from dal.nets.portable import Portable
from dal.problem.goal_parsing import parse_bounds
from dal.seeds import derive
from dal.settings import RunSettings, changed
from dal.surrogates.fitting import fit_surrogates
from dal.surrogates.protocol import LEVEL, SIGMAS, Domain, Surrogate, TrainingSet
from dal.tutor.data import prepare
from dal.tutor.small_network import fit_small_network


class _Estimator(BaseEstimator):
    random_state: Any
    device: str
    settings: Mapping[str, Any] | None
    schema_: Schema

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

    def _matrix(self, X: Any) -> np.ndarray:
        """New rows, as the fitted schema's matrix."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        for column in self.schema_.columns:
            if column.ordered and frame[column.name].dtype.kind not in "iufbmM":
                frame[column.name] = pd.to_numeric(frame[column.name])
        warn_of_unfamiliar(frame, self.schema_)
        return self.schema_.matrix(frame)

    def _labels(self, frame: pd.DataFrame, y: Any, dtype: Any) -> np.ndarray:
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        labels = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
        labels = column_or_1d(labels, warn=True)
        check_consistent_length(frame, labels)
        return labels

    def _settings(self, own: Mapping[str, Any]) -> RunSettings:
        """The user's `settings` have the last word."""
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(1 << 31)
        base = changed(RunSettings(), {"seed": int(seed), "device": self.device, **own})
        return with_overrides(base, self.settings)


class _SurrogateRegressor(RegressorMixin, _Estimator):
    def _surrogate_settings(self) -> Mapping[str, Any]:
        raise NotImplementedError

    @property
    def surrogate_(self) -> Surrogate:
        return self._surrogate.value

    @neutral_torch()
    def fit(self, X: Any, y: Any) -> Self:
        """Learn `y`, (rows,), from `X`, (rows, columns). Returns the estimator."""
        frame = self._frame(X, reset=True)
        labels = self._labels(frame, y, float)
        settings = self._settings(self._surrogate_settings())
        if len(labels) < 2:
            raise DataError("A model needs at least 2 labelled rows, and has 1 sample.")
        schema = Schema.fit(without_identifiers(as_declared(frame, settings.dataset)))
        x = schema.matrix(frame)
        domain = Domain(schema, x, device_for(settings.device, labels=len(x)))
        data = TrainingSet(domain, x, labels.copy(), seed=derive(settings.seed, "fit"))
        for bounds in parse_bounds(settings.dataset.bounds).values():  # of the one result
            data = replace(data, bounds=bounds)
        self._surrogate = Portable(fit_surrogates([data], settings)[0])
        self.schema_ = schema
        return self

    @neutral_torch()
    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictions, (rows,), and with `return_std` their standard deviations too.

        A deviation is that of a normal error with the same 90% interval. The first call that asks
        for uncertainty fits the folds that calibrate it.
        """
        x = self._matrix(X)
        mean = self.surrogate_.predict(x)
        return (mean, self.surrogate_.interval(x).half_widths / SIGMAS) if return_std else mean

    @neutral_torch()
    def predict_interval(self, X: Any, level: float = LEVEL) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of intervals meant to hold this share of new labels."""
        x = self._matrix(X)
        mean, half_width = self.surrogate_.interval(x, level)
        return mean - half_width, mean + half_width


class GaussianProcessRegressor(_SurrogateRegressor):
    """The Gaussian process that `dal suggest` uses for few labels, with calibrated intervals.

    It needs no kernel and no scaling. Of more than 2,000 labels, it uses a sample.

    Args:
        random_state: fixes the folds, and any sample of the rows.
        device: auto, cpu, cuda or cuda:N.
        settings: the keys of `dal run`, such as {"dataset.categorical": "lot"}.

    >>> x = np.linspace(0, 3, 20)[:, None]
    >>> model = dal.GaussianProcessRegressor().fit(x, np.sin(x[:, 0]))
    >>> model.predict([[1.0]]).round(2).tolist()
    [0.84]
    """

    def __init__(
        self,
        *,
        random_state: Any = 0,
        device: str = "auto",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.random_state = random_state
        self.device = device
        self.settings = settings

    def _surrogate_settings(self) -> Mapping[str, Any]:
        return {"surrogate": {"name": "gp"}}


class DropoutRegressor(_SurrogateRegressor):
    """The network that `dal suggest` uses for many labels, with calibrated intervals.

    Args:
        steps: the least number of optimiser steps.
        random_state: fixes the weights, the dropout masks and the folds.
        device: auto, cpu, cuda, cuda:N or mps.
        settings: the keys of `dal run`, such as {"model.dropout": 0.2}.

    >>> x = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = dal.DropoutRegressor(steps=100, settings={"model": {"hidden": [32]}})
    >>> model.fit(x, x[:, 0] - x[:, 1]).predict([[1.0, -1.0]]).round().tolist()
    [2.0]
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

    def _surrogate_settings(self) -> Mapping[str, Any]:
        return {
            "surrogate": {"name": "network"},
            "model": {"form": "fixed"},
            "train": {"steps": self.steps},
        }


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
        self.max_params = max_params
        self.effort = effort
        self.random_state = random_state
        self.device = device
        self.settings = settings

    @neutral_torch()
    def _fit(self, frame: pd.DataFrame, labels: np.ndarray, task: str) -> None:
        rows = int(RunSettings().sampler.rows * min(1, self.effort, len(labels) / 200))
        settings = self._settings(
            {
                "tutor": {"max_params": self.max_params, "effort": self.effort},
                "sampler": {"rows": max(rows, 1000)},
            }
        )
        device = device_for(settings.device, labels=len(labels))
        inputs = without_identifiers(as_declared(frame, settings.dataset))
        encoder, data = prepare(inputs, labels, task, settings, settings.seed, device)
        self.model_ = fit_small_network(encoder, data, settings)
        self.schema_ = encoder.schema
        self.n_params_ = self.model_.cost.params

    @neutral_torch()
    def _predict(self, X: Any) -> Any:
        x = self._matrix(X)
        return self.model_.predict(x)


class TutorClassifier(ClassifierMixin, _Tutor):
    """A small network for classes, distilled from a blended teacher and pruned.

    Args:
        max_params: the most parameters. By default, the least that cost next to no accuracy.
        effort: scales the synthetic rows, the trees and the training steps.
        random_state: fixes everything that is random.
        device: where to train: auto, cpu, cuda, cuda:N or mps.
        settings: the keys of `dal run`, such as {"tutor.price": 0.001}.

    >>> x = np.random.default_rng(0).normal(size=(60, 2))
    >>> model = dal.TutorClassifier(effort=0.02, max_params=2000)
    >>> model.fit(x, np.where(x[:, 0] > 0, "high", "low")).predict([[1.5, 0.0]]).tolist()
    ['high']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the classes `y`, (rows,), from `X`, (rows, columns). Returns the estimator."""
        frame = self._frame(X, reset=True)
        labels = self._labels(frame, y, None)
        check_classification_targets(labels)
        self._fit(frame, labels, "classification")
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, (rows, classes)."""
        return self._predict(X).values

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]


class TutorRegressor(RegressorMixin, _Tutor):
    """A small network for a number, with its own 90% intervals.

    It takes the arguments of `TutorClassifier`.

    >>> x = np.random.default_rng(0).normal(size=(60, 2))
    >>> model = dal.TutorRegressor(effort=0.02, max_params=2000).fit(x, x[:, 0] - x[:, 1])
    >>> model.predict([[0.5, -0.5]]).round().tolist(), model.n_params_ <= 2000
    ([1.0], True)
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `y`, (rows,), from `X`, (rows, columns). Returns the estimator."""
        frame = self._frame(X, reset=True)
        self._fit(frame, self._labels(frame, y, float), "regression")
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictions, (rows,), and with `return_std` their standard deviations too.

        A deviation is that of a normal error with the same 90% interval.
        """
        mean, half_width = self._predict(X)
        return (mean, half_width / SIGMAS) if return_std else mean

    def predict_interval(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of 90% intervals."""
        mean, half_width = self._predict(X)
        return mean - half_width, mean + half_width

"""The one calibration of intervals: normalised conformal prediction.

A model gives each row a scale for its error. The half-width of an interval is that scale times a
quantile of the scores, |held-out residual| / scale. A model with no scale of its own learns one
with `ErrorModel`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dal.errors import SettingError

MOST_FEATURES = 64  # that a split of the error model tries


def conformal_quantile(scores: np.ndarray, level: float) -> float:
    """The score of rank ceil(level * (n + 1)), or the largest where the scores are too few."""
    if not 0 < level < 1:
        raise SettingError(f"level must lie between 0 and 1, such as 0.9, not {level}.")
    rank = int(np.ceil(level * (len(scores) + 1)))
    return float(np.sort(scores)[min(rank, len(scores)) - 1])


@dataclass(frozen=True)
class ErrorModel:
    """A forest from a row's covariates to the size of its error, in units of `mean_error`.

    `scores` are the held-out errors over the forest's out-of-bag predictions of them.
    """

    forest: Any
    mean_error: float
    scores: np.ndarray

    @classmethod
    def fit(cls, covariates: np.ndarray, errors: np.ndarray, seed: int) -> "ErrorModel":
        from sklearn.ensemble import ExtraTreesRegressor

        mean_error = float(errors.mean())
        roots = np.sqrt(errors / (mean_error or 1.0))  # so that a few huge errors do not rule
        forest = ExtraTreesRegressor(
            100,
            min_samples_leaf=5,
            max_features=int(np.clip(covariates.shape[1] // 2, 1, MOST_FEATURES)),
            bootstrap=True,
            oob_score=_unscored,
            random_state=seed,
        ).fit(covariates, roots)
        return cls(forest, mean_error, roots**2 / _floored(forest.oob_prediction_))

    def scale(self, covariates: np.ndarray) -> np.ndarray:
        return self.mean_error * _floored(self.forest.predict(covariates))

    @property
    def out_of_bag_scale(self) -> np.ndarray:
        return self.mean_error * _floored(self.forest.oob_prediction_)

    def factor(self, level: float) -> float:
        """From a scale to the half-width of an interval."""
        return conformal_quantile(self.scores, level)


def _floored(roots: np.ndarray) -> np.ndarray:
    return roots**2 + 1e-3


def _unscored(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The out-of-bag predictions are wanted, and their score is not."""
    return 0.0

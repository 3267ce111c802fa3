"""How large a model's errors are: learned by a forest from held-out errors, and calibrated."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dal.errors import SettingError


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
            oob_score=_unscored,
            random_state=seed,
        ).fit(signs, roots)
        return cls(forest, unit, np.sort(roots**2 / _floored(forest.oob_prediction_)))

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


def _unscored(truth: np.ndarray, foreseen: np.ndarray) -> float:
    """The out-of-bag predictions are wanted, and their score is not."""
    return 0.0

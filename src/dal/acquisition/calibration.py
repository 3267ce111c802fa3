"""Calibration: fitting the inputs to a measured curve, by the curve's model.

The misfit is a formula of the components' scores, so noisy expected improvement serves as it is.
Its search starts from the least-squares solution on the model's mean.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize

from dal.acquisition.improvement import NoisyImprovement
from dal.acquisition.round import Round
from dal.problem.goals import Goals, Objective, Results
from dal.surrogates.curves import CurveModel

STARTS, MOST_STEPS = 3, 20
STEP = 1e-4  # of a range, for finite differences
SCREENED = 512


@dataclass(frozen=True, eq=False)
class Misfit:
    """Of a model's curves from the `measured` one, (points,), which has NaN for a gap.

    Over the measured points, the components' span has orthonormal coordinates in which a curve
    with the scores z misses by `R z - q`. What lies outside that span no input can change.
    """

    model: CurveModel
    measured: np.ndarray

    @cached_property
    def projection(self) -> tuple[np.ndarray, np.ndarray]:
        """R and q."""
        basis, seen = self.model.basis, ~np.isnan(self.measured)
        span, upper = np.linalg.qr(basis.vectors[:, seen].T)
        return upper, (self.measured - basis.mean)[seen] @ span

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"component {index}" for index in range(len(self.model.components)))

    def residuals(self, scores: np.ndarray) -> np.ndarray:
        upper, target = self.projection
        return scores @ upper.T - target

    def __call__(self, columns: Results) -> np.ndarray:
        """The logarithm of the squared misfit, so that each halving of it is worth the same."""
        scores = np.stack([np.asarray(columns[name]) for name in self.names], -1)
        return np.log(np.square(self.residuals(scores)).sum(-1) + 1e-300)

    def of_curves(self, curves: np.ndarray) -> np.ndarray:
        """The root mean square over the points that both have, (curves,)."""
        squares = np.ma.masked_invalid((curves - self.measured) ** 2)
        return np.sqrt(squares.mean(1).filled(np.inf))

    def free(self, round_: Round) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The numeric inputs that vary, as columns of `x`, with their lows and highs."""
        rows = np.r_[round_.typical(4 * SCREENED), round_.measured]
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        is_free = np.array([own.ordered for own in round_.domain.schema.columns]) & (high > low)
        return np.flatnonzero(is_free), low[is_free], high[is_free]

    def least_squares(self, round_: Round) -> np.ndarray:
        """The row, (1, columns), whose predicted curve is nearest. Categories are not moved."""
        rows = np.r_[round_.measured, round_.typical(SCREENED)]
        order = np.argsort(np.square(self.residuals(self.model.scores(rows))).sum(1))
        best_run = order[order < len(round_.measured)][:1]
        starts = rows[np.unique(np.r_[best_run, order[: STARTS - 1]])]
        free = self.free(round_)
        fits = [self._descended(start, *free) for start in starts]
        return min(fits, key=lambda fit: fit[0])[1][None]

    def _descended(
        self, start: np.ndarray, columns: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> tuple[float, np.ndarray]:
        present = ~np.isnan(start[columns])
        columns, low, span = columns[present], low[present], (high - low)[present]

        def at(shares: np.ndarray) -> np.ndarray:
            rows = np.tile(start, (len(shares), 1))
            rows[:, columns] = low + span * shares
            return rows

        def residuals(shares: np.ndarray) -> np.ndarray:
            return self.residuals(self.model.scores(at(np.atleast_2d(shares)))) / self.model.spread

        def jacobian(shares: np.ndarray) -> np.ndarray:
            steps = STEP * np.eye(len(shares))
            ahead, behind = np.split(residuals(np.r_[shares + steps, shares - steps]), 2)
            return (ahead - behind).T / (2 * STEP)

        first = ((start[columns] - low) / span).clip(0, 1)
        if not len(first):
            return float(np.square(residuals(first)).sum() / 2), start
        options: dict[str, Any] = {"bounds": (0, 1), "max_nfev": MOST_STEPS, "ftol": 1e-4}
        fit = optimize.least_squares(lambda own: residuals(own)[0], first, jacobian, **options)
        return fit.cost, at(fit.x[None])[0]


class MisfitImprovement(NoisyImprovement):
    """The expected gain, plus the gain that the model's mean promises.

    With many uncertain components the first is timid, and the second takes Gauss-Newton steps.
    """

    def __init__(self, misfit: Misfit, round_: Round) -> None:
        surrogates = dict(zip(misfit.names, misfit.model.components, strict=True))
        formulas: dict[str, Any] = {"misfit": misfit}
        goals, data = Goals((Objective("misfit", "minimize"),), (), formulas), misfit.model.data
        readings = {name: own.data.labels[data.is_current] for name, own in surrogates.items()}
        measured = data.x[data.is_current]
        round_ = replace(
            round_, measured=measured, surrogates=surrogates, goals=goals, readings=readings
        )
        self.misfit = misfit
        self.least = float(self._promised(measured if len(measured) else data.x).min())
        super().__init__(round_)
        self.incumbents = np.r_[misfit.least_squares(round_), self.incumbents]

    def _promised(self, x: np.ndarray) -> np.ndarray:
        return self.misfit(dict(zip(self.misfit.names, self.misfit.model.scores(x).T, strict=True)))

    def add_pending(self, x: np.ndarray) -> None:
        super().add_pending(x)
        if len(x):
            self.least = min(self.least, self._promised(x).min())

    def scorer(self, x: np.ndarray) -> Callable[[], np.ndarray]:
        expected, promised, success = super().scorer(x), self._promised(x), self.success(x)

        def values() -> np.ndarray:
            gains = (self.least - promised) / self.unit[0]
            return np.logaddexp(expected(), np.log(gains.clip(1e-300)) + success)

        return values

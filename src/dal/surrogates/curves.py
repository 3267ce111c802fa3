"""A curve's low-rank model: its principal components, with a surrogate for each one's score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from dal.settings import RunSettings
from dal.surrogates.fitting import fit_surrogates
from dal.surrogates.gp.priors import FOR_ACCURACY
from dal.surrogates.gp.surrogate import GaussianProcess, cross_validate_together, fit_gps
from dal.surrogates.protocol import SIGMAS, Interval, Surrogate, TrainingSet
from dal.surrogates.validation import make_folds

MOST_COMPONENTS = 12
REFITTED = 2  # components whose folds fit their hyperparameters again
RECIPE = replace(FOR_ACCURACY, members=FOR_ACCURACY.members[:2])
NEGLIGIBLE = 1e-7  # of the curves' variance
IMPUTING_STEPS = 25
FEW_CURVES, SCORED_ROWS = 200, 500


class Basis(NamedTuple):
    """A curve is `mean + scores @ vectors`, plus a rest that has the variances `rest`.

    `vectors` is (components, points) and orthonormal, and the other arrays are (points,).
    """

    points: Sequence[str]
    mean: np.ndarray
    vectors: np.ndarray
    rest: np.ndarray

    def curves(self, scores: np.ndarray) -> np.ndarray:
        return self.mean + scores @ self.vectors

    def error(self, score_errors: Iterable[float]) -> float:
        """The RMSE over all points, from that of each component's score."""
        squares = sum(own**2 for own in score_errors)
        return float(np.sqrt(squares / len(self.rest) + self.rest.mean()))

    def interval(self, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Interval:
        """Of curves, (rows, points), from those of the scores, whose errors are independent."""
        centres, half_widths = (np.column_stack(own) for own in zip(*parts, strict=True))
        squares = half_widths**2 @ self.vectors**2 + SIGMAS**2 * self.rest
        return Interval(self.curves(centres), np.sqrt(squares))


def _components(centred: np.ndarray, most: int) -> np.ndarray:
    """The leading right singular vectors, from the smaller of the two Gram matrices."""
    is_wide = len(centred) < centred.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    count = int(np.clip((values > NEGLIGIBLE * values.sum()).sum(), 1, most))
    leading = vectors[:, ::-1][:, :count]
    return np.linalg.qr(centred.T @ leading)[0].T if is_wide else leading.T


def _without_gaps(values: np.ndarray, rank: int) -> np.ndarray:
    """Each gap starts on a line between its neighbours, and moves to the low-rank fit's value."""
    if not (gaps := np.isnan(values)).any():
        return values
    mean = pd.DataFrame(values).mean().interpolate(limit_direction="both").to_numpy()
    filled = pd.DataFrame((values - mean).T).interpolate(limit_direction="both").to_numpy().T + mean
    for step in range(IMPUTING_STEPS):
        centre = filled.mean(0)
        vectors = _components(filled - centre, max(1, rank * (step + 1) // IMPUTING_STEPS))
        filled = np.where(gaps, centre + (filled - centre) @ vectors.T @ vectors, values)
    return filled


@dataclass(frozen=True, eq=False)
class CurveModel:
    """`values` are the runs' curves, (runs, points), with NaN for a gap."""

    basis: Basis
    components: Sequence[Surrogate]
    values: np.ndarray

    @property
    def data(self) -> TrainingSet:
        return self.components[0].data

    def scores(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([own.predict(x) for own in self.components])

    @cached_property
    def validated(self) -> Sequence[Surrogate]:
        """The components, with all their folds fitted in one stack."""
        gps = [own for own in self.components if isinstance(own, GaussianProcess)]
        cross_validate_together(gps, REFITTED)
        return self.components

    def interval(self, x: np.ndarray) -> Interval:
        return self.basis.interval([own.interval(x) for own in self.validated])

    @property
    def held_out(self) -> Interval:
        """Each run's curve from folds that did not see its scores."""
        return self.basis.interval(
            [(own.held_out, own.held_out_half_width()) for own in self.validated]
        )

    @cached_property
    def spread(self) -> float:
        """The RMSE of the mean curve."""
        return float(np.sqrt(np.nanmean((self.values - self.basis.mean) ** 2)))

    def guess_error(self, x: np.ndarray) -> float:
        """The same on these rows, where the runs may have crowded one region."""
        scores = self.scores(x[:SCORED_ROWS]) if len(x) else np.zeros((1, 1))
        return max(self.spread, float(np.sqrt((scores**2).sum(1).mean() / len(self.basis.mean))))

    def expected_error(self, x: np.ndarray) -> float:
        """The RMSE over these rows and all points."""
        return self.basis.error(own.expected_error(x) for own in self.validated)


def fit_curve(runs: TrainingSet, curves: pd.DataFrame, settings: RunSettings) -> CurveModel:
    """`runs` gives the rows of the `curves`. Its labels are not used."""
    rank, values = min(MOST_COMPONENTS, len(curves) - 2), curves.to_numpy(float)
    filled = _without_gaps(values, max(1, min(rank, len(curves) // 4)))
    mean = filled.mean(0)
    vectors = _components(centred := filled - mean, rank)
    rests = centred - centred @ vectors.T @ vectors
    if len(runs) <= FEW_CURVES:  # components fit the curves that they came from too well
        for fold in make_folds(runs.x, 10, runs.seed):
            own, held = _components(centred[fold.train], len(vectors)), centred[fold.held_out]
            rests[fold.held_out] = held - held @ own.T @ own
    basis = Basis(list(curves), mean, vectors, np.mean(rests**2, axis=0))
    sets = [replace(runs, labels=scores) for scores in vectors @ centred.T]
    if settings.surrogate.name in ("auto", "gp"):
        return CurveModel(basis, fit_gps(sets, RECIPE, robust=False, on_cpu=True), values)
    return CurveModel(basis, fit_surrogates(sets, settings), values)

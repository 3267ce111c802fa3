"""The Gaussian process as a surrogate: its folds, its calibration and its guard against slips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dal.nets.modules import Network
from dal.seeds import derive
from dal.surrogates.gp.inputs import KernelInputs
from dal.surrogates.gp.mixture import Mixture, MixturePosterior, Moments
from dal.surrogates.gp.priors import FOR_ACCURACY, Recipe
from dal.surrogates.gp.training import TUNING_ROWS, Labelled, fit_mixtures
from dal.surrogates.intervals import conformal_quantile
from dal.surrogates.outliers import wild_label
from dal.surrogates.protocol import LEVEL, Posterior, TrainingSet
from dal.surrogates.validation import in_row_order, make_folds

FOLDS = 5
SCORED_ROWS = 2000
MOST_LABELS = 2000  # of more, a sample is used
LARGEST_SCORE, USUAL_SCORE, PRIOR_SCORES = 4.5, 1.6, 18
# Errors as shares of the labels' deviation, and the factor on an estimate at each.
STEEP_LEARNING = (0.15, 0.3), (0.77, 1.0)
FEWEST_FOR_SLIPS = 15
SLIP = 10.0  # deviations from what a fit without the row predicts


@dataclass(eq=False)
class GaussianProcess:
    """`used` are the positions of the labels that the mixture holds. `slip` is that of a label
    that was left out as a slip, if any."""

    data: TrainingSet
    mixture: Mixture
    used: np.ndarray
    slip: int | None
    recipe: Recipe

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.mixture.predict(x)

    def posterior(self, x: np.ndarray, near: float | None = None) -> Posterior:
        return MixturePosterior(self.mixture, x, near)

    def encode(self, x: np.ndarray) -> Tensor:
        return self.data.domain.encode(x)

    def networks(self) -> Sequence[Network]:
        return []

    def refit(self, subsets: Sequence[np.ndarray]) -> list["GaussianProcess"]:
        """Each is the leading member alone, with hyperparameters fitted afresh."""
        data, lead = self.data, self.mixture.members[int(self.mixture.weights.argmax())]
        sets = [
            data.subset(rows[rows != self.slip], derive(data.seed, "fold", index))
            for index, rows in enumerate(subsets)
        ]
        return _fit(sets, [None] * len(sets), replace(self.recipe, members=(lead,)))

    @cached_property
    def _held_out(self) -> Moments:
        """Hyperparameters overfit few labels, so each fold refits them. With many they hardly do,
        and the folds have a closed form."""
        data = self.data
        folds = make_folds(data.x, FOLDS if len(data) <= TUNING_ROWS else 2 * FOLDS, data.seed)
        if len(data) <= TUNING_ROWS:
            models = self.refit([fold.train for fold in folds])
            pairs = zip(models, folds, strict=True)
            parts = [model.mixture.moments(data.x[fold.held_out]) for model, fold in pairs]
        else:
            parts = [self._without(fold.held_out) for fold in folds]
        return Moments(*in_row_order(folds, [np.column_stack(part) for part in parts]).T)

    def _without(self, rows: np.ndarray) -> Moments:
        positions = np.full(len(self.data), -1)
        positions[self.used] = np.arange(len(self.used))
        used, found = positions[rows] >= 0, np.empty((3, len(rows)))
        labels = self.data.labels[self.used]
        found[:, used] = self.mixture.held_out(labels, positions[rows][used])
        found[:, ~used] = self.mixture.moments(self.data.x[rows[~used]])
        return Moments(*found)

    @property
    def held_out(self) -> np.ndarray:
        return self._held_out.mean

    @cached_property
    def scores(self) -> np.ndarray:
        """Each held-out residual over its predicted deviation, but for a slip's."""
        residuals = np.abs(self.data.labels - self.held_out)
        floor = 1e-6 * self.mixture.label_warp.span or 1.0
        scores = residuals / self._held_out.deviation.clip(floor)
        return scores[np.arange(len(scores)) != self.slip]

    def interval_factor(self, level: float = LEVEL) -> float:
        """From the mixture's deviation to the half-width of an interval."""
        return conformal_quantile(self.scores, level)

    def half_width(self, x: np.ndarray, level: float = LEVEL) -> np.ndarray:
        return self.interval_factor(level) * self.mixture.moments(x).deviation

    def held_out_half_width(self, level: float = LEVEL) -> np.ndarray:
        return self.interval_factor(level) * self._held_out.deviation

    def expected_error(self, x: np.ndarray) -> float:
        """The root mean predictive variance, scaled by the held-out scores.

        Few scores are a noisy guide, so their size is shrunk towards the usual one. A close fit
        gains much from the fifth of the labels that each fold lacks, and an error above the labels'
        own deviation is partly chance. Both estimates are lowered.
        """
        size = np.sqrt(np.mean(self.scores.clip(max=LARGEST_SCORE) ** 2))
        trust = len(self.scores) / (len(self.scores) + PRIOR_SCORES)
        sample = x[:: -(-len(x) // SCORED_ROWS)] if len(x) else self.data.x
        deviation = self.mixture.moments(sample).deviation
        error = np.sqrt(np.mean(deviation**2)) * size**trust * USUAL_SCORE ** (1 - trust)
        if len(self.data) > TUNING_ROWS:
            return float(error)
        share = error / (self.data.labels[self.used].std(ddof=1) or 1.0)
        return float(error * np.interp(share, *STEEP_LEARNING) / np.sqrt(max(share, 1.0)))


def _fit(
    sets: Sequence[TrainingSet], slips: Sequence[int | None], recipe: Recipe
) -> list[GaussianProcess]:
    labelled, used = [], []
    for data, slip in zip(sets, slips, strict=True):
        rows, domain = np.flatnonzero(np.arange(len(data)) != slip), data.domain
        if len(rows) > TUNING_ROWS:
            rows = np.random.default_rng(data.seed).permutation(rows)[:MOST_LABELS]
        inputs = domain.cached(KernelInputs, KernelInputs.of)
        own = recipe.members[:2] if len(rows) > TUNING_ROWS else recipe.members
        labelled.append(
            Labelled(inputs, data.x[rows], data.labels[rows].astype(float), own, data.sense)
        )
        used.append(rows)
    device = sets[0].domain.device
    device = torch.device("cpu") if device.type == "mps" else device  # which has no float64
    mixtures = fit_mixtures(labelled, recipe, device)
    return list(map(GaussianProcess, sets, mixtures, used, slips, [recipe] * len(sets)))


def _suspect(model: GaussianProcess) -> int | None:
    """A label that outweighs all others in the leave-one-out scores.

    One that is better than expected, for the goal, may be the very row that is sought.
    """
    if model.slip is not None or not FEWEST_FOR_SLIPS <= len(model.used) <= TUNING_ROWS:
        return None
    labels = model.data.labels[model.used]
    scores = model.mixture.leave_one_out_scores()
    worst = int(np.abs(scores).argmax())
    stands_out = scores[worst] ** 2 > max(9, min(len(labels) / 3, 25))
    return int(model.used[worst]) if stands_out and model.data.sense * scores[worst] <= 0 else None


def fit_gps(
    sets: Sequence[TrainingSet], recipe: Recipe = FOR_ACCURACY, *, find_slips: bool = True
) -> list[GaussianProcess]:
    """A suspect label is left out if a fit without it misses it by `SLIP` deviations."""
    if not sets:
        return []
    if not find_slips:
        return _fit(sets, [None] * len(sets), recipe)
    models = _fit(sets, [wild_label(data.labels) for data in sets], recipe)
    suspects = {i: row for i, model in enumerate(models) if (row := _suspect(model)) is not None}
    if suspects:
        trials = _fit([sets[index] for index in suspects], list(suspects.values()), recipe)
        for (index, row), trial in zip(suspects.items(), trials, strict=True):
            data = sets[index]
            expected = trial.mixture.moments(data.x[[row]])
            miss = abs(data.labels[row] - expected.mean[0])
            if miss > max(SLIP * expected.deviation[0], data.labels[trial.used].std()):
                models[index] = trial
    return models

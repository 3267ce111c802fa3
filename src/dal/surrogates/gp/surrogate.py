"""The Gaussian process as a surrogate: its transform and outliers, its folds and its intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from scipy import special
from torch import Tensor

from dal.nets.modules import Network
from dal.seeds import derive
from dal.surrogates.gp.censoring import fit_censored
from dal.surrogates.gp.evidence import Hypothesis, Trial, best_trials
from dal.surrogates.gp.mixture import Mixture, MixturePosterior, Moments
from dal.surrogates.gp.priors import FOR_ACCURACY, Recipe
from dal.surrogates.gp.readout import Readout
from dal.surrogates.gp.tasks import Tasks
from dal.surrogates.gp.training import TUNING_ROWS, Labelled, fit_mixtures
from dal.surrogates.intervals import conformal_quantile
from dal.surrogates.outliers import Outliers
from dal.surrogates.protocol import (
    FEWEST_LABELS,
    LEVEL,
    SIGMAS,
    Interval,
    Positions,
    Posterior,
    TrainingSet,
)
from dal.surrogates.transform import Transform
from dal.surrogates.validation import in_row_order, make_folds, replicate_groups

FOLDS = 5
SCORED_ROWS = 2000
MOST_LABELS = 2000  # of more, a sample is used
LARGEST_SCORE, USUAL_SCORE, PRIOR_SCORES = 4.5, 1.6, 18
# Calibration scales the model's own interval within these limits. Rows of a grid predict each other
# closely, which says nothing of the gaps between levels, and one wild score of few says little.
LEAST_FACTOR, MOST_FACTOR = 0.7, 3.0
INDUCING_ROWS = 256
SURPRISE = 4.0  # deviations by which a new label may miss, before the hyperparameters are in doubt
FIDELITIES_APART = -1.5  # they are expected to correlate by 0.9, where campaigns do by 0.6
FLOOR_EVIDENCE = 1.0  # the log Bayes factor from which a result is taken never to be negative


class _Linearised:
    """A latent posterior in the target's units, by the transform's tangent at each mean."""

    def __init__(self, latent: Posterior, transform: Transform) -> None:
        medians = transform.inverse(latent.mean.cpu().numpy())
        self.latent, self.mean = latent, latent.mean.new_tensor(medians)
        self.slopes = latent.mean.new_tensor(1 / transform.slope(medians))
        self.variance, self.noise = (
            self.slopes**2 * own for own in (latent.variance, latent.noise)
        )

    def covariance(self, rows: Positions, columns: Positions, other: Any = None) -> Tensor:
        other = other or self
        latent = self.latent.covariance(rows, columns, other.latent)
        return latent.mul_(self.slopes[rows, None]).mul_(other.slopes[columns])


@dataclass(eq=False)
class GaussianProcess:
    """`mixture` models the transformed labels. It holds those at the positions `used`, in order."""

    data: TrainingSet
    mixture: Mixture
    used: np.ndarray
    transform: Transform
    outliers: Outliers
    recipe: Recipe
    fold_moments: Moments | None = field(default=None, init=False)

    @property
    def device(self) -> torch.device:
        return self.mixture.alpha.device

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.transform.inverse(self.mixture.predict(x))

    def latent(self, x: np.ndarray) -> Posterior:
        return MixturePosterior(self.mixture, x)

    def posterior(self, x: np.ndarray) -> Posterior:
        return _Linearised(self.latent(x), self.transform)

    def encode(self, x: np.ndarray) -> Tensor:
        return self.data.domain.encode(x)

    def networks(self) -> Sequence[Network]:
        return []

    def refit(self, subsets: Sequence[np.ndarray]) -> list["GaussianProcess"]:
        return _refits([self], subsets)[0]

    def sparse(self) -> "GaussianProcess":
        """A cheaper approximation, to screen rows with. Half of its inducing rows are the best."""
        if len(self.used) <= 2 * INDUCING_ROWS:
            return self
        merits = self.data.direction * self.data.labels[self.used]
        merits[: INDUCING_ROWS // 2] = np.inf  # so many labels are in random order
        inducing = self.used[np.argsort(-merits, kind="stable")[:INDUCING_ROWS]]
        return replace(self, mixture=self.mixture.sparse(self.data.x[inducing]))

    def conditioned(self, data: TrainingSet, places: np.ndarray) -> "GaussianProcess | None":
        """The same hyperparameters on `data`, which has this one's rows at `places`, and more.

        None if a new label calls for a new fit: it is a bound, or it is far from what was expected.
        """
        mixture, new = self.mixture, np.setdiff1d(np.arange(len(data)), places)
        for row in new[:, None]:
            label, expected = self.transform(data.labels[row]), mixture.moments(data.x[row])
            if data.censored[row] or abs(label - expected.mean) > SURPRISE * expected.deviation:
                return None
            mixture = mixture.with_label(data.x[row], label, is_outlier=False)
        outliers = replace(self.outliers, rows=places[self.outliers.rows])
        used = np.r_[places[self.used], new]
        return replace(self, data=data, mixture=mixture, used=used, outliers=outliers)

    @property
    def _held_out(self) -> Moments:
        cross_validate_together([self])
        assert self.fold_moments
        return self.fold_moments

    def _without(self, rows: np.ndarray) -> Moments:
        positions = np.full(len(self.data), -1)
        positions[self.used] = np.arange(len(self.used))
        positions[self.outliers.rows] = -1  # they hardly move their own predictions
        used, found = positions[rows] >= 0, np.empty((3, len(rows)))
        labels = self.transform(self.data.labels[self.used])
        found[:, used] = self.mixture.held_out(labels, positions[rows][used])
        found[:, ~used] = self.mixture.moments(self.data.x[rows[~used]])
        return Moments(*found)

    @property
    def held_out(self) -> np.ndarray:
        return self.transform.inverse(self._held_out.mean)

    @cached_property
    def scores(self) -> np.ndarray:
        """Each inlier's held-out latent residual, over its predicted deviation.

        A bound has none, unless there are hardly any other labels. Nor do earlier campaigns, which
        say little of the error in this one: until it has enough, a normal's scores stand in.
        """
        data, held_out = self.data, self._held_out
        residuals, variances = self.transform(data.labels) - held_out.mean, held_out.deviation**2
        if (known := _known_noise(data, self.transform)) is not None:
            variances = held_out.variance + (held_out.noise + known - np.median(known)).clip(0)
        floor = 1e-6 * self.mixture.label_warp.span or 1.0
        scored = ~data.censored | ((~data.censored).sum() < FEWEST_LABELS)
        scored[self.outliers.rows] = False
        scores = (np.abs(residuals) / np.sqrt(variances).clip(floor))[scored & data.is_current]
        lacking = 0 if data.is_current.all() else max(0, PRIOR_SCORES - len(scores))
        return np.r_[scores, special.ndtri(0.5 + 0.5 * (np.arange(lacking) + 0.5) / (lacking or 1))]

    def readout(self, level: float = LEVEL) -> Readout:
        doubts, factor = self.outliers.open_to_doubt, conformal_quantile(self.scores, level)
        usual = float(special.ndtri((1 + level) / 2))
        factor = float(np.clip(factor, LEAST_FACTOR * usual, MOST_FACTOR * usual))
        rows = np.array([self.used.tolist().index(row) for row in doubts.rows], dtype=int)
        return Readout(self.transform, factor, level, rows, doubts.misses, doubts.reaches)

    def interval(self, x: np.ndarray, level: float = LEVEL) -> Interval:
        return Interval(*self.readout(level)(self.mixture, x))

    def held_out_half_width(self, level: float = LEVEL) -> np.ndarray:
        half_widths = self.readout(level).factor * self._held_out.deviation
        return self.transform.interval(self._held_out.mean, half_widths, level)[1]

    def expected_error(self, x: np.ndarray) -> float:
        """The root mean predictive variance, scaled by the held-out scores.

        Few scores are a noisy guide, so their size is shrunk towards the usual one. Labelled rows
        say nothing of new ones, so if there are no others the folds stand in.
        """
        size = np.sqrt(np.mean(self.scores.clip(max=LARGEST_SCORE) ** 2))
        trust = len(self.scores) / (len(self.scores) + PRIOR_SCORES)
        x, labelled = x[:: -(-len(x) // SCORED_ROWS) or 1], len(self.data)
        x = x[replicate_groups(np.concatenate([self.data.x, x]))[labelled:] >= labelled]
        moments = self.mixture.moments(x) if len(x) else self._held_out
        deviations = moments.deviation * size**trust * USUAL_SCORE ** (1 - trust)
        half_widths = self.transform.interval(moments.mean, SIGMAS * deviations, LEVEL)[1]
        return float(np.sqrt(np.mean(half_widths**2)) / SIGMAS)


def _refits(
    gps: Sequence[GaussianProcess], subsets: Sequence[np.ndarray]
) -> list[list[GaussianProcess]]:
    """Each on each subset, in one stack: with its transform, new hyperparameters, and only the
    member that leads in the first."""
    if not gps:
        return []
    first, jobs = gps[0], []
    lead = first.mixture.members[int(first.mixture.weights.argmax())]
    recipe = replace(first.recipe, members=(lead,))
    for gp in gps:
        for index, rows in enumerate(subsets):
            rows = _sampled(rows, gp.data)
            outliers = np.flatnonzero(np.isin(rows, gp.outliers.rows)).tolist()
            subset = gp.data.subset(rows, derive(gp.data.seed, "fold", index))
            jobs.append((subset, Hypothesis(gp.transform, 0.0, tuple(outliers))))
    fitted = [
        _surrogate(subset, np.arange(len(subset)), trial, recipe)
        for (subset, _), trial in zip(jobs, _fit(recipe, first.device, jobs), strict=True)
    ]
    return [fitted[at : at + len(subsets)] for at in range(0, len(fitted), len(subsets))]


def cross_validate_together(gps: Sequence[GaussianProcess], refitted: int = 1) -> None:
    """Give models of the same rows their `fold_moments`.

    Hyperparameters overfit few labels, so the folds of the first `refitted` models fit them again.
    The others' folds have a closed form, and their misses grow as those of the first did. With many
    labels there is no need.
    """
    if not (gps := [gp for gp in gps if not gp.fold_moments]):
        return
    data, are_few = gps[0].data, len(gps[0].data) <= TUNING_ROWS
    folds = make_folds(data.x, FOLDS if are_few else 2 * FOLDS, data.seed)

    def joined(parts: Iterable[Moments]) -> Moments:
        return Moments(*in_row_order(folds, [np.column_stack(own) for own in parts]).T)

    def closed(gp: GaussianProcess) -> Moments:
        return joined(gp._without(fold.held_out) for fold in folds)

    def misses(gp: GaussianProcess, held_out: Moments) -> np.ndarray:
        return (held_out.mean - gp.transform(gp.data.labels)) / held_out.deviation.clip(1e-300)

    first, growths = gps[: refitted * are_few], []
    for gp, models in zip(first, _refits(first, [own.train for own in folds]), strict=True):
        pairs = zip(models, folds, strict=True)
        gp.fold_moments = joined(own.mixture.moments(data.x[fold.held_out]) for own, fold in pairs)
        if len(gps) > len(first):
            growths.append(misses(gp, gp.fold_moments).std() / (misses(gp, closed(gp)).std() or 1))
    for gp in gps[len(first) :]:
        found, labels = closed(gp), gp.transform(gp.data.labels)
        growth = max(1.0, np.median(growths)) if growths else 1.0
        gp.fold_moments = found._replace(mean=labels + growth * (found.mean - labels))


def _sampled(rows: np.ndarray, data: TrainingSet) -> np.ndarray:
    """Many rows in random order, since hyperparameters are fitted to the first of them. The
    current campaign has half of those, if it has so many."""
    if len(rows) <= TUNING_ROWS:
        return rows
    rows = np.random.default_rng(data.seed).permutation(rows)
    is_first = (current := data.is_current[rows]) & (current.cumsum() <= TUNING_ROWS // 2)
    return rows[np.argsort(~is_first, kind="stable")][:MOST_LABELS]


def _known_noise(data: TrainingSet, transform: Transform) -> np.ndarray | None:
    """The stated variances on the transformed scale. A label that lacks one has the usual one."""
    if data.errors is None or np.isnan(data.errors).all():
        return None
    variances = np.square(data.errors * transform.slope(data.labels))
    return np.where(np.isnan(variances), np.nanmedian(variances), variances)


def _labelled(recipe: Recipe, data: TrainingSet, transform: Transform) -> Labelled:
    latent, known = transform(data.labels), _known_noise(data, transform)
    members = recipe.members[:2] if len(data) > TUNING_ROWS else recipe.members
    if data.given.fidelity is not None:
        members = tuple(own._replace(apart=FIDELITIES_APART) for own in members)
    return Labelled(
        inputs=data.domain.kernel_inputs,
        x=data.x,
        labels=latent,
        members=members,
        tasks=None if data.is_current.all() else Tasks.of(data.given, data.x, latent),
        known_noise=known,
        usual_noise=0.0 if known is None else float(np.median(known)),
    )


def _fit(
    recipe: Recipe, device: torch.device, jobs: Sequence[tuple[TrainingSet, Hypothesis]]
) -> list[Trial]:
    inliers = [data.subset(own.inliers(len(data)), data.seed) for data, own in jobs]
    labelled = [
        _labelled(recipe, data, own.transform) for data, (_, own) in zip(inliers, jobs, strict=True)
    ]
    sides = [np.zeros(0) if data.sides is None else data.sides for data in inliers]
    fitted = fit_censored(labelled, sides, partial(fit_mixtures, recipe=recipe, device=device))
    return [Trial.of(*job, own) for job, own in zip(jobs, fitted, strict=True)]


def _with_floor(transform: Transform, mixture: Mixture, labels: np.ndarray) -> Transform:
    """A result that was never negative, though the model often expected it to be, cannot be."""
    if transform.low >= 0:
        return transform
    chances = mixture.chance_above(transform(labels), float(transform(np.zeros(()))))
    floored = -np.log(chances.clip(1e-3)).sum() > FLOOR_EVIDENCE
    return replace(transform, low=0.0) if floored else transform


def _surrogate(
    data: TrainingSet, sample: np.ndarray, trial: Trial, recipe: Recipe
) -> GaussianProcess:
    """The trial was fitted to the rows `sample`. Its suspects now join, each with its own noise."""
    transform, mixture = trial.hypothesis.transform, trial.mixture
    inliers = sample[trial.hypothesis.inliers(len(sample))]
    suspects, rows = sample[list(trial.hypothesis.suspects)], sample[list(trial.outliers)]
    if not np.isfinite(data.bounds[0]) and data.labels.min() >= 0:
        transform = _with_floor(transform, mixture, data.labels[inliers])
    outliers = Outliers()
    if len(rows):
        distances = mixture.inputs.squared_distances(data.x[rows], data.x)
        distances[np.arange(len(rows)), rows] = np.inf
        reaches = distances.min(1)
        misses = data.labels[rows] - transform.inverse(mixture.predict(data.x[rows]))
        outliers = Outliers(rows, misses, np.where(reaches > 1e-12, reaches, 0.0))
    for row in suspects:
        mixture = mixture.with_label(data.x[[row]], transform(data.labels[[row]]), is_outlier=True)
    return GaussianProcess(data, mixture, np.r_[inliers, suspects], transform, outliers, recipe)


def fit_gps(
    sets: Sequence[TrainingSet],
    recipe: Recipe = FOR_ACCURACY,
    *,
    robust: bool = True,
    on_cpu: bool = False,
) -> list[GaussianProcess]:
    """A Gaussian process for each set. Unless `robust`, none of them looks for outliers."""
    device = sets[0].domain.device
    if on_cpu or device.type == "mps":  # which has no float64
        device = torch.device("cpu")
    samples = [_sampled(np.arange(len(data)), data) for data in sets]
    sampled = [
        replace(data.subset(rows, data.seed), labels=data.labels[rows].astype(float))
        for data, rows in zip(sets, samples, strict=True)
    ]
    trials = best_trials(sampled, partial(_fit, recipe, device), robust=robust)
    return list(map(partial(_surrogate, recipe=recipe), sets, samples, trials))

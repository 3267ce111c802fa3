"""Choosing a training set's transform and its outliers, both by marginal likelihood.

Fitting every combination would be slow. So a formula that holds the kernel fixed proposes one, the
hyperparameters are fitted to it, and it stays if the evidence has grown. An outlier is a label with
a noise variance of its own (Ament and others, "Robust Gaussian Processes via Relevance Pursuit").
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from dal.surrogates.gp.mixture import Mixture
from dal.surrogates.gp.training import Fitted
from dal.surrogates.protocol import TrainingSet
from dal.surrogates.transform import Transform
from dal.surrogates.validation import replicate_groups

POWERS = (0.5, 0.25, 0.0)
SHIFTS = (1.0, 0.3, 0.1)  # of an origin beyond the labels, in their spread
CURVE_COST = 1.0  # the negative log prior of any transform but the identity
BLUNTING_COST = 0.25  # and for each label, of one that compresses the end that is not the worst
FEWEST_LABELS, MOST_OUTLIERS = 8, 10
OUTLIER_RATE = 0.01  # the prior chance that a label is one
OUTLIER_SPAN = 5.0  # its distance from the median is even over this much of a logarithmic scale
LEAST_MISS = 0.5  # in deviations of the labels. A row that is predicted merely well is no outlier
PROPOSAL_GAIN = 5.0  # in log likelihood, for each outlier that is worth a fit
TRIALS = 2


@dataclass(frozen=True)
class Hypothesis:
    """A transform with its negative log prior, and the positions of suspected outliers."""

    transform: Transform
    cost: float = 0.0
    suspects: tuple[int, ...] = ()

    def inliers(self, count: int) -> np.ndarray:
        return np.setdiff1d(np.arange(count), self.suspects)

    def surprise(self, labels: np.ndarray) -> float:
        """What it adds to the negative log density of the inliers' transformed labels."""
        return self.cost - np.log(self.transform.slope(labels[self.inliers(len(labels))])).sum()


@dataclass(frozen=True)
class Trial:
    """A mixture that was fitted to a hypothesis's inliers.

    Attributes:
        loss: The negative log evidence of all the labels.
        outliers: The suspects that are likelier as outliers than as ordinary labels.
    """

    hypothesis: Hypothesis
    mixture: Mixture
    loss: float
    outliers: tuple[int, ...] = ()

    @classmethod
    def of(cls, data: TrainingSet, hypothesis: Hypothesis, fitted: Fitted) -> "Trial":
        loss = fitted.loss + hypothesis.surprise(data.labels)
        loss += np.log(hypothesis.transform.slope(data.labels[data.censored])).sum()  # no density
        if not len(rows := np.array(hypothesis.suspects)):
            return cls(hypothesis, fitted.mixture, loss)
        transform, inliers = hypothesis.transform, np.delete(data.labels, rows)
        labels, expected = data.labels[rows], fitted.mixture.moments(data.x[rows])
        misses = np.abs(transform(labels) - expected.mean)
        as_ordinary = np.square(misses / expected.deviation) / 2
        as_ordinary += np.log(np.sqrt(2 * np.pi) * expected.deviation / transform.slope(labels))
        distances = np.abs(labels - np.median(inliers)) + inliers.std()
        as_outlier = np.log(2 * OUTLIER_SPAN * distances / OUTLIER_RATE)
        is_outlier = (as_outlier < as_ordinary) & (misses > LEAST_MISS * transform(inliers).std())
        loss += np.where(is_outlier, as_outlier, as_ordinary).sum()
        return cls(hypothesis, fitted.mixture, loss, tuple(rows[is_outlier].tolist()))


def _curves(data: TrainingSet, suspects: tuple[int, ...]) -> list[Hypothesis]:
    """Power transforms from 0 or a stated bound, and logarithms from just beyond a goal's best."""
    plain, found = Transform.within(data.bounds), []
    labels = np.delete(data.labels, suspects)
    for sign, bound in zip((1, -1), data.bounds, strict=True):
        cost = CURVE_COST + BLUNTING_COST * len(labels) * (sign != -data.direction)
        origin = bound if np.isfinite(bound) else 0.0
        if (sign * (data.labels - origin)).min() > 0:
            distances = sign * (labels - origin)
            scale = float(np.median(distances))
            ends = 1e-3 * distances.min() / scale, distances.max() / scale
            low, high = (origin, plain.high) if sign > 0 else (plain.low, origin)
            curves = [Transform(power, origin, sign * scale, *ends, low, high) for power in POWERS]
            found += [Hypothesis(curve, cost, suspects) for curve in curves]
        best = sign * (sign * labels).min()
        spread = float(np.median(np.unique(np.abs(labels - best))))
        for shift in SHIFTS if sign == -data.direction and spread else ():
            scale, farthest = sign * shift * spread, 1 + np.ptp(labels) / (shift * spread)
            curve = replace(plain, power=0.0, origin=best - scale, scale=scale, farthest=farthest)
            found.append(Hypothesis(curve, cost + CURVE_COST, suspects))
    return found


def _likeliest(
    options: Sequence[Hypothesis], labels: np.ndarray, root: np.ndarray | None
) -> Hypothesis:
    """If the inliers have the correlation (root' root)^-1, or none. They share their suspects."""
    inliers = labels[options[0].inliers(len(labels))]
    latent = np.column_stack([own.transform(inliers) for own in options])
    latent -= latent.mean(0)
    squares = np.square(latent if root is None else root @ latent).sum(0) + 1e-300
    losses = len(inliers) / 2 * np.log(squares) + [own.surprise(labels) for own in options]
    return options[int(losses.argmin())]


def _first_guesses(data: TrainingSet, suspects: tuple[int, ...] = ()) -> list[Hypothesis]:
    """The identity, and the transform that makes the labels most normal if that is another."""
    plain = Hypothesis(Transform.within(data.bounds), 0.0, suspects)
    return list(
        dict.fromkeys([plain, _likeliest([plain, *_curves(data, suspects)], data.labels, None)])
    )


def _suspects(trial: Trial, labels: np.ndarray) -> tuple[int, ...]:
    """The labels whose removal, one by one, most raises the likelihood under the fitted kernel.

    With P the precision and alpha = P z, label i accounts for alpha_i^2 / P_ii of z' P z.
    """
    rows = trial.hypothesis.inliers(len(labels))
    root, alpha = trial.mixture.leading_solve()
    if len(rows) < FEWEST_LABELS:
        return ()
    diagonal, total = (
        np.square(root).sum(0),
        float(np.square(solve_triangular(root.T, alpha)).sum()),
    )
    removed: list[int] = []
    columns, gains = np.zeros((0, len(rows))), [0.0]
    for _ in range(min(MOST_OUTLIERS, max(1, len(rows) // 10))):
        shares = np.square(alpha) / diagonal.clip(1e-300)
        shares[removed] = 0
        removed.append(worst := int(shares.argmax()))
        left = max(total - shares[worst], 1e-12 * total)
        gains.append(gains[-1] + len(rows) / 2 * np.log(total / left) - PROPOSAL_GAIN)
        column = (root[:, worst] @ root - columns[:, worst] @ columns) / np.sqrt(diagonal[worst])
        alpha = alpha - column * alpha[worst] / np.sqrt(diagonal[worst])
        columns, diagonal, total = np.r_[columns, [column]], diagonal - np.square(column), left
    return tuple(rows[removed[: int(np.argmax(gains))]].tolist())


def _unconfirmed(rows: list[int], data: TrainingSet) -> tuple[int, ...]:
    """Without those that a replicate among them confirms. Two such readings are no error, and
    nor is a bound."""
    rows = [row for row in rows if not data.censored[row]]
    groups = replicate_groups(data.x[rows]) if rows else np.zeros(0, dtype=int)
    return tuple(
        row for row, group in zip(rows, groups, strict=True) if (groups == group).sum() == 1
    )


def _next_guesses(data: TrainingSet, trials: Sequence[Trial]) -> list[Hypothesis]:
    """What the best fit so far points to: more outliers, or else another transform."""
    best = min(trials, key=lambda trial: trial.loss)
    suspects = best.hypothesis.suspects
    tried = {trial.hypothesis for trial in trials}
    for trial in (best, trials[0]):  # a strong curve can hide what the identity shows
        more = _unconfirmed(sorted({*trial.outliers, *_suspects(trial, data.labels)}), data)
        is_new = all(more != own.suspects for own in tried)
        if is_new and more != trial.outliers and np.ptp(np.delete(data.labels, more)):
            return _first_guesses(data, more)
    options = [best.hypothesis, *_curves(data, suspects)]
    proposal = _likeliest(options, data.labels, best.mixture.leading_solve()[0])
    return [] if proposal in tried else [proposal]


Fit = Callable[[Sequence[tuple[TrainingSet, Hypothesis]]], list[Trial]]


def best_trials(sets: Sequence[TrainingSet], fit: Fit, *, robust: bool) -> list[Trial]:
    """For each set, the hypothesis of most evidence. All sets' trials are fitted in stacks."""
    trials: list[list[Trial]] = [[] for _ in sets]
    guesses = [
        _first_guesses(data) if np.ptp(data.labels) else [Hypothesis(Transform())] for data in sets
    ]
    for turn in range(1 + TRIALS * robust):
        places = [index for index, own in enumerate(guesses) for _ in own]
        jobs = [(data, guess) for data, own in zip(sets, guesses, strict=True) for guess in own]
        for index, trial in zip(places, fit(jobs) if jobs else [], strict=True):
            trials[index].append(trial)
        if turn < TRIALS * robust:
            guesses = [
                _next_guesses(data, own)
                if last and np.ptp(data.labels) and not data.is_test
                else []
                for data, own, last in zip(sets, trials, guesses, strict=True)
            ]
    return [min(own, key=lambda trial: trial.loss) for own in trials]

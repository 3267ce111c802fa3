"""A surrogate's expected error beside a constant guess's, and what more labels do."""

from dataclasses import dataclass

import numpy as np
import torch

from dal.features.targets import fit_target
from dal.surrogates.protocol import Surrogate, TrainingSet
from dal.surrogates.validation import cross_validate, replicate_groups

SCORED_ROWS = 5000
PRIOR_ROWS = 4  # with the labels' own share, added to those of each predicted class
LEAST_REPLICATES = 3  # degrees of freedom, for an estimate of the noise
MANY_LABELS = 500  # from here on, the trial on half the labels has two folds in place of four


@dataclass(frozen=True)
class Score:
    """Errors are RMSEs in the target's units, or shares of wrong classes.

    `noise` is the deviation between replicates, or NaN. `learned` says whether held-out rows show
    the model to beat a constant. `unreached` is the share of candidates that lie farther from the
    labelled rows than any of those does from the others, where cross-validation says nothing.
    """

    error: float
    guess: float
    noise: float
    learned: bool
    unreached: float


def _inliers(surrogate: Surrogate, values: np.ndarray) -> np.ndarray:
    """Errors are those on the labels that the model can explain. The others are named instead."""
    return np.delete(values, surrogate.outliers.rows, axis=0)


def _losses(surrogate: Surrogate, predicted: np.ndarray) -> np.ndarray:
    data = surrogate.data
    return _inliers(
        surrogate, fit_target(data.labels, data.task).row_losses(predicted, data.labels)
    )


def replicate_noise(data: TrainingSet) -> float:
    """The pooled standard deviation within rows of the same inputs. Equal bounds show none."""
    x, labels = data.x[~data.censored], data.labels[~data.censored]
    _, groups, sizes = np.unique(replicate_groups(x), return_inverse=True, return_counts=True)
    freedom = len(labels) - len(sizes)
    if freedom < LEAST_REPLICATES:
        return np.nan
    means = np.bincount(groups, labels) / sizes
    return float(np.sqrt(np.sum((labels - means[groups]) ** 2) / freedom))


def _guess_error(surrogate: Surrogate, x: np.ndarray) -> float:
    """The error on rows `x` of the labels' mean, or of their commonest class.

    Chosen rows are no fair sample, so the labels' own spread would mislead. A label is regressed on
    its held-out prediction, and that relation is applied to the predictions for `x`.
    """
    labels, predicted = _inliers(surrogate, surrogate.data.labels), surrogate.predict(x)
    if surrogate.data.task == "classification":
        classes, counts = np.unique(labels, return_counts=True)
        is_commonest, guessed = labels == classes[counts.argmax()], surrogate.held_out.argmax(1)
        hits, rows = (np.bincount(guessed, own, len(classes)) for own in (is_commonest, None))
        shares = (hits + PRIOR_ROWS * is_commonest.mean()) / (rows + PRIOR_ROWS)
        return float(1 - shares[predicted.argmax(1)].mean())
    centred, held_out = (
        labels - labels.mean(),
        _inliers(surrogate, surrogate.held_out) - labels.mean(),
    )
    slope = np.clip(centred @ held_out / (held_out @ held_out or 1.0), 0, 1)
    explained = slope**2 * np.mean((predicted - labels.mean()) ** 2)
    return float(np.sqrt(explained + np.var(centred - slope * held_out, ddof=1)))


def _beats_a_constant(surrogate: Surrogate) -> bool:
    """Whether its lead on held-out rows is over one standard error."""
    data = surrogate.data
    labels = _inliers(surrogate, data.labels)
    target = fit_target(labels, data.task)
    constant = target.restore(np.tile(target.encode(labels).mean(0), (len(data), 1)))
    lead = np.sqrt(_losses(surrogate, constant)) - np.sqrt(_losses(surrogate, surrogate.held_out))
    return bool(lead.mean() * np.sqrt(len(lead)) > lead.std())


def _unreached(data: TrainingSet, x: np.ndarray) -> float:
    labelled = data.domain.encode(data.x[np.unique(replicate_groups(data.x))][:SCORED_ROWS])
    if len(labelled) < 2:
        return 1.0
    widest_gap = torch.cdist(labelled, labelled).topk(2, largest=False).values[:, 1].max()
    sample = data.domain.encode(x[:: -(-len(x) // 500)])
    return float((torch.cdist(sample, labelled).amin(1) > 1.01 * widest_gap).float().mean())


def score(surrogate: Surrogate, candidates: np.ndarray) -> Score:
    """On the candidates, as `x`, or on all rows if there are none."""
    data = surrogate.data
    x = candidates if len(candidates) else data.domain.x
    if len(x) > SCORED_ROWS:
        x = x[np.random.default_rng(0).choice(len(x), SCORED_ROWS, replace=False)]
    error, guess = surrogate.expected_error(x), _guess_error(surrogate, x)
    inliers = data.subset(_inliers(surrogate, np.arange(len(data))), data.seed)
    noise = replicate_noise(inliers) if data.task == "regression" else np.nan
    return Score(
        error, guess, noise, error < guess and _beats_a_constant(surrogate), _unreached(data, x)
    )


def halving_ratio(surrogate: Surrogate) -> tuple[float, float, float]:
    """The held-out error from half the labels over that from all, with a 90% bootstrap interval."""
    data = surrogate.data
    halved = cross_validate(surrogate, 4 if len(data) < MANY_LABELS else 2, share=0.5)
    losses = np.stack([_losses(surrogate, own) for own in (halved.predicted, surrogate.held_out)])
    random, count = np.random.default_rng(data.seed), losses.shape[1]
    samples = [losses[:, random.integers(count, size=count)].mean(1) for _ in range(400)]
    half, whole = np.array([losses.mean(1), *samples]).T + 1e-300
    ratios = (half / whole) ** (0.5 if data.task == "regression" else 1.0)
    low, high = np.quantile(ratios[1:], [0.05, 0.95])
    return float(ratios[0]), float(low), float(high)

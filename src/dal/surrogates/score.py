"""A surrogate's expected error beside a constant guess's, and what more labels do."""

from dataclasses import dataclass

import numpy as np

from dal.features.targets import fit_target
from dal.surrogates.protocol import Surrogate
from dal.surrogates.validation import cross_validate, replicate_groups

SCORED_ROWS = 5000
LEAST_REPLICATES = 3  # degrees of freedom, for an estimate of the noise
NEAR_FLOOR = 1.25
FLAT = 1.1  # halving the labels raises the error by less than this factor
MANY_LABELS = 500  # from here on, the trial on half the labels has two folds in place of four


@dataclass(frozen=True)
class Score:
    """Errors are RMSEs in the target's units, or shares of wrong classes.

    `noise` is the deviation between replicates, or NaN. `learned` says whether held-out rows show
    the model to beat a constant.
    """

    error: float
    guess: float
    noise: float
    learned: bool


def _losses(surrogate: Surrogate, predicted: np.ndarray) -> np.ndarray:
    data = surrogate.data
    return fit_target(data.labels, data.task).row_losses(predicted, data.labels)


def replicate_noise(x: np.ndarray, labels: np.ndarray) -> float:
    """The pooled standard deviation within rows of the same inputs."""
    _, groups, sizes = np.unique(replicate_groups(x), return_inverse=True, return_counts=True)
    freedom = len(labels) - len(sizes)
    if freedom < LEAST_REPLICATES:
        return np.nan
    means = np.bincount(groups, labels) / sizes
    return float(np.sqrt(np.sum((labels - means[groups]) ** 2) / freedom))


def _guess_error(surrogate: Surrogate, x: np.ndarray) -> float:
    """The error on rows `x` of the labels' mean, or of their commonest class.

    Chosen rows are no fair sample, so the labels' own spread would mislead. A label is regressed on
    its held-out prediction, and that line is applied to the predictions for `x`.
    """
    labels, predicted = surrogate.data.labels, surrogate.predict(x)
    if surrogate.data.task == "classification":
        commonest = np.unique(labels, return_counts=True)[1].argmax()
        return float(1 - predicted[:, commonest].mean())
    centred, held_out = labels - labels.mean(), surrogate.held_out - labels.mean()
    slope = np.clip(centred @ held_out / (held_out @ held_out or 1.0), 0, 1)
    explained = slope**2 * np.mean((predicted - labels.mean()) ** 2)
    return float(np.sqrt(explained + np.var(centred - slope * held_out, ddof=1)))


def _beats_a_constant(surrogate: Surrogate) -> bool:
    """Whether its lead on held-out rows is over one standard error."""
    data = surrogate.data
    target = fit_target(data.labels, data.task)
    encoded = target.encode(data.labels)
    constant = target.restore(np.tile(encoded.mean(0), (len(data), 1)))
    lead = np.sqrt(_losses(surrogate, constant)) - np.sqrt(_losses(surrogate, surrogate.held_out))
    return bool(lead.mean() * np.sqrt(len(lead)) > lead.std())


def score(surrogate: Surrogate, candidates: np.ndarray) -> Score:
    """On the candidates, as `x`, or on all rows if there are none."""
    data = surrogate.data
    x = candidates if len(candidates) else data.domain.x
    if len(x) > SCORED_ROWS:
        x = x[np.random.default_rng(0).choice(len(x), SCORED_ROWS, replace=False)]
    error, guess = surrogate.expected_error(x), _guess_error(surrogate, x)
    noise = replicate_noise(data.x, data.labels) if data.task == "regression" else np.nan
    return Score(error, guess, noise, error < guess and _beats_a_constant(surrogate))


def halving_ratio(surrogate: Surrogate) -> tuple[float, float, float]:
    """The held-out error from half the labels over that from all, with a 90% bootstrap interval."""
    data = surrogate.data
    halved = cross_validate(surrogate, 4 if len(data) < MANY_LABELS else 2, share=0.5)
    losses = np.stack([_losses(surrogate, own) for own in (halved.predicted, surrogate.held_out)])
    random = np.random.default_rng(data.seed)
    samples = [losses[:, random.integers(len(data), size=len(data))].mean(1) for _ in range(400)]
    half, whole = np.array([losses.mean(1), *samples]).T + 1e-300
    ratios = (half / whole) ** (0.5 if data.task == "regression" else 1.0)
    low, high = np.quantile(ratios[1:], [0.05, 0.95])
    return float(ratios[0]), float(low), float(high)


def verdict_on_more_labels(ratio: float, low: float, high: float) -> str:
    """Only an interval that lies wholly on one side gives a verdict."""
    factor = f"{ratio:.2f} times" if ratio < 100 else "over 100 times"
    evidence = f"with half of them, the held-out error is {factor} as large."
    if low > 1 and ratio >= FLAT:
        return f"More labels are still helping: {evidence}"
    if high < FLAT:
        return f"More labels have nearly stopped helping: {evidence}"
    return "It is too early to tell whether more labels are helping."


def error_text(error: float, task: str) -> str:
    return f"RMSE {error:.3g}" if task == "regression" else f"accuracy {1 - error:.1%}"


def describe_score(name: str, surrogate: Surrogate, found: Score, *, with_verdict: bool) -> str:
    """`with_verdict` adds one on more labels, which costs a trial on half of them."""
    task = surrogate.data.task
    lines = [
        f"{name}: by cross-validation, expect {error_text(found.error, task)} on new rows. "
        f"A constant guess has {error_text(found.guess, task)}."
    ]
    at_floor = found.error < NEAR_FLOOR * found.noise
    if not found.learned:
        lines.append("The model knows nothing yet: it cannot be told from a constant guess.")
    if at_floor:
        lines.append(
            f"Replicates differ by {found.noise:.3g}, and that noise is the floor: more labels "
            "cannot lower this error much."
        )
    elif not np.isnan(found.noise):
        lines.append(f"Replicates differ by {found.noise:.3g}, which no model can go below.")
    if with_verdict and found.learned and not at_floor:
        lines.append(verdict_on_more_labels(*halving_ratio(surrogate)))
    return "\n".join(lines)

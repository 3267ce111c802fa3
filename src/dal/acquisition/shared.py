"""Inputs of which a batch has one value or a few, as a plate has one temperature.

The values are chosen one by one, each for the worth of the whole batch that it would allow.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from dal import progress
from dal.acquisition.protocol import WAVE, Acquisition, Candidates

MOST_TRIED = 32  # values of an input. Of more, some are spread over its range
SPREAD, PROMISING = 9, 3
TRIAL_PICKS = 16  # a larger batch is judged by its first picks

Worth = Callable[[Candidates], float]


def batch_worth(acquisition: Acquisition, candidates: Candidates, count: int) -> float:
    """The log of a greedy batch's summed gains, without local search."""
    x = candidates.x(candidates.shortlist(acquisition, min(count, WAVE)))
    scorer, gains = acquisition.scorer(x), dict[int, float]()
    for _ in range(min(count, TRIAL_PICKS, len(x))):
        values = scorer()
        values[list(gains)] = -np.inf
        gains[pick := int(values.argmax())] = values.max()
        acquisition.add_pending(x[[pick]])
    return float(special.logsumexp(list(gains.values())))


def _options(cells: np.ndarray, promising: np.ndarray, count: int) -> np.ndarray:
    values, sizes = np.unique(cells, return_counts=True)
    if len(values) <= MOST_TRIED:
        return values
    ample = values[sizes >= min(count, np.median(np.sort(sizes)[-MOST_TRIED:]))]
    spread = ample[np.linspace(0, len(ample) - 1, SPREAD).round().astype(int)]
    firsts = np.sort(np.unique(promising, return_index=True)[1])
    return np.unique(np.r_[spread, promising[firsts[:PROMISING]]])


def with_shared_values(
    candidates: Candidates, column: int, most: int, count: int, worth: Worth, promising: np.ndarray
) -> Candidates:
    """Those with the best `most` values in a column of `x`, for a batch of `count`.

    `promising` are the best rows with that input free, as `x`. A full batch comes before any other.
    """
    cells = candidates.x(candidates.pool(count, with_faces=False))[:, column]
    options = _options(cells, promising[:, column], count)
    chosen, best = options[:0], candidates

    def merit(trial: Candidates) -> tuple[int, float]:
        size = min(count, len(trial.pool(count, with_faces=False)))
        return size, worth(trial) if size else -np.inf

    for _ in range(min(most, len(options))):
        trials = [candidates.restricted(column, np.r_[chosen, value]) for value in options]
        merits = [merit(trial) for trial in progress.track(trials, "shared values tried")]
        winner = merits.index(max(merits))
        chosen, best = np.r_[chosen, options[winner]], trials[winner]
        options = np.delete(options, winner)
    return best

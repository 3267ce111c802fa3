"""The two sides of Bayesian optimisation, which know nothing of each other, and their one loop."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from dal import progress

CHUNK = 512  # rows that are scored at once
WAVE = 256  # picks for one acquisition function, and the most pending rows that it is told of
CONFIRMING_BATCH = 4  # a smaller one has no room for a replicate of the best row


class Acquisition(Protocol):
    """An acquisition function: what measuring a row is worth, given the rows under way."""

    @property
    def incumbents(self) -> np.ndarray:
        """The best measured rows, as `x`, near which a search should look closely."""

    def scorer(self, x: np.ndarray) -> Callable[[], np.ndarray]:
        """A function that gives these rows' current values, (rows,), on a logarithmic scale.

        It keeps their posterior, so that calling it again after `add_pending` is cheap.
        """

    def to_confirm(self, value: float) -> np.ndarray:
        """The measured rows, as `x`, that are worth more to repeat than a pick of this value."""

    def add_pending(self, x: np.ndarray) -> None:
        """Count these rows as under way."""


def in_chunks(x: np.ndarray) -> list[np.ndarray]:
    return np.split(x, range(CHUNK, len(x), CHUNK))


def best_first(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Points of equal value keep their order."""
    return points[np.argsort(-values, kind="stable")]


def values_of(acquisition: Acquisition, x: np.ndarray) -> np.ndarray:
    """The values of any number of rows, in bounded memory."""
    chunks = progress.track(in_chunks(x), "scoring")
    return np.concatenate([acquisition.scorer(own)() for own in chunks])


class Candidates(Protocol):
    """The rows that one round may choose from: a pool, or ranges.

    A *point* is a candidate in the set's own terms, and an array of them has one for each row.
    """

    def x(self, points: np.ndarray) -> np.ndarray:
        """The points as surrogates take them."""

    def rows(self, points: np.ndarray) -> Any:
        """The points as the user knows them: positions in the table, or rows of the space."""

    def pool(self, count: int, *, with_faces: bool) -> np.ndarray:
        """Untried points from which any strategy may pick `count`. There may be fewer."""

    def restricted(self, column: int, values: np.ndarray) -> "Candidates":
        """Those that have one of these values in this column of `x`."""

    def shortlist(self, acquisition: Acquisition, count: int) -> np.ndarray:
        """Untried points among or near which the best `count` are likely to be."""

    def take_repeats(self, x: np.ndarray, count: int, *, or_nearest: bool) -> np.ndarray:
        """Up to `count` points that repeat the rows `x`, which are then taken."""

    def take_best(
        self, acquisition: Acquisition, points: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """The best point that is still free, which is then taken, or an empty array."""


def greedy_batch(
    acquisition_given: Callable[[np.ndarray], Acquisition],
    candidates: Candidates,
    count: int,
    doubtful: np.ndarray,
) -> np.ndarray:
    """Up to `count` points, each the best one given that those before it are pending.

    Up to half of them first check the readings at the `doubtful` rows. The last of a batch may
    repeat the best row, if little is left to gain. A large batch comes in waves, so that memory
    does not grow with it: each has a fresh acquisition function, given the picks so far as `x`.
    """
    acquisition = acquisition_given(doubtful[:0])
    points = candidates.shortlist(acquisition, min(count, WAVE))
    picks = candidates.take_repeats(doubtful, -(-count // 2), or_nearest=True)
    if not len(points):
        return picks
    acquisition.add_pending(candidates.x(picks))
    scorer = acquisition.scorer(candidates.x(points))
    confirming = (
        acquisition.to_confirm(scorer().max()) if count >= CONFIRMING_BATCH else doubtful[:0]
    )
    last = candidates.take_repeats(confirming, 1, or_nearest=False)
    left = count - len(picks) - len(last)
    for done in progress.track(range(left), "rows picked"):
        with progress.shown(False):
            if done and not done % WAVE:
                acquisition = acquisition_given(candidates.x(picks))
                if not len(points := candidates.shortlist(acquisition, min(left - done, WAVE))):
                    break
                scorer = acquisition.scorer(candidates.x(points))
            pick = candidates.take_best(acquisition, points, scorer())
        if not len(pick):
            break
        picks = np.concatenate([picks, pick])
        acquisition.add_pending(candidates.x(pick))
    return np.concatenate([picks, last])

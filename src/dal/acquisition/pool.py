"""A table's untried rows as candidates."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dal.acquisition.protocol import Acquisition, best_first, values_of
from dal.surrogates.protocol import Domain

SHORTLIST = 200
SCREENED = 4096  # rows that are scored in full, of a pool that is several times as large


class Pool:
    """A point is a position among the table's rows `x`. Those in `untried` may be chosen.

    `screen` gives rough values for any rows, more cheaply than an acquisition function does.
    """

    def __init__(
        self,
        domain: Domain,
        x: np.ndarray,
        untried: np.ndarray,
        screen: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self._domain, self._x, self._untried, self._screen = domain, x, untried, screen
        self._rough: np.ndarray | None = None
        self._taken: list[int] = []

    def x(self, points: np.ndarray) -> np.ndarray:
        return self._x[points]

    def rows(self, points: np.ndarray) -> np.ndarray:
        return points

    def pool(self, count: int, *, with_faces: bool) -> np.ndarray:
        return self._untried

    def restricted(self, column: int, values: np.ndarray) -> "Pool":
        cells = self._x[self._untried, column, None]
        kept = np.isclose(cells, values, rtol=0, atol=0, equal_nan=True).any(1)
        return Pool(self._domain, self._x, self._untried[kept], self._screen)

    def shortlist(self, acquisition: Acquisition, count: int) -> np.ndarray:
        """Those that are worth most before any pick. Picks only lower the others' values."""
        size, is_free = SHORTLIST + 4 * count, ~np.isin(self._untried, self._taken)
        points = self._untried[is_free]
        if self._screen and len(points) > 4 * SCREENED:
            if self._rough is None:
                self._rough = self._screen(self._x[self._untried])
            points = best_first(points, self._rough[is_free])[: max(SCREENED, size)]
        if len(points) <= size:
            return points
        return best_first(points, values_of(acquisition, self._x[points]))[:size]

    def take_repeats(self, x: np.ndarray, count: int, *, or_nearest: bool) -> np.ndarray:
        """Only untried rows are suggested, so the two nearest to each may stand in for it."""
        if not (len(x) and or_nearest):
            return self._untried[:0]
        distances = self._domain.kernel_inputs.squared_distances(self._x[self._untried], x)
        nearest = pd.unique(self._untried[np.argsort(distances, axis=0, kind="stable")[:2]].ravel())
        self._taken.extend(nearest[:count].tolist())
        return nearest[:count]

    def take_best(
        self, acquisition: Acquisition, points: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        free = np.flatnonzero(~np.isin(points, self._taken))
        best = points[free[[values[free].argmax()]]] if len(free) else points[:0]
        self._taken.extend(best.tolist())
        return best

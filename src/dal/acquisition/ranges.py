"""A search space as candidates. The work depends on its inputs, and not on its size."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from dal.acquisition.local_search import climb, mutated
from dal.acquisition.protocol import Acquisition, best_first, values_of
from dal.features.schema import Schema
from dal.problem.coding import Coding
from dal.problem.region import DIGITS, MOST_DIGITS
from dal.problem.space import SearchSpace, distinct
from dal.problem.space_inputs import Levels
from dal.seeds import derive

DESIGN_POOL = 2048
SPREAD, NEARBY, SHORTLIST = 1024, 512, 192
PARENTS = 5
CLIMBERS = 4
MOST_CLIMBED = 32  # later picks of a larger batch are taken from the shortlist as they are
FIRST_CHECKED = 32  # of the shortlist, since one of its best rows is nearly always free
RESOLUTION = 0.02  # rows that are under way together differ by this share of some range
OFF_ZERO = 1e-7
ROUNDING_LOSS = 0.1  # of a lone pick's value, which fewer digits may cost


class Ranges:
    """A point holds a number for each of the space's inputs: its value, or its level's position.

    `known` are the rows that were tried or are under way, and `pending` the latter, both as `x`.
    """

    def __init__(
        self, space: SearchSpace, schema: Schema, known: np.ndarray, pending: np.ndarray, seed: int
    ) -> None:
        self.space, self.region = space, space.region
        self.random = np.random.default_rng(derive(seed, "search", len(known)))
        self.coding, self._arguments = Coding(space, schema), (schema, known, pending, seed)
        self.tried = set(_keys(known))
        self.under_way = self.region.shares(self._points(pending))
        # A step or a list that the user gave says what their lab can tell apart.
        self.least_gaps = np.where(self.region.continuous, RESOLUTION, 1e-9)
        self.picked, self.lone, self.peaks = 0, False, np.zeros((0, len(space.inputs)))

    def x(self, points: np.ndarray) -> np.ndarray:
        return self.coding.x(points)

    def rows(self, points: np.ndarray) -> pd.DataFrame:
        return self.space.frame(points)

    def _points(self, x: np.ndarray) -> np.ndarray:
        """An empty cell, or a level that the space lacks, is drawn at random."""
        return self.coding.points(x, self.region.at(self.random.random(x.shape)))

    def restricted(self, column: int, values: np.ndarray) -> "Ranges":
        x = np.full((len(values), len(self.space.inputs)), np.nan)
        x[:, column] = values
        kept = self.coding.cells(x, self.region.low)[:, column]
        return Ranges(self.space.narrowed(column, set(kept)), *self._arguments)

    def _tree(self, shares: np.ndarray) -> KDTree:
        """In units of what a lab can tell apart. A periodic range goes round.

        SciPy splits ties at the next float. After 0 that is a denormal, which the command flushes
        to 0 again, without end. So all points are shifted off 0.
        """
        periodic, shares = np.isin(self.space.names, list(self.space.periods)), shares + OFF_ZERO
        wrapped = np.where(periodic, shares % 1, shares)
        scaled, box = wrapped / self.least_gaps, periodic / self.least_gaps
        return KDTree(scaled, boxsize=box, balanced_tree=False, compact_nodes=False)

    def _is_untried(self, points: np.ndarray) -> np.ndarray:
        """Whether each point is feasible and new."""
        new = np.array([key not in self.tried for key in _keys(self.x(points))], dtype=bool)
        return new & self.region.holds(points)

    def _is_apart(self, points: np.ndarray) -> np.ndarray:
        """Whether a lab could tell each point from every row under way."""
        if not len(self.under_way) or not len(points):
            return np.ones(len(points), dtype=bool)
        scaled = (self.region.shares(points) + OFF_ZERO) / self.least_gaps
        return self._tree(self.under_way).query(scaled, p=np.inf, distance_upper_bound=1)[0] >= 1

    def _is_free(self, points: np.ndarray) -> np.ndarray:
        return self._is_untried(points) & self._is_apart(points)

    def _untried_near(self, shares: np.ndarray) -> np.ndarray:
        points = self.region.repaired(self.region.at(shares), self.random)
        return points[self._is_untried(points)]

    def _sample(self, count: int) -> np.ndarray:
        """`count` new points or more, unless the space is used up."""
        if self.space.is_empty:
            return self.peaks
        points = self.space.points(count + len(self.tried), int(self.random.integers(2**31)))
        return points[self._is_untried(points)]

    def _towards_faces(self, points: np.ndarray) -> np.ndarray:
        """Optima, and the rows that teach most, often lie at the ends of ranges."""
        shares = self.region.shares(points)
        stretch = np.exp(self.random.uniform(0, 2, (len(points), 1)))
        ordered = [not isinstance(own, Levels) for own in self.space.inputs]
        return self._untried_near(np.where(ordered, 0.5 + stretch * (shares - 0.5), shares))

    def _around(self, shares: np.ndarray, count: int) -> np.ndarray:
        parents = shares[self.random.integers(len(shares), size=count)]
        scales = np.exp(self.random.uniform(np.log(0.002), np.log(0.3), count))
        return self._untried_near(mutated(self.region, parents, scales, self.random))

    def pool(self, count: int, *, with_faces: bool) -> np.ndarray:
        points = self._sample(max(DESIGN_POOL, 2 * count))
        if with_faces and len(points):
            points = distinct(np.concatenate([self._towards_faces(points), points]))
            thinned = self._thinned(points)
            points = thinned if len(thinned) >= count else points
        return points

    def _thinned(self, points: np.ndarray) -> np.ndarray:
        """Without the points that a lab could not tell from an earlier one."""
        tree, kept = self._tree(self.region.shares(points)), np.ones(len(points), bool)
        scaled = tree.data
        for row in np.flatnonzero(tree.query(scaled, [2], p=np.inf, distance_upper_bound=1)[0] < 1):
            if kept[row]:
                kept[tree.query_ball_point(scaled[row], 0.999, p=np.inf)], kept[row] = False, True
        return points[kept]

    def shortlist(self, acquisition: Acquisition, count: int) -> np.ndarray:
        """The best of the points that fill the space, and of those near the incumbents."""
        self.lone = count == 1 and not len(self.under_way)
        spread = self.pool(count, with_faces=False)[: max(SPREAD, 2 * count)]
        if not len(spread):
            return spread
        groups = [np.concatenate([spread, self._towards_faces(spread[: SPREAD // 2])])]
        if len(parents := acquisition.incumbents[:PARENTS]):
            shares = self.region.shares(self._points(parents))
            groups.append(
                np.r_[self._untried_near(shares), self._around(shares, NEARBY + 2 * count)]
            )
        best = [
            best_first(own, values_of(acquisition, self.x(own)))[: SHORTLIST + count]
            for own in map(distinct, groups)
            if len(own)
        ]
        return distinct(np.concatenate([*best, spread[: SHORTLIST // 2 + count]]))

    def _value(self, acquisition: Acquisition, points: np.ndarray) -> np.ndarray:
        return np.where(self._is_free(points), values_of(acquisition, self.x(points)), -np.inf)

    def _climbed(self, acquisition: Acquisition, starts: np.ndarray) -> np.ndarray:
        """The highest point that local search reaches from `starts`, (1, inputs).

        Only a lone pick, as a simulator's loop asks for, may have more than the usual digits.
        """
        value = partial(self._value, acquisition)
        digits = MOST_DIGITS if self.lone else DIGITS
        self.peaks, heights = climb(self.region, value, starts, self.random, digits)
        best = self.peaks[[heights.argmax()]]
        if not self.lone:
            return best
        rounded = [self.region.repaired(best, self.random, own) for own in range(DIGITS, digits)]
        options = np.concatenate([*rounded, best])
        values = values_of(acquisition, self.x(options))
        will_do = (values >= values[-1] - ROUNDING_LOSS) & self.region.holds(options)
        shortest = options[[will_do.argmax()]]
        return shortest if self._is_untried(shortest)[0] else starts[:1]

    def take_repeats(self, x: np.ndarray, count: int, *, or_nearest: bool) -> np.ndarray:
        """Those of the rows that lie in the space, and are not under way again already."""
        points = self._points(x)
        inside = np.isclose(self.region.at(self.region.shares(points)), points).all(1)
        inside &= np.isclose(self.x(points), x, 0, 0, equal_nan=True).all(1) & self.region.holds(
            points
        )
        taken = points[:0]
        for point in points[inside][:, None]:
            if len(taken) < count and self._is_apart(point)[0]:
                taken = np.concatenate([taken, self._take(point)])
        return taken

    def _take(self, points: np.ndarray) -> np.ndarray:
        self.tried.update(_keys(self.x(points)))
        self.under_way = np.concatenate([self.under_way, self.region.shares(points)])
        return points

    def take_best(
        self, acquisition: Acquisition, points: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        if len(self.peaks):
            points = np.concatenate([points, self.peaks])
            values = np.concatenate([values, self._value(acquisition, self.peaks)])
        points = best_first(points, values)
        self.picked += 1
        if self.picked <= MOST_CLIMBED:
            free = points[self._is_free(points)]
            return self._take(
                self._climbed(acquisition, self._far_apart(free)) if len(free) else free
            )
        self.peaks = points[:0]
        for leading in np.split(points, [FIRST_CHECKED]):
            if len(free := leading[self._is_free(leading)]):
                break
        return self._take(free[:1])

    def _far_apart(self, points: np.ndarray) -> np.ndarray:
        """The first few of these points that lie on different hills, to climb from."""
        shares, starts = self.region.shares(points), [0]
        is_far = np.ones(len(points), dtype=bool)
        while len(starts) < CLIMBERS:
            is_far &= np.abs(shares - shares[starts[-1]]).max(1) > 5 * RESOLUTION
            if not is_far.any():
                break
            starts.append(int(is_far.argmax()))
        return points[starts]


def _keys(x: np.ndarray) -> list[bytes]:
    """Rows that differ only by how a file's digits were read have one key, nearly always."""
    coarse = (np.ascontiguousarray(np.nan_to_num(x, nan=1e300) + 0.0).view(np.int64) + 128) >> 8
    return [row.tobytes() for row in coarse]

"""Choosing new rows in a search space. The work depends on its inputs, not on its size."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from dal import progress
from dal.active import stopping
from dal.active.improvement import Improvement, modelled_goals
from dal.active.query import Round
from dal.active.round import choose_batch
from dal.active.strategies import STRATEGIES, Strategy, find_strategy
from dal.campaign.search_climbing import Values, climb, mutated
from dal.campaign.space import SearchSpace, distinct
from dal.campaign.space_inputs import Levels
from dal.campaign.space_region import DIGITS, MOST_DIGITS
from dal.errors import SettingError
from dal.seeds import derive
from dal.settings import RunSettings

POOL = 512
NEARBY = 256
PARENTS = 5
CLIMBERS = 4
DESIGN_POOL = 2048
ROUNDING_LOSS = 0.02  # of a pick's worth, which fewer digits may cost
MAX_COUNT = 10_000
MOST_CLIMBED = 200  # a larger batch for goals is picked from a pool


class _Search:
    """A space and a round, with the way between the space's points and the round's `x`."""

    def __init__(self, space: SearchSpace, state: Round) -> None:
        self.space, self.region, self.state = space, space.region, state
        self.random = np.random.default_rng(derive(state.seed, "search", len(state.known)))
        schema = state.domain.schema
        self.columns = [space.names.index(name) for name in schema.names]
        self.codes = {
            place: column.read(pd.Series(own.texts))
            for place, column in enumerate(schema.columns)
            if isinstance(own := space.inputs[self.columns[place]], Levels)
        }
        self.taken = set(_keys(state.known))

    def x(self, points: np.ndarray) -> np.ndarray:
        x = points[:, self.columns]
        for place, codes in self.codes.items():
            x[:, place] = codes[x[:, place].astype(int)]
        return x

    def shares(self, x: np.ndarray) -> np.ndarray:
        """The nearest in the space. An empty cell, or a level that it lacks, is drawn at random."""
        points = self.region.at(self.random.random((len(x), len(self.space.inputs))))
        for place, column in enumerate(self.columns):
            if place in self.codes:
                rows, levels = np.nonzero(x[:, [place]] == self.codes[place])
                points[rows, column] = levels
            else:
                points[:, column] = np.where(np.isnan(x[:, place]), points[:, column], x[:, place])
        return self.region.shares(points)

    def is_open(self, points: np.ndarray) -> np.ndarray:
        """Whether each point is feasible and new."""
        new = np.array([key not in self.taken for key in _keys(self.x(points))], dtype=bool)
        return new & self.region.holds(points)

    def open_near(self, shares: np.ndarray, digits: int = DIGITS) -> np.ndarray:
        points = self.region.repaired(self.region.at(shares), self.random, digits)
        return points[self.is_open(points)]

    def sample(self, count: int) -> np.ndarray:
        """`count` new points or more, unless the space is used up."""
        points = self.space.points(count + len(self.taken), int(self.random.integers(2**31)))
        return points[self.is_open(points)]

    def towards_faces(self, points: np.ndarray) -> np.ndarray:
        """Where a model learns most is often at the ends of ranges, which a sample never has."""
        shares = self.region.shares(points)
        stretch = np.exp(self.random.uniform(0, 2, (len(points), 1)))
        ordered = [not isinstance(own, Levels) for own in self.space.inputs]
        return self.open_near(np.where(ordered, 0.5 + stretch * (shares - 0.5), shares))

    def around(self, x: np.ndarray, count: int) -> np.ndarray:
        parents = self.shares(x)[self.random.integers(len(x), size=count)]
        scales = np.exp(self.random.uniform(np.log(0.002), np.log(0.3), count))
        return self.open_near(mutated(self.region, parents, scales, self.random), MOST_DIGITS)

    def worth(self, values: Values, points: np.ndarray) -> np.ndarray:
        return np.where(self.is_open(points), values(self.x(points)), -np.inf)

    def shortened(self, worth: Values, point: np.ndarray) -> np.ndarray:
        """With the fewest digits that cost next to nothing."""
        options = [
            self.region.repaired(point[None], self.random, digits)
            for digits in range(DIGITS, MOST_DIGITS)
        ]
        points = np.concatenate([*options, point[None]])
        values = worth(points)
        return points[np.argmax(values >= values[-1] - ROUNDING_LOSS)]


def _keys(x: np.ndarray) -> list[bytes]:
    """Rows that differ only by how a file's digits were read have one key, nearly always."""
    coarse = (np.ascontiguousarray(x + 0.0).view(np.int64) + 128) >> 8
    return [row.tobytes() for row in coarse]


def _best_measured(improvement: Improvement, x: np.ndarray) -> np.ndarray:
    """The rows around which to look closely: for each objective, its best that keep the limits."""
    goals, estimates = improvement.goals, improvement.predict(x)
    excess = np.zeros(len(x))
    for limit in goals.limits:
        excess += limit.excess(estimates[limit.target]) / (estimates[limit.target].std() or 1.0)
    orders = [np.lexsort((-own, excess)) for own in goals.utilities(estimates).T]
    return x[np.concatenate([order[:PARENTS] for order in orders or [excess.argsort()]])]


def _for_goals(search: _Search, count: int) -> np.ndarray:
    """One pick at a time: the best points of a pool climb, and the highest is then pending."""
    improvement = Improvement(search.state)
    worth = partial(search.worth, improvement.values)
    far = search.sample(max(POOL, count))
    near = search.around(_best_measured(improvement, search.state.measured), NEARBY)
    picks = [far[:0]]
    for _ in progress.track(range(count), "rows picked"):
        pool = np.concatenate([far, near])
        if not search.is_open(pool).any():
            break
        with progress.shown(False):
            values = worth(pool)
            best_far = np.argsort(-values[: len(far)], kind="stable")[: CLIMBERS // 2]
            best_near = np.argsort(-values[len(far) :], kind="stable")[: CLIMBERS // 2]
            starts = np.concatenate([far[best_far], near[best_near]])
            ends, heights = climb(search.region, worth, starts, search.random)
            best = np.r_[pool, ends][np.r_[values, heights].argmax()]
            picks.append(search.shortened(worth, best)[None])
        near = np.concatenate([near[-NEARBY:], ends])
        improvement.add_pending(search.x(picks[-1]))
        search.taken.update(_keys(search.x(picks[-1])))
    return np.concatenate(picks)


def search_space(
    space: SearchSpace,
    state: Round,
    strategy: str | Strategy,
    settings: RunSettings,
    count: int | None,
) -> pd.DataFrame:
    """New feasible rows, best first. There are fewer than `count`, or none, once it is used up."""
    if count and count > MAX_COUNT:
        raise SettingError(f"A batch from a space has at most {MAX_COUNT:,} rows. Ask for fewer.")
    search, strategy = _Search(space, state), find_strategy(strategy)
    by_model = strategy is STRATEGIES["best"] or strategy.needs == "posterior"
    improves = strategy is STRATEGIES["best"] or strategy is STRATEGIES["improvement"]
    if improves and modelled_goals(state) and (count or 0) <= MOST_CLIMBED:
        count = count or stopping.goal_batch(len(state.known))
        return space.frame(_for_goals(search, count))
    pool = search.sample(max(DESIGN_POOL, 2 * (count or 0)))
    if by_model and state.surrogates and len(pool):
        pool = distinct(np.concatenate([pool, search.towards_faces(pool)]))
    if len(pool):
        picks = choose_batch(replace(state, candidates=search.x(pool)), strategy, settings, count)
        pool = pool[picks.rows.numpy()]
    return space.frame(pool)

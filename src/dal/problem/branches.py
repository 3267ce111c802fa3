"""Choosing a branch of each `or` in a constraint, for many points at once.

Once the branches are chosen, only linear conditions are left to solve. A condition on one input
narrows that input's range for the point, and later choices avoid branches that the ranges rule out.
"""

from collections.abc import Mapping

import numpy as np

from dal.problem.conditions import Among, AtLeast, Condition, Linear


class Branches:
    """The choices for `points`, (points, inputs), which are moved to suit them.

    Attributes:
        active: The linear conditions that each point must keep, (points, conditions).
        low, high: Each point's narrowed ranges, (points, inputs).
    """

    def __init__(
        self,
        points: np.ndarray,
        ranges: tuple[np.ndarray, np.ndarray],
        positions: Mapping[Linear, int],
        random: np.random.Generator,
    ) -> None:
        self.points, self.positions, self.random = points, positions, random
        self.low, self.high = (np.tile(end, (len(points), 1)) for end in ranges)
        self.active = np.zeros((len(points), len(positions)), dtype=bool)

    def _can_hold(self, condition: Condition, rows: np.ndarray) -> np.ndarray:
        if isinstance(condition, AtLeast):
            return sum(self._can_hold(part, rows) for part in condition.parts) >= np.full(
                len(rows), condition.count
            )
        if not isinstance(condition, Linear):
            return np.ones(len(rows), dtype=bool)
        ends = self.low[rows] * condition.weights, self.high[rows] * condition.weights
        least, most = np.minimum(*ends).sum(1), np.maximum(*ends).sum(1)
        reached = least < condition.bound if condition.sign == "<" else least <= condition.bound
        return reached & (most >= condition.bound) if condition.sign == "==" else reached

    def _narrow(self, condition: Linear, rows: np.ndarray) -> None:
        if len(columns := np.flatnonzero(condition.weights)) != 1:
            return
        cells, weight = (rows, columns[0]), condition.weights[columns[0]]
        end = np.clip(condition.bound / weight, self.low[cells], self.high[cells])
        if weight > 0 or condition.sign == "==":
            self.high[cells] = end
        if weight < 0 or condition.sign == "==":
            self.low[cells] = end
        self.points[cells] = self.points[cells].clip(self.low[cells], self.high[cells])

    def demand(self, condition: Condition, rows: np.ndarray) -> None:
        """Make the condition's choices for these points, preferring a branch that holds."""
        if not len(rows):
            return
        if isinstance(condition, Linear):
            self.active[rows, self.positions[condition]] = True
            self._narrow(condition, rows)
        elif isinstance(condition, Among) and condition.allowed.any():
            wrong = rows[~condition.holds(self.points[rows])]
            allowed = np.flatnonzero(condition.allowed)
            self.points[wrong, condition.column] = self.random.choice(allowed, len(wrong))
        elif isinstance(condition, AtLeast) and condition.count < len(condition.parts):
            held = np.array([part.holds(self.points[rows]) for part in condition.parts])
            possible = np.array([self._can_hold(part, rows) for part in condition.parts])
            ranks = (self.random.random(held.shape) - held - 2 * possible).argsort(0).argsort(0)
            for part, chosen in zip(condition.parts, ranks < condition.count, strict=True):
                self.demand(part, rows[chosen])
        elif isinstance(condition, AtLeast):
            for part in sorted(condition.parts, key=_freedom):
                self.demand(part, rows)


def _freedom(condition: Condition) -> float:
    """Conditions that offer no choice go first, and then those that fix most."""
    if not isinstance(condition, AtLeast):
        return -np.inf
    if condition.count >= len(condition.parts):
        return min(map(_freedom, condition.parts), default=0)
    return -condition.count

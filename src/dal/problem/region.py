"""The feasible part of a space, and how any point is brought into it.

A point is repaired in three steps. Each `or` chooses a branch, which leaves linear conditions. The
point is projected onto those. Then the inputs are rounded one by one, the coarsest first, and the
others make up for each rounding. What still breaks a condition is left to the caller to drop.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from dal.problem.branches import Branches
from dal.problem.conditions import AtLeast, Condition, Linear, leaves
from dal.problem.space_inputs import Input, Range, tidy

DIGITS = 4  # of a range's length, where nothing calls for more
MOST_DIGITS = 7
PROJECTION_STEPS = 40
RELEASE_EVERY = 10
WALK_STEPS = 12  # for each input that a linear condition ties
SCATTER_STEPS = 24
_MOST_FLOATS = 1 << 22


class Region:
    """The linear conditions are the rows of `weights` and `bounds`.

    Each row has length 1 when the inputs are measured in their `spans`. `switches` has, by
    position, the condition under which an input exists. One that does not rests at its low end.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        conditions: Sequence[Condition],
        switches: Mapping[int, Condition],
    ) -> None:
        self.switches = switches
        self.inputs, self.condition = inputs, AtLeast(len(conditions), tuple(conditions))
        self.low = np.array([own.low for own in inputs], dtype=float)
        self.high = np.array([own.high for own in inputs], dtype=float)
        self.spans = self.high - self.low
        self.continuous = np.array([isinstance(own, Range) and not own.step for own in inputs])
        linear = [own for own in dict.fromkeys(leaves(self.condition)) if isinstance(own, Linear)]
        self.rows = {own: row for row, own in enumerate(linear)}
        weights = np.array([own.weights for own in linear]).reshape(-1, len(inputs))
        lengths = np.linalg.norm(weights * self.spans, axis=1)
        lengths[lengths == 0] = 1
        self.weights = weights / lengths[:, None]
        self.bounds = np.array([own.bound for own in linear]) / lengths
        self.equal = np.array([own.sign == "==" for own in linear], dtype=bool)
        self.strict = np.array([own.sign == "<" for own in linear], dtype=bool)
        binding = set(leaves(self.condition, binding=True))
        self.binding = np.array([own in binding for own in linear], dtype=bool)

    def holds(self, points: np.ndarray) -> np.ndarray:
        return self.condition.holds(points)

    def is_off(self, points: np.ndarray) -> np.ndarray:
        """Which inputs do not exist at each point, (points, inputs)."""
        off = np.zeros(points.shape, dtype=bool)
        for column, switch in self.switches.items():
            off[:, column] = ~switch.holds(points)
        return off

    def at_rest(self, points: np.ndarray) -> np.ndarray:
        """A copy in which the inputs that are off rest, so that one row has one point."""
        points = points.copy()
        for column, switch in self.switches.items():
            points[~switch.holds(points), column] = self.low[column]
        return points

    def at(self, shares: np.ndarray) -> np.ndarray:
        """From the unit cube to points, neither rounded nor feasible."""
        return np.column_stack([own.at(shares[:, j]) for j, own in enumerate(self.inputs)])

    def shares(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([own.shares(points[:, j]) for j, own in enumerate(self.inputs)])

    def repaired(
        self,
        points: np.ndarray,
        random: np.random.Generator,
        digits: int = DIGITS,
        *,
        scatter: bool = False,
    ) -> np.ndarray:
        """Rounded points near these, in their order. Check them with `holds`.

        With `scatter`, a point that had to take a branch goes anywhere in that branch.
        """
        spacings = np.array([own.spacing(digits, own.low) for own in self.inputs])
        branches = Branches(self.at_rest(points), (self.low, self.high), self.rows, random)
        branches.demand(self.condition, np.arange(len(points)))
        moved, points, active = (branches.points != points).any(1), branches.points, branches.active
        sways = np.abs(self.weights) * spacings * (self.spans > 0)
        margins = np.where(sways > 0, sways, np.inf).min(1, initial=np.inf)
        bounds = self.bounds - np.where(self.strict & np.isfinite(margins), margins, 0)
        tied = sways.any(0)
        for column in np.flatnonzero(~tied).tolist():
            points[:, column] = self.inputs[column].rounded(points[:, column], digits)
        free = tied & (branches.low < branches.high)
        points = self._projected(points, active, free, bounds)
        active[self._broken(points, active, bounds).any(1)] = False  # give up on those rows
        if scatter and (moved := moved & active.any(1)).any():
            points[moved] = self._scattered(
                points[moved], active[moved], free[moved], bounds, random
            )
        order = np.lexsort((-sways.max(0, initial=0), self.continuous))
        for column in order[tied[order]]:
            free[:, column] = False
            exact, rows = points.copy(), np.arange(len(points))
            for values in self._roundings(column, exact[:, column], digits):
                tried = exact[rows]
                tried[:, column] = values[rows]
                inside = (tried > self.low) & (tried < self.high)  # an absent part stays absent
                tried = self._projected(tried, active[rows], free[rows] & inside, bounds)
                points[rows] = self._projected(tried, active[rows], free[rows], bounds)
                rows = rows[self._broken(points[rows], active[rows], bounds).any(1)]
                if not len(rows):
                    break
        return self.at_rest(points)

    def _roundings(self, column: int, values: np.ndarray, digits: int) -> Iterator[np.ndarray]:
        """The nearest, then the one on the other side, then as many digits as an equality needs."""
        own = self.inputs[column]
        nearest = own.rounded(values, digits)
        yield nearest
        beyond = nearest + np.sign(values - nearest) * own.spacing(digits, values)
        yield own.rounded(beyond, digits)
        if self.continuous[column]:
            yield tidy(values, 13).clip(own.low, own.high)

    def _broken(self, points: np.ndarray, active: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Shape (rows, linear conditions)."""
        excess = points @ self.weights.T - bounds
        size = np.abs(points) @ np.abs(self.weights).T + np.abs(bounds)
        return active & (np.where(self.equal, np.abs(excess), excess) > 2e-13 * size + 1e-15)

    def _projected(
        self, points: np.ndarray, active: np.ndarray, free: np.ndarray, bounds: np.ndarray
    ) -> np.ndarray:
        """Moves the `free` inputs until the `active` conditions hold, by an active-set method.

        A broken condition is kept as an equality from then on, and an input that has reached an
        end of its range stays there. All are released now and then, lest that choice was wrong.
        """
        points, rows = points.copy(), np.arange(len(points))
        for step in range(PROJECTION_STEPS):
            if step % RELEASE_EVERY == 0:
                working, moving = active & self.equal, free.copy()
            broken = self._broken(points[rows], active[rows], bounds)
            mendable = (broken & (free[rows] @ (self.weights != 0).T)).any(1)
            rows = rows[mendable]
            if not len(rows):
                break
            working[rows] |= broken[mendable]
            floats = len(rows) * working[rows].sum(1).max() * max(self.weights.shape)
            for own in np.array_split(rows, min(len(rows), 1 + floats // _MOST_FLOATS)):
                moved = points[own] + self._step(points[own], working[own], moving[own], bounds)
                points[own] = moved.clip(self.low, self.high)
                moving[own] &= points[own] == moved
        return points

    def _step(
        self, points: np.ndarray, working: np.ndarray, moving: np.ndarray, bounds: np.ndarray
    ) -> np.ndarray:
        """The shortest move of the `moving` inputs that makes the `working` conditions equal."""
        chosen = np.argsort(~working, axis=1, kind="stable")[:, : working.sum(1).max()]
        used = np.take_along_axis(working, chosen, 1)
        excess = np.take_along_axis(points @ self.weights.T - bounds, chosen, 1) * used
        normals = self.weights[chosen] * used[..., None] * (moving * self.spans)[:, None]
        gram = normals @ normals.mT
        ridge = 1e-13 * np.trace(gram, axis1=1, axis2=2) + 1e-100
        gram += ridge[:, None, None] * np.eye(chosen.shape[1])
        return -(normals.mT @ np.linalg.solve(gram, excess[..., None]))[..., 0] * self.spans

    def spread(self, points: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Points that keep the binding linear conditions, spread evenly. There may be fewer.

        Projection alone would pile them on the faces. If a fair share hold, the others are
        dropped. Otherwise each takes a hit-and-run walk from the middle of the polytope.
        """
        active = np.tile(self.binding, (len(points), 1))
        outside = self._broken(points, active, self.bounds).any(1)
        if not outside.any() or outside.mean() < 0.75:
            return points[~outside]
        tied = (self.weights[self.binding] * self.spans).any(0)
        corners = self._projected(points, active, np.tile(tied, (len(points), 1)), self.bounds)
        corners = corners[~self._broken(corners, active, self.bounds).any(1)]
        if not len(corners):
            return corners
        inward = random.random((len(corners), 1)) ** 2  # projected points all lie on the walls
        corners += inward * np.nan_to_num(self._innermost - corners)
        points = points.copy()
        points[:, tied] = self._walk(corners, tied, len(points), random)
        return points

    @cached_property
    def _innermost(self) -> np.ndarray:
        """The point that keeps the binding linear conditions with the widest margin."""
        from scipy.optimize import linprog

        weights = np.c_[self.weights * self.spans, ~self.equal]
        room = self.bounds - self.weights @ self.low
        walls, planes = self.binding & ~self.equal, self.binding & self.equal
        margin = -np.eye(weights.shape[1])[-1]
        solved = linprog(margin, weights[walls], room[walls], weights[planes], room[planes], (0, 1))
        return self.low + self.spans * (solved.x[:-1] if solved.success else np.nan)

    def _scattered(
        self,
        points: np.ndarray,
        active: np.ndarray,
        free: np.ndarray,
        bounds: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:
        """A hit-and-run walk of each point's `free` inputs, within its own `active` conditions."""
        equalities = active & self.equal
        for _ in range(SCATTER_STEPS):
            directions = random.standard_normal(points.shape) * self.spans * free
            if equalities.any():
                directions += self._step(points + directions, equalities, free, bounds)
            room = np.c_[bounds - points @ self.weights.T, self.high - points, points - self.low]
            rates = np.c_[
                directions @ self.weights.T * (active & ~self.equal), directions, -directions
            ]
            points = points + _chord_step(rates / room.clip(1e-9), random) * directions
        return self._projected(points.clip(self.low, self.high), active, free, bounds)

    def _walk(
        self, corners: np.ndarray, tied: np.ndarray, count: int, random: np.random.Generator
    ) -> np.ndarray:
        """Its directions are differences of feasible points, so they keep the equalities, and
        follow the polytope's shape however thin it is."""
        walls, identity = self.binding & ~self.equal, np.diag(1 / self.spans[tied])
        normals = np.concatenate([self.weights[walls][:, tied], identity, -identity])
        fixed = self.weights[walls][:, ~tied] @ corners[0, ~tied]
        ends = np.concatenate([self.high[tied] @ identity, -self.low[tied] @ identity])
        limits = np.concatenate([self.bounds[walls] - fixed, ends])
        corners = corners[:, tied]
        points = np.tile(corners.mean(0), (count, 1))
        for _ in range(min(WALK_STEPS * int(tied.sum()), 200)):
            first, second = random.integers(len(corners), size=(2, count))
            directions = corners[first] - corners[second]
            rates = directions @ normals.T / (limits - points @ normals.T).clip(1e-9)
            points += _chord_step(rates, random) * directions
        return points.clip(self.low[tied], self.high[tied])


def _chord_step(rates: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A length that is even along each chord, (points, 1).

    `rates` are the shares of the distance to each wall that a step of length 1 covers.
    """
    back, ahead = 1 / rates.min(1).clip(max=-1e-2), 1 / rates.max(1).clip(1e-2)
    return random.uniform(back, ahead)[:, None]

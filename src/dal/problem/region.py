"""The feasible part of a space, and how any point is brought into it.

A point is repaired in three steps. Each `or` chooses a branch, which leaves linear conditions. The
point is projected onto those. Then the inputs are rounded one by one, the coarsest first, and the
others make up for each rounding. What still breaks a condition is left to the caller to drop.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from dal.problem.conditions import Among, AtLeast, Condition, Linear, leaves
from dal.problem.space_inputs import Input, Range, tidy

DIGITS = 4  # of a range's length, where nothing calls for more
MOST_DIGITS = 7
PROJECTION_STEPS = 40
RELEASE_EVERY = 10
WALK_STEPS = 12  # for each input that a linear condition ties
_MOST_FLOATS = 1 << 22


class Region:
    """The linear conditions are the rows of `weights` and `bounds`.

    Each row has length 1 when the inputs are measured in their `spans`.
    """

    def __init__(self, inputs: Sequence[Input], conditions: Sequence[Condition]) -> None:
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

    def at(self, shares: np.ndarray) -> np.ndarray:
        """From the unit cube to points, neither rounded nor feasible."""
        return np.column_stack([own.at(shares[:, j]) for j, own in enumerate(self.inputs)])

    def shares(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([own.shares(points[:, j]) for j, own in enumerate(self.inputs)])

    def repaired(
        self, points: np.ndarray, random: np.random.Generator, digits: int = DIGITS
    ) -> np.ndarray:
        """Rounded points near these, in their order. Check them with `holds`."""
        spacings = np.array([own.spacing(digits, own.low) for own in self.inputs])
        points, active = points.copy(), np.zeros((len(points), len(self.rows)), dtype=bool)
        self._demand(self.condition, np.arange(len(points)), points, active, random)
        sways = np.abs(self.weights) * spacings * (self.spans > 0)
        margins = np.where(sways > 0, sways, np.inf).min(1, initial=np.inf)
        bounds = self.bounds - np.where(self.strict & np.isfinite(margins), margins, 0)
        tied = sways.any(0)
        for column in np.flatnonzero(~tied).tolist():
            points[:, column] = self.inputs[column].rounded(points[:, column], digits)
        free = np.tile(tied, (len(points), 1))
        points = self._projected(points, active, free, bounds)
        active[self._broken(points, active, bounds).any(1)] = False  # give up on those rows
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
        return points

    def _roundings(self, column: int, values: np.ndarray, digits: int) -> Iterator[np.ndarray]:
        """The nearest, then the one on the other side, then as many digits as an equality needs."""
        own = self.inputs[column]
        nearest = own.rounded(values, digits)
        yield nearest
        beyond = nearest + np.sign(values - nearest) * own.spacing(digits, values)
        yield own.rounded(beyond, digits)
        if self.continuous[column]:
            yield tidy(values, 13).clip(own.low, own.high)

    def _demand(
        self,
        condition: Condition,
        rows: np.ndarray,
        points: np.ndarray,
        active: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        """For these rows, choose branches, change levels, and mark linear conditions `active`.

        A branch that holds is preferred, and otherwise the choice is random.
        """
        if isinstance(condition, Linear):
            active[rows, self.rows[condition]] = True
        elif isinstance(condition, Among) and condition.allowed.any():
            wrong = rows[~condition.holds(points[rows])]
            allowed = np.flatnonzero(condition.allowed)
            points[wrong, condition.column] = random.choice(allowed, len(wrong))
        elif isinstance(condition, AtLeast) and len(rows):
            chosen = np.ones((len(condition.parts), len(rows)), dtype=bool)
            if condition.count < len(condition.parts):
                held = np.array([part.holds(points[rows]) for part in condition.parts])
                ranks = (random.random(held.shape) - held).argsort(0).argsort(0)
                chosen = ranks < condition.count
            for part, own in zip(condition.parts, chosen, strict=True):
                self._demand(part, rows[own], points, active, random)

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
        points = points.copy()
        points[:, tied] = self._walk(corners, tied, len(points), random)
        return points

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
            back, ahead = 1 / rates.min(1).clip(max=-1e-2), 1 / rates.max(1).clip(1e-2)
            points += random.uniform(back, ahead)[:, None] * directions
        return points.clip(self.low[tied], self.high[tied])

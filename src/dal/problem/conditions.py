"""Conditions on the points of a space. A constraint is a tree of them, with negation at its leaves.

`points` has shape (rows, inputs), and `holds` gives a truth for each row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

TOLERANCE = 1e-12  # of the size of the terms: in floats, 0.1 + 0.2 is not 0.3


@dataclass(frozen=True, eq=False)
class Linear:
    """weights . point < bound, or <=, or ==."""

    weights: np.ndarray
    sign: str
    bound: float

    def holds(self, points: np.ndarray) -> np.ndarray:
        size = np.abs(points) @ np.abs(self.weights) + abs(self.bound)
        return _compare(points @ self.weights - self.bound, self.sign, size)

    def negated(self) -> "Condition":
        above = Linear(-self.weights, "<=" if self.sign == "<" else "<", -self.bound)
        return AtLeast(1, (above, replace(self, sign="<"))) if self.sign == "==" else above


@dataclass(frozen=True, eq=False)
class Nonlinear:
    """left(point) < right(point), or <=, ==, or !=. It is false where a side is undefined."""

    left: Callable[[np.ndarray], np.ndarray]
    sign: str
    right: Callable[[np.ndarray], np.ndarray]

    def holds(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            left, right = self.left(points), self.right(points)
            size = np.abs(left) + np.abs(right)
            return _compare(left - right, self.sign, size) & np.isfinite(size)

    def negated(self) -> "Condition":
        opposite = {"<": "<=", "<=": "<", "==": "!=", "!=": "=="}
        return Nonlinear(self.right, opposite[self.sign], self.left)


@dataclass(frozen=True, eq=False)
class Among:
    """The input at position `column` has one of the levels that are `allowed`, (levels,)."""

    column: int
    allowed: np.ndarray

    def holds(self, points: np.ndarray) -> np.ndarray:
        return self.allowed[points[:, self.column].astype(int)]

    def negated(self) -> "Condition":
        return Among(self.column, ~self.allowed)


@dataclass(frozen=True, eq=False)
class AtLeast:
    """`count` of the parts hold. With 1 it is `or`, and with all of them `and`."""

    count: int
    parts: tuple["Condition", ...]

    def holds(self, points: np.ndarray) -> np.ndarray:
        held = sum((part.holds(points) for part in self.parts), np.zeros(len(points), int))
        return held >= self.count

    def negated(self) -> "Condition":
        parts = tuple(part.negated() for part in self.parts)
        return AtLeast(len(parts) - self.count + 1, parts)


Condition = Linear | Nonlinear | Among | AtLeast


def _compare(excess: np.ndarray, sign: str, size: np.ndarray) -> np.ndarray:
    equal = np.abs(excess) <= TOLERANCE * size
    if sign in ("==", "!="):
        return equal == (sign == "==")
    return (excess < 0) & ~equal if sign == "<" else (excess < 0) | equal


def all_of(parts: list[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else AtLeast(len(parts), tuple(parts))


def any_of(parts: list[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else AtLeast(1, tuple(parts))


def leaves(condition: Condition, *, binding: bool = False) -> Iterator[Condition]:
    """With `binding`, only those that every feasible point satisfies."""
    if not isinstance(condition, AtLeast):
        yield condition
    elif not binding or condition.count == len(condition.parts):
        for part in condition.parts:
            yield from leaves(part, binding=binding)

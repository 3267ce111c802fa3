"""Pareto fronts and hypervolumes. Points are utilities, (points, objectives): higher is better."""

from dataclasses import dataclass

import numpy as np


def pareto_front(points: np.ndarray) -> np.ndarray:
    """The positions of the points that no other dominates, best in the first objective first.

    Equal points are all kept. A point with a NaN is left out.
    """
    left = np.flatnonzero(~np.isnan(points).any(axis=1))
    left = left[np.lexsort(-points[left].T[::-1])]
    front = []
    while len(left):
        first = points[left[0]]
        front.extend(left[(points[left] == first).all(axis=1)])
        left = left[(points[left] > first).any(axis=1)]
    return np.array(front, dtype=int)


@dataclass(frozen=True)
class Boxes:
    """Disjoint boxes that cover the region above a reference point that no point dominates.

    Both corners have shape (boxes, objectives). An upper corner may be infinite.
    """

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def above(cls, reference: np.ndarray) -> "Boxes":
        return cls(reference[None].astype(float), np.full((1, len(reference)), np.inf))

    def __len__(self) -> int:
        return len(self.lower)

    def volumes_below(self, point: np.ndarray) -> np.ndarray:
        """The volume that the point dominates in each box. The sum is its hypervolume gain."""
        return (np.minimum(self.upper, point) - self.lower).clip(min=0).prod(axis=1)

    def without(self, point: np.ndarray) -> "Boxes":
        """Less what the point dominates. Each box that it cuts leaves one for each objective."""
        cut = (self.lower < point).all(axis=1)
        lowers, uppers = [self.lower[~cut]], [self.upper[~cut]]
        lower, upper = self.lower[cut], self.upper[cut]
        for axis, level in enumerate(point):
            beyond = upper[:, axis] > level
            lowers.append(lower[beyond])
            lowers[-1][:, axis] = level
            uppers.append(upper[beyond])
            upper[:, axis] = np.minimum(upper[:, axis], level)
        return Boxes(np.concatenate(lowers), np.concatenate(uppers))

    def largest(self, count: int, ceiling: np.ndarray) -> "Boxes":
        """The `count` boxes of most volume below `ceiling`. Gains in them are lower bounds."""
        if len(self) <= count:
            return self
        kept = np.argsort(-self.volumes_below(ceiling), kind="stable")[:count]
        return Boxes(self.lower[kept], self.upper[kept])


def hypervolume(points: np.ndarray, reference: np.ndarray) -> float:
    """The volume above `reference` that the points dominate."""
    boxes, volume = Boxes.above(reference), 0.0
    for point in points[pareto_front(points)]:
        volume += boxes.volumes_below(point).sum()
        boxes = boxes.without(point)
    return float(volume)

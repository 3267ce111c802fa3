"""Closed forms for goals, where each row's results are independent normals."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from dal.active.objectives import Goals, Limit, Objective
from dal.active.pareto import Boxes


class Normal(NamedTuple):
    """One target at some rows. Results have shape (rows, levels) for `levels` of (levels,)."""

    mean: np.ndarray
    deviation: np.ndarray

    def _scores(self, levels: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            scores = (self.mean[:, None] - levels) / self.deviation.clip(1e-150)[:, None]
        return scores.clip(-1e100, 1e100)

    def above(self, levels: np.ndarray) -> np.ndarray:
        """P(y > level)."""
        return special.ndtr(self._scores(levels))

    def excess(self, levels: np.ndarray) -> np.ndarray:
        """E max(y - level, 0)."""
        z, gaps = self._scores(levels), (self.mean[:, None] - levels).clip(-1e300)
        density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        return (self.deviation[:, None] * density + gaps * special.ndtr(z)).clip(0)

    def folded(self, objective: Objective) -> "Normal":
        """The utility itself or, for a match, the signed miss with its mean made negative."""
        return Normal(objective.utility(self.mean), self.deviation)


Beliefs = Mapping[str, Normal]


def utility_excess(objective: Objective, belief: Normal, levels: np.ndarray) -> np.ndarray:
    """E max(utility - level, 0). For a match that is a triangle, or three ramps."""
    own = belief.folded(objective)
    if objective.kind != "match":
        return own.excess(levels)
    levels = levels.clip(max=0)
    return (own.excess(levels) - 2 * own.excess(np.zeros(1)) + own.excess(-levels)).clip(0)


def utility_above(objective: Objective, belief: Normal, levels: np.ndarray) -> np.ndarray:
    """P(utility > level)."""
    own = belief.folded(objective)
    if objective.kind != "match":
        return own.above(levels)
    return (own.above(levels) - own.above(-levels)).clip(0)


def _log_chance_within(limit: Limit, belief: Normal) -> np.ndarray:
    """Taken in the tail that the interval lies in, so that it keeps its digits far away."""
    low, high = -belief._scores(np.array([limit.low, limit.high])).T
    low, high = np.where(low > 0, [-high, -low], [low, high])
    below, up_to = special.log_ndtr(low), special.log_ndtr(high)
    return up_to + np.log1p(-np.exp((below - up_to).clip(max=-1e-12)))


def log_feasibility(goals: Goals, beliefs: Beliefs) -> np.ndarray:
    """The log of each row's chance to keep all limits."""
    rows = len(next(iter(beliefs.values())).mean)
    return sum(
        (_log_chance_within(own, beliefs[own.target]) for own in goals.limits), np.zeros(rows)
    )


def over_boxes(goals: Goals, beliefs: Beliefs, boxes: Boxes, *, chance: bool = False) -> np.ndarray:
    """The expected hypervolume that each row adds in the boxes, or its `chance` to lie in one.

    With one objective there is one box, and this is the expected improvement.
    """
    tail = utility_above if chance else utility_excess
    terms = np.ones((len(next(iter(beliefs.values())).mean), len(boxes)))
    for axis, objective in enumerate(goals.objectives):
        corners = np.r_[boxes.lower[:, axis], boxes.upper[:, axis]]
        levels, places = np.unique(corners, return_inverse=True)
        at_corners = tail(objective, beliefs[objective.target], levels)[:, places]
        terms *= (at_corners[:, : len(boxes)] - at_corners[:, len(boxes) :]).clip(0)
    return terms.sum(1)

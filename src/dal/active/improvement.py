"""Choosing for goals, greedily: by expected improvement, hypervolume gain or an upper bound.

A pending or picked row is believed to come out at its prediction. That shrinks the variance near
it and raises the bar, so a batch does not crowd one spot.
"""

import numpy as np

from dal import progress
from dal.active.conditioning import Conditioned
from dal.active.failures import log_success_weight
from dal.active.normal import Beliefs, Normal, log_feasibility, over_boxes
from dal.active.objectives import Goals, Results
from dal.active.pareto import Boxes, pareto_front
from dal.active.query import Picks, Round

BETA = 2.7
SHORTLIST = 200
CHUNK = 2048
MOST_BOXES = 300
REFERENCE_QUANTILE = 0.25  # of the predictions: a trade-off counts above this in every objective
_FLOOR = -600.0  # below this log value, rows are ranked by their predictions


def modelled_goals(state: Round) -> Goals:
    """The goals whose targets have a surrogate."""
    goals, known = state.goals or Goals(), state.surrogates
    return Goals(
        tuple(own for own in goals.objectives if own.target in known),
        tuple(own for own in goals.limits if own.target in known),
    )


def free_boxes(reference: np.ndarray, points: np.ndarray) -> Boxes:
    """The region above `reference` that none of the points dominates, or the most of it."""
    boxes = Boxes.above(reference)
    for point in points[pareto_front(points)] if points.size else ():
        boxes = boxes.without(point).largest(MOST_BOXES, 2 * points.max(0) - points.min(0))
    return boxes


class Improvement:
    """The log of what measuring a row is expected to gain, times its chance to keep the limits.

    Measured rows count at the model's estimate, so that a lucky reading does not set the bar.
    """

    def __init__(self, state: Round) -> None:
        self.goals, self.pending = modelled_goals(state), state.pending[:0]
        self.surrogates = {name: state.surrogates[name] for name in self.goals.targets}
        self.success = log_success_weight(state.domain, state.measured, state.failed, state.seed)
        self.failed = state.failed

        estimates = self.predict(state.measured)
        utilities, feasible = self.goals.utilities(estimates), self.goals.feasible(estimates)
        self.scale = utilities.std(0) + 1e-300
        if len(self.goals.objectives) > 1:
            sample = state.domain.x[:: -(-len(state.domain.x) // 500)]
            typical = self.goals.utilities(self.predict(sample))
            reference = np.quantile(typical, REFERENCE_QUANTILE, axis=0)
            if feasible.any():  # limits may leave only rows that are worse than most
                reference = np.minimum(reference, np.median(utilities[feasible], axis=0))
            self.boxes = free_boxes(reference - 1e-6 * self.scale, utilities[feasible])
        elif feasible.any():
            self.boxes = Boxes.above(utilities[feasible].max(0))
        else:
            self.boxes = Boxes.above(utilities.min(0) - 3 * self.scale)
        self.thresholds = self._thresholds()
        self.add_pending(state.pending)

    def _thresholds(self) -> dict[str, float]:
        """For each target that has one, the single value that a row must pass."""
        found = {
            own.target: own.low if own.high == np.inf else own.high
            for own in self.goals.limits
            if np.isinf([own.low, own.high]).any()
        }
        for own in self.goals.objectives:
            found.pop(own.target, None)
            if (sense := self.goals.sense(own.target)) and len(self.goals.objectives) == 1:
                found[own.target] = sense * float(self.boxes.lower[0, 0])
        return found

    def predict(self, x: np.ndarray) -> dict[str, np.ndarray]:
        return {name: surrogate.predict(x) for name, surrogate in self.surrogates.items()}

    def believe(self, results: Results) -> None:
        """Raise the bar as if these had been measured."""
        if self.goals.objectives:
            for point in self.goals.utilities(results)[self.goals.feasible(results)]:
                self.boxes = self.boxes.without(point).largest(MOST_BOXES, point + 3 * self.scale)

    def add_pending(self, x: np.ndarray) -> None:
        if len(rows := np.atleast_2d(x)):
            self.pending = np.concatenate([self.pending, rows])
            self.believe(self.predict(rows))

    def conditioned(self, x: np.ndarray, room: int = 0) -> dict[str, Conditioned]:
        underway = np.concatenate([self.pending, self.failed])
        return {
            name: Conditioned(own, x, underway, room, self.thresholds.get(name))
            for name, own in self.surrogates.items()
        }

    def log_gain(self, posteriors: dict[str, Conditioned]) -> np.ndarray:
        beliefs: Beliefs = {
            name: Normal(own.mean.cpu().numpy(), own.variance.sqrt().cpu().numpy())
            for name, own in posteriors.items()
        }
        feasibility = log_feasibility(self.goals, beliefs)
        if not self.goals.objectives:
            return feasibility
        gain = over_boxes(self.goals, beliefs, self.boxes) / self.scale.prod()
        utilities = self.goals.utilities({name: own.mean for name, own in beliefs.items()})
        fallback = np.arcsinh((utilities - self.boxes.lower.min(0)) / self.scale).mean(1)
        return np.logaddexp(np.log(gain + 1e-300), _FLOOR + fallback) + feasibility

    def values(self, x: np.ndarray) -> np.ndarray:
        """Shape (rows,); higher is better."""
        parts = []
        with progress.task("rows scored", len(x)) as advance:
            for chunk in np.split(x, range(CHUNK, len(x), CHUNK)):
                parts.append(self.log_gain(self.conditioned(chunk)) + self.success(chunk))
                advance(len(chunk))
        return np.concatenate(parts)


class UpperBound(Improvement):
    """For one target to maximise or minimise: mean + BETA * deviation, less the best so far, in
    standard deviations of the measured rows. It takes the place of the log gain."""

    @staticmethod
    def suits(goals: Goals) -> bool:
        return (
            len(goals.objectives) == 1 and not goals.limits and goals.sense(goals.targets[0]) != 0
        )

    def believe(self, results: Results) -> None:
        """A bound has no bar to raise."""

    def log_gain(self, posteriors: dict[str, Conditioned]) -> np.ndarray:
        ((name, own),) = posteriors.items()
        bound = self.goals.sense(name) * own.mean + BETA * own.variance.sqrt()
        scale = self.surrogates[name].data.labels.std()
        return ((bound.cpu().numpy() - self.boxes.lower[0, 0]) / scale).clip(max=100)


def greedy_for_goals(improvement: Improvement, state: Round, count: int) -> Picks:
    """Among the candidates that are worth most before any pick."""
    worth = improvement.values(state.candidates)
    shortlist = np.argsort(-worth, kind="stable")[: SHORTLIST + 4 * count]
    options = state.candidates[shortlist]
    posteriors, success = improvement.conditioned(options, count), improvement.success(options)
    picks: list[int] = []
    values = []
    for _ in progress.track(range(count), "rows picked"):
        gains = (improvement.log_gain(posteriors) + success).clip(-1e300)
        gains[picks] = -np.inf
        picks.append(row := int(gains.argmax()))
        values.append(gains[row])
        for posterior in posteriors.values():
            posterior.condition_on(row)
        improvement.believe({k: own.mean[[row]].cpu().numpy() for k, own in posteriors.items()})
    return Picks.of(shortlist[picks], np.exp(values))

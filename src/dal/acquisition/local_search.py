"""Local search for the highest value in a region. It needs values only, a batch at a time.

A few points climb side by side. In each step they probe every input both ways. A parabola through
each pair of probes gives a diagonal Newton step, which is tried at several lengths, beside the
direction of the last two steps (parallel tangents) and random moves, which get along ridges.
"""

from collections.abc import Callable

import numpy as np

from dal.problem.region import MOST_DIGITS, Region
from dal.problem.space_inputs import Levels

STEPS = 8
LEAST_GAIN = 0.005  # values are logarithms, so this is a share
MOST_PROBED = 32
MOST_COARSE_VALUES = 12
RANDOM_MOVES = 16
LENGTHS = np.array([0.1, 0.25, 0.5, 1.0, 2.0, 4.0])

Values = Callable[[np.ndarray], np.ndarray]


def mutated(
    region: Region, shares: np.ndarray, scales: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Each row of `shares` with some inputs moved by about its scale, or given another level."""
    chance = np.exp(random.uniform(-np.log(shares.shape[1]), 0.5, (len(shares), 1)))
    moves = scales[:, None] * random.standard_normal(shares.shape)
    moved = shares + moves * (random.random(shares.shape) < chance)
    redrawn = random.random(shares.shape) < ~region.continuous / shares.shape[1]
    return np.where(redrawn, random.random(shares.shape), moved)


class _Climbers:
    """`points` is (climbers, inputs). `reach` is the size of their moves, as a share of a range.

    A `fine` input is continuous, or has so many values that it moves as if it were, and is then
    rounded. Any other moves by one value at a time.
    """

    def __init__(
        self,
        region: Region,
        value: Values,
        starts: np.ndarray,
        random: np.random.Generator,
        digits: int,
    ) -> None:
        self.region, self.value, self.random, self.digits = region, value, random, digits
        self.points, self.values = starts.copy(), np.full(len(starts), -np.inf)
        self.reach = np.full(len(starts), 0.03)
        self.trail = [region.shares(starts)] * 2
        self.unordered = np.array([isinstance(own, Levels) for own in region.inputs])
        self.strides = np.array([1 / own.size for own in region.inputs])
        self.fine = ~self.unordered & (self.strides < 1 / MOST_COARSE_VALUES)

    def _try(self, shares: np.ndarray) -> np.ndarray:
        """Each climber moves to the best of its (climbers, tries, inputs). Returns their values."""
        region, count = self.region, len(shares)
        points = region.at(shares.reshape(-1, shares.shape[2]))
        points = region.repaired(points, self.random, self.digits)
        values = self.value(points).reshape(count, -1)
        best, better = values.argmax(1), values.max(1) > self.values
        self.points[better] = points.reshape(shares.shape)[better, best[better]]
        self.values = np.maximum(self.values, values.max(1))
        return values

    def _newton_step(self, here: np.ndarray) -> np.ndarray:
        count, inputs = here.shape
        probed = self.random.permutation(np.flatnonzero(self.region.spans))[:MOST_PROBED]
        widths = np.maximum(self.reach[:, None] / 4, self.strides[probed])
        forth, back = widths.copy(), -widths
        levels = self.unordered[probed]
        for own in (forth, back):  # levels have no neighbours: any other one is tried
            stride, start = self.strides[probed][levels], here[:, probed][:, levels]
            own[:, levels] = (
                start + stride * self.random.integers(1, np.rint(1 / stride), start.shape)
            ) % 1 - start
        axes = np.eye(inputs)[probed]
        probes = [np.zeros((count, 1, inputs)), forth[..., None] * axes, back[..., None] * axes]
        values = self._try(here[:, None] + np.concatenate(probes, axis=1)).clip(-1e12)
        rises = (values[:, 1:] - values[:, :1]).clip(-1e3)
        ahead, behind = np.split(rises, 2, axis=1)
        curvature = np.maximum(-(ahead + behind), np.abs(ahead - behind) / 16 + 1e-12)
        parabola = widths * (ahead - behind) / (2 * curvature)
        better_probe = np.where(ahead > behind, forth, back) * (np.maximum(ahead, behind) > 0)
        return np.where(self.fine[probed], parabola, better_probe) @ axes

    def step(self) -> None:
        here = self.trail[-1]
        newton = self._newton_step(here)
        smooth = newton * self.fine
        momentum = (here - self.trail[-2]) * self.fine
        lengths = LENGTHS[:, None]
        scales = np.repeat(self.reach, RANDOM_MOVES)
        scales *= np.exp(self.random.uniform(-2, 1.5, len(scales)))
        scattered = mutated(self.region, np.repeat(here, RANDOM_MOVES, 0), scales, self.random)
        probed = self.region.shares(self.points)
        jumped = np.where(self.fine, here, probed)
        tries = [
            jumped[:, None] + lengths * smooth[:, None],
            (here + newton - smooth)[:, None] + lengths * smooth[:, None],
            (jumped + smooth / 4)[:, None] + lengths * (momentum + smooth / 4)[:, None],
            scattered.reshape(len(here), RANDOM_MOVES, -1),
        ]
        self._try(np.concatenate(tries, axis=1))
        self.trail.append(self.region.shares(self.points))
        moved = np.abs((self.trail[-1] - here) * self.fine).max(1)
        self.reach = np.clip(moved, self.reach / 4, 0.1)


def climb(
    region: Region,
    value: Values,
    starts: np.ndarray,
    random: np.random.Generator,
    digits: int = MOST_DIGITS,
) -> tuple[np.ndarray, np.ndarray]:
    """Where the `starts` end, and their values. `value` gives -inf for a forbidden point."""
    climbers = _Climbers(region, value, starts, random, digits)
    history = [-np.inf, -np.inf]
    for _ in range(STEPS):
        climbers.step()
        history.append(climbers.values.max())
        if history[-1] < history[-3] + LEAST_GAIN:
            break
    return climbers.points, climbers.values

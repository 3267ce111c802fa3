"""The scale on which a result is modelled, and the intervals that follow from it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

HUGE = 1e300  # stands for an open end, since JSON and C have no infinity


@dataclass(frozen=True)
class Transform:
    """An increasing Box-Cox transform, t = sign * BoxCox(d, power), d = (y - origin) / scale.

    `sign` is that of `scale`, so that d is the distance from the origin on the labels' side of it.
    Outside `nearest` <= d <= `farthest` a straight line takes over, so every t has an inverse.
    Results stay between `low` and `high`. The defaults are the identity.
    """

    power: float = 1.0
    origin: float = 0.0
    scale: float = 1.0
    nearest: float = 1.0
    farthest: float = 1.0
    low: float = -HUGE
    high: float = HUGE

    @classmethod
    def within(cls, bounds: tuple[float, float]) -> "Transform":
        return cls(low=max(bounds[0], -HUGE), high=min(bounds[1], HUGE))

    @property
    def sign(self) -> float:
        return math.copysign(1.0, self.scale)

    @property
    def curved_between(self) -> tuple[float, float]:
        """BoxCox(d) at the two ends of the curved part."""
        first, last = special.boxcox([self.nearest, self.farthest], self.power)
        return float(first), float(last)

    def __call__(self, results: np.ndarray) -> np.ndarray:
        if self.power == 1:
            return np.asarray(results, dtype=float)
        distances = (results - self.origin) / self.scale
        inside = np.clip(distances, self.nearest, self.farthest)
        beyond = (distances - inside) * inside ** (self.power - 1)
        return self.sign * (special.boxcox(inside, self.power) + beyond)

    def slope(self, results: np.ndarray) -> np.ndarray:
        """dt/dy."""
        inside = np.clip((results - self.origin) / self.scale, self.nearest, self.farthest)
        return inside ** (self.power - 1) / abs(self.scale)

    def inverse(self, latent: np.ndarray) -> np.ndarray:
        if self.power != 1:
            signed = self.sign * latent
            inside = signed.clip(*self.curved_between)
            base = 1 + self.power * inside
            distances = base ** (1 / self.power) if self.power else np.exp(inside)
            latent = self.origin + self.scale * distances * (1 + (signed - inside) / base)
        bounded = self.low > -HUGE or self.high < HUGE
        return latent.clip(self.low, self.high) if bounded else latent

    def interval(
        self, centres: np.ndarray, half_widths: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The centres and half-widths of intervals in the result's units, from latent ones.

        An interval is as long as the latent one's image, and lies around the median. If it would
        then cross a bound, it runs from that bound to the quantile at `level`.
        """
        steps = np.array([-1, -one_sided(level), 0, one_sided(level), 1])[:, None]
        lowest, low, median, high, highest = self.inverse(centres + steps * half_widths)
        from_below = np.maximum(median - self.low, (high - self.low) / 2)
        from_above = np.maximum(self.high - median, (self.high - low) / 2)
        half = np.minimum((highest - lowest) / 2, np.minimum(from_below, from_above))
        return np.minimum(np.maximum(median, self.low + half), self.high - half), half


def one_sided(level: float) -> float:
    """A normal's quantile at `level`, over the half-width of its central interval at `level`."""
    return float(special.ndtri(level) / special.ndtri((1 + level) / 2))

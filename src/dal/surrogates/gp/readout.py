"""From a mixture's latent moments to predictions and intervals in the target's units."""

from dataclasses import dataclass

import numpy as np

from dal.surrogates.gp.mixture import Mixture
from dal.surrogates.transform import Transform


@dataclass(frozen=True)
class Readout:
    """Near an outlier, an interval widens until at the row itself it reaches the reading.

    Attributes:
        factor: From a latent deviation to the half-width of a latent interval.
        rows: The positions, among the mixture's rows, of the outliers that may be real.
        misses, reaches: As in `dal.surrogates.outliers.Outliers`, each (outliers,).
    """

    transform: Transform
    factor: float
    level: float
    rows: np.ndarray
    misses: np.ndarray
    reaches: np.ndarray

    def __call__(self, mixture: Mixture, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moments = mixture.moments(x)
        half_widths = self.factor * moments.deviation
        centres, half_widths = self.transform.interval(moments.mean, half_widths, self.level)
        if len(self.misses):
            nearness = 1 - mixture.inputs.squared_distances(x, mixture.x[self.rows]) / self.reaches
            half_widths = half_widths + np.square(nearness.clip(0)) @ np.abs(self.misses)
        return centres, half_widths

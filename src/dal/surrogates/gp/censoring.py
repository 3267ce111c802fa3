"""Censored labels, such as >50, by expectation propagation on a Tobit likelihood.

Each bound is replaced by a pseudo-label with a variance of its own. They are chosen so that the
row's posterior has the moments of its leave-one-out prediction, cut off at the bound.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from dal.surrogates.gp.training import Fitted, Labelled

PASSES = 3
FIRST_GUESS = 0.5  # a pseudo-label's first distance from its bound, in deviations of the labels


def site(
    mean: np.ndarray, variance: np.ndarray, bounds: np.ndarray, sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The label and the added variance that cut a normal off at a bound, in mean and variance."""
    z = (sides * (mean - bounds) / np.sqrt(variance)).clip(-30, 4)
    hazard = np.exp(-(z**2) / 2 - special.log_ndtr(z)) / np.sqrt(2 * np.pi)
    shrinkage = hazard * (hazard + z)
    return mean + sides * np.sqrt(variance) / (hazard + z), variance * (1 / shrinkage - 1)


class _Sites:
    """One training set, whose labels are bounds at the `rows` where `sides` is 1 or -1."""

    def __init__(self, data: Labelled, sides: np.ndarray) -> None:
        self.data, self.rows = data, np.flatnonzero(sides)
        self.sides, self.bounds = sides[self.rows], data.labels[self.rows]
        step = FIRST_GUESS * (data.labels.std() or 1.0)
        self.labels, self.variances = (
            self.bounds + self.sides * step,
            np.full(len(self.rows), step**2),
        )

    @property
    def labelled(self) -> Labelled:
        if not len(self.rows):
            return self.data
        labels, known = self.data.labels.copy(), self.data.known_noise
        noise = np.zeros(len(labels)) if known is None else known.copy()
        labels[self.rows] = self.labels
        noise[self.rows] += self.variances
        return replace(self.data, labels=labels, known_noise=noise)

    def update(self, fitted: Fitted) -> Fitted:
        """Move the sites. Returns the fit with each bound's chance for its site's density."""
        mean, total = (own[self.rows] for own in fitted.mixture.leave_one_out(self.labelled.labels))
        variance = np.maximum(total - self.variances, 1e-6 * total)
        density = -((self.labels - mean) ** 2 / total + np.log(2 * np.pi * total)) / 2
        chance = special.log_ndtr(self.sides * (mean - self.bounds) / np.sqrt(variance))
        labels, variances = site(mean, variance, self.bounds, self.sides)
        # Sites that all move at once overshoot, so each goes half of the way.
        self.labels, self.variances = (
            (self.labels + labels) / 2,
            np.sqrt(self.variances * variances),
        )
        return fitted._replace(loss=fitted.loss + float((density - chance).sum()))


def fit_censored(
    sets: Sequence[Labelled],
    sides: Sequence[np.ndarray],
    fit: Callable[[Sequence[Labelled]], list[Fitted]],
) -> list[Fitted]:
    """`sides` has 1 for a label that is a lower bound, -1 for an upper one, and otherwise 0."""
    sites = list(map(_Sites, sets, sides))
    fitted = fit([own.labelled for own in sites])
    censored = [index for index, own in enumerate(sites) if len(own.rows)]
    for _ in range(PASSES if censored else 0):
        for index in censored:
            sites[index].update(fitted[index])
        for index, own in zip(censored, fit([sites[i].labelled for i in censored]), strict=True):
            fitted[index] = own
    return [
        own.update(one) if len(own.rows) else one for own, one in zip(sites, fitted, strict=True)
    ]

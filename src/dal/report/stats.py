"""Intervals, performance profiles and the labels that a curve needs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

TINY = 1e-12  # errors are floored here, so that two perfect models have a ratio of 1


class Estimate(NamedTuple):
    """A mean with its 95% interval, which is nan for a single sample."""

    mean: float
    low: float
    high: float

    def exp(self) -> "Estimate":
        return Estimate(*map(float, np.exp(self)))

    def __format__(self, spec: str) -> str:
        if np.isnan(self.mean):
            return ""
        text = f"{self.mean:{spec}}"
        return text if np.isnan(self.low) else f"{text} [{self.low:{spec}}, {self.high:{spec}}]"


def estimate(samples: pd.Series | np.ndarray) -> Estimate:
    """Student's t interval for the mean."""
    values = pd.Series(samples, dtype=float).dropna()
    half = special.stdtrit(len(values) - 1, 0.975) * values.sem()
    return Estimate(values.mean(), values.mean() - half, values.mean() + half)


def across_repeats(values: pd.Series) -> Estimate:
    """The mean of values indexed by dataset, seed and repeat, with each data set counting once.

    The data sets are held fixed: the interval says how much other splits would move the mean.
    """
    cells = values.dropna().groupby(["dataset", "seed", "repeat"]).mean()
    means = cells.groupby("dataset").transform("mean")
    centre = cells.groupby("dataset").mean().mean()
    return estimate((cells - means + centre).groupby(["seed", "repeat"]).mean())


def log(values: pd.Series) -> pd.Series:
    return np.log(values.clip(lower=TINY))


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(log(values).mean()))


def performance_ratios(errors: pd.DataFrame) -> pd.DataFrame:
    """Each error, problems by strategies, over the least of its problem."""
    errors = errors.dropna().clip(lower=TINY)
    return errors.div(errors.min(axis=1), axis=0)


def profile_shares(ratios: pd.DataFrame) -> pd.DataFrame:
    """A column's mean is the area under its Dolan-More curve over log tau, as a share of the plot,
    which ends at the largest ratio."""
    logs = np.log(ratios)
    return 1 - logs / (logs.max(axis=None) or 1.0)


def never_rising(curve: pd.Series) -> pd.Series:
    """The isotonic regression of errors indexed by labels, so that one lucky dip decides less."""
    curve = curve.sort_index()
    return pd.Series(optimize.isotonic_regression(curve, increasing=False).x, curve.index)


def labels_to_reach(curve: pd.Series, error: float) -> float:
    """Where errors indexed by labels first fall to `error`, between points in log-log; or inf."""
    curve = curve.sort_index()
    labels, values = np.log(curve.index.to_numpy(float)), curve.to_numpy(float)
    reached = np.flatnonzero(values <= error)
    if not len(reached):
        return np.inf
    if not (at := reached[0]):
        return float(curve.index[0])
    before, after, goal = np.log(np.maximum([values[at - 1], values[at], error], TINY))
    share = (before - goal) / (before - after) if before > after else 1.0
    return float(np.exp(labels[at - 1] + share * (labels[at] - labels[at - 1])))

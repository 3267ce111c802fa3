"""The best measured rows, all judged on one footing: the model's estimate of their true results."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dal.acquisition.draws import Draws
from dal.acquisition.round import Round
from dal.problem.goals import Goals
from dal.problem.pareto import pareto_front
from dal.state import State
from dal.surrogates.protocol import LEVEL
from dal.surrogates.score import replicate_noise
from dal.surrogates.validation import replicate_groups

TRUSTED = 0.5  # the chance to be in spec below which a row is never named best


@dataclass(frozen=True)
class Judged:
    """The distinct measured rows. Each member is indexed by a row's first position in the state.

    Attributes:
        readings: The mean of its replicates in each column and formula of the goals.
        estimates: The model's estimate of the same. Without a model, or for an outlier that may be
            real, it is the reading.
        margins: The half-width of a 90% interval around the first objective's estimate, or NaN.
        chances: That it truly keeps the limits, or NaN if the model cannot say.
        runs: The number of its replicates.
    """

    goals: Goals
    readings: pd.DataFrame
    estimates: pd.DataFrame
    margins: pd.Series
    chances: pd.Series
    runs: pd.Series

    def utilities(self, values: pd.DataFrame) -> pd.DataFrame:
        """Of the readings or the estimates, with a column for each objective."""
        columns = {
            own.target: own.utility(values[own.target].to_numpy()) for own in self.goals.objectives
        }
        return pd.DataFrame(columns, values.index, dtype=float)

    @property
    def read_in_spec(self) -> pd.Series:
        """Whether no reading breaks a limit."""
        broken = pd.Series(False, self.readings.index)
        for limit in self.goals.limits:
            values = self.readings[limit.target]
            broken |= values.notna() & ~limit.holds(values.to_numpy())
        return ~broken

    @property
    def complete(self) -> pd.Series:
        return self.readings.notna().all(axis=1)

    def ranked(self, among: np.ndarray | None = None) -> np.ndarray:
        """The rows that can be trusted to keep the limits, best first, or the best trade-offs.

        With one objective a row counts by its expected utility, in which being out of spec is as
        bad as the worst measured row. So of two nearly equal rows the safer one comes first.
        """
        has_objectives = self.utilities(self.readings).notna().all(axis=1)
        trusted = (self.chances >= TRUSTED) | (self.chances.isna() & self.complete)
        eligible = has_objectives & self.read_in_spec & trusted
        if among is not None:
            eligible &= self.readings.index.isin(among)
        utilities = self.utilities(self.estimates)
        rows, kept = utilities.index[eligible].to_numpy(), utilities[eligible].to_numpy()
        if len(self.goals.objectives) > 1:
            return rows[pareto_front(kept)]
        shortfalls = (kept - utilities.min().to_numpy()).sum(1) * (
            1 - self.chances[eligible].fillna(1)
        )
        return rows[np.argsort(shortfalls.to_numpy() - kept.sum(1), kind="stable")]


def _quantities(goals: Goals, columns: dict[str, np.ndarray], index: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({name: goals.values(name, columns) for name in goals.quantities}, index)


def _mean_readings(state: State, round_: Round, groups: np.ndarray) -> pd.DataFrame:
    """A reading that its own replicates contradict is left out of the mean."""
    readings = pd.DataFrame(dict(round_.readings), state.rows.measured)
    for name in readings.columns.intersection(list(state.surrogates)):
        outliers = state.surrogates[name].outliers
        contradicted = state.rows.labels[name].rows[outliers.rows[outliers.reaches == 0]]
        readings.loc[readings.index.isin(contradicted), name] = np.nan
    return readings.groupby(groups).mean()


def judged_rows(state: State) -> Judged:
    """Judge the measured rows of a fitted state, which must have one."""
    round_, goals, measured = state.round(), state.problem.goals, state.rows.measured
    groups = measured[replicate_groups(round_.measured)]
    means = _mean_readings(state, round_, groups)
    rows = means.index.to_numpy()
    x, modelled = state.rows.x[rows], round_.modelled_goals
    readings = {name: column.to_numpy() for name, column in means.items()} | round_.inputs_at(x)
    estimates = readings | round_.predict(x)
    samples = Draws(round_, modelled.targets, heavy_tails=False).at(x).samples()
    for name in modelled.targets:
        surrogate = state.surrogates[name]
        is_exact = np.isin(
            rows, state.rows.labels[name].rows[surrogate.outliers.open_to_doubt.rows]
        )
        if replicate_noise(surrogate.data) == 0:
            is_exact = ~np.isnan(readings[name])
        estimates[name] = np.where(is_exact, readings[name], estimates[name])
        samples[name] = np.where(is_exact[:, None], readings[name][:, None], samples[name])

    margins, chances = np.full((2, len(rows)), np.nan)
    if goals.objectives and goals.objectives[0] in modelled.objectives:
        values = goals.values(goals.objectives[0].target, samples)
        margins = (
            np.ptp(np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1), axis=0) / 2
        )
    if modelled and modelled.limits == goals.limits:
        chances = modelled.feasible(samples).mean(1)
    return Judged(
        goals,
        _quantities(goals, readings, rows),
        _quantities(goals, estimates, rows),
        pd.Series(np.where(margins > 0, margins, np.nan), rows),
        pd.Series(chances, rows),
        pd.Series(groups).value_counts()[rows],
    )

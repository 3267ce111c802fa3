"""The recipe to use at the end of a campaign: the row of the highest expected utility."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dal.acquisition.expected_utility import SHARPNESS, ExpectedUtility
from dal.acquisition.protocol import values_of
from dal.analysis.best_rows import TRUSTED, judged_rows
from dal.analysis.gain import expected_gain
from dal.analysis.predictions import predicted_columns, with_whole_numbers
from dal.analysis.windows import Neighbourhood, Sweep
from dal.campaign_state import CampaignState
from dal.errors import DataError, SettingError
from dal.problem.coding import Coding
from dal.report.recipe import RecipeSummary, Step, Window
from dal.surrogates.protocol import FEWEST_LABELS
from dal.tables.ours import beside
from dal.words import quoted_list

AS_GOOD = (
    0.003  # a measured row that lacks no more than this share of the best utility is preferred
)
SURE = 0.9  # the chance to be in spec from which a recipe needs no more checks


@dataclass(frozen=True)
class Recipe:
    """`x` is the row, (1, columns), and `table` what `Campaign.recommend` returns."""

    state: CampaignState
    x: np.ndarray
    sweeps: list[Sweep]
    summary: RecipeSummary
    table: pd.DataFrame

    def checks(self, count: int) -> tuple[np.ndarray | pd.DataFrame, np.ndarray]:
        """Replicates and then, for up to half of the batch, the ends of the tightest windows.

        Returns the rows as `Batch` has them, and as `x`.
        """
        sweeps = sorted(self.sweeps, key=lambda sweep: sweep.share)
        ends = [
            end
            for sweep in sweeps
            if sweep.window.name not in self.state.problem.shared
            for end in sweep.ends
            if not _same(end[None], self.x)[0]
            and (self.state.space or _same(self.state.rows.x, end).any())
        ][: count // 2]
        x = np.array([*[self.x[0]] * (count - len(ends)), *ends])
        return _rows_at(self.state, x), x


def _same(x: np.ndarray, row: np.ndarray) -> np.ndarray:
    return np.isclose(x, row, 1e-12, 0, equal_nan=True).all(1)


def _rows_at(state: CampaignState, x: np.ndarray) -> np.ndarray | pd.DataFrame:
    """Rows of the space, or positions in the table."""
    if space := state.space:
        return space.frame(Coding(space, state.domain.schema).points(x, space.region.low))
    return np.array([_same(state.rows.x, row).argmax() for row in x])


def _best_row(state: CampaignState, utility: ExpectedUtility) -> tuple[np.ndarray, bool]:
    """The row as `x`, and whether it is a hit that the model cannot explain."""
    rows, round_ = state.rows, state.round()
    untried = np.union1d(rows.untried, rows.pending[rows.given.is_current(rows.x[rows.pending])])
    free = replace(state, rows=replace(rows, untried=untried, pending=untried[:0]))
    measured = rows.x[judged_rows(state).ranked()] if len(rows.measured) else rows.x[:0]
    if state.space:  # which may have been narrowed
        measured = (own := free.candidates()).x(
            own.take_repeats(measured, len(measured), or_nearest=False)
        )
    if len(measured) and _same(round_.measured[round_.surprising_hits], measured[0]).any():
        return measured[:1], True
    candidates = free.candidates()
    points = candidates.shortlist(utility, 1)
    if len(points):
        points = candidates.take_best(utility, points, values_of(utility, candidates.x(points)))
    x = np.concatenate([measured, candidates.x(points)])
    if not len(x):
        raise DataError("No measured row keeps the limits, and no untried row is left.")
    bonus = SHARPNESS * AS_GOOD * (np.arange(len(x)) < len(measured))
    return x[[(values_of(utility, x) + bonus).argmax()]], False


def _step(
    state: CampaignState, runs: int, chance: float, *, is_open: bool, is_sharp: bool
) -> tuple[Step, str]:
    """What to do next, and the doubt that calls for it."""
    if chance < TRUSTED:
        return "go on", "no row is likely to keep the limits yet"
    if is_open or len(state.rows.measured) < FEWEST_LABELS:
        return "go on", "few rows have been measured"
    if not runs:
        return "confirm", "only the model speaks for it"
    if chance < SURE:
        return "confirm", "it may be out of spec"
    return ("stop", "") if runs > 1 or is_sharp else ("confirm", "one noisy run speaks for it")


def _window_columns(windows: list[Window]) -> dict[str, object]:
    columns: dict[str, object] = {}
    for own in windows:
        if own.ends:
            columns |= {f"{own.name}_low": own.ends[0], f"{own.name}_high": own.ends[1]}
        else:
            columns[f"{own.name}_levels"] = ", ".join(own.levels)
    return columns


def find_recipe(state: CampaignState) -> Recipe:
    """Of a fitted state."""
    goals, round_ = state.problem.goals, state.round()
    if not goals:
        raise SettingError("A recipe needs a goal. Give one, such as --maximize COLUMN.")
    if lacking := [name for name in goals.targets if name not in state.surrogates]:
        raise DataError(
            f"There is no model of {quoted_list(lacking)} yet: it needs {FEWEST_LABELS} labels "
            "that are not all equal. dal suggest chooses the rows to measure."
        )
    utility = ExpectedUtility(round_)
    x, is_hit = _best_row(state, utility)
    near, names = Neighbourhood(state, utility, x), state.domain.schema.names
    skipped = [names[at] for at in state.rows.given.columns] + [
        *([] if state.space else state.problem.known)
    ]
    swept = [near.sweep(at) for at, name in enumerate(names) if name not in skipped and not is_hit]
    sweeps = [own for own in swept if own]

    predicted, runs = round_.predict(x), int(_same(round_.measured, x[0]).sum())
    intervals = {
        name: state.surrogates[name].interval(x)
        for name in goals.targets
        if name not in goals.tests
    }
    chance = float(utility.goals.feasible(utility.marginals.at(x).samples()).mean())
    tolerance, gain, is_open, is_sharp = None, None, False, True
    if goals.objectives:
        first = goals.objectives[0].target
        latent = utility.direction * (np.median(near.own[:, 0]) - np.array([0, near.tolerance[0]]))
        loss = float(np.ptp(utility.transform.inverse(latent)))
        tolerance, gain = (first, loss), expected_gain(state, x)
        is_open = gain.most > loss and len(goals.objectives) == 1
        is_sharp = first not in intervals or intervals[first].half_widths[0] < loss
    step, doubt = _step(state, runs, chance, is_open=is_open, is_sharp=is_sharp)
    if is_hit:
        step, doubt = "confirm", "its one reading is far better than the model can explain"

    rows = state.as_written(_rows_at(state, x), x)
    if not isinstance(rows, pd.DataFrame):
        rows = with_whole_numbers(state.measurements.inputs).iloc[rows]
    summary = RecipeSummary(
        inputs=rows[names].astype(object).iloc[0].dropna().to_dict(),
        runs=runs,
        estimates={k: (own.centres[0], own.half_widths[0]) for k, own in intervals.items()},
        computed={
            k: goals.values(k, predicted)[0]
            for k in goals.quantities
            if k not in {*intervals, *goals.tests}
        },
        has_limits=bool(goals.limits),
        chance=chance if goals.has_uncertain_limit else None,
        windows=[own.window for own in sweeps],
        tolerance=tolerance,
        gain=gain if is_open and chance >= TRUSTED else None,
        step=step,
        doubt=doubt,
    )
    added = predicted_columns(state.surrogates, state.problem.targets, x)
    table = beside(
        rows, added | {"chance": round(chance, 3), "runs": runs} | _window_columns(summary.windows)
    )
    return Recipe(state, x, sweeps, summary, table)

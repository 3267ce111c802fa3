"""The loop of Bayesian optimisation or active learning: suggest, run and learn, up to a budget."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import pandas as pd

from dal import progress
from dal.campaign_state import CampaignState
from dal.errors import DalError, DataError, SettingError, UsedUpError
from dal.loop.outcome import ExecutorError, Function, Outcome, Reading, Targets, attempt
from dal.loop.planning import Pick, Planner
from dal.loop.program import Row
from dal.loop.record import Entry, Record, open_record
from dal.loop.rows import Line, from_space, from_table, with_outputs
from dal.loop.stopping import Stopping
from dal.measurements.measurements import Measurements
from dal.nets.device import neutral_torch
from dal.tables.curves import numbered_points
from dal.tables.sheet import fold
from dal.tables.table import declares_classes

FIRST_RUNS = 6  # if so many fail before any succeeds, the loop stops
PAUSES = (0.5, 5.0)  # seconds before each further attempt at a run that was lost
MOST_AT_ONCE = 10_000
ROUNDING = 1e-9  # of a budget, since ten costs of 0.1 do not add up to 1
SHOWN_LOG = 1500  # characters


class _Inline(Executor):
    """Runs a function at once, in the caller's thread."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **keywords))
        return future


@dataclass(eq=False)
class _Run:
    """One row on its way through the executor.

    A run that has ended has a `reading`, unless the executor lost it. `losses` holds the cause of
    each loss.
    """

    pick: Pick
    row: Row
    entry: Entry
    losses: list[BaseException]
    reading: Reading | None = None


def _joined(picks: Sequence[Pick]) -> np.ndarray | pd.DataFrame:
    rows: list[Any] = [pick.row for pick in picks]
    return pd.concat(rows) if isinstance(rows[0], pd.DataFrame) else np.concatenate(rows)


def _best_so_far(state: CampaignState) -> str:
    """A note on the best results as measured, since the model's estimate would cost a fit."""
    goals, known = state.problem.goals, state.measurements
    notes, results = [], state.goal_columns.iloc[state.rows.measured]
    if len(misfits := state.misfits):
        notes.append(f"least misfit {misfits.min():.3g}")
    for objective in goals.objectives:
        values = goals.values(objective.target, results)[goals.feasible(results)]
        values = values[~np.isnan(values)]
        if len(values):
            notes.append(
                f"best {objective.target} {values[objective.utility(values).argmax()]:.5g}"
            )
    return ", ".join(notes + [f"{len(known.failed):,} failed"] * bool(len(known.failed)))


def _targets(state: CampaignState, known: Measurements) -> Targets:
    goals = state.problem.goals.targets
    classes = [
        name
        for name, task in known.tasks.items()
        if name not in goals
        and (
            declares_classes(known.settings, name)
            or (task == "classification" and known.results[name].count())
        )
    ]
    stated, measured = state.problem.curves, state.setup.measured_curve
    curves = {name: list(known.curves.get(name, ())) for name in stated.names}
    for name in stated.measured:
        if measured is not None and not curves[name] and measured.index.dtype.kind in "iu":
            curves[name] = numbered_points(name, len(measured))
    return Targets([k for k in state.problem.targets if k not in stated], classes, goals, curves)


class _Loop:
    """Keeps runs under way, and takes in their results as they arrive.

    `obstacle` is why no more runs start. It is raised once those under way have ended.
    """

    def __init__(
        self, state: CampaignState, submit: Callable[[Row], Future[Outcome]], record: Record
    ) -> None:
        self.state, self.submit, self.record = state, submit, record
        self.planner = Planner(state)
        self.targets = _targets(state, record.known)
        self.running: dict[_Run, Future[Outcome]] = {}
        self.arrived: SimpleQueue[_Run] = SimpleQueue()
        self.failures: list[Reading] = []
        self.any_done = any(line.get("status") == "done" for line in record.lines)
        self.obstacle: Exception | None = None
        self.stopping = False
        self.first = len(state.measurements.files)  # the record's position among the sources

    @property
    def spent(self) -> float:
        """The runs that the record holds, or what they cost."""
        if not self.state.problem.run_cost:
            return self.record.spent
        known = self.record.known
        rows = np.r_[known.measured, known.failed]
        return float(
            self.state.cost(self.state.rows.x[rows[known.sources[rows] >= self.first]]).sum()
        )

    def _choose(self, count: int, allowance: float) -> list[tuple[Pick, tuple[Row, Line]]]:
        known, space = self.record.known, self.state.space
        if self.running:
            known = known.with_pending(_joined([run.pick for run in self.running]))
        with progress.shown(False), neutral_torch():
            picks = self.planner.take(known, count, allowance)
        rows = _joined(picks)
        if space and isinstance(rows, pd.DataFrame):
            return list(zip(picks, from_space(space, rows, known.result_columns), strict=True))
        return list(zip(picks, from_table(known, rows), strict=True))

    def _start(self, run: _Run) -> None:
        try:
            future = self.submit(run.row)
        except Exception as error:
            future = Future()
            future.set_exception(error)
        self.running[run] = future
        future.add_done_callback(partial(self._arrive, run))

    def _arrive(self, run: _Run, future: Future[Outcome]) -> None:
        """Record a run in the executor's thread, so that it is safe while rows are being chosen.

        The function's own exceptions come as outcomes, so any other error is the executor's.
        """
        try:
            reading = self.targets.read(future.result())
            if not (reading.fault and self.stopping):
                status = {"status": "failed" if reading.fault else "done"}
                planned = {k: own for k, own in run.entry.line.items() if k != "status"}
                line = planned | reading.labels | status
                run.entry.line = with_outputs(line, run.row, reading.outputs)
                verdict = f"failed: {reading.fault}" if reading.fault else "done"
                self.record.keep(run.entry, f"row: {run.row}\n{verdict}\n{reading.log}")
                run.reading = reading
        except BaseException as error:
            run.losses.append(error)
            if not (isinstance(error, Exception) or future.exception()):
                raise  # Ctrl-C, in this very thread
        finally:
            self.arrived.put(run)

    def _collect(self, *, wait: bool) -> None:
        """Take in the runs that have ended, and try those that were lost again."""
        ended: list[_Run] = []
        while (wait and not ended) or not self.arrived.empty():
            with suppress(Empty):  # without a timeout, Windows would not see Ctrl-C
                ended.append(self.arrived.get(timeout=1.0))
        for run in ended:
            del self.running[run]
            if not run.reading:
                continue
            self.record.add(run.entry)
            if run.reading.fault:
                self.failures.append(run.reading)
                progress.notice(f"A run failed: {run.reading.fault}.")
            else:
                self.any_done = True
        if ended:
            self.record.flush()
        if not self.stopping:
            self._retry([run for run in ended if not run.reading])

    def _retry(self, lost: list[_Run]) -> None:
        for run in lost:
            if len(run.losses) > len(PAUSES):
                self.obstacle = ExecutorError(
                    f"The run of {run.row} was lost {len(run.losses)} times, so the loop has "
                    "stopped. It does not count as failed. Mend the cause, and start the loop "
                    f"again: {_cause(run.losses[-1])}"
                )
        if lost and not isinstance(self.obstacle, ExecutorError):
            cause = _cause(lost[0].losses[-1]).partition("\n")[0]
            progress.notice(f"A run was lost, and is tried again: {cause}")
            time.sleep(max(PAUSES[len(run.losses) - 1] for run in lost))
            for run in lost:
                self._start(run)

    @property
    def _may_start(self) -> bool:
        return not self.obstacle and (self.any_done or len(self.failures) < FIRST_RUNS)

    def _start_some(self, count: int, allowance: float) -> None:
        try:
            picks = self._choose(count, allowance)
            if picks[0][0].cost > allowance:
                raise UsedUpError(
                    "What is left of the budget pays for no run that is worth making."
                )
            for pick, (row, line) in picks:
                if self._may_start and pick.cost <= allowance:
                    allowance -= pick.cost
                    self._start(_Run(pick, row, self.record.reserve(line), []))
                self._collect(wait=False)
        except (DalError, OSError) as error:
            self.obstacle = error

    def spend(self, budget: float, batch: int, stopping: Stopping) -> None:
        """Keep `batch` runs under way, until `budget` is spent or something is in the way.

        Rows that share a value are started together, once all earlier ones have ended.
        """
        shown, has_costs = 0, bool(self.state.problem.run_cost)
        with progress.task("cost" if has_costs else "runs", math.ceil(budget)) as advance:
            while True:
                self.state = self.state.with_measurements(self.record.known, rescale=False)
                spent = min(budget, self.spent)
                advance(int(spent) - shown, _best_so_far(self.state))
                shown = int(spent)
                left = budget - spent - sum(run.pick.cost for run in self.running)
                room = min(batch - len(self.running), batch if has_costs else int(left))
                if (
                    stopping
                    and not self.obstacle
                    and (reason := stopping.reason(self.state, self.record.spent))
                ):
                    self.obstacle = UsedUpError(reason)
                waits = self.running and self.state.problem.shared
                if room > 0 and left > ROUNDING * budget and self._may_start and not waits:
                    self._start_some(room, left + ROUNDING * budget)
                elif self.running:
                    self._collect(wait=True)
                else:
                    break

    def stop(self) -> None:
        """Cancel what has not begun, and keep the results that have arrived."""
        self.stopping = True
        for future in self.running.values():
            future.cancel()
        self._collect(wait=False)

    def conclude(self) -> None:
        """Raise whatever ended the loop before its budget."""
        self.record.finish()
        if self.failures and not self.any_done and not isinstance(self.obstacle, ExecutorError):
            last = self.failures[-1]
            raise DataError(
                f"The first {len(self.failures)} runs all failed, so the loop has stopped. Of the "
                f"last, {last.fault}.\n{last.log[-SHOWN_LOG:].rstrip()}{self.record.advice()}"
            )
        if isinstance(self.obstacle, UsedUpError):
            progress.notice(f"The loop ended after {self.record.spent:,} runs. {self.obstacle}")
        elif self.obstacle:
            raise self.obstacle


def _cause(error: BaseException) -> str:
    text = str(error) if isinstance(error, ExecutorError) else f"{type(error).__name__}: {error}"
    return text[:SHOWN_LOG].strip(": \n")


def _as_table(lines: list[Line], known: Measurements) -> pd.DataFrame:
    """The runs as a data frame, in which numbers that a file holds as text are numbers again."""
    if not lines:
        return pd.DataFrame(columns=[*known.inputs, *known.result_columns, "status"])
    table = pd.DataFrame(lines)
    values = pd.concat([known.inputs, known.results], axis=1).select_dtypes("number")
    outputs = table.columns[list(map(fold, table)).index("status") + 1 :]
    for name in table.columns.intersection(
        [*values, *(k for own in known.curves.values() for k in own), "row", *outputs]
    ):
        if table[name].dtype.kind not in "iufb":
            with suppress(ValueError):
                table[name] = pd.to_numeric(table[name].map(_with_point))
    return table


def _with_point(cell: Any) -> Any:
    return cell.replace(",", ".") if isinstance(cell, str) else cell


def run_loop(
    state: CampaignState,
    function: Function,
    *,
    keep: Callable[[Measurements], None],
    budget: float,
    batch: int = 1,
    executor: Executor | None = None,
    out: str | PathLike[str] | None = None,
    until: str | Sequence[str] | None = None,
    patience: int | None = None,
    spelt: bool = False,
) -> pd.DataFrame:
    """Run `function` on suggested rows, as `Campaign.run` describes.

    The runs that are already in `out` count towards the budget. However the loop ends, `keep` is
    given the measurements with every result that has arrived. With `spelt`, the function gets a
    `Row`, which has the user's spelling, in place of a plain dict.
    """
    for name, value in {"budget": budget, "batch": batch}.items():
        is_cost = name == "budget" and state.problem.run_cost
        is_number = isinstance(value, Real) and not isinstance(value, bool) and 0 < value < math.inf
        if not (is_number and (is_cost or value % 1 == 0)):
            kind = "a number above 0" if is_cost else "a whole number from 1"
            raise SettingError(f"{name} must be {kind}, not {value!r}.")
    if min(batch, budget) > MOST_AT_ONCE:
        raise SettingError(
            f"At most {MOST_AT_ONCE:,} runs can be under way at once. Ask for fewer."
        )
    if not callable(function):
        raise SettingError("Give a function that takes a row as a dict, and returns its results.")
    if executor is not None and not hasattr(executor, "submit"):
        raise SettingError("executor takes an Executor, such as ThreadPoolExecutor(4).")
    ours = [*state.problem.targets, *(state.space.names if state.space else [])]
    if "status" in map(fold, ours):
        raise SettingError("A loop writes its own column `status`. Give yours another name.")
    stopping = Stopping.of(state, until, patience)
    path = None if out is None else Path(out).expanduser()

    def submit(row: Row) -> Future[Outcome]:
        return (executor or _Inline()).submit(attempt, function, row if spelt else dict(row))

    with open_record(state.measurements, path) as record:
        loop = _Loop(state, submit, record)
        try:
            loop.spend(budget, batch, stopping)
        finally:
            try:
                loop.stop()
            finally:
                keep(record.known)
        loop.conclude()
    return _as_table(record.lines, record.known)

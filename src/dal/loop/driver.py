"""Suggest, measure and learn, until the budget is spent."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import pandas as pd

from dal import progress
from dal.campaign_state import CampaignState
from dal.errors import DalError, DataError, SettingError, UsedUpError
from dal.loop.outcome import Function, Outcome, attempt, checked, crashed
from dal.loop.record import Line, Record, open_record
from dal.measurements.measurements import Measurements
from dal.nets.device import neutral_torch
from dal.problem.goals import Goals
from dal.tables.ours import beside
from dal.tables.sheet import fold
from dal.tables.table import declares_classes

FIRST_RUNS = 6  # if so many fail before any succeeds, the loop stops
MOST_AT_ONCE = 10_000
SHOWN_LOG = 1500  # characters


class _Inline(Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **keywords))
        return future


@dataclass(eq=False)
class _Run:
    """`pick` is a position in the table or a row of the space. `row` is what the function gets,
    and `line` what the output gets."""

    pick: Any
    row: dict[str, Any]
    line: Line
    number: int = 0
    outcome: Outcome | None = None


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """As plain Python values, with None for an empty cell."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _table_rows(known: Measurements, positions: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows' cells with their `row`, and their values under the table's own names."""
    assert known.table is not None
    cells = known.batch(positions, {}).drop(columns="rank")
    values = known.typed(cells).drop(columns=["row", *known.results])
    values = values.rename(
        columns=lambda name: (
            name if name in known.table.sheet.cells else str(name).removesuffix(" (table)")
        )
    )
    for name, column in known.inputs.select_dtypes(float).items():
        if name in values and ((column % 1 == 0) & (column.abs() < 1e15)).all():
            values[name] = values[name].astype(int)
    return cells, values


def row_names(state: CampaignState) -> list[str]:
    """The keys of the row that a function gets."""
    if state.space:
        return state.space.names
    return list(_table_rows(state.measurements, np.arange(1))[1])


def _best_so_far(goals: Goals, known: Measurements) -> str:
    """As measured: the model's estimate would cost a fit."""
    notes, results = [], known.results.join(known.inputs[list(goals.inputs)]).iloc[known.measured]
    for objective in goals.objectives:
        values = goals.values(objective.target, results)[goals.feasible(results)]
        values = values[~np.isnan(values)]
        if len(values):
            notes.append(
                f"best {objective.target} {values[objective.utility(values).argmax()]:.5g}"
            )
    return ", ".join(notes + [f"{len(known.failed):,} failed"] * bool(len(known.failed)))


class _Loop:
    """`known` has the results so far, and none of the runs under way.

    `obstacle` is why no more runs start. It is raised once those under way have ended.
    """

    def __init__(
        self, state: CampaignState, function: Function, executor: Executor, record: Record
    ) -> None:
        self.state, self.function = state, function
        self.executor, self.record = executor, record
        self.known = record.resume(state.measurements)
        self.running: dict[_Run, Future[Outcome]] = {}
        self.arrived: SimpleQueue[_Run] = SimpleQueue()
        self.failures: list[_Run] = []
        self.any_done = any(line.get("status") == "done" for line in record.lines)
        self.obstacle: Exception | None = None
        self.stopping = False
        self.classes = [
            name
            for name, task in self.known.tasks.items()
            if name not in state.problem.goals.targets
            and (
                declares_classes(self.known.settings, name)
                or (task == "classification" and self.known.results[name].count())
            )
        ]

    def _choose(self, count: int) -> list[_Run]:
        known, space = self.known, self.state.space
        if picks := [run.pick for run in self.running]:
            under_way = pd.concat(picks) if space else np.array(picks)
            known = known.with_pending(under_way)
        with progress.shown(False), neutral_torch():
            self.state = self.state.with_measurements(known).fitted()
            rows = self.state.next_batch(count).rows
        if space and isinstance(rows, pd.DataFrame):
            picks, values = [rows.iloc[[i]] for i in range(len(rows))], space.as_written(rows)
            cells = values.assign(**dict.fromkeys(known.results))
        else:
            picks, (cells, values) = list(rows), _table_rows(self.known, rows)
        lines = _records(beside(cells, {"status": "pending"}))
        return list(map(_Run, picks, _records(values), lines))

    def _start(self, run: _Run) -> None:
        run.number = self.record.reserve(run.line)
        future = self.running[run] = self.executor.submit(attempt, self.function, run.row)
        future.add_done_callback(partial(self._arrive, run))

    def _arrive(self, run: _Run, future: Future[Outcome]) -> None:
        """In the executor's thread, so that a result is safe while the next row is being chosen.

        A run that was interrupted has no outcome: that is not the row's fault.
        """
        try:
            error = KeyboardInterrupt() if future.cancelled() else future.exception()
            if isinstance(error, KeyboardInterrupt):
                return
            outcome = crashed(error) if error else future.result()
            outcome = checked(outcome, list(self.state.problem.targets), self.classes)
            if outcome.fault and self.stopping:
                return
            run.line |= outcome.value | {"status": "failed" if outcome.fault else "done"}
            log = (
                f"row: {run.row}\nfailed: {outcome.fault}\n{outcome.log}" if outcome.fault else None
            )
            self.record.keep(run.number, run.line, log)
            run.outcome = outcome
        finally:
            self.arrived.put(run)

    def _collect(self, *, wait: bool) -> int:
        """Takes in the runs that have ended, and counts them."""
        ended: list[_Run] = []
        while (wait and not ended) or not self.arrived.empty():
            with suppress(Empty):  # without a timeout, Windows would not see Ctrl-C
                ended.append(self.arrived.get(timeout=1.0))
        finished = [run for run in ended if run.outcome]
        for run in ended:
            del self.running[run]
        for run in finished:
            self.record.add(run.number, run.line)
            if run.outcome and run.outcome.fault:
                self.failures.append(run)
                progress.notice(f"A run failed: {run.outcome.fault}.")
            else:
                self.any_done = True
        self.record.flush()
        if finished:
            self.known = self.known.add(pd.DataFrame([run.line for run in finished]))
        if len(finished) < len(ended) and not self.obstacle:
            self.obstacle = DalError("The executor cancelled a run. Start the loop again.")
        return len(finished)

    @property
    def _may_start(self) -> bool:
        return not self.obstacle and (self.any_done or len(self.failures) < FIRST_RUNS)

    def _start_some(self, count: int) -> None:
        try:
            for run in self._choose(count):
                if self._may_start:
                    self._start(run)
                if isinstance(self.executor, _Inline):
                    self._collect(wait=False)
        except BrokenExecutor as error:
            self.obstacle = DalError(f"The executor broke: {error}. Go on with a new one.")
        except (DalError, OSError) as error:
            self.obstacle = error

    def spend(self, budget: int, batch: int) -> None:
        shown, lines = 0, self.record.lines
        with progress.task("runs", budget) as advance:
            while True:
                advance(
                    min(budget, len(lines)) - shown,
                    _best_so_far(self.state.problem.goals, self.known),
                )
                shown = min(budget, len(lines))
                room = min(batch, budget - len(lines)) - len(self.running)
                if room > 0 and self._may_start:
                    self._start_some(room)
                    self._collect(wait=False)
                elif self.running:
                    self._collect(wait=True)
                else:
                    break

    def stop(self) -> None:
        """Whatever ended the loop, the results that have arrived are kept."""
        self.stopping = True
        for future in self.running.values():
            future.cancel()
        self._collect(wait=False)

    def conclude(self) -> None:
        self.record.finish()
        if self.failures and not self.any_done:
            _, fault, log = self.failures[-1].outcome or Outcome(None)
            raise DataError(
                f"The first {len(self.failures)} runs all failed, so the loop has stopped. Of the "
                f"last, {fault}.\n{log[-SHOWN_LOG:].rstrip()}{self.record.advice()}"
            )
        if isinstance(self.obstacle, UsedUpError):
            progress.notice(
                f"The loop ended after {len(self.record.lines):,} runs. {self.obstacle}"
            )
        elif self.obstacle:
            raise self.obstacle


def _as_table(lines: list[Line], known: Measurements) -> pd.DataFrame:
    """Lines from a file are text, and here their numbers are numbers again."""
    if not lines:
        return pd.DataFrame(columns=[*known.inputs, *known.results, "status"])
    table = pd.DataFrame(lines)
    values = pd.concat([known.inputs, known.results], axis=1).select_dtypes("number")
    for name in table.columns.intersection([*values, "row"]):
        if table[name].dtype.kind not in "iuf":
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
    budget: int,
    batch: int = 1,
    executor: Executor | None = None,
    out: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """Run `function` on suggested rows, as `Campaign.run` describes.

    The runs that are already in `out` count towards the budget. However the loop ends, `keep` is
    given the measurements with every result that has arrived.
    """
    for name, value in {"budget": budget, "batch": batch}.items():
        if not isinstance(value, Integral) or isinstance(value, bool) or value < 1:
            raise SettingError(f"{name} must be a whole number from 1, not {value!r}.")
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
    path = None if out is None else Path(out).expanduser()
    with open_record(path, state.measurements.table) as record:
        loop = _Loop(state, function, executor or _Inline(), record)
        try:
            loop.spend(budget, batch)
        finally:
            try:
                loop.stop()
            finally:
                keep(loop.known)
        loop.conclude()
    return _as_table(record.lines, loop.known)

"""The outcome of one run: its labels and other outputs, or the reason why it failed."""

import json
import math
import re
import reprlib
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from dal.errors import DalError
from dal.words import BOUND

LARGEST_RESULT = 1e30  # a table with a larger number is refused

Function = Callable[[dict[str, Any]], Any]


class ExecutorError(DalError):
    """A run was lost through no fault of its row, so nothing can be learned from it."""


class Outcome(NamedTuple):
    """What a run returned as its `value`, or else the `fault` that it failed by, and its `log`."""

    value: Any
    fault: str | None = None
    log: str = ""


def attempt(function: Function, row: dict[str, Any]) -> Outcome:
    """The outcome of `function(row)`, where an exception is a failure. Workers run this."""
    try:
        value = function(row)
    except ExecutorError:
        raise
    except (Exception, SystemExit) as error:
        summary = traceback.format_exception_only(error)[-1].strip()
        return Outcome(None, f"it raised {summary}", traceback.format_exc())
    return value if isinstance(value, Outcome) else Outcome(value)


class Reading(NamedTuple):
    """A run's `labels` by target, which are empty if it has a `fault`, and its other `outputs`."""

    labels: dict[str, Any]
    outputs: dict[str, Any]
    fault: str | None
    log: str


class Targets(NamedTuple):
    """The `names` of a campaign's targets. `classes` take words, and `goals` never can."""

    names: Sequence[str]
    classes: Collection[str]
    goals: Collection[str]

    def read(self, outcome: Outcome) -> Reading:
        """Split what a run returned into labels and other outputs. None leaves a target out."""
        value, fault, log = outcome
        if fault:
            return Reading({}, {}, fault, log)
        named = hasattr(value, "keys")
        outputs = {str(key): own for key, own in dict(value).items()} if named else {}
        log = log or f"returned: {_as_json(outputs if named else value)}\n"
        try:
            if not named and len(self.names) > 1:
                raise ValueError(f"it gave one value, where each of {self.names} needs its own")
            keys = {name: _key(name, outputs) for name in self.names} if named else {}
            given = {name: outputs.pop(keys[name]) if named else value for name in self.names}
            labels = {n: self._label(n, own) for n, own in given.items() if own is not None}
            if not labels:
                raise ValueError("it left every target empty")
        except ValueError as error:
            return Reading({}, _as_cells(outputs), str(error), log)
        return Reading(labels, _as_cells(outputs), None, log)

    def _label(self, target: str, value: Any) -> Any:
        if target in self.classes and isinstance(value, str) and value.strip():
            return value
        if isinstance(value, str) and (sign := re.match(BOUND, value)):
            return f"{sign[1]}{self._label(target, value[sign.end() :])}"
        try:
            number = float(value.item() if hasattr(value, "item") else value)
        except (TypeError, ValueError, OverflowError, RuntimeError):
            may_be_class = isinstance(value, str) and target not in self.goals
            cure = " (for classes, set the task to classification)" * may_be_class
            raise ValueError(f"its {target!r} is {reprlib.repr(value)}, no number{cure}") from None
        if not abs(number) <= LARGEST_RESULT:
            raise ValueError(f"its {target!r} is {number:g}, which is no measurement")
        return int(number) if target in self.classes and number.is_integer() else number


def _key(target: str, keys: Collection[str]) -> str:
    """The key that is spelt as the target, or else the only one that is so but for case."""
    alike = [key for key in keys if key.strip().casefold() == target.casefold()]
    if target in alike:
        return target
    if not alike:
        raise ValueError(f"it gave no {target!r}, only {reprlib.repr(list(keys))}")
    if len(alike) > 1:
        raise ValueError(f"it gave no {target!r}, and each of {alike} could be meant")
    return alike[0]


def _as_json(value: Any) -> str:
    try:
        return json.dumps(value, default=lambda own: getattr(own, "tolist", own.__str__)())
    except (TypeError, ValueError, RecursionError):
        return ascii(value)


def _is_cell(value: Any) -> bool:
    if isinstance(value, str):
        return value.isprintable()
    if isinstance(value, int):
        return abs(value) < 1e15  # a spreadsheet would round a longer one
    return value is None or (isinstance(value, float) and math.isfinite(value))


def _as_cells(outputs: Mapping[str, Any]) -> dict[str, Any]:
    """The outputs as a table's cells: numbers, words, and JSON for anything else."""
    cells = {}
    for name, value in outputs.items():
        value = value.tolist() if hasattr(value, "tolist") else value
        name = name if name.strip() and name.isprintable() else ascii(name)
        cells[name] = value if _is_cell(value) else _as_json(value)
    return cells

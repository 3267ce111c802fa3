"""The outcome of one run: its labels and other outputs, or the reason why it failed."""

import json
import math
import re
import reprlib
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from dal.errors import DalError
from dal.tables.curves import MOST_POINTS, list_name, numbered_points, points_of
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
    """The `names` of a campaign's targets. `classes` take words, and `goals` never can.

    `curves` has the names of each curve's points. Where none are known yet, the first run says.
    """

    names: Sequence[str]
    classes: Collection[str]
    goals: Collection[str]
    curves: Mapping[str, list[str]] = MappingProxyType({})

    def read(self, outcome: Outcome) -> Reading:
        """Split what a run returned into labels and other outputs. None leaves a target out."""
        value, fault, log = outcome
        if fault:
            return Reading({}, {}, fault, log)
        named = hasattr(value, "keys")
        outputs = {str(key): own for key, own in dict(value).items()} if named else {}
        log = log or f"returned: {_as_json(outputs if named else value)}\n"
        try:
            if not named and len(results := [*self.names, *self.curves]) > 1:
                raise ValueError(f"it gave one value, where each of {results} needs its own")
            keys = {name: _key(name, outputs) for name in self.names} if named else {}
            given = {name: outputs.pop(keys[name]) if named else value for name in self.names}
            labels = {n: self._label(n, own) for n, own in given.items() if own is not None}
            for name in self.curves:
                labels |= self._curve(name, _take_curve(name, outputs) if named else value)
            if all(own is None for own in labels.values()):
                raise ValueError("it left every target empty")
        except ValueError as error:
            return Reading({}, _as_cells(outputs), str(error), log)
        return Reading(labels, _as_cells(outputs), None, log)

    def _curve(self, name: str, values: Any) -> dict[str, float | None]:
        """Its points' labels, from a list or by their names. None and NaN are gaps."""
        points, values = self.curves[name], getattr(values, "tolist", lambda: values)()
        if not isinstance(values, list | tuple | dict) or not 1 < len(values) <= MOST_POINTS:
            raise ValueError(
                f"its {name} is {reprlib.repr(values)}, no list of 2 to {MOST_POINTS:,} numbers"
            )
        if points and len(values) != len(points):
            raise ValueError(f"its {name} has {len(values):,} points, and not {len(points):,}")
        if not isinstance(values, dict):
            values = dict(zip(points or numbered_points(name, len(values)), values, strict=True))
        labels = {
            k: None if own is None or own != own else self._label(k, own)
            for k, own in values.items()
        }
        points[:] = labels
        return labels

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


def _take_curve(name: str, outputs: dict[str, Any]) -> Any:
    if len(points := points_of(name, outputs)) > 1:
        return {point: outputs.pop(point) for point in points}
    return outputs.pop(name if name in outputs else _key(list_name(name), outputs))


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

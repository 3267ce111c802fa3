"""What came of one run, and whether it can be learned from."""

import math
import reprlib
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

Function = Callable[[dict[str, Any]], Any]


class Outcome(NamedTuple):
    """A run's `value`, or else the `fault` that it failed by. `log` is its output."""

    value: Any
    fault: str | None = None
    log: str = ""


def crashed(error: BaseException) -> Outcome:
    summary = traceback.format_exception_only(error)[-1].strip()
    return Outcome(None, f"it raised {summary}", "".join(traceback.format_exception(error)))


def attempt(function: Function, row: dict[str, Any]) -> Outcome:
    """This is what an executor runs, so it imports little."""
    try:
        value = function(row)
    except (Exception, SystemExit) as error:
        return crashed(error)
    return value if isinstance(value, Outcome) else Outcome(value)


def _label(target: str, value: Any, classes: bool) -> Any:
    if classes and isinstance(value, str) and value.strip():
        return value
    try:
        number = float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        cure = " (for classes, set the task to classification)" * isinstance(value, str)
        raise ValueError(f"its {target!r} is {reprlib.repr(value)}, no number{cure}") from None
    if not math.isfinite(number):
        raise ValueError(f"its {target!r} is {number}")
    return int(number) if classes and number.is_integer() else number


def _labels(value: Any, targets: Sequence[str], classes: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, Mapping) and not hasattr(value, "keys"):
        if len(targets) > 1:
            raise ValueError(f"it gave one value, where each of {list(targets)} needs its own")
        return {targets[0]: _label(targets[0], value, targets[0] in classes)}
    given = {str(key).strip().casefold(): own for key, own in dict(value).items()}
    if missing := [name for name in targets if name.casefold() not in given]:
        raise ValueError(f"it gave no {missing[0]!r}, only {reprlib.repr(list(dict(value)))}")
    labels = {
        name: _label(name, given[name.casefold()], name in classes)
        for name in targets
        if given[name.casefold()] is not None
    }
    if not labels:
        raise ValueError("it left every target empty")
    return labels


def checked(outcome: Outcome, targets: Sequence[str], classes: Collection[str]) -> Outcome:
    """With a dict of labels as its value, which is empty if it failed. None leaves a target out."""
    if outcome.fault:
        return outcome._replace(value={})
    try:
        return outcome._replace(value=_labels(outcome.value, targets, classes))
    except ValueError as error:
        return Outcome({}, str(error), outcome.log)

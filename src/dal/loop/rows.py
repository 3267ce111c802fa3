"""A suggested row in its three forms: values for a function, words for a command, and a line."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from dal.campaign_state import CampaignState
from dal.loop.program import Row
from dal.measurements.measurements import Measurements
from dal.problem.space import SearchSpace
from dal.problem.space_inputs import Choice, Levels
from dal.tables.cells import shown
from dal.tables.ours import beside
from dal.tables.sheet import fold

Line = dict[str, Any]  # of the loop's table, by column

_CODE = r"\s*0\d+\s*"  # such as 011, which is not the number 11


def row_names(state: CampaignState) -> list[str]:
    """The keys of the row that a function gets."""
    if state.space:
        return state.space.names
    return list(from_table(state.measurements, np.arange(1))[0][0])


def texts_of(state: CampaignState, name: str) -> Iterable[str]:
    """Every text that a row may have for this key."""
    if space := state.space:
        own = space.inputs[space.names.index(name)]
        return own.texts if isinstance(own, Levels) else []
    known = state.measurements
    assert known.table
    return shown(known.table.cells(name).iloc[known.candidates]).dropna().str.strip().unique()


def from_space(
    space: SearchSpace, rows: pd.DataFrame, targets: list[str]
) -> list[tuple[Row, Line]]:
    """Each of these rows of a search space, as it is run and as it is recorded."""
    listed = {own.name for own in space.inputs if isinstance(own, Choice)}
    found = []
    for values in records(space.as_written(rows)):
        words = {k: _number(own) if k in listed else str(own) for k, own in values.items()}
        words |= {name: "" for name, own in values.items() if own is None}
        found.append((Row(values, words), values | dict.fromkeys(targets) | {"status": "pending"}))
    return found


def from_table(known: Measurements, positions: np.ndarray) -> list[tuple[Row, Line]]:
    """Each of these rows of a table of candidates, as it is run and as it is recorded."""
    assert known.table is not None
    sheet = known.table.sheet.cells
    cells = known.batch(positions, {}).drop(columns="rank")
    values, words = {}, {}
    for column, typed in known.typed(cells).drop(columns=["row", *known.result_columns]).items():
        name = column if column in sheet else column.removesuffix(" (table)")
        text = shown(cells[column]).str.strip().where(typed.notna())
        if typed.dtype.kind in "fi":
            numbers = known.inputs.get(name, typed).dropna()
            if shown(sheet[name]).str.fullmatch(_CODE).any():
                typed = text
            elif ((numbers % 1 == 0) & (numbers.abs() < 1e15)).all():
                typed = typed.astype("Int64")
        values[name], words[name] = typed, text
    rows = [
        Row(own, {name: _word(value, spelt[name]) for name, value in own.items()})
        for own, spelt in zip(*(records(pd.DataFrame(c)) for c in (values, words)), strict=True)
    ]
    return list(zip(rows, records(beside(cells, {"status": "pending"})), strict=True))


def with_outputs(line: Line, row: Row, outputs: dict[str, Any]) -> Line:
    """The line with a run's other outputs at its end. A name that is taken gets " (output)"."""
    line, taken = dict(line), set(map(fold, line))
    for name, value in outputs.items():
        if name in row and value in (row[name], row.words[name]):
            continue  # the program only repeats an input
        name = " ".join(name.split())
        while fold(name) in taken or re.match(r"(row|rank|prediction|uncertainty)$", fold(name)):
            name += " (output)"
        line[name] = value
        taken.add(fold(name))
    return line


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as plain Python values, with None for an empty cell."""
    cells = frame.astype(object).where(frame.notna(), None).to_numpy()
    return [
        {
            name: own.item() if isinstance(own, np.generic) else own
            for name, own in zip(frame, row, strict=True)
        }
        for row in cells
    ]


def _number(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _word(value: Any, typed: str | None) -> str:
    """A cell as it was typed, unless a program could not read its number, as in 1,5 or 35%."""
    if value is None or typed is None:
        return ""
    if isinstance(value, str):
        return value
    with suppress(ValueError):
        if not isinstance(value, int | float) or isinstance(value, bool) or float(typed) == value:
            return typed
    return _number(value)

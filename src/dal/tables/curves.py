"""The columns that hold a curve, such as p_0, p_1 and so on for the name p_*."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.settings import DatasetSettings
from dal.tables.cells import has_numbers
from dal.tables.sheet import Sheet, fold
from dal.tables.table import Table

MOST_POINTS = 10_000


def points_of(curve: str, columns: Iterable[str]) -> list[str]:
    """In the columns' order. Those that we add to a table are never points."""
    pattern = re.compile(".+".join(map(re.escape, fold(curve).split("*"))))
    ours = re.compile(r"(prediction|uncertainty)(_.*)?|row|rank|status|chance")
    return [
        own for own in columns if pattern.fullmatch(fold(own)) and not ours.fullmatch(fold(own))
    ]


def numbered_points(curve: str, count: int) -> list[str]:
    return [curve.replace("*", str(index)) for index in range(count)]


def read_points(table: Table, points: Sequence[str]) -> pd.DataFrame:
    """As numbers, (lines, points). They are parsed as one column, which is far quicker."""
    if len(points) > MOST_POINTS:
        raise DataError(f"A curve has at most {MOST_POINTS:,} points, and not {len(points):,}.")
    cells = table.sheet.cells[list(points)]
    stacked = pd.Series(cells.to_numpy().ravel("F"), np.tile(cells.index, len(points)))
    whole = replace(
        table, sheet=Sheet(table.sheet.where, stacked.infer_objects().to_frame("curve"))
    )
    try:
        numbers = whole.target("curve", numeric=True).to_numpy(float)
    except DataError:  # column by column, so that the message names the cell
        numbers = np.concatenate([table.target(name, numeric=True) for name in points])
    return pd.DataFrame(numbers.reshape(cells.shape, order="F"), cells.index, list(points))


def read_measured(curve: str, source: str, settings: DatasetSettings) -> pd.Series:
    """A curve to calibrate against, by its points' names or else by position. NaN is a gap.

    `source` is numbers with colons between, or a file: a JSON list, a table with the curve's own
    columns, or a table whose last column of numbers is the curve.
    """
    try:
        return pd.Series([float(own or "nan") for own in source.split(":")])
    except ValueError:
        path = Path(source).expanduser()
    if path.suffix.lower() == ".json" and path.is_file():
        try:
            found = json.loads(path.read_bytes())
            return pd.Series(
                found[list_name(curve)] if isinstance(found, dict) else found, dtype=float
            )
        except (ValueError, TypeError, KeyError) as error:
            raise DataError(f"{path} holds no JSON list of numbers for {curve}.") from error
    table = Table.read(path, replace(settings, header=None, sheet=[]))
    cells = table.sheet.cells
    if len(points := points_of(curve, cells)) > 1:
        return read_points(table, points).mean()
    numeric = [name for name in cells if has_numbers(cells[name], table.spelling)]
    if not numeric:
        raise DataError(f"{path} has no column of numbers. Give it the measured {curve}.")
    return table.target(numeric[-1], numeric=True).reset_index(drop=True)


def list_name(curve: str) -> str:
    """The key under which a program gives the curve as a list: p for p_*."""
    return curve.replace("*", "").strip("_ ")

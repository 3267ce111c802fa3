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
EVEN = 0.02  # an axis's steps differ by less than this share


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
    columns, or a table that has it as one column.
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
    return _curve_column(table, list_name(curve)).reset_index(drop=True)


def _curve_column(table: Table, name: str) -> pd.Series:
    """The one that has this name, or else the one that cannot be the curve's axis."""
    sheet = table.sheet
    if sheet.has(name) or sheet.cells.shape[1] == 1:
        return table.target(name if sheet.has(name) else sheet.cells.columns[0], numeric=True)
    numeric = [key for key, cells in sheet.cells.items() if has_numbers(cells, table.spelling)]
    columns = [table.target(key, numeric=True) for key in numeric]
    uneven = [own for own in columns if not own.diff().std() < EVEN * abs(own.diff().mean())]
    turning = [own for own in uneven if not own.is_monotonic_increasing]
    if len(found := turning or uneven) != 1:
        raise DataError(
            f"It is unclear which column of {sheet.where} is the curve. Name it {name}."
        )
    return found[0]


def list_name(curve: str) -> str:
    """The key under which a program gives the curve as a list: p for p_*."""
    return curve.replace("*", "").strip("_ ")

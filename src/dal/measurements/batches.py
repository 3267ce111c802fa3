"""A returned batch, or any later file: which known rows its lines may be."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.column import Column
from dal.features.matching import check_has, read_column
from dal.features.numbers import as_numbers
from dal.features.schema import Schema
from dal.measurements.scales import Scales
from dal.progress import notice
from dal.tables.cells import TEXT, parse, shown
from dal.tables.ours import users_name
from dal.tables.table import Table

ROUNDING = 0.005  # a number that is rounded by up to this many standard deviations names its row
NEAR = 0.1  # a setting as it was run lies within this share of its column's range of the plan


@dataclass(frozen=True)
class Lines:
    """A later file's lines, in its order.

    Attributes:
        cells: Their inputs, typed like the known rows.
        twins: For each line, the known rows that have the same inputs, the likeliest first.
        planned: For a line whose settings differ from the plan, that row, or else -1.
    """

    cells: pd.DataFrame
    twins: list[list[int]]
    planned: np.ndarray


def locate(
    table: Table,
    schema: Schema,
    known: pd.DataFrame,
    first: Table | None,
    *,
    numbered: int,
    measured: np.ndarray,
    pending: np.ndarray,
) -> Lines:
    """Match by the cells. The `row` column, which counts the first `numbered` rows, only says
    where to look first. `measured` is a mask, and `pending` holds positions."""
    numbers = _row_numbers(table) if numbered else np.full(len(table.sheet.cells), -1)
    claimed = np.where(numbers < numbered, numbers, -1)
    present = [c for c in schema.columns if table.sheet.has(users_name(table.sheet, c.name))]
    cells = pd.DataFrame(
        {column.name: _read(table, column, known[column.name], first).array for column in present},
        index=pd.RangeIndex(len(numbers)),
    )
    same = claimed >= 0
    for name, column in cells.items():
        same[same] = _agree(column[same], known[name], claimed[same])
    if len(present) < len(schema.columns):
        _check_numbers_hold(table, numbers, same, numbered, schema.names)
    rounded = np.zeros(len(cells), dtype=bool)
    if same.any():
        planned_cells = known.iloc[claimed[same]].set_axis(np.flatnonzero(same))
        for name, column in cells[same].select_dtypes(float).items():
            differs = column.notna() & ~np.isclose(column, planned_cells[name], rtol=1e-7, atol=0)
            if differs.any():  # by more than float32 would
                planned_cells[name] = planned_cells[name].mask(differs, column)
                rounded[same] |= differs.to_numpy()
        cells = planned_cells if same.all() else pd.concat([planned_cells, cells[~same]])
        cells = cells.sort_index()

    twins = [[row] if found else [] for row, found in zip(claimed.tolist(), same, strict=True)]
    fresh = same.copy()
    fresh[same] = ~measured[claimed[same]]
    looked_up = np.flatnonzero(~fresh | pd.Index(claimed).duplicated())
    for line, rows in zip(
        looked_up.tolist(), _with_same_cells(cells.iloc[looked_up], known), strict=True
    ):
        # A row's twins in the first table are runs of their own, and not its replicates.
        twins[line] += [row for row in rows if row >= numbered] if same[line] else rows

    planned = np.where(rounded, claimed, -1)
    lost = np.array([not rows for rows in twins], dtype=bool)
    moved = (numbers >= 0) & ~same & ~lost
    moved[moved] = [twins[line][0] < numbered for line in np.flatnonzero(moved)]
    if moved.any():
        notice(
            f"The `row` of line {table.sheet.cells.index[moved][0]} of {table.sheet.where} is no "
            "longer that row's place in the table, so lines are matched by their cells."
        )
    if (lost & ((numbers >= 0) | bool(len(pending)))).any():
        distances = _Distances(cells, known)
        for line in np.flatnonzero(lost).tolist():
            row = claimed[line]
            if row >= 0 and not moved.any() and (same.any() or distances.nearest(line, [row]) >= 0):
                planned[line] = row
            else:
                near = np.arange(numbered) if numbers[line] >= 0 else pending
                planned[line] = distances.nearest(line, near)
    return Lines(cells, twins, planned)


def _row_numbers(table: Table) -> np.ndarray:
    """Each line's `row`, or -1."""
    if not table.sheet.has("row"):
        return np.full(len(table.sheet.cells), -1)
    numbers = parse(table.cells("row"), table.spelling, strict=True)
    whole = numbers.between(0, 1e15) & (numbers % 1 == 0)
    return numbers.where(whole, -1).to_numpy(np.int64)


def _check_numbers_hold(
    table: Table, numbers: np.ndarray, same: np.ndarray, numbered: int, names: list[str]
) -> None:
    """A file that lacks inputs has only its `row` to go by."""
    if (numbers < 0).any():
        check_has(table, names, "a line with no `row` needs")
    if not same.all():
        at = int(same.argmin())
        fault = "no longer matches row" if numbers[at] < numbered else "has row"
        raise DataError(
            f"Line {table.sheet.cells.index[at]} of {table.sheet.where} {fault} {numbers[at]} of a "
            f"table with rows 0 to {numbered - 1}. Give that file all the inputs' columns, or give "
            "the table that it came from first, with its rows in their old order."
        )


def _read(table: Table, column: Column, known: pd.Series, first: Table | None) -> pd.Series:
    """A later file's cells of an input. Those that were copied from the first table keep their
    values, even where this file does not show its decimal mark or its order of dates."""
    if first is None or known.dtype != float:
        return _read_either_way(table, column, known)
    cells, theirs = table.cells(users_name(table.sheet, column.name)), first.cells(column.name)
    marks = table.spelling.decimal, first.spelling.decimal
    if marks == ("auto", "comma") and shown(cells).isin(shown(theirs)).all():
        table = replace(table, spelling=replace(table.spelling, decimal="comma", unclear=""))
    numbers = _read_either_way(table, column, known)
    if not numbers.dropna().isin(known).all():
        scales = Scales().with_column("", theirs, known[: len(theirs)], first.spelling)
        if scales.percents:
            scales.with_column("", cells, numbers, table.spelling)
    return numbers


def _read_either_way(table: Table, column: Column, known: pd.Series) -> pd.Series:
    """Where a date or a number can be read in two ways, take the one that the table has."""
    try:
        return read_column(table, column)
    except DataError:
        for dates, decimal in (("day-first", "comma"), ("month-first", "point")):
            spelling = replace(table.spelling, dates=dates, decimal=decimal, unclear="")
            with suppress(DataError):
                values = read_column(replace(table, spelling=spelling), column)
                if values.dropna().isin(known).all():
                    return values
        raise


def _agree(given: pd.Series, known: pd.Series, rows: np.ndarray) -> np.ndarray:
    """Whether each cell is empty, or is the value of its row, perhaps rounded."""
    if known.dtype == TEXT:
        return given.isna().to_numpy() | (given.array == known.array[rows])
    values, expected = as_numbers(given), as_numbers(known.iloc[rows])
    same = np.isnan(values) | (values == expected)
    if same.all():
        return same
    gaps = np.abs(values - expected)
    rounded = np.zeros(len(values), dtype=bool)
    for places in range(-3, 20):
        rounded |= np.isclose(values, expected.round(places), rtol=1e-12, atol=0)
    spread = np.nan_to_num(pd.Series(as_numbers(known)).std())
    rounded |= gaps <= 1e-7 * np.abs(expected)  # as by float32
    return same | (rounded & (gaps <= ROUNDING * spread + 1e-12 * np.abs(expected)))


def _with_same_cells(cells: pd.DataFrame, known: pd.DataFrame) -> list[list[int]]:
    """For each line, the known rows whose cells are the same to 12 digits."""
    if cells.empty or known.empty:
        return [[] for _ in range(len(cells))]
    rows = np.arange(len(known))
    for name, column in cells.items():
        rows = rows[_comparable(known[name].iloc[rows]).isin(_comparable(column)).to_numpy()]
        if not len(rows):
            return [[] for _ in range(len(cells))]
    groups: dict[int, list[int]] = {}
    for row, key in zip(rows.tolist(), row_keys(known.iloc[rows]).tolist(), strict=True):
        groups.setdefault(key, []).append(row)
    return [groups.get(key, []) for key in row_keys(cells).tolist()]


def _comparable(column: pd.Series) -> pd.Series:
    if column.dtype == TEXT:
        return column.reset_index(drop=True)
    fraction, exponent = np.frexp(as_numbers(column))
    values = np.ldexp(np.round(fraction * 2.0**40), exponent - 40) + 0.0  # -0.0 becomes 0.0
    return pd.Series(np.where(np.isnan(values), np.nan, values))


def row_keys(frame: pd.DataFrame) -> np.ndarray:
    """A hash of each row of inputs."""
    columns = {name: _comparable(column) for name, column in frame.items()}
    return pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()


class _Distances:
    """From lines to known rows, in shares of each column's range."""

    def __init__(self, cells: pd.DataFrame, known: pd.DataFrame) -> None:
        self.columns = []
        for name, column in cells.items():
            both = pd.concat([column, known[name]], ignore_index=True)
            if both.dtype == TEXT:
                values = pd.factorize(both)[0].astype(float)
            else:
                values = as_numbers(both)
                span = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))
                values = values / (span or 1)
            self.columns.append(np.split(values, [len(cells)]))

    def nearest(self, line: int, rows: np.ndarray | list[int]) -> int:
        """The nearest of `rows` that is near in every column, or -1."""
        rows, totals = np.asarray(rows, dtype=np.int64), np.zeros(len(rows))
        for given, known in self.columns:
            gaps = np.nan_to_num(np.abs(known[rows] - given[line]))
            near = gaps <= NEAR
            rows, totals = rows[near], totals[near] + gaps[near]
        return int(rows[totals.argmin()]) if len(rows) else -1

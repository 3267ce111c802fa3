"""A table's cells under their names, wherever they came from, and the limits on its size."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from dal.errors import DataError, hint

MAX_ROWS = 5_000_000
MAX_COLUMNS = 12_000
MAX_PADDING = 10_000_000  # empty cells that the file does not spell out, in a mostly empty table
HEAD_LINES = 500  # the header is among these, unless the user says where it is


@dataclass(frozen=True)
class Sheet:
    """`cells` are as the source has them. Their index is each row's line there, from 1.

    `where` names the source in messages. A data frame has no `path`, and only text has a
    `separator` and an `encoding`.
    """

    where: str
    cells: pd.DataFrame
    path: Path | None = None
    separator: str | None = None
    encoding: str | None = None

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.cells.columns:
            names.setdefault(fold(name), []).append(name)
        return names

    def has(self, name: str) -> bool:
        return fold(name) in self._by_folded_name

    def column(self, name: str) -> str:
        alike = self._by_folded_name.get(fold(name), self.cells.columns)
        return find_column(alike, name, self.where)


def fold(name: str) -> str:
    """A name without the differences of case and spacing that people do not mean."""
    return " ".join(str(name).split()).casefold()


def find_column(columns: Iterable[str], name: str, where: str) -> str:
    """The one column of that name, in any letter case if none is spelt exactly so."""
    columns = list(columns)
    found = [c for c in columns if c == name] or [c for c in columns if fold(c) == fold(name)]
    if not found:
        raise DataError(f"{where} has no column {name!r}. {hint(name, columns)}")
    if len(found) > 1:
        raise DataError(f"{where} has {len(found)} columns named {name!r}. Rename all but one.")
    return found[0]


def frame_as_sheet(frame: pd.DataFrame) -> Sheet:
    """Its index is no column, and its lines count its rows from 1."""
    cells = frame.set_axis([str(name) for name in frame.columns], axis=1)
    return Sheet("the data frame", cells.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def check_size(where: str, rows: int, columns: int, cells: int | None = None) -> None:
    """`cells` is how many the file spells out, if that can be fewer than rows times columns."""
    for count, limit, unit in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise DataError(f"{where} has more than the limit of {limit:,} {unit}. Use a part.")
    if cells is not None and rows * columns > 3 * cells + MAX_PADDING:
        raise DataError(
            f"{where} has {columns:,} columns, but its {rows:,} rows are far shorter. "
            "Remove the columns that are not used."
        )

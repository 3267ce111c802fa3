"""A user's file as a grid of cells under a header: CSV, TSV, xlsx or Parquet."""

import csv
import gzip
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from dal.errors import DataError, hint
from dal.tables.cells import FORMULA

MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
SEPARATORS = ("\t", ";", "|", ",")  # a tie goes to the first: commas may be decimal
HEAD_LINES = 200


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


def read_sheet(path: Path, *, encoding: str = "utf-8-sig") -> Sheet:
    if not path.is_file():
        raise DataError(f"There is no file {path}. Check the path.")
    suffix, separator = path.suffix.lower(), None
    try:
        if suffix in (".parquet", ".pq"):
            cells = _read_parquet(path)
        elif suffix in (".xlsx", ".xlsm"):
            cells = _under_header(_read_workbook(path), path)
        elif suffix in (".xls", ".ods", ".numbers"):
            raise DataError(f"{path} is a {suffix} workbook. Save it as xlsx or CSV.")
        else:
            grid, separator = _read_text(path, encoding)
            cells = _under_header(grid, path)
    except DataError:
        raise
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Name its encoding with "
            "--encoding or dataset.encoding (such as cp1252 or utf-16), or save it as UTF-8."
        ) from error
    except (ValueError, LookupError, OSError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise DataError(f"Cannot read {path}: {str(error).strip()}. Check the file.") from error
    if cells.empty:
        raise DataError(f"{path} has no rows under a header.")
    return Sheet(str(path), cells, path, separator, encoding if separator else None)


def _check_size(path: Path, rows: int, columns: int) -> None:
    for count, limit, unit in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise DataError(f"{path} has more than the limit of {limit:,} {unit}. Use a part.")


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    about = parquet.read_metadata(path)
    _check_size(path, about.num_rows, about.num_columns)
    cells = pd.read_parquet(path)
    if any(name is not None for name in cells.index.names):
        cells = cells.reset_index()
    return cells.rename(columns=str).set_axis(np.arange(len(cells)) + 1)


def _read_workbook(path: Path) -> pd.DataFrame:
    with pd.ExcelFile(path, engine="openpyxl") as book:
        for name in book.sheet_names:
            grid = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
            if not grid.empty:
                break
    _check_size(path, *grid.shape)
    return grid.set_axis(grid.index + 1)


def _read_text(path: Path, encoding: str) -> tuple[pd.DataFrame, str]:
    def opened() -> IO[str]:
        if path.suffix.lower() == ".gz":
            return gzip.open(path, "rt", encoding=encoding)
        return path.open(encoding=encoding)

    with opened() as text:
        head = list(islice(text, HEAD_LINES))
        rest = sum(block.count("\n") for block in iter(lambda: text.read(1 << 22), ""))
    if any("\0" in line for line in head):
        raise UnicodeError
    separator = max(SEPARATORS, key=lambda candidate: _regularity(head, candidate))
    width = max(map(len, csv.reader(head, delimiter=separator, skipinitialspace=True)), default=0)
    if not width:
        return pd.DataFrame(), separator
    _check_size(path, len(head) + rest - 1, width)
    with opened() as text:
        grid = pd.read_csv(
            text,
            sep=separator,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    lines = np.arange(len(grid)) + 1
    if len(grid) < len(head) + rest:  # some quoted cells hold line breaks
        breaks = sum(grid[column].str.count("\n").to_numpy() for column in grid)
        lines += np.cumsum(breaks) - breaks
    return grid.set_axis(lines), separator


def _regularity(lines: list[str], separator: str) -> int:
    """How many lines this separator cuts into the same number of cells, two or more."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _under_header(grid: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Drop titles, empty rows and empty columns, and name the columns from the header."""
    filled = grid.apply(lambda column: column.astype(str).str.strip() != "")
    rows = filled.any(axis=1)
    head = grid.head(HEAD_LINES).astype(str)  # a rule of dashes under the header is no row
    rows[head.index] &= ~head.apply(lambda column: column.str.fullmatch(r"[\s=_-]*")).all(axis=1)
    if not rows.any():
        return pd.DataFrame()
    grid, filled = grid[rows], filled[rows]
    # A title fills a cell or two. The header names every column, but for a saved index.
    counts = filled.head(HEAD_LINES).sum(axis=1).to_numpy()
    top = int(np.argmax(counts >= max(np.median(counts) - 1, min(2, counts.max()))))
    if top + 1 < len(grid) and counts[top] <= 2 < counts[top + 1] and _is_text(grid.iloc[top + 1]):
        top += 1
    header, body, filled = grid.iloc[top], grid.iloc[top + 1 :], filled.iloc[top + 1 :]
    names = [re.sub(f"^'({FORMULA})", r"\1", " ".join(str(cell).split())) for cell in header]
    if not any(re.search(r"[^\d\s.,eE+-]|^[eE]$", name) for name in names):
        raise DataError(f"Line {header.name} of {path} is not a header. Add the columns' names.")
    if len(body) and not names[-1] and filled.iloc[:, -1].all() and body.iloc[:, 0].is_unique:
        names = ["", *names[:-1]]  # R writes no name above its row labels
    used = [i for i, name in enumerate(names) if name or filled.iloc[:, i].any()]
    for i in used[1:]:
        if not names[i]:
            raise DataError(
                f"Line {filled.iloc[:, i].idxmax()} of {path} has a cell in column {i + 1}, which "
                f"has no name on line {header.name}. Name the column, or mend the line."
            )
    repeated_header = (body.iloc[:, used] == header.iloc[used]).all(axis=1)
    return body.loc[~repeated_header].iloc[:, used].set_axis([names[i] for i in used], axis=1)


def _is_text(row: pd.Series) -> bool:
    return bool(row.astype(str).str.contains(r"[^\W\d]").all())

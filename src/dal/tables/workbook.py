"""The cells of an xlsx file, and their number formats."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.tables.cells import Percent
from dal.tables.sheet import HEAD_LINES, check_size

MAX_UNPACKED = 1 << 30  # bytes
MOST_FORMATTED = 256  # columns
# A library that cannot compute stores 0 for each formula, and leaves the work to the spreadsheet.
_UNCOMPUTED = re.compile(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"')
_NO_CODE = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')  # in a number format: text, padding, colours

Cells = dict[tuple[int, int], Any]  # by row and column, from 1


class Worksheet(NamedTuple):
    """`grid` has the rows and columns that are in use. `unsaved` are formulas with no value."""

    name: str
    hidden: bool
    grid: pd.DataFrame
    unsaved: dict[int, str]


def read_workbook(path: Path) -> Iterator[Worksheet]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise DataError(f"{path} is past the limit of 1 GB unpacked. Save it as Parquet.")
        index = b"".join(archive.read(n) for n in archive.namelist() if n.endswith("workbook.xml"))
    if b"purl.oclc.org/ooxml/spreadsheetml" in index:
        raise DataError(
            f"{path} is a Strict Open XML workbook. Save it as an ordinary xlsx, or CSV."
        )
    computed = not _UNCOMPUTED.search(index)
    with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
        book = load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        for sheet in book.worksheets:
            with warnings.catch_warnings(action="ignore"):
                cells, unsaved = _cells(sheet, computed=computed)
            yield Worksheet(
                sheet.title, sheet.sheet_state != "visible", _grid(cells, path), unsaved
            )


def _cells(sheet: Any, *, computed: bool) -> tuple[Cells, dict[int, str]]:
    """openpyxl's parser is called directly, since its rows are padded out to stray cells, and
    tell of neither merged cells nor formulas with no value."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    book = sheet.parent
    cells: Cells = {}
    formulas: list[dict[str, Any]] = []

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> dict[str, Any]:
            cell = super().parse_cell(element)
            is_empty_text = cell["value"] is None and element.get("t") == "str"
            if not is_empty_text and element.find(FORMULA_TAG) is not None:
                formulas.append(cell)
            return cell

    with sheet._get_source() as source:
        formats = book._date_formats, book._timedelta_formats
        parser = Parser(source, sheet._shared_strings, True, book.epoch, *formats)
        for cell in (cell for _, row in parser.parse() for cell in row):
            value = cell["value"]
            if isinstance(value, str):
                value = unescape(value) if value.strip() else None
            elif isinstance(value, timedelta):
                value = pd.Timedelta(value)  # which always spells its days
            elif type(value) in (int, float) and cell["style_id"]:
                value = _as_shown(value, ReadOnlyCell(sheet, **cell).number_format)
            if value is not None:
                cells[cell["row"], cell["column"]] = value
    computed = computed or any(cell["value"] for cell in formulas)
    unsaved: dict[int, str] = {}
    for cell in formulas:
        if cell["value"] is None or not computed:
            unsaved.setdefault(cell["row"], ReadOnlyCell(sheet, **cell).coordinate)
            cells.pop((cell["row"], cell["column"]), None)
    if parser.merged_cells:
        rows = np.unique([row for row, _ in cells])
        for merged in parser.merged_cells.mergeCell:  # downwards only: across, it is a title
            if (value := cells.get((merged.min_row, merged.min_col))) is not None:
                start, stop = np.searchsorted(rows, [merged.min_row, merged.max_row + 1])
                cells |= {(int(row), merged.min_col): value for row in rows[start:stop]}
    return cells, unsaved


def _as_shown(number: float, style: str) -> float | str:
    """A number as it was typed into a cell of this format: 85% for 0.85, or 011 for 11."""
    if re.fullmatch("00+", style) and number % 1 == 0 and number >= 0:
        return str(int(number)).zfill(len(style))
    return Percent(f"{100 * number:.15g}") if shows_percent(style) else number


def _grid(cells: Cells, path: Path) -> pd.DataFrame:
    places = np.array(list(cells), dtype=int).reshape(-1, 2)
    rows, in_row = np.unique(places[:, 0], return_inverse=True)
    columns, in_column = np.unique(places[:, 1], return_inverse=True)
    check_size(str(path), len(rows), len(columns), len(cells))
    grid = np.full((len(rows), len(columns)), "", dtype=object)
    grid[in_row, in_column] = np.fromiter(cells.values(), dtype=object, count=len(cells))
    return pd.DataFrame(grid, index=rows, columns=columns - 1, dtype=object)


def number_formats(path: Path, names: Collection[str]) -> dict[str, str]:
    """By column, the number format of the first cell under its name that has one."""
    from openpyxl import load_workbook

    formats: dict[str, str] = {}
    with warnings.catch_warnings(action="ignore"), closing(load_workbook(path, True)) as book:
        for sheet in book.worksheets:
            headings: dict[int, str] = {}
            for row in sheet.iter_rows(max_row=HEAD_LINES, max_col=MOST_FORMATTED):
                for column, cell in enumerate(row):
                    if isinstance(cell.value, str) and cell.value.strip() in names:
                        headings[column] = cell.value.strip()
                    elif column in headings and cell.number_format not in (None, "General", "@"):
                        formats.setdefault(headings[column], cell.number_format)
    return formats


def shows_percent(style: str) -> bool:
    return "%" in _NO_CODE.sub("", style)

"""A table as a new xlsx file, laid out to be read and filled in at the bench."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.progress import notice
from dal.tables.cells import Percent, shown
from dal.tables.ours import written_by_us
from dal.tables.sheet import fold, frame_as_sheet
from dal.tables.workbook import shows_percent

SHEET_ROWS = 1_048_575
CELL_LENGTH = 32_767
WIDTHS = 9, 48  # the least and the most, in characters
MEASURED_ROWS = 200
YELLOW, GREY, DARK_GREY = "FFF2CC", "EFEFEF", "666666"
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")  # as _x000D_, by the standard


def _estimate_format(column: pd.Series) -> str | None:
    """Three digits of a typical estimate. The cell keeps them all."""
    if column.dtype.kind != "f" or not (sizes := column.abs()[column.abs() > 0]).size:
        return None
    if column.name == "chance":
        return "0.00"
    places = 2 - int(np.floor(np.log10(sizes.median())))
    return "0.00E+00" if not -6 < places < 6 else f"{0:.{max(places, 0)}f}"


class _Column:
    """How one column's cells look. `style` is the user's number format, if there is one."""

    def __init__(self, sheet: Any, cells: pd.Series, style: str | None, role: str) -> None:
        from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

        self.sheet, self.name, self.is_cut = sheet, str(cells.name), False
        self.style = _estimate_format(cells) if role == "ours" else style
        line = Side("thin", DARK_GREY)
        self.look: dict[str, Any] = {
            "to fill": {
                "fill": PatternFill("solid", YELLOW),
                "border": Border(line, line, line, line),
            },
            "ours": {
                "fill": PatternFill("solid", GREY),
                "font": Font("Calibri", 11, color=DARK_GREY),
            },
        }.get(role, {})
        self.look |= {"alignment": Alignment("center")} if role else {}
        self.heading = self.look | {
            "font": Font("Calibri", 11, bold=True),
            "border": Border(bottom=line),
        }
        longest = 0 if role == "ours" else shown(cells.head(MEASURED_ROWS)).str.len().max()
        self.width = np.clip(np.fmax(longest, len(self.name)) + 3, *WIDTHS)

    def cell(self, value: Any, look: Mapping[str, Any]) -> Any:
        from openpyxl.cell import WriteOnlyCell

        style = self.style
        if isinstance(value, np.ndarray | list | dict | bytes):
            value = str(value.tolist() if isinstance(value, np.ndarray) else value)
        if isinstance(value, str):
            self.is_cut |= len(value) > CELL_LENGTH
            value, style = _ESCAPED.sub(lambda sign: f"_x{ord(sign[0]):04X}_", value), None
        elif isinstance(value, Percent):
            value, style = value / 100, style if style and shows_percent(style) else "0.0#%"
        elif pd.isna(value):
            value = None
        elif getattr(value, "tzinfo", None):
            value, style = value.isoformat(), None
        elif style and shows_percent(style):  # a plain number would show a hundred times as large
            style = None
        if not (look or style or isinstance(value, str)):
            return value
        cell = WriteOnlyCell(self.sheet, value)
        if isinstance(value, str):
            cell.data_type = "s"  # never a formula
        for key, own in {**look, **({"number_format": style} if style else {})}.items():
            setattr(cell, key, own)
        return cell


def write_workbook(
    table: pd.DataFrame,
    path: Path,
    to_fill: Collection[str] = (),
    formats: Mapping[str, str] | None = None,
) -> None:
    """With a frozen header and fitted widths. In a batch, the columns `to_fill` are marked, and
    those that we added are grey. `formats` are the number formats of the user's columns."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    if len(table) > SHEET_ROWS:
        raise DataError(f"A workbook holds at most {SHEET_ROWS:,} rows. Write CSV or Parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    roles = dict.fromkeys(
        map(fold, written_by_us(frame_as_sheet(table)) if to_fill else []), "ours"
    )
    roles |= dict.fromkeys(map(fold, to_fill), "to fill")
    columns = [
        _Column(
            sheet,
            cells,
            (formats or {}).get(name),
            roles.get(fold(name), "theirs" if to_fill else ""),
        )
        for name, cells in table.items()
    ]
    sheet.freeze_panes = "A2"
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    for place, column in enumerate(columns, start=1):
        sheet.column_dimensions[get_column_letter(place)].width = float(column.width)
    sheet.append([column.cell(column.name, column.heading) for column in columns])
    for row in table.itertuples(index=False):
        sheet.append([own.cell(value, own.look) for own, value in zip(columns, row, strict=True)])
    book.save(path)
    for column in filter(lambda own: own.is_cut, columns):
        notice(
            f"Cells of column {column.name!r} are cut to the {CELL_LENGTH:,} characters that a "
            "workbook holds. CSV and Parquet keep them whole."
        )

"""Adding lines to one sheet of a workbook.

The cells are put into the sheet's XML, and the rest of the file is copied. A library that loads
and saves a workbook would drop its charts, its pictures and the values of its formulas.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import pandas as pd
from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import to_excel

from dal.errors import DataError
from dal.loop.appending import header_line, positions
from dal.loop.rows import records
from dal.tables.cells import Percent
from dal.tables.workbook import read_workbook

_FORMATTED = (Percent, date, time, timedelta)  # numbers that only a cell's format explains
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")
# Excel computes a workbook's formulas anew if an older version of it was the last to do so.
_LAST_COMPUTED_BY = re.compile(rb'(calcPr\b(?![^>]*fullCalcOnLoad)[^>]*calcId=")\d+')


@dataclass(frozen=True)
class RunSheet:
    """The worksheet that holds a loop's table. `grid` has its cells, and `top` is the header."""

    path: Path
    name: str
    grid: pd.DataFrame
    top: int

    @classmethod
    def find(cls, path: Path, names: Collection[str]) -> "RunSheet | None":
        """The longest sheet that has these columns. A copy that the user made is never longer."""
        found = [
            cls(path, sheet.name, sheet.grid, top)
            for sheet in read_workbook(path)
            if (top := header_line(sheet.grid, names))
        ]
        return max(found, key=lambda own: len(own.grid.loc[own.top :]), default=None)

    def extended(self, content: bytes, lines: pd.DataFrame) -> bytes:
        """The workbook's `content` with typed `lines` at the sheet's end, and any new columns."""
        header = self.grid.loc[self.top].reindex(range(self.grid.columns.max() + 1), fill_value="")
        columns = positions(header.tolist(), lines)
        cells = {(self.top, at): name for name, at in columns.items() if at >= len(header)}
        for row, line in enumerate(records(lines), start=self.grid.index.max() + 1):
            cells |= {(row, columns[k]): own for k, own in line.items() if own is not None}
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(content), read_only=True)
        written = io.BytesIO()
        old = zipfile.ZipFile(io.BytesIO(content))
        with closing(book), old, zipfile.ZipFile(written, "w") as new:
            for part in old.infolist():
                data = old.read(part)
                if part.filename == book[self.name]._worksheet_path:
                    data = self._with_cells(data.decode(), cells, book.epoch).encode()
                elif part.filename == "xl/workbook.xml":
                    data = _LAST_COMPUTED_BY.sub(rb"\g<1>0", data)
                new.writestr(part, data)
        return written.getvalue()

    def _with_cells(self, xml: str, cells: dict[tuple[int, int], Any], epoch: Any) -> str:
        data = re.search(r"<(\w+:|)sheetData>(.*)</\1sheetData>", xml, re.DOTALL)
        assert data  # since it has a header
        prefix = data[1]
        rows = {int(at): row for at, row in self._elements(data[2], f"{prefix}row").items()}

        def cells_of(row: int) -> dict[int, str]:
            found = self._elements(rows.get(row, ""), f"{prefix}c").items()
            return {column_index_from_string(at.rstrip("0123456789")) - 1: c for at, c in found}

        for (row, column), value in cells.items():
            own, at = cells_of(row), f"{get_column_letter(column + 1)}{row}"
            model = own.get(column, "")
            if re.search(r"<(\w+:)?f\b", model):
                raise DataError(
                    f"Cell {at} of sheet {self.name!r} of {self.path} has a formula, where the "
                    "next run would go. Clear it."
                )
            if isinstance(value, _FORMATTED):
                above = self.grid.get(column, pd.Series()).items()
                kind = next(kind for kind in _FORMATTED if isinstance(value, kind))
                if alike := [line for line, cell in above if isinstance(cell, kind)]:
                    model = cells_of(alike[-1]).get(column, model)
                    value = value / 100 if isinstance(value, Percent) else to_excel(value, epoch)
                else:
                    value = str(value)
            style = re.match(r'[^>]*?( s="\d+")', model)
            own[column] = _cell(prefix, f'r="{at}"{style[1] if style else ""}', value)
            opening = re.match(r"[^>]*?(?=/?>)", rows.get(row, f'<{prefix}row r="{row}">'))
            assert opening
            start = re.sub(r' spans="[^"]*"', "", opening[0])
            rows[row] = f"{start}>{''.join(own[at] for at in sorted(own))}</{prefix}row>"
        before = re.sub(
            r'(<(?:\w+:)?dimension ref=")[^"]*',
            lambda found: f"{found[1]}A1:{self._corner(max(rows), cells)}",
            xml[: data.start(2)],
        )
        return before + "".join(rows[row] for row in sorted(rows)) + xml[data.end(2) :]

    def _corner(self, row: int, cells: Collection[tuple[int, int]]) -> str:
        column = max(self.grid.columns.max(), *(column for _, column in cells))
        return f"{get_column_letter(column + 1)}{row}"

    def _elements(self, xml: str, tag: str) -> dict[str, str]:
        """The XML of each row or cell, by its address."""
        found = {}
        for element in re.finditer(rf"<{tag}\b([^>]*?)(?:/>|>.*?</{tag}>)", xml, re.DOTALL):
            if not (address := re.search(r"""\sr=["'](\w+)""", element[1])):
                raise DataError(f"{self.path} cannot be added to. Save it from a spreadsheet.")
            found[address[1]] = element[0]
        return found


def _cell(prefix: str, attributes: str, value: Any) -> str:
    """A cell's XML. Text is never a formula."""
    if isinstance(value, int | float):
        kind = "b" if isinstance(value, bool) else "n"
        inner = f"<{prefix}v>{value + 0!r}</{prefix}v>"
    else:
        text = escape(_UNWRITABLE.sub(lambda sign: f"_x{ord(sign[0]):04X}_", str(value)))
        kind = "inlineStr"
        inner = f'<{prefix}is><{prefix}t xml:space="preserve">{text}</{prefix}t></{prefix}is>'
    return f'<{prefix}c {attributes} t="{kind}">{inner}</{prefix}c>'

"""A loop's table as it stands on disk. The user may edit it, so it is only ever added to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dal import files
from dal.errors import DataError
from dal.loop.appending import extended_parquet, extended_text
from dal.loop.rows import Line, records
from dal.loop.workbook import RunSheet
from dal.measurements.measurements import Measurements
from dal.settings import DatasetSettings
from dal.tables.cells import FORMULA, TEXT, decimal_mark, has_percents, in_percent, shown
from dal.tables.new_workbook import write_workbook
from dal.tables.per_file import for_file
from dal.tables.sheet import fold
from dal.tables.table import Table
from dal.tables.writing import as_typed, write_like


def content_of(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _decimal_mark(table: Table | None, known: Measurements) -> str:
    """The mark that the table's numbers show, or else the one that the loop writes."""
    written = "comma" if known.table and known.table.spelling.decimal == "comma" else "point"
    if not table:
        return written
    numbers = set(map(fold, [*known.inputs.select_dtypes("number"), *known.results]))
    cells = table.sheet.cells.loc[:, [fold(name) in numbers for name in table.sheet.cells]]
    mark = decimal_mark(cells)
    has_commas = any(shown(column).str.contains(",").any() for _, column in cells.items())
    return written if mark == "auto" and (written == "comma" or not has_commas) else mark


@dataclass(frozen=True)
class TableFile:
    """The file at one moment. `table` is None while it is empty.

    `settings` say how it is read, and `like` is the table of candidates, whose style it follows.
    """

    path: Path
    content: bytes
    settings: DatasetSettings
    like: Table | None
    table: Table | None = None
    worksheet: RunSheet | None = None

    @classmethod
    def read(cls, path: Path, known: Measurements, columns: Sequence[str]) -> "TableFile":
        """Read the output of the campaign `known`. In a workbook, `columns` show the sheet."""
        content, like = content_of(path), known.table
        settings = replace(known.settings, header=None)
        if like and like.sheet.encoding:
            settings = replace(settings, encoding=f"{settings.encoding},{like.sheet.encoding}")
        else:
            with suppress(UnicodeError):  # it was written as UTF-8, whatever other files are
                content.decode()
                settings = replace(settings, encoding=DatasetSettings.encoding)
        worksheet = None
        if content and path.suffix.lower() == ".xlsx":
            with suppress(Exception):  # `Table.read` says what is wrong with the file
                worksheet = RunSheet.find(path, columns)
        settings = replace(settings, sheet=[worksheet.name] if worksheet else [])
        table = Table.read(path, settings, [*known.results, *columns]) if content else None
        decimal = for_file(path, ["auto", *settings.decimal.split(",")])[-1]
        if decimal == "auto":
            decimal = _decimal_mark(table, known)
        settings = replace(settings, decimal=decimal)
        return cls(path, content, settings, like, table, worksheet)

    @cached_property
    def lines(self) -> list[Line]:
        """The table's rows, without the apostrophe that keeps a text from being a formula."""
        if not self.table:
            return []
        cells = self.table.sheet.cells
        return records(cells.replace(f"^'('*{FORMULA})", r"\1", regex=True))

    def added_to(self, known: Measurements) -> Measurements:
        """`known` with this file's results."""
        if not self.table:
            return known
        return replace(
            replace(known, settings=self.settings).add(self.path), settings=known.settings
        )

    def check_columns(self) -> None:
        if self.table and self.path.suffix.lower() == ".xlsx" and not self.worksheet:
            raise DataError(f"No sheet of {self.path} has the loop's columns. Put them back.")

    def append(self, lines: Sequence[Line]) -> None:
        """Write the file anew with these lines, unless it has changed since it was read."""
        self.check_columns()
        names: dict[str, str] = {}  # runs may differ in the case of an output's name
        lines = [{names.setdefault(fold(k), k): own for k, own in line.items()} for line in lines]
        frame = pd.DataFrame(lines, dtype=object)
        for name, cells in frame.items():  # a column of plain numbers stays one
            held = self.table.cells(name) if self.table and self.table.sheet.has(name) else cells
            if has_percents(cells) and not in_percent(held).any():
                frame[name] = cells.astype(float)
        suffix = self.path.suffix.lower()
        is_text = suffix not in (".xlsx", ".parquet")
        frame = frame.map(self._as_text) if is_text else frame.apply(self._typed)
        with files.replacing(self.path) as draft:
            if suffix == ".parquet":
                draft.write_bytes(extended_parquet(self.content, frame))
            elif self.worksheet:
                draft.write_bytes(self.worksheet.extended(self.content, frame))
            elif self.table:
                draft.write_bytes(extended_text(self.content, self.table.sheet, frame))
            elif is_text:
                write_like(frame, draft, self.like)
            else:
                write_workbook(frame, draft)
            if content_of(self.path) != self.content:
                raise DataError(f"{self.path} is being changed by another program.")

    def _typed(self, cells: pd.Series) -> pd.Series:
        """Numbers for the cells of a column of numbers that the candidates' file holds as text."""
        name, like = cells.name.removesuffix(" (table)"), self.like
        if like and like.sheet.has(name) and as_typed(like.cells(name), like).dtype != TEXT:
            return as_typed(cells, like)
        return cells.mask(cells.eq(""))

    def _as_text(self, value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            mark = "," if self.settings.decimal == "comma" else "."
            return str(value).removesuffix(".0").replace(".", mark)
        if isinstance(value, datetime):
            return str(value).removesuffix(" 00:00:00")
        model = self.table or self.like
        encoding = (model and model.sheet.encoding) or "utf-8"
        return str(value).encode(encoding, "backslashreplace").decode(encoding)

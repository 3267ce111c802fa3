"""Tables as files that a spreadsheet opens properly, with text kept as text."""

import codecs
from pathlib import Path
from typing import Any

import pandas as pd

from dal import files
from dal.errors import DataError
from dal.tables.cells import FORMULA, Spelling, parse
from dal.tables.ours import beside as beside
from dal.tables.table import Table

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_SHEET_ROWS = 1_048_575
_HARMLESS = r"\s*[-+]*[\d\s.,'%$€£¥]*([eE][-+]?\d+)?\s*"  # a signed number, however spelt


def as_inert(text: pd.Series) -> pd.Series:
    """An apostrophe before each cell that would be a formula. The reader takes it off again."""
    formula = text.str.match(FORMULA) & ~text.str.fullmatch(_HARMLESS)
    return text.mask(formula, "'" + text) if formula.any() else text


def csv_text(table: pd.DataFrame, separator: str = ",", decimal: str = ".") -> str:
    columns = []
    for _, column in table.items():
        if column.dtype in (object, "category"):
            column = column.astype(object).infer_objects()
        texts = column.dtype in ("str", object)
        columns.append(as_inert(column.astype(str)) if texts else column)
    names = as_inert(pd.Series(table.columns, dtype=str))
    return pd.concat(columns, axis=1).to_csv(
        index=False, header=list(names), sep=separator, decimal=decimal, lineterminator="\n"
    )


def as_typed(column: pd.Series, like: Table | None) -> pd.Series:
    """Cells that are numbers become numbers, unless that would lose zeros, digits or a unit."""
    if column.dtype == object:
        column = column.mask(column == "").infer_objects()
    if column.dtype != "str":
        return column
    column = column.mask(column == "")
    if (
        column.dropna()
        .str.fullmatch(r"\s*[-+]?(0|[1-9]\d{0,14})?([.,]\d+)?([eE][-+]?\d+)?\s*")
        .all()
    ):
        try:
            return parse(
                column, Spelling("", (), like.spelling.decimal if like else "point"), strict=True
            )
        except DataError:
            return column
    return column


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            zoned = getattr(value, "tzinfo", None)
            return None if pd.isna(value) else value.isoformat() if zoned else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        text.data_type = "s"  # never a formula
        return text

    sheet.append([cell(name) for name in table.columns])
    for row in table.itertuples(index=False):
        sheet.append([cell(value) for value in row])
    book.save(path)


def write_like(
    table: pd.DataFrame, path: Path, like: Table | None, *, replace: bool = True
) -> None:
    """In the format of the path's suffix, and as text with the separator, decimal mark and
    encoding of the table that the user gave."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".parquet"):
        typed = pd.concat([as_typed(column, like) for _, column in table.items()], axis=1)
        if suffix == ".xlsx" and len(table) > _SHEET_ROWS:
            raise DataError(f"A workbook holds at most {_SHEET_ROWS:,} rows. Write CSV or Parquet.")
        with files.replacing(path, replace=replace) as draft:
            if suffix == ".xlsx":
                _write_workbook(typed, draft)
            else:
                mixed = [name for name, column in typed.items() if column.dtype == object]
                typed.astype(dict.fromkeys(mixed, str)).to_parquet(draft, index=False)
        return
    if like is None or like.sheet.path is None:
        files.write(path, csv_text(table, "\t" if suffix == ".tsv" else ","), replace=replace)
        return
    source = like.sheet
    separator = "\t" if suffix == ".tsv" else source.separator or ","
    if suffix == ".csv" and source.path.suffix.lower() == ".tsv":
        separator = ","
    text = csv_text(table, separator, "," if like.spelling.decimal == "comma" else ".")
    encoding = like.settings.encoding
    if encoding == "utf-8-sig":  # Excel reads UTF-8 only after a byte-order mark
        with source.path.open("rb") as file:
            marked = file.read(3) == codecs.BOM_UTF8
        encoding = encoding if marked or not (source.separator or text.isascii()) else "utf-8"
    files.write(path, text.encode(encoding, "replace"), replace=replace)

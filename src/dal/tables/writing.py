"""Tables as files that a spreadsheet opens properly, with text kept as text."""

import codecs
import dataclasses
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dal import files
from dal.errors import DataError
from dal.tables.cells import FORMULA, TEXT, Spelling, has_percents, parse, shown
from dal.tables.new_workbook import write_workbook
from dal.tables.ours import beside as beside
from dal.tables.table import Table, is_categorical
from dal.tables.text import SPACES
from dal.tables.workbook import number_formats

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_LINE_END = "\r\x1e\n"  # the csv module quotes the cells that hold any part of this
_HARMLESS = r"\s*[-+]*[\d\s.,'%$€£¥]*([eE][-+]?\d+)?\s*"  # a signed number, however spelt


def as_inert(text: pd.Series) -> pd.Series:
    """An apostrophe before each cell that would be a formula. The reader takes it off again."""
    if not (suspect := text.str.match(FORMULA)).any():
        return text
    return text.mask(suspect & ~text.str.fullmatch(_HARMLESS), "'" + text)


def csv_text(table: pd.DataFrame, separator: str = ",", decimal: str = ".") -> str:
    columns = []
    for _, column in table.items():
        if column.dtype == "category":
            column = column.astype(object).infer_objects()
        is_text = pd.api.types.is_string_dtype(column.dtype)
        columns.append(as_inert(shown(column)) if is_text else column)
    names = as_inert(pd.Series(map(str, table.columns), dtype=TEXT))
    text = pd.concat(columns, axis=1).to_csv(
        index=False, header=list(names), sep=separator, decimal=decimal, lineterminator=_LINE_END
    )
    return text.replace(_LINE_END, "\n")


def _spelt(column: pd.Series, decimal: str) -> pd.Series:
    """Stored numbers as a person types them: 180 and not 180.0, with this decimal mark."""

    def spelt(cell: object) -> object:
        if not isinstance(cell, float | np.floating) or np.isnan(cell):
            return cell
        return str(cell).removesuffix(".0").replace(".", decimal)

    if column.dtype.kind != "f" and column.dtype != object:
        return column
    return pd.Series(list(map(spelt, column.to_numpy())), column.index, object, column.name)


def _as_text(table: pd.DataFrame, separator: str, decimal: str = ".") -> str:
    columns = [_spelt(column, decimal) for _, column in table.items()]
    return csv_text(pd.concat(columns, axis=1), separator, decimal)


def as_typed(column: pd.Series, like: Table | None) -> pd.Series:
    """Cells that are numbers become numbers, unless that would lose zeros, digits or a unit."""
    if column.dtype == object:
        column = column.mask([isinstance(cell, str) and not cell for cell in column])
        column = column if has_percents(column) else column.infer_objects()
    if pd.api.types.infer_dtype(column) != "string":
        return column
    column = column.astype(TEXT)
    column = column.mask(column == "")
    if like and is_categorical(like.settings, str(column.name)):
        return column
    if (
        column.dropna()
        .str.fullmatch(r"\s*[-+]?(0|[1-9]\d{0,14})?([.,]\d+)?([eE][-+]?\d+)?\s*")
        .all()
    ):
        try:
            spelling = (
                dataclasses.replace(like.spelling, missing=())
                if like
                else Spelling("", decimal="point")
            )
            return parse(column, spelling, strict=True)
        except DataError:
            return column
    return column


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    """A column that has no one type becomes text."""
    for name in table.columns[table.dtypes.eq(object)]:
        try:
            pa.array(table[name], from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            table[name] = shown(table[name])
    table.to_parquet(path, index=False)


def _encoded(text: str, encoding: str, path: Path) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        raise DataError(
            f"{path} would be {encoding} text, as the table is, and that has no "
            f"{text[error.start : error.end][:20]!r}. Write xlsx, or save the table as UTF-8."
        ) from error


def _formats(like: Table | None) -> dict[str, str]:
    if not (like and (path := like.sheet.path) and path.suffix.lower() in (".xlsx", ".xlsm")):
        return {}
    return number_formats(path, set(like.sheet.cells.columns))


def write_like(
    table: pd.DataFrame,
    path: Path,
    like: Table | None,
    *,
    replace: bool = True,
    to_fill: Collection[str] = (),
) -> None:
    """In the format of the path's suffix, and as text with the separator, decimal mark and
    encoding of the table that the user gave. A batch names the columns that are `to_fill`."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".parquet"):
        typed = pd.concat([as_typed(column, like) for _, column in table.items()], axis=1)
        with files.replacing(path, replace=replace) as draft:
            if suffix == ".xlsx":
                write_workbook(typed, draft, to_fill, _formats(like) if to_fill else None)
            else:
                _write_parquet(typed, draft)
        return
    if like is None or like.sheet.path is None:
        files.write(path, _as_text(table, "\t" if suffix == ".tsv" else ","), replace=replace)
        return
    source, source_path = like.sheet, like.sheet.path
    separator = "\t" if suffix == ".tsv" else source.separator or ","
    if separator == SPACES:
        separator = "," if suffix == ".csv" else "\t"
    if suffix == ".csv" and source_path.suffix.lower() == ".tsv":
        separator = ","
    text = _as_text(table, separator, "," if like.spelling.decimal == "comma" else ".")
    encoding = source.encoding or "utf-8-sig"
    if encoding == "utf-8-sig":  # Excel reads UTF-8 only after a byte-order mark
        with source_path.open("rb") as file:
            marked = file.read(3) == codecs.BOM_UTF8
        encoding = encoding if marked or not (source.separator or text.isascii()) else "utf-8"
    files.write(path, _encoded(text, encoding, path), replace=replace)

"""A returned batch, or any later file: which row of the first table each of its lines is."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.matching import agree, key_of
from dal.tables.cells import as_text, parse
from dal.tables.sheet import fold
from dal.tables.table import Table
from dal.tables.writing import OURS, set_apart


def written_by_us(table: Table) -> list[str]:
    """The columns that `suggest` or `predict` added. One such name alone is the user's own."""
    names = [n for n in table.sheet.cells if fold(n) in OURS or fold(n).startswith("probability_")]
    return names if len(names) > 1 and table.sheet.has("prediction") else []


def as_later(table: Table, first: Table) -> Table:
    """With the first table's names for its columns, and its spelling where this shows none."""
    spelling = table.spelling
    if spelling.decimal == "auto":
        spelling = replace(spelling, decimal=first.spelling.decimal)
    names = {}
    for name in first.sheet.cells.columns:
        if name != set_apart(name) and table.sheet.has(set_apart(name)):
            names[table.sheet.column(name)] = f"dal {fold(name)}"
            names[table.sheet.column(set_apart(name))] = name
    sheet = replace(table.sheet, cells=table.sheet.cells.rename(columns=names))
    return replace(table, sheet=sheet, spelling=spelling)


def _row_column(table: Table, first: Table) -> str | None:
    if table.sheet.has("dal row"):
        return "dal row"
    theirs = first.sheet.has("row") and not written_by_us(first)
    return "row" if table.sheet.has("row") and not theirs else None


def _by_number(table: Table, column: str, first: Table, features: pd.DataFrame) -> np.ndarray:
    """The rows that a batch names, once its cells are seen to be theirs. -1 where it names none."""
    numbers, path = parse(table.cells(column), table.spelling, strict=True), table.sheet.path
    cure = "Give the table that this batch came from first, with its rows in their old order."
    wrong = numbers.notna() & ~(numbers.between(0, len(features) - 1) & (numbers % 1 == 0))
    if wrong.any():
        raise DataError(
            f"Line {wrong.idxmax()} of {path} has row {numbers[wrong].iloc[0]:g}, and "
            f"{first.sheet.path} has rows 0 to {len(features) - 1}. {cure}"
        )
    rows = numbers.fillna(-1).to_numpy(np.int64)
    for name in filter(table.sheet.has, features.columns):
        if not (same := agree(features[name], rows, table, name) | (rows < 0)).all():
            at = int(same.argmin())
            raise DataError(
                f"Line {numbers.index[at]} of {path} no longer matches row {rows[at]} of "
                f"{first.sheet.path}: {name!r} is {table.cells(name).iloc[at]!r} there and "
                f"{first.cells(name).iloc[rows[at]]!r} in the table. {cure}"
            )
    return rows


def _like(table: Table, features: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, known in features.items():
        if known.dtype.kind in "fmM":
            values = parse(table.cells(name), table.spelling, strict=known.dtype.kind == "f")
            if values.count() and values.dtype.kind != known.dtype.kind:
                raise DataError(f"Column {name!r} of {table.sheet.path} must hold dates or times.")
            columns[name] = values if values.count() else known.iloc[:0].reindex(values.index)
        else:
            text, seen = (
                as_text(table.cells(name), table.spelling),
                known.dropna().drop_duplicates(),
            )
            usual = seen.astype(object).set_axis(key_of(seen.astype(str))).groupby(level=0).first()
            columns[name] = key_of(text).map(usual).astype(object).fillna(text)
    return pd.DataFrame(columns)


def _by_content(own: pd.DataFrame, features: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """The rows with the same cells, n-th copy to n-th copy. Others join the features."""
    joined = pd.concat([features, own], ignore_index=True).astype(
        {name: str(kind) for name, kind in features.dtypes.items()}
    )
    keys = pd.util.hash_pandas_object(joined, index=False)
    old, new = (
        pd.MultiIndex.from_arrays([part, part.groupby(part).cumcount()])
        for part in (keys[: len(features)], keys[len(features) :])
    )
    rows = old.get_indexer(new)
    fresh = rows < 0
    rows[fresh] = len(features) + np.arange(fresh.sum())
    return rows, joined[np.r_[np.ones(len(features), bool), fresh]].reset_index(drop=True)


def locate(table: Table, first: Table, features: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Each line's row, and the features with any rows that only this table holds."""
    own, rows = features[: len(first.sheet.cells)], np.full(len(table.sheet.cells), -1)
    if column := _row_column(table, first):
        try:
            rows = _by_number(table, column, first, own)
        except DataError:
            if not written_by_us(first):  # otherwise both may be batches of a table not given
                raise
    if (unnamed := rows < 0).any():
        part = replace(table, sheet=replace(table.sheet, cells=table.sheet.cells[unnamed]))
        rows[unnamed], features = _by_content(_like(part, own), features)
    return rows, features

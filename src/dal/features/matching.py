"""Reading a column as a kind that is known already, and telling whether two cells agree."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.categories import Category, as_names
from dal.features.encoder import Encoder
from dal.features.numbers import Number, as_numbers
from dal.progress import notice
from dal.tables.cells import as_text, parse
from dal.tables.table import Table

ROUNDING = 0.005  # a spreadsheet may round a number by this many standard deviations of its column


def key_of(text: pd.Series) -> pd.Series:
    """Text without what a spreadsheet or a typist changes: case, gaps, and a number's spelling."""
    spellings = pd.Series(text.dropna().unique(), dtype=str)
    folded = spellings.str.casefold().str.split().str.join(" ").astype(str)
    numbers = pd.to_numeric(folded.str.replace(",", "."), errors="coerce")
    keys = folded.mask(np.isfinite(numbers), numbers.map("{:.15g}".format))
    return text.map(keys.set_axis(spellings)).astype(str)


def _moments(table: Table, name: str, kind: str) -> pd.Series:
    values = parse(table.cells(name), table.spelling)
    if values.count() and values.dtype.kind != {"date": "M", "time": "m"}[kind]:
        raise DataError(f"Column {name!r} of {table.sheet.path} must hold a {kind} in each cell.")
    return values


def as_model_saw(table: Table, encoder: Encoder) -> pd.DataFrame:
    """The encoder's columns, found by name."""
    absent = [column.name for column in encoder.columns if not table.sheet.has(column.name)]
    if absent:
        raise DataError(
            f"{table.sheet.path} lacks the column{'s' * (len(absent) > 1)} "
            f"{', '.join(map(repr, absent[:10]))}, which the model needs. Add or rename."
        )
    columns = {}
    for column in encoder.columns:
        name = column.name
        if isinstance(column, Category):
            text = as_text(table.cells(name), table.spelling)
            levels = pd.Series(column.levels, dtype=str)
            usual = levels.set_axis(key_of(levels)).groupby(level=0).first()
            columns[name] = text.where(text.isin(levels), key_of(text).map(usual).fillna(text))
        elif not isinstance(column, Number):
            columns[name] = as_text(table.cells(name), table.spelling)
        elif column.kind == "number":
            columns[name] = parse(table.cells(name), table.spelling, strict=True)
        else:
            columns[name] = _moments(table, name, column.kind)
    return pd.DataFrame(columns).reset_index(drop=True)


def warn_of_strangers(frame: pd.DataFrame, encoder: Encoder) -> None:
    """Of new categories, and of numbers beyond the range seen by more than half its length."""
    for column in encoder.columns:
        values = frame[column.name]
        if isinstance(column, Category):
            names = as_names(values).dropna()
            if len(new := names[~names.isin(column.levels)]):
                notice(
                    f"Column {column.name!r}: {len(new):,} rows have a category that the model has "
                    f"not seen, such as {new.iloc[0]!r}. It counts as an empty cell."
                )
        elif isinstance(column, Number):
            numbers, margin = as_numbers(values), (column.high - column.low) / 2
            far = (numbers < column.low - margin) | (numbers > column.high + margin)
            if far.any():
                seen = f" ({column.low:g} to {column.high:g})" * (column.kind == "number")
                notice(
                    f"Column {column.name!r}: {far.sum():,} rows lie far outside what the model "
                    f"saw{seen}, such as {values[far].iloc[0]}. Do not trust their predictions."
                )


def agree(known: pd.Series, rows: np.ndarray, table: Table, name: str) -> np.ndarray:
    """Whether each cell of the table's column is the value `known` at that one of `rows`."""
    cells, expected = table.cells(name), known.iloc[rows]
    if known.dtype.kind not in "fmM":
        ours, theirs = key_of(as_names(expected)), key_of(as_text(cells, table.spelling))
        return ours.fillna("").to_numpy() == theirs.fillna("").to_numpy()
    every = as_numbers(known)
    slack = ROUNDING * np.nan_to_num(pd.Series(every).std()) + 1e-9 * np.abs(every[rows])
    same = np.zeros(len(rows), dtype=bool)
    for dates, decimal in (("day-first", "comma"), ("month-first", "point")):  # either may be meant
        try:
            values = parse(cells, replace(table.spelling, dates=dates, decimal=decimal))
        except DataError:
            if decimal == "point" and not same.any():
                raise
            continue
        if values.dtype != "str":
            given = as_numbers(values)
            same |= (np.abs(given - every[rows]) <= slack) | (
                np.isnan(given) & np.isnan(every[rows])
            )
    return same

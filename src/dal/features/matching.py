"""Reading a table's columns as the inputs that a schema already names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.categories import Category, as_names
from dal.features.encoder import Encoder
from dal.features.numbers import Number, as_numbers
from dal.features.schema import Column, Schema
from dal.features.smiles import read_smiles
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.cells import TEXT, as_text, has_percents, parse
from dal.tables.levels import as_known_levels
from dal.tables.ours import users_name
from dal.tables.table import Source, Table


def read_inputs(source: Source | Table, schema: Schema, settings: DatasetSettings) -> pd.DataFrame:
    """The schema's columns, found by name and typed as the model saw them.

    A notice tells of new categories, and of numbers far outside the range that was seen.
    """
    table = source if isinstance(source, Table) else Table.read(source, settings, schema.names)
    check_has(table, schema.names, "the model needs")
    columns = {column.name: read_column(table, column) for column in schema.columns}
    frame = pd.DataFrame(columns).reset_index(drop=True)
    warn_of_strangers(frame, schema)
    return frame


def check_has(table: Table, names: Sequence[str], need: str) -> None:
    if absent := [name for name in names if not table.sheet.has(users_name(table.sheet, name))]:
        raise DataError(
            f"{table.sheet.where} lacks the column{'s' * (len(absent) > 1)} "
            f"{', '.join(map(repr, absent[:10]))}, which {need}. Add or rename."
        )


def read_column(table: Table, column: Column) -> pd.Series:
    """The table's column of that name, as that kind, indexed by line."""
    cells = table.cells(users_name(table.sheet, column.name))
    if isinstance(column, Category):
        if cells.dtype in (TEXT, "category") and cells.isin(column.levels).all():
            return as_names(cells)
        text = as_text(cells, table.spelling, keep=column.levels)
        return as_known_levels(text, column.levels)
    if not isinstance(column, Number):
        return read_smiles(as_text(cells, table.spelling), table.spelling)
    if column.kind == "number":
        numbers = parse(cells, table.spelling, strict=True)
        # A model that learned from shares, such as 0.85, is given 85% as a share too.
        shares = has_percents(cells) and numbers.abs().max() > 20 * max(column.high, -column.low)
        return numbers / 100 if shares and column.high <= 2 else numbers
    values = parse(cells, replace(table.spelling, times=column.kind == "time"))
    dtype = np.dtype({"date": "datetime64[us]", "time": "timedelta64[us]"}[column.kind])
    if not values.count():
        return pd.Series(pd.NaT, index=cells.index, dtype=dtype)
    if values.dtype.kind != dtype.kind:
        raise DataError(
            f"Column {column.name!r} of {table.sheet.where} must hold a {column.kind} in each cell."
        )
    return values


def as_model_saw(table: Table, encoder: Encoder) -> pd.DataFrame:
    return read_inputs(table, encoder.schema, table.settings)


def warn_of_strangers(frame: pd.DataFrame, schema: Schema | Encoder) -> None:
    """Of new categories, and of numbers beyond the range seen by more than half its length."""
    for column in schema.columns:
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

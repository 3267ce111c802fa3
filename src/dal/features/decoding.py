"""Encoded rows back to cells like the real ones: their types, ranges and precision."""

import numpy as np
import pandas as pd

from dal.features.categories import Category, as_names
from dal.features.encoder import Encoder
from dal.features.layout import snapped
from dal.features.numbers import as_numbers
from dal.tables.table import Table


def like_real(values: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Numbers within the real range, on the real values if they are few, and with no more decimals.

    They stop short of an extreme that only one row has, since all beyond it would pile up there.
    """
    real = np.sort(real[~np.isnan(real)])
    values = values.clip(real[:2].mean(), real[-2:].mean())
    finest = 6 - int(np.floor(np.log10(np.ptp(real) or 1.0)))
    places = next((p for p in range(finest) if (real.round(p) == real).all()), max(finest, 0))
    return snapped(values.round(places), real)


def decode(x: np.ndarray, encoder: Encoder, real: pd.DataFrame) -> pd.DataFrame:
    """The encoder's columns, from tidy rows."""
    columns = {}
    for at, column in encoder.places():
        seen = real[column.name]
        if isinstance(column, Category):
            block = x[:, at : at + column.width]
            originals = seen.astype(object).groupby(as_names(seen).to_numpy()).first()
            names = pd.Series(originals[column.levels].to_numpy()[block.argmax(1)])
            columns[column.name] = names.where(block.any(1)).infer_objects()
            continue
        values = column.decode(x[:, at : at + column.width], as_numbers(seen))
        cells = pd.Series(like_real(values, as_numbers(seen))).mask(np.isnan(values))
        if column.kind == "date":
            cells = pd.to_datetime(cells, unit="D").dt.round("s")
        elif column.kind == "time":
            cells = pd.to_timedelta(cells, unit="h").dt.round("s")
        columns[column.name] = cells
    return pd.DataFrame(columns)


def spelt_like(made: pd.DataFrame, table: Table) -> pd.DataFrame:
    """In the table's order of columns. Those that were not learned from are left empty."""
    columns = {}
    for name in dict.fromkeys([*filter(None, table.sheet.cells.columns), *made.columns]):
        cells = made.get(name, pd.Series("", index=made.index))
        if cells.dtype.kind == "m":
            cells = (pd.Timestamp(0) + cells).dt.strftime("%H:%M:%S")
        elif (
            cells.dtype.kind == "f" and (cells.dropna() % 1 == 0).all() and cells.abs().max() < 1e15
        ):
            flags = table.sheet.has(name) and table.cells(name).dtype.kind == "b"
            cells = cells.astype("boolean" if flags else "Int64")
        columns[name] = cells
    return pd.DataFrame(columns)

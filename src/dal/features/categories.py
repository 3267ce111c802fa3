"""Categorical columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.tables.cells import MAX_CATEGORIES, TEXT


def name_of(value: Any) -> str:
    """A category as text, so that 10, 10.0 and "10" are one."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_names(column: pd.Series) -> pd.Series:
    if column.dtype == TEXT:
        return column
    codes, distinct = pd.factorize(column)
    names = pd.array([*map(name_of, distinct), None], dtype=TEXT)
    return pd.Series(names[codes], index=column.index, name=column.name)


@dataclass(frozen=True)
class Category:
    """A network gets it one-hot. An empty cell, like an unknown level, is all zeros."""

    name: str
    levels: list[str]

    @classmethod
    def fit(cls, column: pd.Series) -> "Category":
        levels = sorted({name_of(value) for value in column.dropna().unique()})
        if len(levels) > MAX_CATEGORIES:
            raise DataError(
                f"Column {column.name!r} has {len(levels):,} categories, and the limit is "
                f"{MAX_CATEGORIES:,}. Ignore it, or group its rare values."
            )
        return cls(str(column.name), levels)

    def read(self, column: pd.Series) -> np.ndarray:
        """Each cell's position in `levels`, or NaN."""
        codes, distinct = pd.factorize(column)
        position = {level: index for index, level in enumerate(self.levels)}
        known = [position.get(name_of(value), np.nan) for value in distinct]
        return np.array([*known, np.nan])[codes]

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, (rows, width), which holds zeros."""
        known = np.flatnonzero(~np.isnan(values))
        out[known, values[known].astype(int)] = 1

"""Categorical columns."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.descriptors import Coordinates, are_sound, closeness
from dal.tables.cells import MAX_CATEGORIES, TEXT, as_text
from dal.tables.levels import as_known_levels
from dal.tables.table import Table


def name_of(value: Any) -> str:
    """A category as text, so that 10, 10.0 and "10" are one."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_names(column: pd.Series) -> pd.Series:
    if column.dtype == TEXT:
        return column
    codes, distinct = pd.factorize(column)
    names = pd.array([*map(name_of, distinct), None], dtype=TEXT)
    return pd.Series(names[codes], index=column.index, name=column.name)


def same_level(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether each of the `first` values equals each of the `second`. Empty cells are equal."""
    return np.fmax(first, -1)[:, None] == np.fmax(second, -1)


@dataclass(frozen=True)
class Category:
    """A column of levels, one-hot for a network. An empty cell or unknown level is all zeros.

    With the user's `descriptors`, a kernel also knows which levels are alike.
    """

    name: str
    levels: list[str]
    descriptors: Coordinates = field(default_factory=list)

    kind: ClassVar = "category"
    ordered: ClassVar = False
    linear: ClassVar = False
    known_channels: ClassVar[tuple[str, ...]] = ("level", "descriptors")

    @property
    def exported_as(self) -> Literal["number", "level"] | None:
        return None if self.descriptors else "level"

    @classmethod
    def fit(cls, column: pd.Series) -> "Category":
        levels = sorted({name_of(value) for value in column.dropna().unique()})
        if len(levels) > MAX_CATEGORIES:
            raise DataError(
                f"Column {column.name!r} has {len(levels):,} categories, and the limit is "
                f"{MAX_CATEGORIES:,}. Ignore it, or group its rare values."
            )
        return cls(str(column.name), levels)

    def parse(self, table: Table, cells: pd.Series) -> pd.Series:
        if cells.dtype in (TEXT, "category") and cells.isin(self.levels).all():
            return as_names(cells)
        return as_known_levels(as_text(cells, table.spelling, keep=self.levels), self.levels)

    def read(self, column: pd.Series) -> np.ndarray:
        """Each cell's position in `levels`, or NaN."""
        codes, distinct = pd.factorize(column)
        position = {level: index for index, level in enumerate(self.levels)}
        known = [position.get(name_of(value), np.nan) for value in distinct]
        return np.array([*known, np.nan])[codes]

    def text(self, value: float) -> str:
        return self.levels[int(value)]

    def unfamiliar(self, column: pd.Series) -> str | None:
        names = as_names(column).dropna()
        if not len(new := names[~names.isin(self.levels)]):
            return None
        return (
            f"{len(new):,} rows have a category that the model has not seen, such as "
            f"{new.iloc[0]!r}. It counts as an empty cell."
        )

    def fault(self) -> str | None:
        sound = len(set(self.levels)) == self.width and are_sound(self.descriptors, self.width)
        return None if sound else f"levels of {self.name!r} repeat, or lack descriptors"

    def fitted_to(self, values: np.ndarray) -> "Category":
        return self

    def channels(self, values: np.ndarray) -> list[str]:
        varies = np.isnan(values).any() or values.min() < values.max()
        return ["level", *["descriptors"] * bool(self.descriptors)] if varies else []

    def similarity(self, first: np.ndarray, second: np.ndarray, channel: str) -> np.ndarray:
        if channel == "descriptors":
            return closeness(self.descriptors, first, second)
        return same_level(first, second)

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, (rows, width), which holds zeros."""
        known = np.flatnonzero(~np.isnan(values))
        out[known, values[known].astype(int)] = 1

    def decode(self, encoded: np.ndarray, real: np.ndarray) -> np.ndarray:
        return np.where(encoded.any(1), encoded.argmax(1), np.nan)

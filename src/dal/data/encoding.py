"""Typed columns to a float matrix: scaled numbers and one-hot categories."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.progress import notice

MAX_CATEGORIES = 1000
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|key|serial)|row|run|sample|no\.?|nr\.?|#)|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class Number:
    """A numeric column. An empty cell becomes the centre, and is flagged if `gaps`."""

    name: str
    centre: float
    scale: float
    gaps: bool

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> "Number":
        seen = values[~np.isnan(values)]
        constant = seen.min() == seen.max()
        centre, scale = (seen[0], 1.0) if constant else (seen.mean(), seen.std())
        return cls(name, float(centre), float(scale), len(seen) < len(values))

    @property
    def width(self) -> int:
        return 1 + self.gaps

    def write(self, column: pd.Series, out: np.ndarray) -> None:
        values = as_numbers(column)
        empty = np.isnan(values)
        out[:, 0] = np.where(empty, 0, (values - self.centre) / self.scale)
        if self.gaps:
            out[:, 1] = empty


@dataclass(frozen=True)
class Category:
    """A one-hot column. An empty cell, like an unknown category, sets none of its places."""

    name: str
    levels: list[str]

    @property
    def width(self) -> int:
        return len(self.levels)

    def write(self, column: pd.Series, out: np.ndarray) -> None:
        codes = pd.Index(self.levels).get_indexer(as_names(column))
        known = np.flatnonzero(codes >= 0)
        out[known, codes[known]] = 1


@dataclass(frozen=True)
class Encoder:
    columns: list[Number | Category]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> "Encoder":
        """Learn scales and categories from these rows, and set identifiers aside."""
        columns: list[Number | Category] = []
        for name, column in frame.items():
            if reason := _useless(column):
                notice(f"Column {name!r} is set aside: {reason}.")
            elif column.dtype.kind in "iufbmM":
                columns.append(Number.fit(str(name), as_numbers(column)))
            else:
                columns.append(Category(str(name), _levels(column)))
        if not columns:
            raise DataError(
                "No column is left to learn from. Declare one categorical, or add features."
            )
        return cls(columns)

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        """Shape (rows, width), float32."""
        out = np.zeros((len(frame), self.width), dtype=np.float32, order="F")
        start = 0
        for column in self.columns:
            column.write(frame[column.name], out[:, start : start + column.width])
            start += column.width
        return np.ascontiguousarray(out)


def as_numbers(column: pd.Series) -> np.ndarray:
    """Floats, with dates as days since 1970 and times of day as hours."""
    if column.dtype.kind == "M":
        column = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta("1D")
    elif column.dtype.kind == "m":
        column = column / pd.Timedelta("1h")
    return column.to_numpy(dtype=float, na_value=np.nan)


def name_of(value: Any) -> str:
    """A category as text, so that 10, 10.0 and "10" are one."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_names(column: pd.Series) -> pd.Series:
    if column.dtype == "str":
        return column
    return column.astype(object).map(name_of, na_action="ignore").astype(str)


def _levels(column: pd.Series) -> list[str]:
    levels = sorted(as_names(column).dropna().unique())
    if len(levels) > MAX_CATEGORIES:
        raise DataError(
            f"Column {column.name!r} has {len(levels):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Ignore it, or group its rare values."
        )
    return levels


def _useless(column: pd.Series) -> str | None:
    present = column.count()
    if not present:
        return "it is empty"
    if column.dtype == "category" or column.dtype.kind in "bmM":
        return None
    if column.dtype.kind in "iuf":
        named = present > 10 and _IDENTIFIER.fullmatch(str(column.name))
        if named and column.is_unique and (column % 1 == 0).all():
            return "it numbers the rows"
        return None
    distinct = as_names(column).nunique()
    if distinct > min(MAX_CATEGORIES, max(10, present / 2)):
        return "it looks like identifiers or free text (declare it categorical to keep it)"
    return None

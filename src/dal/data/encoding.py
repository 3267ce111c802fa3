"""Typed columns to a float matrix: scaled numbers and one-hot categories."""

import re
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.progress import notice

MAX_CATEGORIES = 1000
MAX_WIDTH = 20_000
MAX_RAMPS = 320
MAX_WHITENED = 1000
RAMP = 0.5
ALIKE = 0.5
WHITE_FLOOR = 0.1  # a direction of less variance than this is stretched no further
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|key|serial)|row|run|sample|no\.?|nr\.?|#)|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class Number:
    """A numeric column. An empty cell becomes the centre, and is flagged if `gaps`.

    If `squashed`, the scaled value goes through asinh, which tames outliers and keeps their order.
    Each pair of neighbouring `knots` adds a ramp that climbs between them. `kind` is what the
    cells were: number, date or time.
    """

    name: str
    kind: str
    low: float
    high: float
    centre: float
    scale: float
    gaps: bool
    squashed: bool = False
    knots: list[float] = field(default_factory=list)

    @classmethod
    def fit(cls, column: pd.Series, *, robust: bool, bins: int) -> "Number":
        """A column of up to `bins` much-repeated values, such as hours, gets a knot at each."""
        values = as_numbers(column)
        seen = values[~np.isnan(values)]
        if np.isinf(seen).any():
            raise DataError(f"Column {column.name!r} holds infinity (inf). Mend it, or empty it.")
        kind = {"M": "date", "m": "time"}.get(column.dtype.kind, "number")
        about = str(column.name), kind, float(seen.min()), float(seen.max())
        gaps = len(seen) < len(values)
        if seen.min() == seen.max():
            return cls(*about, float(seen[0]), 1.0, gaps)
        levels = np.unique(seen) if bins else seen[:0]
        knots = levels.tolist() if 2 < len(levels) <= min(bins, len(seen) // 4) else []
        if not robust:
            return cls(*about, float(seen.mean()), float(seen.std()), gaps, False, knots)
        first, median, third = np.quantile(seen, [0.25, 0.5, 0.75])
        scale = third - first if third - first > 1e-4 * seen.std() else 2 * seen.std()
        return cls(*about, float(median), float(scale), gaps, len(np.unique(seen)) > 2, knots)

    @property
    def width(self) -> int:
        return 1 + self.gaps + max(0, len(self.knots) - 1)

    def write(self, column: pd.Series, out: np.ndarray) -> None:
        values = as_numbers(column)
        empty = np.isnan(values)
        values = np.where(empty, self.centre, values)
        scaled = (values - self.centre) / self.scale
        out[:, 0] = np.arcsinh(scaled) if self.squashed else scaled
        if self.gaps:
            out[:, 1] = empty
        for index, (low, high) in enumerate(pairwise(self.knots)):
            usual = 1 - (index + 0.5) / (len(self.knots) - 1)
            ramp = np.clip((values - low) / (high - low), 0, 1)
            out[:, 1 + self.gaps + index] = RAMP * (ramp - usual)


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
class Whitening:
    """Takes most of the correlation out of the numbers at `places`, so that a network sees the
    small differences between columns that nearly repeat each other."""

    places: list[int]
    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, places: list[int]) -> "Whitening":
        """Only groups of strongly correlated columns are touched: mixing the others, however
        slightly, would blur which of them matter."""
        from scipy.sparse.csgraph import connected_components

        numbers = x[:, places].astype(float)
        mean, spread = numbers.mean(0), np.maximum(numbers.std(0), 1e-6)
        standard = (numbers - mean) / spread
        correlation = standard.T @ standard / len(x)
        groups = connected_components(np.abs(correlation) > max(ALIKE, 4 / np.sqrt(len(x))))[1]
        tied = np.bincount(groups)[groups] > 1
        values, basis = np.linalg.eigh((correlation * (groups[:, None] == groups))[tied][:, tied])
        matrix = (basis / np.sqrt(values + WHITE_FLOOR)) @ basis.T / spread[tied, None]
        chosen = np.array(places)[tied].tolist()
        return cls(chosen, mean[tied].astype(np.float32), matrix.astype(np.float32))

    def apply(self, x: np.ndarray) -> None:
        x[:, self.places] = np.arcsinh((x[:, self.places] - self.mean) @ self.matrix / 2)


@dataclass(frozen=True)
class Encoder:
    columns: list[Number | Category]
    whitening: Whitening | None = None

    @classmethod
    def fit(cls, frame: pd.DataFrame, scaling: str = "standard", bins: int = 0) -> "Encoder":
        """Learn scales and categories from these rows, and set identifiers aside."""
        columns: list[Number | Category] = []
        ramps = MAX_RAMPS
        for name, column in frame.items():
            if reason := _useless(column):
                notice(f"Column {name!r} is set aside: {reason}.")
            elif column.dtype.kind in "iufbmM":
                number = Number.fit(column, robust=scaling != "standard", bins=min(bins, ramps))
                ramps -= len(number.knots)
                columns.append(number)
            else:
                columns.append(Category(str(name), _levels(column)))
        if not columns:
            raise DataError(
                "No column is left to learn from. Declare one categorical, or add features."
            )
        encoder = cls(columns)
        if encoder.width > MAX_WIDTH:
            raise DataError(
                f"The columns and categories make {encoder.width:,} inputs, and the limit is "
                f"{MAX_WIDTH:,}. Ignore some columns."
            )
        varied = [at for at, c in encoder.places() if isinstance(c, Number) and c.low < c.high]
        if scaling != "white" or not 0 < len(varied) <= MAX_WHITENED:
            return encoder
        sample = encoder.transform(frame.iloc[:: -(-len(frame) // 50_000)])
        return cls(columns, Whitening.fit(sample, varied))

    @classmethod
    def from_fields(cls, columns: list[dict[str, Any]]) -> "Encoder":
        """From each column's `dataclasses.asdict`."""
        return cls([Category(**c) if "levels" in c else Number(**c) for c in columns])

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def places(self) -> list[tuple[int, Number | Category]]:
        """Each column with its first place in the matrix."""
        starts = accumulate((column.width for column in self.columns), initial=0)
        return list(zip(starts, self.columns, strict=False))

    def squashed(self) -> np.ndarray:
        return np.array(
            [at for at, c in self.places() if isinstance(c, Number) and c.squashed], int
        )

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        """Shape (rows, width), float32."""
        out = np.zeros((len(frame), self.width), dtype=np.float32, order="F")
        for start, column in self.places():
            column.write(frame[column.name], out[:, start : start + column.width])
        if self.whitening:
            self.whitening.apply(out)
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
    names = column.astype(object).map(name_of, na_action="ignore").astype(str)
    return names.mask(column.isna().to_numpy())  # pandas 2 spells a gap as text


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

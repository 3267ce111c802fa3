"""Numeric columns, dates and times of day."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.tables.cells import could_be_share, in_percent, parse, place
from dal.tables.table import Table

RAMP = 0.5  # the height of each step of the piecewise linear encoding
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")  # in nanoseconds, years end at 2262


def as_numbers(column: pd.Series) -> np.ndarray:
    """Floats, with dates as days since 1970 and times of day as hours."""
    if column.dtype.kind == "M":
        column = (pd.to_datetime(column, utc=True) - _EPOCH) / np.timedelta64(1, "D")
    elif column.dtype.kind == "m":
        column = column / pd.Timedelta("1h")
    return column.to_numpy(dtype=float, na_value=np.nan)


@dataclass(frozen=True)
class Number:
    """A numeric column, whose `kind` is number, date or time, with the range that was seen.

    A network gets (value - centre) / scale, through asinh if `squashed`, and 0 for an empty cell.
    With `gaps` it also gets a flag for empty cells, and with `knots` a piecewise linear encoding:
    one ramp between each pair of neighbouring knots.
    """

    name: str
    kind: str
    low: float
    high: float
    centre: float = 0.0
    scale: float = 1.0
    gaps: bool = False
    squashed: bool = False
    knots: list[float] = field(default_factory=list)

    ordered: ClassVar[bool] = True
    linear: ClassVar[bool] = True
    exported_as: ClassVar[Literal["number", "level"] | None] = "number"
    known_channels: ClassVar[tuple[str, ...]] = ("gap",)

    @classmethod
    def fit(cls, column: pd.Series) -> "Number":
        values = as_numbers(column)
        if np.isinf(values).any():
            raise DataError(f"Column {column.name!r} holds infinity (inf). Mend it, or empty it.")
        kind = {"M": "date", "m": "time"}.get(column.dtype.kind, "number")
        seen = values[~np.isnan(values)]
        low, high = (float(seen.min()), float(seen.max())) if len(seen) else (0.0, 0.0)
        return cls(str(column.name), kind, low, high, gaps=len(seen) < len(values))

    def scaled_to(self, values: np.ndarray, *, robust: bool, bins: int) -> "Number":
        """Scaled by mean and deviation or, if `robust`, by median and interquartile range.

        A column of up to `bins` much-repeated values, such as hours, gets a knot at each.
        """
        seen = values[~np.isnan(values)]
        if self.low == self.high or not len(seen) or seen.min() == seen.max():
            return replace(self, centre=self.low, scale=self.high - self.low or 1.0)
        levels = np.unique(seen) if bins or robust else seen[:0]
        knots = levels.tolist() if 2 < len(levels) <= min(bins, len(seen) // 4) else []
        if not robust:
            return replace(self, centre=float(seen.mean()), scale=float(seen.std()), knots=knots)
        first, median, third = np.quantile(seen, [0.25, 0.5, 0.75])
        scale = third - first if third - first > 1e-4 * seen.std() else 2 * seen.std()
        return replace(
            self, centre=float(median), scale=float(scale), squashed=len(levels) > 2, knots=knots
        )

    def parse(self, table: Table, cells: pd.Series) -> pd.Series:
        if self.kind == "number":
            numbers = parse(cells, table.spelling, strict=True)
            known, largest = max(self.high, -self.low), numbers.abs().max()
            if could_be_share(known, largest / 4) and (percent := in_percent(cells)).any():
                raise DataError(
                    f"{place(cells[percent], table.spelling)} is a percentage, but {self.name!r} "
                    f"has been {self.low:g} to {self.high:g} so far. Write the column as plain "
                    "numbers on that scale: if those are shares, 85% is 0.85."
                )
            return numbers
        values = parse(cells, replace(table.spelling, times=self.kind == "time"))
        dtype = np.dtype({"date": "datetime64[us]", "time": "timedelta64[us]"}[self.kind])
        if not values.count():
            return pd.Series(pd.NaT, index=cells.index, dtype=dtype)
        if values.dtype.kind != dtype.kind:
            raise DataError(
                f"Column {self.name!r} of {table.sheet.where} must hold a {self.kind} in each cell."
            )
        return values

    def read(self, column: pd.Series) -> np.ndarray:
        return as_numbers(column)

    def text(self, value: float) -> str:
        return f"{value:g}"

    def unfamiliar(self, column: pd.Series) -> str | None:
        """Numbers beyond the range that was seen by more than half its length."""
        numbers, margin = as_numbers(column), (self.high - self.low) / 2
        far = (numbers < self.low - margin) | (numbers > self.high + margin)
        if not far.any():
            return None
        seen = f" ({self.low:g} to {self.high:g})" * (self.kind == "number")
        return (
            f"{far.sum():,} rows lie far outside what the model saw{seen}, such as "
            f"{column[far].iloc[0]}. Do not trust their predictions."
        )

    def fault(self) -> str | None:
        if self.kind not in ("number", "date", "time"):
            return f"kind cannot be {self.kind!r}"
        sound = self.scale > 0 and self.low <= self.high
        return None if sound else f"column {self.name!r} has an impossible scale or range"

    def fitted_to(self, values: np.ndarray) -> "Number":
        if np.isnan(values).all():
            return self
        return replace(self, low=float(np.nanmin(values)), high=float(np.nanmax(values)))

    def channels(self, values: np.ndarray) -> list[str]:
        return ["gap"] if 0 < np.isnan(values).sum() < len(values) else []

    def similarity(self, first: np.ndarray, second: np.ndarray, channel: str) -> np.ndarray:
        """1 if both cells are empty, or neither is."""
        return np.isnan(first)[:, None] == np.isnan(second)

    @property
    def width(self) -> int:
        return 1 + self.gaps + max(0, len(self.knots) - 1)

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, (rows, width)."""
        empty = np.isnan(values)
        values = np.where(empty, self.centre, values)
        scaled = (values - self.centre) / self.scale
        out[:, 0] = np.arcsinh(scaled) if self.squashed else scaled
        if self.gaps:
            out[:, 1] = empty
        for index, (low, high) in enumerate(pairwise(self.knots)):
            mean_ramp = 1 - (index + 0.5) / (len(self.knots) - 1)
            ramp = np.clip((values - low) / (high - low), 0, 1)
            out[:, 1 + self.gaps + index] = RAMP * (ramp - mean_ramp)

    def decode(self, encoded: np.ndarray, real: np.ndarray) -> np.ndarray:
        scaled = encoded[:, 0].astype(float)
        values = (np.sinh(scaled) if self.squashed else scaled) * self.scale + self.centre
        return np.where(encoded[:, 1] > 0, np.nan, values) if self.gaps else values

"""Rows that are arrays of any shape, such as images or sequences, as one column."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from dal.features.numbers import Number


@dataclass(frozen=True)
class Array(Number):
    """A cell is a position among `rows`, (rows, width). A network gets (row - centre) / scale."""

    shape: tuple[int, ...] = ()
    rows: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)), compare=False, repr=False)

    ordered: ClassVar[bool] = False
    linear: ClassVar[bool] = False
    exported_as: ClassVar[Literal["number", "level"] | None] = None
    known_channels: ClassVar[tuple[str, ...]] = ("distance",)

    @classmethod
    def of(cls, arrays: np.ndarray, seen: pd.Series, *, as_they_are: bool) -> "Array":
        """All cells share one scaling, which is fitted to the rows `seen`."""
        rows = arrays.reshape(len(arrays), -1)
        sample = rows[seen.to_numpy(int)[:2000]]
        centre, scale = (0.0, 1.0) if as_they_are else (sample.mean(), sample.std() or 1.0)
        return cls(str(seen.name), "array", 0, 0, centre, scale, shape=arrays.shape[1:], rows=rows)

    def scaled_to(self, values: np.ndarray, *, robust: bool, bins: int) -> "Array":
        return self

    def channels(self, values: np.ndarray) -> list[str]:
        return ["distance"]

    def similarity(self, first: np.ndarray, second: np.ndarray, channel: str) -> np.ndarray:
        squares = cdist(self.rows[first.astype(int)], self.rows[second.astype(int)], "sqeuclidean")
        return np.exp(-squares / (2 * self.width * self.scale**2))

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        out[:] = (self.rows[values.astype(int)] - self.centre) / self.scale

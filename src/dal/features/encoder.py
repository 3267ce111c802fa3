"""The inputs of a network: scaled numbers, one-hot categories and fingerprints."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.column import Column
from dal.features.numbers import Number
from dal.features.schema import Schema

MAX_WIDTH = 20_000
MAX_RAMPS = 320
MAX_WHITENED = 1000
ALIKE = 0.5  # columns that correlate more strongly than this are whitened together
WHITE_FLOOR = 0.1  # a direction of less variance than this is stretched no further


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
    """A schema's columns with their scaling."""

    columns: list[Column]
    whitening: Whitening | None = None

    @classmethod
    def of(
        cls, schema: Schema, x: np.ndarray, scaling: str = "standard", bins: int = 0
    ) -> "Encoder":
        """Scaled to the rows `x`. `scaling` and `bins` are as in `ModelSettings`."""
        columns, ramps = [], MAX_RAMPS
        for column, values in zip(schema.columns, x.T, strict=True):
            if isinstance(column, Number):
                robust = scaling != "standard"
                column = column.scaled_to(values, robust=robust, bins=min(bins, ramps))
                ramps -= len(column.knots)
            columns.append(column)
        encoder = cls(columns)
        if encoder.width > MAX_WIDTH and len(columns) > 1:
            raise DataError(
                f"The columns and categories make {encoder.width:,} inputs, and the limit is "
                f"{MAX_WIDTH:,}. Ignore some columns."
            )
        varied = [at for at, c in encoder.places() if isinstance(c, Number) and c.low < c.high]
        if scaling != "white" or not 0 < len(varied) <= MAX_WHITENED:
            return encoder
        sample = encoder.encode(x[:: -(-len(x) // min(50_000, 4 * encoder.chunk))])
        return cls(columns, Whitening.fit(sample, varied))

    @classmethod
    def fit(cls, frame: pd.DataFrame, scaling: str = "standard", bins: int = 0) -> "Encoder":
        """With the schema and the scaling both learned from this frame."""
        schema = Schema.fit(frame)
        return cls.of(schema, schema.matrix(frame), scaling, bins)

    @property
    def schema(self) -> Schema:
        return Schema(self.columns)

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def chunk(self) -> int:
        """The rows to encode at once."""
        return max(1, min(16_384, (1 << 23) // self.width))

    def chunks(self, x: np.ndarray) -> list[np.ndarray]:
        return np.split(x, range(self.chunk, len(x), self.chunk))

    def places(self) -> list[tuple[int, Column]]:
        """Each column with the index of its first input."""
        starts = accumulate((column.width for column in self.columns), initial=0)
        return list(zip(starts, self.columns, strict=False))

    def squashed(self) -> np.ndarray:
        """The inputs that go through asinh."""
        places = [at for at, c in self.places() if isinstance(c, Number) and c.squashed]
        return np.array(places, int)

    def encode(self, x: np.ndarray) -> np.ndarray:
        """A schema's matrix, (rows, columns), to float32 inputs, (rows, width)."""
        out = np.zeros((len(x), self.width), dtype=np.float32, order="F")
        for (start, column), values in zip(self.places(), x.T, strict=True):
            column.encode(values, out[:, start : start + column.width])
        if self.whitening:
            self.whitening.apply(out)
        return np.ascontiguousarray(out)

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        return self.encode(self.schema.matrix(frame))

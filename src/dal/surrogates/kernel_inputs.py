"""What a kernel sees of a row: its numbers in [0, 1], and channels of similarity for the rest."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from dal.features.schema import Schema

SAMPLE = 5000
_QUANTILES = (np.arange(32) + 0.5) / 32
_WIDTHS = (1e3, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6)  # of the range; the first is a straight line
_EVEN_ENOUGH = 0.15  # the root mean squared distance of the quantiles from a uniform column's


@dataclass(frozen=True)
class Scaling:
    """u = (asinh((x - centre) / width) - low) / span, with `fill` for an empty cell.

    Each field has shape (numbers,).
    """

    fill: np.ndarray
    centre: np.ndarray
    width: np.ndarray
    low: np.ndarray
    span: np.ndarray

    @classmethod
    def fit(cls, numbers: np.ndarray, straight: np.ndarray) -> "Scaling":
        """A column that is far from even takes the evenest bend, unless it is to be `straight`."""
        least, most = np.nanmin(numbers, axis=0), np.nanmax(numbers, axis=0)
        sample = np.r_[[least, most], numbers[:: -(-len(numbers) // SAMPLE)]]
        quantile = np.nanquantile if np.isnan(sample).any() else np.quantile
        levels = quantile(sample, _QUANTILES, axis=0)
        median = levels[len(levels) // 2]
        options = []
        for centre in (least, median):
            for share in _WIDTHS:
                width = share * (most - least)
                low, high = np.arcsinh((np.array([least, most]) - centre) / width)
                options.append(cls(median, centre, width, low, high - low))
        ranks = (levels[:, None] < levels).mean(0) + (levels[:, None] == levels).mean(0) / 2
        uneven = np.array([np.sqrt(np.mean((own(levels) - ranks) ** 2, 0)) for own in options])
        best = (uneven + 0.005 * np.tile(np.arange(len(_WIDTHS)), 2)[:, None]).argmin(0)
        best[straight | (uneven[0] < _EVEN_ENOUGH)] = 0
        fields = np.array([list(vars(own).values()) for own in options])
        return cls(*fields[best, :, np.arange(len(best))].T)

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(numbers), self.fill, numbers)
        return (np.arcsinh((filled - self.centre) / self.width) - self.low) / self.span


@dataclass(frozen=True)
class KernelInputs:
    """`numbers` are the positions of the numeric columns that vary.

    A channel is a column's position, and one of the ways in which that column compares two cells.
    """

    schema: Schema
    numbers: list[int]
    scaling: Scaling
    channels: list[tuple[int, str]]

    @classmethod
    def of(cls, schema: Schema, x: np.ndarray, linear: Collection[str] = ()) -> "KernelInputs":
        numbers, channels = [], []
        for index, (column, values) in enumerate(zip(schema.columns, x.T, strict=True)):
            if column.linear and np.fmin.reduce(values) < np.fmax.reduce(values):
                numbers.append(index)
            channels += [(index, channel) for channel in column.channels(values)]
        straight = np.array([schema.names[index] in linear for index in numbers], dtype=bool)
        return cls(schema, numbers, Scaling.fit(x[:, numbers], straight), channels)

    def units(self, x: np.ndarray) -> np.ndarray:
        """Shape (rows, numbers)."""
        return self.scaling(x[:, self.numbers])

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Shape (channels, len(first), len(second))."""
        found = np.empty((len(self.channels), len(first), len(second)))
        for out, (index, channel) in zip(found, self.channels, strict=True):
            column = self.schema.columns[index]
            out[:] = column.similarity(first[:, index], second[:, index], channel)
        return found

    def squared_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """With every column's range counting as 1, (len(first), len(second))."""
        squares = (1 - self.similarity(first, second)).sum(0)
        for left, right in zip(self.units(first).T, self.units(second).T, strict=True):
            squares += np.square(left[:, None] - right)
        return squares

"""What the places of an encoded row mean, so that a made-up row can be made a valid one."""

from dataclasses import dataclass

import numpy as np

from dal.data.encoding import Category, Encoder

FEW_VALUES = 32


def snapped(values: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Into the real range or, where there are few real values, to the nearest of them."""
    levels = np.unique(real)
    if len(levels) <= min(FEW_VALUES, max(2, len(real) // 4)):
        return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
    return values.clip(levels[0], levels[-1])


@dataclass(frozen=True)
class Layout:
    """`numbers` are the places of numeric columns, and `blocks` those of each category or flag.

    `owner` gives each place its column. `seen` holds the real rows, whose values set the limits.
    """

    numbers: np.ndarray
    blocks: list[np.ndarray]
    owner: np.ndarray
    seen: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder, seen: np.ndarray) -> "Layout":
        """For an encoder without ramps or whitening."""
        owner = np.repeat(np.arange(len(encoder.columns)), [c.width for c in encoder.columns])
        numbers, blocks = [], []
        for index, column in enumerate(encoder.columns):
            places = np.flatnonzero(owner == index)
            if isinstance(column, Category):
                blocks.append(places)
            else:
                numbers.append(places[0])
                blocks += [places[1:]] * column.gaps
        return cls(np.array(numbers, dtype=np.int64), blocks, owner, seen)

    def codes(self, x: np.ndarray) -> np.ndarray:
        """Each block's largest entry, (rows, blocks).

        Where real rows have empty cells, what a block lacks of 1 competes as the code -1.
        """
        codes = np.zeros((len(x), len(self.blocks)), dtype=np.int64)
        for index, block in enumerate(self.blocks):
            entries = np.where(self.seen[:, block].any(0), x[:, block], -np.inf)
            codes[:, index] = entries.argmax(1)
            if not self.seen[:, block].any(1).all():
                codes[1 - x[:, block].sum(1) > entries.max(1), index] = -1
        return codes

    def tidy(self, x: np.ndarray) -> np.ndarray:
        """Categories snap to one entry, and numbers to what was seen."""
        tidied = np.zeros(x.shape, dtype=np.float32, order="F")
        for block, codes in zip(self.blocks, self.codes(x).T, strict=True):
            tidied[:, block] = codes[:, None] == np.arange(len(block))
        for place in self.numbers:
            tidied[:, place] = snapped(x[:, place], self.seen[:, place])
        return np.ascontiguousarray(tidied)

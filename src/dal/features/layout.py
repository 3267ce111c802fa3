"""What the places of an encoded row mean, so that a made-up row can be made a valid one."""

from dataclasses import dataclass

import numpy as np

from dal.features.categories import Category
from dal.features.encoder import Encoder
from dal.features.numbers import Number

FEW_VALUES = 32
DEFAULT_QUOTA = 0.5  # of a rare level's real share


def snapped(values: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Into the real range or, where there are few real values, to the nearest of them."""
    levels = np.unique(real)
    if len(levels) <= min(FEW_VALUES, max(2, len(real) // 4)):
        return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
    return values.clip(levels[0], levels[-1])


def largest_with_quotas(
    scores: np.ndarray, shares: np.ndarray, quota: float = DEFAULT_QUOTA
) -> np.ndarray:
    """Each row's column of largest score, but a column that this leaves with under `quota` of its
    real share takes the rows where it scores highest. So rare categories do not vanish."""
    chosen, fixed = scores.argmax(1), np.zeros(len(scores), dtype=bool)
    for rare in np.argsort(shares)[np.sort(shares) > 0]:
        wanted = max(1, int(shares[rare] * len(scores) * quota))
        rows = np.flatnonzero(chosen == rare)
        if len(rows) < wanted:
            appeal = np.where(chosen == rare, np.inf, np.where(fixed, -np.inf, scores[:, rare]))
            rows = np.argsort(-appeal, kind="stable")[:wanted]
            rows = rows[~fixed[rows]]
        chosen[rows], fixed[rows[:wanted]] = rare, True
    return chosen


def _with_rest(entries: np.ndarray) -> np.ndarray:
    """What a block lacks of 1 comes first, and stands for an empty cell."""
    return np.column_stack([1 - entries.sum(1), entries])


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
            elif isinstance(column, Number) and column.linear:
                numbers.append(places[0])
                blocks += [places[1:]] * column.gaps
            else:
                numbers.extend(places)
        return cls(np.array(numbers, dtype=np.int64), blocks, owner, seen)

    def codes(self, x: np.ndarray) -> np.ndarray:
        """The entry that is set in each block of tidy rows, (rows, blocks), or -1 for none."""
        codes = [_with_rest(x[:, block]).argmax(1) - 1 for block in self.blocks]
        return np.array(codes, dtype=np.int64).reshape(len(codes), len(x)).T

    def tidy(self, x: np.ndarray, quota: float = DEFAULT_QUOTA) -> np.ndarray:
        """Categories snap to one entry, and numbers to what was seen."""
        tidied = np.zeros(x.shape, dtype=np.float32, order="F")
        for block in self.blocks:
            shares = _with_rest(self.seen[:, block]).mean(0)
            scores = np.where(shares > 0, _with_rest(x[:, block]), -np.inf)
            codes = largest_with_quotas(scores, shares, quota) - 1
            tidied[:, block] = codes[:, None] == np.arange(len(block))
        for place in self.numbers:
            tidied[:, place] = snapped(x[:, place], self.seen[:, place])
        return np.ascontiguousarray(tidied)

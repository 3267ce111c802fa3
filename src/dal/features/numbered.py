"""Columns whose cells are open-ended texts, such as molecules or sentences."""

from functools import cached_property

import numpy as np
import pandas as pd


class Numbered:
    """Texts are numbered as they are first read, so a model can predict for a new one."""

    @cached_property
    def texts(self) -> list[str]:
        """Those read so far, by their numbers."""
        return []

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {}

    def read(self, column: pd.Series) -> np.ndarray:
        """Each cell's position in `texts`, or NaN."""
        codes, distinct = pd.factorize(column)
        for text in distinct:
            if text not in self._numbers:
                self._numbers[text] = len(self.texts)
                self.texts.append(text)
        return np.array([*(self._numbers[text] for text in distinct), np.nan])[codes]

    def text(self, value: float) -> str:
        return self.texts[int(value)]

    def unfamiliar(self, column: pd.Series) -> str | None:
        return None

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        raise NotImplementedError

    def decode(self, encoded: np.ndarray, real: np.ndarray) -> np.ndarray:
        """The nearest of the `real` values."""
        known = np.unique(real)
        centres = np.zeros((len(known), encoded.shape[1]), np.float32)
        self.encode(known, centres)
        return known[(np.square(centres).sum(1) - 2 * encoded @ centres.T).argmin(1)]

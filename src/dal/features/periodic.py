"""Periodic numbers, such as angles, whose range ends where it begins."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from dal.features.numbers import Number

HARMONICS = {"cycle": 1, "half cycle": 2}


@dataclass(frozen=True)
class Periodic(Number):
    """A kernel gets cosines of the difference in phase, and a network the cosine and the sine."""

    period: float = 1.0

    linear: ClassVar[bool] = False
    exported_as: ClassVar[Literal["number", "level"] | None] = None
    known_channels: ClassVar[tuple[str, ...]] = ("gap", *HARMONICS)

    def _phases(self, values: np.ndarray) -> np.ndarray:
        return 2 * np.pi * np.nan_to_num(values) / self.period

    def scaled_to(self, values: np.ndarray, *, robust: bool, bins: int) -> "Periodic":
        return self

    def unfamiliar(self, column: pd.Series) -> str | None:
        return None

    def fault(self) -> str | None:
        return super().fault() if self.period > 0 else f"column {self.name!r} has no period"

    def channels(self, values: np.ndarray) -> list[str]:
        return [*super().channels(values), *HARMONICS]

    def similarity(self, first: np.ndarray, second: np.ndarray, channel: str) -> np.ndarray:
        if channel not in HARMONICS:
            return super().similarity(first, second, channel)
        differences = self._phases(first)[:, None] - self._phases(second)
        return (1 + np.cos(HARMONICS[channel] * differences)) / 2

    @property
    def width(self) -> int:
        return 2

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        phases, filled = self._phases(values), ~np.isnan(values)
        out[filled] = np.c_[np.cos(phases), np.sin(phases)][filled]

    def decode(self, encoded: np.ndarray, real: np.ndarray) -> np.ndarray:
        values = np.arctan2(encoded[:, 1], encoded[:, 0]) * self.period / (2 * np.pi)
        return self.low + (values - self.low) % self.period

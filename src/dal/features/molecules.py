"""Columns of molecules, which kernels and networks know by their fingerprints."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from dal.features.categories import same_level
from dal.features.fingerprints import KINDS, tanimoto, unary_keys
from dal.features.smiles import parse_smiles, read_smiles
from dal.tables.cells import as_text
from dal.tables.table import Table

FOLDED_BITS = 1024
FEW_MOLECULES = 30  # a column of no more is a list of reagents, and their identity counts too
CACHED_FINGERPRINTS = 100_000


@dataclass(frozen=True)
class Molecule:
    """A column of canonical SMILES. A network gets a folded Morgan fingerprint.

    Molecules are numbered as they are first read, so a new one can be predicted for.
    """

    name: str
    bits: int = FOLDED_BITS

    kind: ClassVar = "molecule"
    ordered: ClassVar = False
    exported_as: ClassVar[Literal["number", "level"] | None] = None
    known_channels: ClassVar[tuple[str, ...]] = ("level", *KINDS)

    @cached_property
    def smiles(self) -> list[str]:
        """The molecules read so far, by their numbers."""
        return []

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {}

    @cached_property
    def _fingerprints(self) -> dict[tuple[int, str], np.ndarray]:
        return {}

    def fingerprint(self, number: float, kind: str = "morgan") -> np.ndarray:
        """Of the molecule at this position in `smiles`. That of NaN is empty."""
        if np.isnan(number):
            return np.zeros(0, np.uint32)
        if (key := (int(number), kind)) not in self._fingerprints:
            if len(self._fingerprints) >= CACHED_FINGERPRINTS:
                self._fingerprints.clear()
            self._fingerprints[key] = unary_keys(parse_smiles(self.smiles[int(number)]), kind)
        return self._fingerprints[key]

    def channels(self, values: np.ndarray) -> list[str]:
        few = len(np.unique(values[~np.isnan(values)])) <= FEW_MOLECULES
        return ["level", KINDS[0]] if few else list(KINDS)

    def similarity(self, first: np.ndarray, second: np.ndarray, channel: str) -> np.ndarray:
        """Identity, or the Tanimoto similarity of a kind of fingerprint."""
        if channel == "level":
            return same_level(first, second)
        left, rows = np.unique(first, return_inverse=True)
        right, columns = np.unique(second, return_inverse=True)
        fingerprints = ([self.fingerprint(one, channel) for one in own] for own in (left, right))
        return tanimoto(*fingerprints)[rows][:, columns]

    def parse(self, table: Table, cells: pd.Series) -> pd.Series:
        return read_smiles(as_text(cells, table.spelling), table.spelling)

    def read(self, column: pd.Series) -> np.ndarray:
        """Each cell's position in `smiles`, or NaN."""
        codes, distinct = pd.factorize(column)
        for text in distinct:
            if text not in self._numbers:
                self._numbers[text] = len(self.smiles)
                self.smiles.append(text)
        return np.array([*(self._numbers[text] for text in distinct), np.nan])[codes]

    def text(self, value: float) -> str:
        return self.smiles[int(value)]

    def unfamiliar(self, column: pd.Series) -> str | None:
        return None

    def fault(self) -> str | None:
        return None

    def fitted_to(self, values: np.ndarray) -> "Molecule":
        return self

    @property
    def width(self) -> int:
        return self.bits

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, (rows, width), which holds zeros."""
        for row, number in zip(out, values, strict=True):
            row[self.fingerprint(number) % self.bits] = 1

    def decode(self, encoded: np.ndarray, real: np.ndarray) -> np.ndarray:
        molecules = np.unique(real)
        centres = np.zeros((len(molecules), self.bits), np.float32)
        self.encode(molecules, centres)
        return molecules[(centres.sum(1) - 2 * encoded @ centres.T).argmin(1)]

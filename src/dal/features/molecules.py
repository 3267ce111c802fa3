"""Columns of molecules, given as SMILES. RDKit, the extra `chem`, is imported on first use."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from dal.errors import MissingExtraError
from dal.features.fingerprints import tanimoto, unary_keys

FOLDED_BITS = 1024
CACHED_FINGERPRINTS = 100_000


@cache
def has_rdkit() -> bool:
    return find_spec("rdkit") is not None


def parse_smiles(smiles: str) -> Any:
    """RDKit's molecule, or None if the text is no SMILES."""
    if not has_rdkit():
        raise MissingExtraError("A column of SMILES", "chem")
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(smiles) if len(smiles.split()) == 1 else None


def canonical_smiles(smiles: str) -> str | None:
    """The one spelling of a molecule, or None if the text is no SMILES."""
    molecule = parse_smiles(smiles)
    from rdkit import Chem

    return None if molecule is None else Chem.MolToSmiles(molecule)


@dataclass(frozen=True)
class Molecule:
    """A column of canonical SMILES. A network gets a folded Morgan fingerprint.

    Molecules are numbered as they are first read, so a new one can be predicted for.
    """

    name: str
    bits: int = FOLDED_BITS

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

    def similarity(self, first: np.ndarray, second: np.ndarray, kind: str) -> np.ndarray:
        """Tanimoto's, between each of the `first` molecules and each of the `second`."""
        left, rows = np.unique(first, return_inverse=True)
        right, columns = np.unique(second, return_inverse=True)
        fingerprints = ([self.fingerprint(one, kind) for one in own] for own in (left, right))
        return tanimoto(*fingerprints)[rows][:, columns]

    def read(self, column: pd.Series) -> np.ndarray:
        """Each cell's position in `smiles`, or NaN."""
        codes, distinct = pd.factorize(column)
        for text in distinct:
            if text not in self._numbers:
                self._numbers[text] = len(self.smiles)
                self.smiles.append(text)
        return np.array([*(self._numbers[text] for text in distinct), np.nan])[codes]

    @property
    def width(self) -> int:
        return self.bits

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, (rows, width), which holds zeros."""
        for row, number in zip(out, values, strict=True):
            row[self.fingerprint(number) % self.bits] = 1

"""Columns of molecules, given as SMILES. RDKit, the extra `chem`, is imported on first use."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from dal.errors import MissingExtraError

FOLDED_BITS = 512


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


def morgan_counts(smiles: str) -> dict[int, int]:
    """How often each atom environment of radius up to 2 occurs, by its unfolded hash."""
    molecule = parse_smiles(smiles)
    from rdkit.Chem import rdFingerprintGenerator

    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    return generator.GetSparseCountFingerprint(molecule).GetNonzeroElements()


@dataclass(frozen=True)
class Molecule:
    """A column of canonical SMILES. A network gets log(1 + count) of a folded Morgan fingerprint.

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
        known = np.flatnonzero(~np.isnan(values))
        numbers, inverse = np.unique(values[known].astype(int), return_inverse=True)
        folded = np.zeros((len(numbers), self.bits), dtype=np.float32)
        for row, number in zip(folded, numbers, strict=True):
            for environment, count in morgan_counts(self.smiles[number]).items():
                row[environment % self.bits] += count
        out[known] = np.log1p(folded)[inverse]

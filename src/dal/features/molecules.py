"""Columns of molecules, which kernels and networks know by their fingerprints."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from dal.features.categories import same_level
from dal.features.descriptors import Coordinates, are_sound, closeness, rdkit_coordinates
from dal.features.fingerprints import KINDS, tanimoto, unary_keys
from dal.features.numbered import Numbered
from dal.features.smiles import canonical_smiles, parse_smiles, read_smiles
from dal.tables.cells import as_text
from dal.tables.table import Table

FOLDED_BITS = 1024
FEW_MOLECULES = 30  # a column of no more is a list of reagents, and their identity counts too
MOST_DESCRIBED = 100  # RDKit's descriptors take about 10 ms for each molecule
CACHED_FINGERPRINTS = 100_000


@dataclass(frozen=True)
class Molecule(Numbered):
    """A column of canonical SMILES. A network gets a folded Morgan fingerprint.

    Attributes:
        chiral: Whether fingerprints tell stereoisomers apart.
        described: The molecules that have `properties`, which are RDKit's descriptors, and any
            `descriptors` of the user's. They are stored, so a model outlasts a version of RDKit.
    """

    name: str
    bits: int = FOLDED_BITS
    chiral: bool = False
    described: list[str] = field(default_factory=list)
    properties: Coordinates = field(default_factory=list)
    descriptors: Coordinates = field(default_factory=list)

    kind: ClassVar = "molecule"
    ordered: ClassVar = False
    linear: ClassVar = False
    exported_as: ClassVar[Literal["number", "level"] | None] = None
    known_channels: ClassVar[tuple[str, ...]] = (
        "level",
        "size",
        "properties",
        "descriptors",
        *KINDS,
    )

    @classmethod
    def fit(cls, column: pd.Series) -> "Molecule":
        distinct = pd.Series(column.dropna().unique(), dtype=str)
        chiral = bool(distinct.str.contains(r"[@/\\]").any())
        described = sorted(distinct) if len(distinct) <= MOST_DESCRIBED else []
        properties = rdkit_coordinates(described) if described else []
        return cls(str(column.name), chiral=chiral, described=described, properties=properties)

    @property
    def _morgan(self) -> str:
        return "chiral" if self.chiral else "morgan"

    @cached_property
    def _described_at(self) -> dict[str | None, int]:
        return {canonical_smiles(own): index for index, own in enumerate(self.described)}

    def _among_described(self, numbers: np.ndarray) -> np.ndarray:
        """Positions in `described`. A new molecule borrows that of the one most like it."""
        texts = ["" if np.isnan(number) else self.text(number) for number in numbers]
        places = np.array([self._described_at.get(text, np.nan) for text in texts])
        if (new := np.isnan(places) & ~np.isnan(numbers)).any():
            known = [unary_keys(parse_smiles(own), self._morgan) for own in self.described]
            prints = [self.fingerprint(number, self._morgan) for number in numbers[new]]
            places[new] = tanimoto(prints, known).argmax(1)
        return places

    @cached_property
    def _fingerprints(self) -> dict[tuple[int, str], np.ndarray]:
        return {}

    def fingerprint(self, number: float, kind: str) -> np.ndarray:
        """Of the molecule at this position in `texts`. That of NaN is empty."""
        if np.isnan(number):
            return np.zeros(0, np.uint32)
        if (key := (int(number), kind)) not in self._fingerprints:
            if len(self._fingerprints) >= CACHED_FINGERPRINTS:
                self._fingerprints.clear()
            self._fingerprints[key] = unary_keys(parse_smiles(self.text(number)), kind)
        return self._fingerprints[key]

    def channels(self, values: np.ndarray) -> list[str]:
        few = len(np.unique(values[~np.isnan(values)])) <= FEW_MOLECULES
        wanted = {
            "level": few,
            self._morgan: True,
            "pairs": not few,
            "size": not (few or self.properties),
            "stereo": self.chiral,
            "properties": self.properties,
            "descriptors": self.descriptors,
        }
        return [channel for channel, is_wanted in wanted.items() if is_wanted]

    def similarity(self, first: np.ndarray, second: np.ndarray, channel: str) -> np.ndarray:
        """Identity, closeness in size or descriptors, or fingerprints' Tanimoto similarity."""
        if channel == "level":
            return same_level(first, second)
        left, rows = np.unique(first, return_inverse=True)
        right, columns = np.unique(second, return_inverse=True)
        if channel in KINDS:
            found = tanimoto(
                *([self.fingerprint(n, channel) for n in own] for own in (left, right))
            )
        elif channel == "size":  # which a Tanimoto similarity hardly sees
            a, b = (
                np.log1p([len(self.fingerprint(n, self._morgan)) for n in own])
                for own in (left, right)
            )
            found = np.exp(-np.square(a[:, None] - b))
        else:
            found = closeness(getattr(self, channel), *map(self._among_described, (left, right)))
        return found[rows][:, columns]

    def parse(self, table: Table, cells: pd.Series) -> pd.Series:
        return read_smiles(as_text(cells, table.spelling), table.spelling)

    def fault(self) -> str | None:
        sound = all(
            are_sound(own, len(self.described)) for own in (self.properties, self.descriptors)
        )
        return None if sound else f"molecules of {self.name!r} lack descriptors"

    def fitted_to(self, values: np.ndarray) -> "Molecule":
        return self

    @property
    def width(self) -> int:
        return self.bits

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, (rows, width), which holds zeros."""
        for row, number in zip(out, values, strict=True):
            row[self.fingerprint(number, self._morgan) % self.bits] = 1

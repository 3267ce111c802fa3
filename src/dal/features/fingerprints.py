"""Count fingerprints of molecules, and the Tanimoto similarity between them."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from dal.features.smiles import parse_smiles

KINDS = ("morgan", "chiral", "pairs", "stereo")
_PROBE = "C[C@H](N)C(=O)Oc1ccc(Cl)c([N+](=O)[O-])c1C#CC1CC1S"


@cache
def _generator(kind: str) -> Any:
    from rdkit.Chem import rdFingerprintGenerator as generators

    if kind == "pairs":
        return generators.GetAtomPairGenerator()
    return generators.GetMorganGenerator(radius=2, includeChirality=kind == "chiral")


def _counts(molecule: Any, kind: str) -> Mapping[int, int]:
    """The kind "stereo" counts the centres that are R and S, and the bonds that are E and Z."""
    if kind != "stereo":
        return _generator(kind).GetSparseCountFingerprint(molecule).GetNonzeroElements()
    from rdkit.Chem import rdCIPLabeler

    rdCIPLabeler.AssignCIPLabels(molecule)
    parts = [*molecule.GetAtoms(), *molecule.GetBonds()]
    return Counter(ord(own.GetProp("_CIPCode")[0]) for own in parts if own.HasProp("_CIPCode"))


def unary_keys(molecule: Any, kind: str) -> np.ndarray:
    """A 32-bit hash for each occurrence of each substructure.

    A count of 3 gives three keys, so that shared keys number the sum of the lesser counts.
    """
    counts = _counts(molecule, kind)
    hashes = np.fromiter(counts, np.uint64, len(counts))
    repeats = np.fromiter(counts.values(), np.int64, len(counts))
    occurrence = np.arange(repeats.sum()) - np.repeat(repeats.cumsum() - repeats, repeats)
    keys = np.repeat(hashes, repeats) + np.uint64(0x9E3779B1) * occurrence.astype(np.uint64)
    return keys.astype(np.uint32)


def hash_checksum() -> int:
    """A number that changes if RDKit hashes substructures otherwise, which moves folded bits."""
    keys = np.sort(unary_keys(parse_smiles(_PROBE), "morgan"))
    return zlib.crc32(keys.astype("<u4").tobytes())


def tanimoto(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> np.ndarray:
    """Shared keys over all keys, (len(first), len(second)). Two empty fingerprints are equal."""
    from scipy import sparse

    if not (first and second):
        return np.zeros((len(first), len(second)))
    vocabulary = np.unique(np.concatenate([*second, np.zeros(1, np.uint32)]))

    def incidence(fingerprints: Sequence[np.ndarray]) -> tuple[Any, np.ndarray]:
        sizes, keys = np.array([len(own) for own in fingerprints]), np.concatenate(fingerprints)
        places = np.searchsorted(vocabulary, keys).clip(max=len(vocabulary) - 1)
        entries = (vocabulary[places] == keys).astype(np.float32), places, np.r_[0, sizes.cumsum()]
        return sparse.csr_array(entries, shape=(len(sizes), len(vocabulary))), sizes

    (rows, row_sizes), (columns, column_sizes) = incidence(first), incidence(second)
    shared = rows @ columns.T.toarray()
    union = row_sizes[:, None] + column_sizes - shared
    return np.where(union > 0, shared / union.clip(1), 1.0)

"""Descriptors: a row of numbers for each level of a column, which say how alike levels are."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from dal.features.smiles import parse_smiles

Coordinates = list[list[float]]  # a point for each level

MOST_COORDINATES = 32


def coordinates(descriptors: np.ndarray) -> Coordinates:
    """Principal components of the standardised descriptors, (levels, descriptors), scaled to a
    total variance of 1. An empty cell counts as its column's mean."""
    finite = np.where(np.isfinite(descriptors), descriptors, np.nan)
    varied = finite[:, np.fmin.reduce(finite) < np.fmax.reduce(finite)]
    if not varied.size:
        return []
    standard = np.nan_to_num((varied - np.nanmean(varied, 0)) / np.nanstd(varied, 0))
    left, sizes, _ = np.linalg.svd(standard, full_matrices=False)
    points = (left * sizes)[:, :MOST_COORDINATES]
    return (points / np.sqrt(points.var(0).sum())).round(6).tolist()


def closeness(points: Coordinates, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A Gaussian kernel between the points at these positions. NaN stands at their mean."""
    table = np.r_[points, np.zeros((1, len(points[0])))]
    left, rows = np.unique(np.fmax(first, -1).astype(int), return_inverse=True)
    right, columns = np.unique(np.fmax(second, -1).astype(int), return_inverse=True)
    return np.exp(-cdist(table[left], table[right], "sqeuclidean") / 2)[rows][:, columns]


def are_sound(points: Coordinates, levels: int) -> bool:
    """Whether points that were loaded from a file are one for each level, or none."""
    return not points or (len(points) == levels and len({*map(len, points)}) == 1 <= len(points[0]))


@lru_cache(4096)
def _rdkit_descriptors(smiles: str) -> tuple[float, ...]:
    from rdkit import rdBase
    from rdkit.Chem import Descriptors

    with rdBase.BlockLogs():
        return tuple(Descriptors.CalcMolDescriptors(parse_smiles(smiles), np.nan).values())


def rdkit_coordinates(molecules: Sequence[str]) -> Coordinates:
    """From RDKit's two-dimensional descriptors of these SMILES."""
    return coordinates(np.array(list(map(_rdkit_descriptors, molecules)), dtype=float))

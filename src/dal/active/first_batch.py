"""A batch for when there is no model yet: it covers every level, and fills the space.

Each pick is one of the rows that bring the most levels not yet seen, and then the most strata of
the numbers, as in a Latin hypercube. Among those it is the one that most lowers the energy distance
between the batch and the candidates, as for greedy support points (Mak and Joseph, 2018).
"""

import numpy as np

from dal.active.query import Picks
from dal.features.categories import MAX_CATEGORIES
from dal.surrogates.protocol import Domain

SAMPLE = 4096
REFERENCE_ROWS = 1024
MOST_STRATA = 5


def _level_columns(domain: Domain, candidates: np.ndarray) -> list[int]:
    """Categories, and molecule columns that are a list of reagents and no library."""
    return [
        index
        for index, column in enumerate(domain.schema.columns)
        if not column.ordered and len(np.unique(candidates[:, index])) <= MAX_CATEGORIES + 1
    ]


def _sample(levels: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Random rows, and a row of each level that they lack."""
    order = random.permutation(len(levels))
    firsts = [np.unique(column[order], return_index=True)[1] for column in levels.T]
    return order[np.unique(np.concatenate([np.arange(min(size, len(order))), *firsts]))]


def _strata(x: np.ndarray, count: int) -> np.ndarray:
    """Each cell's place among `count` equal shares of its column's different values."""
    strata = np.empty(x.shape)
    for out, column in zip(strata.T, x.T, strict=True):
        values, ranks = np.unique(column, return_inverse=True)
        out[:] = ranks * min(count, len(values)) // len(values)
    return strata


def _coordinates(domain: Domain, x: np.ndarray) -> np.ndarray:
    """Encoded rows in which each column of the table has a total variance of 1."""
    encoder = domain.encoder("robust")
    points = encoder.encode(x).astype(float)
    points -= points.mean(0)
    for start, column in encoder.places():
        block = points[:, start : start + column.width]
        block /= np.sqrt(block.var(0).sum()) or 1.0
    return points


def first_batch(
    domain: Domain, candidates: np.ndarray, known: np.ndarray, count: int, seed: int
) -> Picks:
    """`known` are the rows that were measured or are under way. All rows are `x`."""
    random, columns = np.random.default_rng(seed), _level_columns(domain, candidates)
    sample = _sample(candidates[:, columns], max(SAMPLE, 2 * count), random)
    x = np.concatenate([candidates[sample], known])
    points, size = _coordinates(domain, x), len(sample)
    numbers = [i for i, own in enumerate(domain.schema.columns) if own.ordered]
    levels = np.c_[x[:, columns], _strata(x[:, numbers], min(count + len(known), MOST_STRATA))]
    worth = np.r_[np.full(len(columns), len(numbers) + 1), np.ones(len(numbers))]
    norms = np.square(points).sum(1)

    def distances(rows: np.ndarray) -> np.ndarray:
        squares = norms[:size, None] + norms[rows] - 2 * points[:size] @ points[rows].T
        return np.sqrt(squares.clip(0))

    attraction = distances(np.arange(min(size, REFERENCE_ROWS))).mean(1)
    repulsion, unseen = np.zeros(size), ~np.isnan(levels[:size])
    is_copy, is_picked = np.zeros(size, dtype=bool), np.zeros(size, dtype=bool)
    rows: list[int] = []

    def take(row: int) -> None:
        apart = distances(np.array([row]))[:, 0]
        repulsion[:] += apart
        is_copy[apart < 1e-6] = True
        unseen[levels[:size] == levels[row]] = False

    for row in range(size, len(x)):
        take(row)
    for taken in range(len(known), len(known) + min(count, size)):
        priority = np.where(is_picked, -2, np.where(is_copy, -1, unseen @ worth))
        energy = attraction - repulsion / (taken + 1) if taken else random.random(size)
        rows.append(int(np.where(priority == priority.max(), energy, np.inf).argmin()))
        is_picked[rows[-1]] = True
        take(rows[-1])
    return Picks.of(sample[rows], np.ones(len(rows)))

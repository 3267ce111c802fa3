"""Rows that stay near real ones. They give those rows away, so they are for training only."""

import numpy as np

from dal.features.layout import Layout

NEIGHBOURS = 10
FAR = 0.5  # the share of partners that come from anywhere in the table
MOST_SWAPPED = 0.7
MOST_NOISE = 0.2  # in standard deviations of the column


def near_rows(
    real: np.ndarray, layout: Layout, count: int, random: np.random.Generator
) -> np.ndarray:
    """A real row with some cells swapped for a partner's, often a neighbour, and a little noise."""
    from sklearn.neighbors import NearestNeighbors

    def up_to(most: float, width: int = 1) -> np.ndarray:
        return most * random.random((count, width), dtype=np.float32)

    nearest = min(NEIGHBOURS, len(real) - 1)
    near = NearestNeighbors(n_neighbors=nearest, algorithm="brute").fit(real).kneighbors()[1]
    anchors, any_rows = random.integers(len(real), size=(2, count))
    neighbours = near[anchors, random.integers(nearest, size=count)]
    partners = np.where(random.random(count) < FAR, any_rows, neighbours)
    swapped = up_to(1, layout.owner.max() + 1) < up_to(MOST_SWAPPED)
    rows = np.where(swapped[:, layout.owner], real[partners], real[anchors])
    spread = np.zeros(real.shape[1], dtype=np.float32)
    spread[layout.numbers] = real[:, layout.numbers].std(0)
    return rows + up_to(MOST_NOISE) * spread * random.standard_normal(rows.shape, dtype=np.float32)

"""Rows that stay near real ones. They give those rows away, so they are for training only."""

import numpy as np

from dal.data.layout import Layout

NEIGHBOURS = 10
K = dict(far=0.25, noise=0.1, swap=0.5, mix=0.5, k=10)


def near_rows(
    real: np.ndarray, layout: Layout, count: int, random: np.random.Generator
) -> np.ndarray:
    """A real row moved towards a partner, with some cells swapped for another's, plus noise.

    Partners are near neighbours, but for a share that come from anywhere in the table.
    """
    from sklearn.neighbors import NearestNeighbors

    reach = min(K["k"], len(real) - 1)
    near = NearestNeighbors(n_neighbors=reach, algorithm="brute").fit(real).kneighbors()[1]
    anchors = random.integers(len(real), size=count)

    def partners() -> np.ndarray:
        close = near[anchors, random.integers(reach, size=count)]
        far = random.random(count) < K["far"]
        return real[np.where(far, random.integers(len(real), size=count), close)]

    def shares(most: float, width: int = 1) -> np.ndarray:
        return most * random.random((count, width), dtype=np.float32)

    rows = real[anchors]
    rows += shares(K["mix"]) * (partners() - rows)
    swapped = shares(1, layout.owner.max() + 1) < shares(K["swap"])
    np.copyto(rows, partners(), where=swapped[:, layout.owner])
    spread = np.zeros(real.shape[1], dtype=np.float32)
    spread[layout.numbers] = real[:, layout.numbers].std(0)
    return rows + shares(2 * K["noise"]) * spread * random.standard_normal(
        rows.shape, dtype=np.float32
    )

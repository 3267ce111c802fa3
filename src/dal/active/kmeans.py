"""k-means and its seeding, on the rows' own device."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dal.nets.distances import nearest_centre

ITERATIONS = 20


def squared_seeding(
    first: int, squares_to: Callable[[int], Tensor], count: int, seed: int
) -> tuple[list[int], list[float]]:
    """k-means++: after `first`, each row is drawn by its squared distance to the nearest so far.

    `squares_to` gives every row's squared distance to one. Returns the rows with those distances.
    """
    random, rows, least = np.random.default_rng(seed), [first], squares_to(first)
    values = [float(least.max())]
    while len(rows) < count:
        weights = least.cpu().double().numpy().clip(1e-30)
        weights[rows] = 0
        cumulative = weights.cumsum()
        rows.append(int(np.searchsorted(cumulative, random.random() * cumulative[-1], "right")))
        values.append(float(weights[rows[-1]]))
        least = torch.minimum(least, squares_to(rows[-1]))
    return rows, values


def kmeans(x: Tensor, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Each row's cluster, and its squared distance to that cluster's centre. Both are (rows,)."""
    x = x - x.mean(0)
    norms = x.square().sum(1)

    def squares_to(row: int) -> Tensor:
        return torch.addmv(norms + norms[row], x, x[row], alpha=-2)

    centres = x[squared_seeding(seed % len(x), squares_to, count, seed)[0]]
    gaps, clusters = nearest_centre(x, centres, centres.square().sum(1))
    for _ in range(ITERATIONS):
        sizes = torch.bincount(clusters, minlength=count)[:, None]
        sums = torch.zeros_like(centres).index_add_(0, clusters, x)
        centres, before = torch.where(sizes > 0, sums / sizes.clamp_min(1), centres), clusters
        gaps, clusters = nearest_centre(x, centres, centres.square().sum(1))
        if torch.equal(clusters, before):
            break
    return clusters, gaps + norms


def by_turns(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The rows in `order`, but with each group's first before any group's second, and so on."""
    ranks = np.empty(len(order), dtype=np.int64)
    by_group = np.argsort(groups[order], kind="stable")
    sorted_groups = groups[order][by_group]
    ranks[by_group] = np.arange(len(order)) - np.searchsorted(sorted_groups, sorted_groups)
    return order[np.argsort(ranks, kind="stable")]

"""Greedy medoids: the row that brings the pool nearest, in total, to a labelled or picked row.

Where LCMD takes a cluster's farthest row, this takes the one that serves most of it. Gains are
weighed on samples of fixed size, so only the features grow with the pool.
"""

import torch
from torch import Tensor

from dal import progress
from dal.active.query import Picks
from dal.nets.device import fast_products
from dal.nets.distances import nearest_centre, shrunk_norms

WAVE = 256  # picks from one pair of samples
CANDIDATES = 2048
SERVED = 8192


def _nearest(pool: Tensor, norms: Tensor, centres: Tensor) -> Tensor:
    return nearest_centre(pool, centres, shrunk_norms(centres))[0].add_(norms).relu_().sqrt_()


def _sample(weights: Tensor, count: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
    """Rows without replacement, and how many rows each stands for (priority sampling)."""
    noise = torch.rand(len(weights), generator=random).clamp_min(1e-9).to(weights.device)
    top = (weights / noise).topk(min(count + 1, len(weights)))
    rows = top.indices[:count]
    threshold = top.values[count] if len(weights) > count else 0
    return rows, (threshold / weights[rows].clamp_min(1e-30)).clamp_min(1)


def greedy_medoids(pool: Tensor, labelled: Tensor, count: int, seed: int) -> Picks:
    """A pick's value is the fall in the sum of distances."""
    norms, random = shrunk_norms(pool), torch.Generator().manual_seed(seed)
    rows, values = norms.new_zeros(0, dtype=torch.int64), norms[:0]
    with fast_products(len(pool) > 1000), progress.task("rows picked", count) as advance:
        farthest = 2 * norms.max().sqrt().expand(len(pool))
        distance = _nearest(pool, norms, labelled) if len(labelled) else farthest
        while len(rows) < count:
            weights = (distance.square() + 1e-30).index_fill_(0, rows, -1)
            candidates = _sample(weights, min(CANDIDATES, len(pool) - len(rows)), random)[0]
            served, shares = _sample(distance, SERVED, random)
            table = (pool[served] @ (-2 * pool[candidates]).T).add_(norms[candidates])
            table.add_(norms[served, None]).relu_().sqrt_().mul_(shares[:, None])
            picks = _pick_from_table(table, distance[served] * shares, min(WAVE, count - len(rows)))
            rows = torch.cat([rows, candidates[picks.rows]])
            values = torch.cat([values, picks.values])
            distance = distance.minimum(_nearest(pool, norms, pool[candidates[picks.rows]]))
            advance(len(picks.rows))
    return Picks(rows, values)


def _pick_from_table(table: Tensor, distance: Tensor, count: int) -> Picks:
    """`table` holds the distances of (served, candidates), and `distance` the best so far."""

    def gains(served: Tensor | slice) -> Tensor:
        return (distance[served, None] - table[served]).relu_().sum(0)

    on_cpu = table.device.type == "cpu"
    gain = torch.stack([gains(slice(at, at + 256)) for at in range(0, len(table), 256)]).sum(0)
    rows, values = [], []
    for _ in range(count):
        value, row = gain.max(0, keepdim=True)
        fresh = table[:, row][:, 0]
        # A CPU updates only the rows that come nearer. On a GPU, finding them would be a wait.
        moved = (fresh < distance).nonzero()[:, 0] if on_cpu else slice(None)
        gain -= gains(moved)
        distance = distance.minimum(fresh)
        gain.add_(gains(moved)).index_fill_(0, row, -torch.inf)
        rows.append(row)
        values.append(value)
    return Picks(torch.cat(rows), torch.cat(values))

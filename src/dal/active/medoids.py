"""Greedy medoids: the row that brings the pool nearest, in total, to a labelled or picked row.

Where LCMD takes a cluster's farthest row, this takes the one that serves most of it. Gains are
weighed on samples of fixed size, so only the features grow with the pool.
"""

import torch
from torch import Tensor

from dal import progress
from dal.active.query import Picks
from dal.nets.device import chunk_rows
from dal.nets.distances import nearest_centre, shrunk_norms

WAVE = 256  # picks from one pair of samples
CANDIDATES = 2048
SERVED = 8192
BLOCK = 2048  # labelled rows that are searched at once
COMPONENTS = 48


def _nearest(pool: Tensor, norms: Tensor, centres: Tensor) -> Tensor:
    return nearest_centre(pool, centres, shrunk_norms(centres))[0].add_(norms).relu_().sqrt_()


def _to_labelled(pool: Tensor, norms: Tensor, labelled: Tensor) -> Tensor:
    """Each row's distance to its nearest labelled row.

    With more than a block of them, a CPU seeks each block's nearest along the principal components
    alone, and measures the distance to that row in full. It is then an upper bound.
    """
    if len(labelled) <= BLOCK or pool.shape[1] <= 2 * COMPONENTS or pool.device.type != "cpu":
        return _nearest(pool, norms, labelled)
    sample = labelled[:: len(labelled) // BLOCK]
    components = torch.linalg.eigh(sample.T @ sample).eigenvectors[:, -COMPONENTS:]
    projected, distance = pool @ components, torch.full_like(norms, torch.inf)
    for block in labelled.tensor_split(-(-len(labelled) // BLOCK)):
        centres = block @ components
        owners = nearest_centre(projected, centres, centres.square().sum(1))[1]
        for rows, own, least in zip(*(t.split(256) for t in (pool, owners, distance)), strict=True):
            torch.minimum(least, block.index_select(0, own).sub_(rows).norm(dim=1), out=least)
    return distance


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
    buffer = pool.new_empty(min(SERVED, len(pool)) * min(CANDIDATES, len(pool)))
    with progress.task("rows picked", count) as advance:
        farthest = 2 * norms.max().sqrt().expand(len(pool))
        distance = _to_labelled(pool, norms, labelled) if len(labelled) else farthest
        while len(rows) < count:
            weights = (distance.square() + 1e-30).index_fill_(0, rows, -1)
            candidates = _sample(weights, min(CANDIDATES, len(pool) - len(rows)), random)[0]
            served, shares = _sample(distance, SERVED, random)
            table = buffer[: len(served) * len(candidates)].view(len(served), -1)
            _fill_table(table, pool, norms, served, shares, candidates)
            picks = _pick_from_table(table, distance[served] * shares, min(WAVE, count - len(rows)))
            rows = torch.cat([rows, candidates[picks.rows]])
            values = torch.cat([values, picks.values])
            if len(rows) < count:
                distance = distance.minimum(_nearest(pool, norms, pool[candidates[picks.rows]]))
            advance(len(picks.rows))
    return Picks(rows, values)


def _fill_table(
    table: Tensor, pool: Tensor, norms: Tensor, served: Tensor, shares: Tensor, candidates: Tensor
) -> None:
    """The distances of (served, candidates) times the shares, by blocks that stay in the cache."""
    scaled, offsets = -2 * pool[candidates], norms[candidates]
    size = chunk_rows(len(candidates), pool.device)
    for lines, rows, share in zip(*(t.split(size) for t in (table, served, shares)), strict=True):
        torch.mm(pool.index_select(0, rows), scaled.T, out=lines).add_(offsets)
        lines.add_(norms[rows, None]).relu_().sqrt_().mul_(share[:, None])


def _pick_from_table(table: Tensor, distance: Tensor, count: int) -> Picks:
    """`table` holds the distances of (served, candidates), and `distance` the best so far."""

    def gains(distances: Tensor, lines: Tensor) -> Tensor:
        return (distances[:, None] - lines).relu_().sum(0)

    on_cpu = table.device.type == "cpu"
    gain = torch.stack(list(map(gains, distance.split(256), table.split(256)))).sum(0)
    rows, values = [], []
    for _ in range(count):
        value, row = gain.max(0, keepdim=True)
        fresh = table.index_select(1, row)[:, 0].minimum(distance)
        # A CPU updates only the rows that come nearer. On a GPU, finding them would be a wait.
        moved = (fresh < distance).nonzero()[:, 0] if on_cpu else slice(None)
        lines = table.index_select(0, moved) if isinstance(moved, Tensor) else table
        before = distance[moved, None]
        gain += lines.clamp(fresh[moved, None], before).sub_(before).sum(0)
        gain.index_fill_(0, row, -torch.inf)
        distance = fresh
        rows.append(row)
        values.append(value)
    return Picks(torch.cat(rows), torch.cat(values))

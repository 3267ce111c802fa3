"""Greedy max-min sampling, exact but lazy.

A row's distance to the labelled rows can only fall as it is compared with more of them, so a
partial comparison gives an upper bound. Only the rows with the largest bounds (the window) are
compared in full, and picks are made among them for as long as they beat every bound outside.
"""

from itertools import pairwise

import torch
from torch import Tensor

from dal import progress
from dal.active.query import Picks
from dal.nets.distances import distinct_rows, nearest_centre, nearest_distance, precise

GLANCE = 256  # labelled rows that every pool row is compared with
WINDOW = 2048
_STRIDE = 32  # picks between looks at the device


def greedy_maxmin(pool: Tensor, labelled: Tensor, count: int, *, at_once: int = 1) -> Picks:
    """Take the `at_once` rows farthest from all labelled and picked rows, until there are `count`.

    With no labelled rows it starts from the row farthest from the mean, and goes one at a time.
    """
    mean = pool.mean(0)
    origin = precise(mean)  # distances by products lose digits far from the origin
    pool = pool.to(origin.device)
    if not len(labelled):
        first = nearest_distance(pool, origin[None]).argmax()[None]
        rest = _extend(pool, origin, pool[first], count - 1, 1, taken=first)
        return Picks(
            torch.cat([first, rest.rows]),
            torch.cat([origin.new_full((1,), torch.inf), rest.values]),
        )
    labelled = labelled[distinct_rows(labelled)[0]]
    order = torch.randperm(len(labelled), generator=torch.Generator().manual_seed(0))
    return _extend(pool, origin, labelled[order], count, at_once, taken=order[:0])


def _extend(
    pool: Tensor, origin: Tensor, labelled: Tensor, count: int, at_once: int, *, taken: Tensor
) -> Picks:
    centres = precise(labelled) - origin
    bound = torch.cat(
        [nearest_distance(part - origin, centres[:GLANCE]) for part in pool.split(8192)]
    )
    bound[taken] = -torch.inf
    seen = torch.full((len(pool),), min(GLANCE, len(centres)), device=pool.device)
    width = max(WINDOW, len(pool) // 64, at_once)
    rows, values = seen[:0], bound[:0]
    with progress.task("rows picked", count) as advance:
        while len(rows) < count:
            top = bound.topk(min(width + 1, len(pool)))
            floor = float(top.values[width]) if len(pool) > width else 0.0
            window = top.indices[:width]
            x = pool[window] - origin
            bound[window], seen[window] = _tightened(x, bound[window], seen[window], centres, floor)
            picked = _pick_within(x, bound[window], floor, count - len(rows), at_once)
            bound[window[picked.rows]] = -torch.inf
            centres = torch.cat([centres, x[picked.rows]])
            rows = torch.cat([rows, window[picked.rows]])
            values = torch.cat([values, picked.values])
            advance(len(picked.rows))
    return Picks(rows, values)


def _to_nearest(x: Tensor, centres: Tensor) -> Tensor:
    """The nearest centre is found in float32, and the distance to it taken in float64."""
    single = centres.float()
    owners = nearest_centre(x.float(), single, single.square().sum(1))[1]
    return (x - centres[owners]).square_().sum(1)


def _tightened(
    x: Tensor, bound: Tensor, seen: Tensor, centres: Tensor, floor: float
) -> tuple[Tensor, Tensor]:
    """Compare each row with the centres from `seen` on, until it falls below `floor`."""
    ends = {*seen.unique().tolist(), *(GLANCE << n for n in range(2, 30)), len(centres)}
    for start, end in pairwise(sorted(end for end in ends if end <= len(centres))):
        if len(stale := ((seen == start) & (bound >= floor)).nonzero()[:, 0]):
            bound[stale] = bound[stale].minimum(_to_nearest(x[stale], centres[start:end]))
            seen[stale] = end
    return bound, seen


def _pick_within(x: Tensor, distance: Tensor, floor: float, count: int, at_once: int) -> Picks:
    """Greedy picks among the rows x, up to the first step that falls below `floor`."""
    norms = x.square().sum(1, keepdim=True)
    ones = torch.ones_like(norms)  # with these, one product gives whole distances
    sources = torch.cat([-2 * x, norms, ones], 1)
    targets = torch.cat([x, ones, norms], 1).T.contiguous()
    distance = distance.clone()
    rows, values = [], []
    left = count
    while left:
        value, row = distance.max(0, True) if at_once == 1 else distance.topk(min(at_once, left))
        rows.append(row)
        values.append(value)
        left -= min(at_once, left)
        if len(rows) % _STRIDE == 1 and value[-1] < floor:
            break
        fresh = sources.index_select(0, row) @ targets
        fresh = fresh[0] if at_once == 1 else fresh.amin(0)
        torch.minimum(distance, fresh.relu_(), out=distance).index_fill_(0, row, -torch.inf)
    sound = int((torch.cat(values) >= floor).sum())
    sound = count if sound == count else sound // at_once * at_once
    return Picks(torch.cat(rows)[:sound], torch.cat(values)[:sound])

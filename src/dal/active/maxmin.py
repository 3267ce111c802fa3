"""Greedy max-min sampling, exact but lazy.

A row's distance to the labelled rows can only fall as it is compared with more of them, so a
partial comparison gives an upper bound. Only the rows with the largest bounds (the window) are
compared in full, and picks are made among them for as long as they beat every bound outside.
"""

import torch
from torch import Tensor

from dal import progress
from dal.active.distances import nearest_distance, precise
from dal.active.query import Picks

GLANCE = 256  # labelled rows that every pool row is compared with
WINDOW = 1024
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
            for start in seen[window].unique().tolist():
                if start < len(centres):
                    stale = (seen[window] == start).nonzero()[:, 0]
                    fresh = nearest_distance(x[stale], centres[start:])
                    bound[window[stale]] = bound[window[stale]].minimum(fresh)
            seen[window] = len(centres)
            picked = _pick_within(x, bound[window], floor, count - len(rows), at_once)
            bound[window[picked.rows]] = -torch.inf
            centres = torch.cat([centres, x[picked.rows]])
            rows, values = (
                torch.cat([rows, window[picked.rows]]),
                torch.cat([values, picked.values]),
            )
            advance(len(picked.rows))
    return Picks(rows, values)


def _pick_within(x: Tensor, distance: Tensor, floor: float, count: int, at_once: int) -> Picks:
    """Greedy picks among the rows x, up to the first step that falls below `floor`."""
    norms = x.square().sum(1)
    rows, values, left = [], [], count
    while left:
        value, row = distance.topk(min(at_once, left))
        rows.append(row)
        values.append(value)
        left -= len(row)
        if len(rows) % _STRIDE == 1 and value[-1] < floor:
            break
        fresh = torch.addmm(norms[row, None], x[row], x.T, alpha=-2).amin(0).add_(norms)
        distance = distance.minimum(fresh.clamp_min_(0)).index_fill_(0, row, -torch.inf)
    sound = int((torch.cat(values) >= floor).sum())
    sound = count if sound == count else sound // at_once * at_once
    return Picks(torch.cat(rows)[:sound], torch.cat(values)[:sound])

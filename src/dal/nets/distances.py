"""Squared distances by matrix products, a block at a time, in memory linear in the rows."""

import torch
from torch import Tensor
from torch.nn import functional

from dal.nets.device import chunk_rows

_CENTRES = 512
_GROUP = 64


def precise(x: Tensor) -> Tensor:
    """float64, which Apple GPUs lack: their rows move to the CPU."""
    return (x.cpu() if x.device.type == "mps" else x).double()


def shrunk_norms(x: Tensor) -> Tensor:
    """Squared norms less float32's rounding, so that a row is at no distance from its copy."""
    return torch.linalg.vector_norm(x, dim=1).square_().mul_(1 - 4e-6)


def distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The positions of rows that stand for all, and for each row the place of its own among them.

    Sorting by any mix of the columns brings copies together. A rare one may be missed.
    """
    rows = rows.flatten(1)
    mix = torch.rand(rows.shape[1], generator=torch.Generator().manual_seed(0)).to(rows)
    keys = rows.new_empty(len(rows))  # filled in place, as in `nearest_centre`
    for part, own in zip(rows.split(8192), keys.split(8192), strict=True):
        torch.sum(part * mix, 1, out=own)
    keys, order = keys.sort(stable=True)
    fresh = torch.ones_like(order, dtype=torch.bool)
    for tied in (keys[1:] == keys[:-1]).nonzero()[:, 0].split(8192):
        fresh[tied + 1] = (rows[order[tied + 1]] != rows[order[tied]]).any(1)
    return order[fresh], torch.empty_like(order).index_copy_(0, order, fresh.cumsum(0) - 1)


def nearest_centre(rows: Tensor, centres: Tensor, norms: Tensor) -> tuple[Tensor, Tensor]:
    """For each row, the least of `norms` - 2 row.centre over the centres, and where it is.

    A minimum with its place is many times slower than the minimum alone, so the place is
    sought only within each row's best block of centres.
    """
    padding = -len(centres) % _GROUP
    scaled = functional.pad(-2 * centres, (0, 0, 0, padding))
    norms = functional.pad(norms, (0, padding), value=torch.inf).view(-1, _GROUP, 1)
    # Filled in place: small results kept among large tables would fragment the heap.
    values, places = rows.new_empty(len(rows)), rows.new_empty(len(rows), dtype=torch.int64)
    size = max(256, chunk_rows(len(scaled), rows.device))
    buffer = rows.new_empty(min(size, len(rows)), len(scaled))
    for chunk, value, place in zip(*(t.split(size) for t in (rows, values, places)), strict=True):
        table = torch.mm(scaled, chunk.T, out=buffer[: len(chunk)].view(len(scaled), len(chunk)))
        table = table.view(len(norms), _GROUP, len(chunk)).add_(norms)
        group = table.amin(1).min(0).indices
        best = table[group, :, torch.arange(len(chunk), device=rows.device)]
        torch.min(best, 1, out=(value, place))
        place.add_(group, alpha=_GROUP)
    return values, places


def nearest_distance(rows: Tensor, centres: Tensor) -> Tensor:
    """Each row's squared distance to its nearest centre, in the dtype of the centres."""
    extended = torch.cat([-2 * centres, centres.square().sum(1, keepdim=True)], dim=1)
    found = centres.new_empty(len(rows))
    size = chunk_rows(4 * min(len(centres), _CENTRES) + rows.shape[1], rows.device)
    for chunk, distance in zip(rows.split(size), found.split(size), strict=True):
        chunk = chunk.to(centres)
        ones = functional.pad(chunk, (0, 1), value=1).T  # so that the product adds the norms
        least = torch.stack([(block @ ones).amin(0) for block in extended.split(_CENTRES)])
        torch.add(least.amin(0), chunk.square().sum(1), out=distance)
    return found.clamp_min_(0)

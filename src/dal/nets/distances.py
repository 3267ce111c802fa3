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


def nearest_centre(rows: Tensor, centres: Tensor, norms: Tensor) -> tuple[Tensor, Tensor]:
    """For each row, the least of `norms` - 2 row.centre over the centres, and where it is.

    A minimum with its place is many times slower than the minimum alone, so the place is
    sought only within each row's best block of centres.
    """
    padding = -len(centres) % _GROUP
    scaled = functional.pad(-2 * centres, (0, 0, 0, padding))
    norms = functional.pad(norms, (0, padding), value=torch.inf).view(-1, _GROUP, 1)
    values, places = [], []
    for chunk in rows.split(max(256, chunk_rows(len(scaled), rows.device))):
        table = (scaled @ chunk.T).view(-1, _GROUP, len(chunk)).add_(norms)
        group = table.amin(1).argmin(0)
        value, place = table[group, :, torch.arange(len(chunk), device=rows.device)].min(1)
        values.append(value)
        places.append(group * _GROUP + place)
    return torch.cat(values), torch.cat(places)


def nearest_distance(rows: Tensor, centres: Tensor) -> Tensor:
    """Each row's squared distance to its nearest centre, in the dtype of the centres."""
    extended = torch.cat([-2 * centres, centres.square().sum(1, keepdim=True)], dim=1)
    parts = []
    for chunk in rows.split(
        chunk_rows(4 * min(len(centres), _CENTRES) + rows.shape[1], rows.device)
    ):
        chunk = chunk.to(centres)
        ones = functional.pad(chunk, (0, 1), value=1).T  # so that the product adds the norms
        least = torch.stack([(block @ ones).amin(0) for block in extended.split(_CENTRES)])
        parts.append(least.amin(0).add_(chunk.square().sum(1)))
    return torch.cat(parts).clamp_min_(0)

"""Changes to a network's architecture: growing, pruning, staging and joining."""

from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor

from dal.nets.losses import Loss
from dal.nets.sparse import SparseNetwork

_NOISE = 0.01


def staged(network: SparseNetwork, width: int) -> SparseNetwork:
    """Hidden stages cut to at most `width` neurons, so that connections may grow within a layer."""
    cuts = [cut for start, end in pairwise(network.bounds[:-1]) for cut in range(start, end, width)]
    return replace(network.copy(), bounds=[*cuts, *network.bounds[-2:]])


def grow_all(network: SparseNetwork) -> SparseNetwork:
    """Activate every dormant connection, at weight zero."""
    return replace(network.copy(), mask=network.allowed().float())


def grow_by_gradient(
    network: SparseNetwork, x: Tensor, y: Tensor, loss: Loss, percentile: float
) -> SparseNetwork:
    """Activate, at weight zero, each stage's connections of largest gradient over these rows."""
    network = network.copy()
    gradient = torch.zeros_like(network.weight)
    for rows, targets in zip(x.split(4096), y.split(4096), strict=True):
        values, deltas = network.activations_and_deltas(rows, targets, loss)
        gradient += len(rows) * deltas @ values.T
    for start, end in pairwise(network.bounds):
        block = slice(start, end), slice(network.inputs + start)
        sizes = gradient[block].abs()
        network.mask[block][sizes > sizes.quantile(percentile / 100)] = 1
    return network


def grow_neurons(
    network: SparseNetwork, x: Tensor, y: Tensor, loss: Loss, count: int, seed: int
) -> SparseNetwork:
    """Copy the most active neurons, with a little noise. Each pair shares its outgoing weights."""
    inputs, hidden = network.inputs, network.hidden
    activity = network.activations_and_deltas(x[:4096], y[:4096], loss)[0][inputs:].abs().mean(1)
    copies = torch.ones(hidden, dtype=torch.int64, device=x.device)
    copies[activity.topk(min(count, hidden)).indices] = 2
    origins = torch.repeat_interleave(copies)
    grown = network.keeping(origins)
    grown.weight[:, inputs:] /= copies[origins]
    fresh = (origins[1:] == origins[:-1]).nonzero()[:, 0] + 1
    random = torch.Generator().manual_seed(seed)
    noise = torch.randn(len(fresh), grown.weight.shape[1], generator=random).to(x.device)
    grown.weight[fresh] += _NOISE * noise * grown.mask[fresh]
    return grown


def prune(network: SparseNetwork, connections: int, saliency: Tensor | None = None) -> None:
    """Keep, in place, the active connections of highest `saliency`: by default, |weight|."""
    saliency = (network.weight.abs() if saliency is None else saliency).masked_fill(
        network.mask == 0, -1
    )
    kept = saliency.flatten().topk(min(connections, saliency.numel()), sorted=False).indices
    network.mask *= torch.zeros_like(saliency).flatten().index_fill_(0, kept, 1).view_as(saliency)
    network.weight *= network.mask


def joined(first: SparseNetwork, second: SparseNetwork) -> SparseNetwork:
    """Two networks of one shape side by side, under a full head that starts as their mean."""
    inputs, device = first.inputs, first.weight.device
    widths = [end - start for start, end in pairwise(first.bounds)]
    whole = SparseNetwork.blank(inputs, [*(2 * width for width in widths), widths[-1]], device)
    head = slice(whole.hidden, None)
    for side, part in enumerate((first, second)):
        spans = zip(whole.bounds, widths, strict=False)
        rows = torch.cat([start + side * n + torch.arange(n, device=device) for start, n in spans])
        sources = torch.cat([torch.arange(inputs, device=device), inputs + rows[: part.hidden]])
        whole.weight[rows[:, None], sources] = part.weight
        whole.mask[rows[:, None], sources] = part.mask
        whole.bias[rows], whole.linear[rows] = part.bias, part.linear
        outputs = inputs + rows[part.hidden :]
        whole.weight[head, outputs] = torch.eye(len(outputs), device=device) / 2
        whole.mask[head, outputs] = 1
    return whole

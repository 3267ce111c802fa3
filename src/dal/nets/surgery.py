"""Changes to a graph's architecture: growing, pruning, staging and joining."""

from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor

from dal.nets.losses import Loss
from dal.nets.sparse import SparseNetwork

_NOISE = 0.01


def staged(graph: SparseNetwork, width: int) -> SparseNetwork:
    """Hidden stages cut to at most `width` neurons, so that links may grow within a layer."""
    cuts = [cut for start, end in pairwise(graph.bounds[:-1]) for cut in range(start, end, width)]
    return replace(graph.copy(), bounds=[*cuts, *graph.bounds[-2:]])


def grow_all(graph: SparseNetwork) -> SparseNetwork:
    """Wake every dormant link, at weight zero."""
    return replace(graph.copy(), mask=graph.allowed().float())


def grow_by_gradient(
    graph: SparseNetwork, x: Tensor, y: Tensor, loss: Loss, percentile: float
) -> SparseNetwork:
    """Wake, at weight zero, the links whose gradient over these rows is large for their stage."""
    graph, gradient = graph.copy(), torch.zeros_like(graph.weight)
    for rows, targets in zip(x.split(4096), y.split(4096), strict=True):
        values, deltas = graph.signals(rows, targets, loss)
        gradient += len(rows) * deltas @ values.T
    for start, end in pairwise(graph.bounds):
        block = slice(start, end), slice(graph.inputs + start)
        sizes = gradient[block].abs()
        graph.mask[block][sizes > sizes.quantile(percentile / 100)] = 1
    return graph


def grow_neurons(
    graph: SparseNetwork, x: Tensor, y: Tensor, loss: Loss, count: int, seed: int
) -> SparseNetwork:
    """Copy the most active neurons, with a little noise. Each pair shares its outgoing weights."""
    inputs, hidden = graph.inputs, graph.hidden
    activity = graph.signals(x[:4096], y[:4096], loss)[0][inputs:].abs().mean(1)
    copies = torch.ones(hidden, dtype=torch.int64, device=x.device)
    copies[activity.topk(min(count, hidden)).indices] = 2
    origins = torch.repeat_interleave(copies)
    grown = graph.keeping(origins)
    grown.weight[:, inputs:] /= copies[origins]
    fresh = (origins[1:] == origins[:-1]).nonzero()[:, 0] + 1
    random = torch.Generator().manual_seed(seed)
    noise = torch.randn(len(fresh), grown.weight.shape[1], generator=random).to(x.device)
    grown.weight[fresh] += _NOISE * noise * grown.mask[fresh]
    return grown


def prune(graph: SparseNetwork, links: int, worth: Tensor | None = None) -> None:
    """Keep, in place, the active links of most `worth`: by default, the largest weights."""
    worth = (graph.weight.abs() if worth is None else worth).masked_fill(graph.mask == 0, -1)
    kept = worth.flatten().topk(min(links, worth.numel()), sorted=False).indices
    graph.mask *= torch.zeros_like(worth).flatten().index_fill_(0, kept, 1).view_as(worth)
    graph.weight *= graph.mask


def joined(first: SparseNetwork, second: SparseNetwork) -> SparseNetwork:
    """Two graphs of one shape side by side, under a full head that starts as their mean."""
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

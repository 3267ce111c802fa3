"""Row features: what a selector knows of a row."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from dal import progress
from dal.active.query import Query
from dal.errors import SettingError
from dal.nets.device import chunk_rows, fast_products
from dal.seeds import derive

PAPER_PASSES = 25
DIVERSE_PASSES = 64


def inputs(query: Query, rows: Tensor) -> Tensor:
    return rows.flatten(1)


def _by_chunks(rows: Tensor, size: int, compute: Callable[[Tensor], Tensor]) -> Tensor:
    found = rows.new_empty(0)
    with progress.task("rows scored", len(rows)) as advance:
        for start in range(0, len(rows), size):
            part = compute(rows[start : start + size])
            found = found if start else part.new_empty(len(rows), *part.shape[1:])
            found[start : start + size] = part
            advance(len(part))
    return found


def _predictions(query: Query, outputs: Tensor) -> Tensor:
    """Logits become probabilities. A single logit stands for two classes."""
    if query.task == "regression":
        return outputs
    if outputs.shape[-1] == 1:
        outputs = torch.cat([torch.zeros_like(outputs), outputs], dim=-1)
    return outputs.softmax(-1)


def _normal(seed: int, height: int, width: int, device: torch.device) -> Tensor:
    return torch.randn(height, width, generator=torch.Generator().manual_seed(seed)).to(device)


def from_passes(
    query: Query, rows: Tensor, default_passes: int, reduce: Callable[[Tensor], Tensor]
) -> Tensor:
    """Reduce each row's dropout predictions, (rows, passes, out), to (rows, p).

    Several networks share the passes between them.
    """
    count = -(-(query.settings.passes or default_passes) // len(query.committee))

    def compute(chunk: Tensor) -> Tensor:
        passes = [
            torch.cat(
                list(network.passes(chunk, count, query.settings.dropout, derive(query.seed, i)))
            )
            for i, network in enumerate(query.committee)
        ]
        return reduce(_predictions(query, torch.cat(passes, dim=1)))

    return _by_chunks(rows, 1 << 15, compute)


def _spread(predictions: Tensor) -> Tensor:
    return predictions.var(dim=1).sum(1, keepdim=True).sqrt()


def dropout_spread(query: Query, rows: Tensor) -> Tensor:
    """The sample standard deviation of a row's dropout passes, (rows, 1)."""
    return from_passes(query, rows, PAPER_PASSES, _spread)


def dropout_passes(query: Query, rows: Tensor) -> Tensor:
    """A row's passes less their mean, projected down if they outnumber `strategy.sketch`."""

    def centred(predictions: Tensor) -> Tensor:
        flat = (predictions - predictions.mean(1, keepdim=True)).flatten(1)
        if flat.shape[1] <= query.settings.sketch:
            return flat
        return flat @ _normal(query.seed, flat.shape[1], query.settings.sketch, flat.device)

    return from_passes(query, rows, DIVERSE_PASSES, centred)


def _votes(query: Query, rows: Tensor) -> Tensor:
    """(rows, networks, out), with dropout off."""
    return _predictions(query, torch.stack([net.predict(rows) for net in query.committee], dim=1))


def disagreement(query: Query, rows: Tensor) -> Tensor:
    """The standard deviation across the networks. For a lone one, its dropout passes vote."""
    if len(query.committee) == 1:
        progress.notice("There is one network, so its dropout passes stand in for an ensemble.")
        return dropout_spread(query, rows)
    return _spread(_votes(query, rows))


def _require_classes(query: Query) -> None:
    if query.task != "classification":
        raise SettingError(
            "margin and bald need classes, and the task is regression. Choose another strategy, "
            "or set the task to classification."
        )


def narrow_margin(query: Query, rows: Tensor) -> Tensor:
    """One less the lead of the likeliest class over the next, (rows, 1)."""
    _require_classes(query)
    first, second = _votes(query, rows).mean(1).topk(2).values.split(1, dim=1)
    return 1 - first + second


def mutual_information(query: Query, rows: Tensor) -> Tensor:
    """The entropy of the mean pass less the passes' mean entropy, (rows, 1)."""
    _require_classes(query)

    def information(p: Tensor) -> Tensor:
        return (torch.special.entr(p.mean(1)) - torch.special.entr(p).mean(1)).sum(1, keepdim=True)

    return from_passes(query, rows, PAPER_PASSES, information)


def gradient_sketch(query: Query, rows: Tensor) -> Tensor:
    """Features whose inner products estimate those of the rows' gradients, over all networks.

    The gradient is the output's or, for classes, that of the loss at the likeliest class.
    """
    width = query.settings.sketch

    @cache
    def projection(member: int, layer: int, side: str, height: int) -> Tensor:
        return _normal(derive(query.seed, member, layer, side), height, width, rows.device)

    def direction(outputs: Tensor) -> Tensor:
        if query.task == "regression":
            return torch.ones_like(outputs)
        p = _predictions(query, outputs)
        return p.scatter_add(1, p.argmax(1, keepdim=True), -torch.ones_like(p))[
            :, -len(outputs.T) :
        ]

    def compute(chunk: Tensor) -> Tensor:
        total = chunk.new_zeros(len(chunk), width)
        for member, network in enumerate(query.committee):
            for layer, (a, g) in enumerate(network.tangents(chunk, direction)):
                u = projection(member, layer, "in", a.shape[-1] + 1)
                v = projection(member, layer, "out", g.shape[-1])
                term = (a @ u[:-1]).add_(u[-1]).mul_(g @ v)
                total += term if term.ndim == 2 else term.flatten(1, -2).sum(1)
        return total.div_((width * len(query.committee)) ** 0.5)

    with fast_products(len(rows) > 1000):
        return _by_chunks(rows, chunk_rows(2 * width, rows.device), compute)

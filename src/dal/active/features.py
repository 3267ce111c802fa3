"""Row features: what a selector knows of a row."""

from collections.abc import Callable

import torch
from torch import Tensor

from dal import progress
from dal.active.query import Query
from dal.errors import SettingError
from dal.nets.distances import distinct_rows
from dal.nets.sketch import as_predictions, by_chunks, gaussian_matrix, sketch_gradients
from dal.seeds import derive

PAPER_PASSES = 25
DIVERSE_PASSES = 64


def inputs(query: Query, rows: Tensor) -> Tensor:
    """The rows as they are."""
    return rows.flatten(1)


def from_passes(
    query: Query, rows: Tensor, default_passes: int, reduce: Callable[[Tensor], Tensor]
) -> Tensor:
    """Reduce each row's dropout predictions, (rows, passes, out), to (rows, p).

    Several networks share the passes between them.
    """
    count = -(-(query.settings.passes or default_passes) // len(query.committee))

    def compute(chunk: Tensor) -> Tensor:
        passes = []
        for index, network in enumerate(query.committee):
            parts = network.passes(chunk, count, query.settings.dropout, derive(query.seed, index))
            passes.append(torch.cat(list(parts)))
        return reduce(as_predictions(torch.cat(passes, dim=1), query.task))

    return by_chunks(rows, 1 << 15, compute)


def _spread(predictions: Tensor) -> Tensor:
    squares = (predictions - predictions.mean(1, keepdim=True)).square_().sum((1, 2))
    return (squares[:, None] / (predictions.shape[1] - 1)).sqrt_()


def dropout_spread(query: Query, rows: Tensor) -> Tensor:
    """The sample standard deviation of a row's dropout passes, (rows, 1)."""
    distinct, places = distinct_rows(rows)
    if len(distinct) > 0.9 * len(rows):  # too few copies to repay gathering the rest
        return from_passes(query, rows, PAPER_PASSES, _spread)
    return from_passes(query, rows[distinct], PAPER_PASSES, _spread)[places]


def dropout_passes(query: Query, rows: Tensor) -> Tensor:
    """A row's passes less their mean, projected down if they outnumber `strategy.sketch`."""

    def centred(predictions: Tensor) -> Tensor:
        flat = (predictions - predictions.mean(1, keepdim=True)).flatten(1)
        if flat.shape[1] <= query.settings.sketch:
            return flat
        return flat @ gaussian_matrix(query.seed, flat.shape[1], query.settings.sketch, flat.device)

    return from_passes(query, rows, DIVERSE_PASSES, centred)


def _votes(query: Query, rows: Tensor) -> Tensor:
    """(rows, networks, out), with dropout off."""
    outputs = torch.stack([network.predict(rows) for network in query.committee], dim=1)
    return as_predictions(outputs, query.task)


def disagreement(query: Query, rows: Tensor) -> Tensor:
    """The standard deviation across the networks. For a lone one, its dropout passes vote."""
    if len(query.committee) == 1:
        progress.notice("There is one network, so its dropout passes stand in for an ensemble.")
        return dropout_spread(query, rows)
    return _spread(_votes(query, rows))


def _require_classes(query: Query) -> None:
    if query.task != "classification":
        raise SettingError(
            "margin, entropy, bald, batchbald and badge need classes, and the task is regression. "
            "Choose another strategy, or set the task to classification."
        )


def narrow_margin(query: Query, rows: Tensor) -> Tensor:
    """One less the lead of the likeliest class over the next, (rows, 1)."""
    _require_classes(query)
    first, second = _votes(query, rows).mean(1).topk(2).values.split(1, dim=1)
    return 1 - first + second


def entropy(query: Query, rows: Tensor) -> Tensor:
    """Of the predicted probabilities, (rows, 1)."""
    _require_classes(query)
    return torch.special.entr(_votes(query, rows).mean(1)).sum(1, keepdim=True)


def pass_probabilities(query: Query, rows: Tensor) -> Tensor:
    """Each dropout pass's probabilities, (rows, passes, classes). All rows share a pass's mask."""
    _require_classes(query)
    return from_passes(query, rows, PAPER_PASSES, lambda probabilities: probabilities)


def embedding(query: Query, rows: Tensor) -> Tensor:
    """What the first network's last linear layer takes in."""

    def compute(chunk: Tensor) -> Tensor:
        hidden = query.committee[0].tangents(chunk, torch.ones_like)[-1][0]
        return hidden if hidden.ndim == 2 else hidden.flatten(1, -2).mean(1)

    return by_chunks(rows, 2048, compute)


def last_gradient(query: Query, rows: Tensor) -> Tensor:
    """The two factors of the loss's gradient by the last layer's weights, at the likeliest class:
    first p less that class's one-hot vector, and then the embedding."""
    _require_classes(query)
    p = as_predictions(query.committee[0].predict(rows), query.task)
    errors = p.scatter_add(1, p.argmax(1, keepdim=True), -torch.ones_like(p))
    return torch.cat([errors, embedding(query, rows)], 1)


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
    return sketch_gradients(
        query.committee, rows, width=query.settings.sketch, seed=query.seed, task=query.task
    )

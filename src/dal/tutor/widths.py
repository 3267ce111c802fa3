"""Intervals for a small network: a second output learns how large the teacher's errors are."""

import numpy as np
import torch
from torch.nn import functional

from dal.arrays import Arrays
from dal.nets.sparse import SparseNetwork
from dal.surrogates.intervals import ErrorModel
from dal.surrogates.protocol import LEVEL
from dal.tutor.data import TrainingData
from dal.tutor.fitting import predictions
from dal.tutor.teachers import Teacher

_TINY = 1e-30


def add_to_lessons(parts: dict[str, Arrays], data: TrainingData, teacher: Teacher) -> list[float]:
    """Give each lesson a second label. Returns the gain and the factor that turn the student's
    second output into the teacher's half-width: factor * exp(gain * output)."""
    errors = np.abs(teacher.held_out - data.y[teacher.checked])[:, 0]
    signs = np.column_stack([teacher.held_out, data.x[teacher.checked]])
    sizes = ErrorModel.fit(signs, errors, data.seed)
    unit, amount = max(sizes.mean_error, 1e-6), data.target.loss == "poisson"
    for part in parts.values():
        size = sizes.scale(np.column_stack([part["y"], part["x"]])) + 1e-9
        # Either way, a miss in the width costs the student about as much as one in the mean.
        part["y"] = np.column_stack([part["y"], size if amount else unit * np.log(size / unit)])
    factor = sizes.factor(LEVEL) * getattr(data.target, "scale", 1.0)
    return [1.0, factor] if amount else [1 / unit, factor * unit]


def finished(
    network: SparseNetwork, data: TrainingData, width: list[float] | None, growth: float
) -> SparseNetwork:
    """A copy whose second output is the logarithm of the interval's half-width.

    `growth` is its error over the teacher's. A network that was taught no `width` gets a constant
    one from its validation errors.
    """
    graph = network.copy()
    if width is None:
        errors = predictions(graph, data, data.x[data.validation]) - data.labels[data.validation]
        gain, factor = 0.0, float(np.quantile(np.abs(errors), LEVEL, method="higher"))
        weight, mask = (functional.pad(m, (0, 0, 0, 1)) for m in (graph.weight, graph.mask))
        bias, linear = (torch.cat([part, part[-1:]]) for part in (graph.bias, graph.linear))
        graph = SparseNetwork(weight, mask, bias, linear, [*graph.bounds[:-1], len(bias)])
    else:
        gain, factor = width[0], width[1] * growth
    graph.weight[-1] *= gain
    graph.bias[-1] = gain * graph.bias[-1] + float(np.log(factor + _TINY))
    return graph

"""Intervals for a small network: a second output learns how large the teacher's errors are."""

import numpy as np
import torch
from torch.nn import functional

from dal.arrays import Arrays
from dal.nets.sparse import SparseNetwork
from dal.surrogates.intervals import ErrorModel
from dal.surrogates.protocol import LEVEL
from dal.tutor.data import TrainingData
from dal.tutor.teachers import Teacher


def add_width_labels(parts: dict[str, Arrays], data: TrainingData, teacher: Teacher) -> list[float]:
    """Append the scale of the teacher's error to each part's labels.

    Returns [gain, factor]: the teacher's half-width is factor * exp(gain * second output).
    """
    errors = np.abs(teacher.held_out - data.y[teacher.checked])[:, 0]
    covariates = np.column_stack([teacher.held_out, data.x[teacher.checked]])
    error_model = ErrorModel.fit(covariates, errors, data.seed)
    unit = max(error_model.mean_error, 1e-6)
    poisson = data.target.loss == "poisson"
    for part in parts.values():
        scale = error_model.scale(np.column_stack([part["y"], part["x"]])) + 1e-9
        # In both codings, an error in the width costs about as much loss as one in the mean.
        label = scale if poisson else unit * np.log(scale / unit)
        part["y"] = np.column_stack([part["y"], label])
    factor = error_model.factor(LEVEL) * getattr(data.target, "scale", 1.0)
    if teacher.expected_error:  # actively chosen rows are harder than the rows to come
        held_out_error = data.error(data.target.restore(teacher.held_out), teacher.checked)
        factor *= teacher.expected_error / (held_out_error or 1.0)
    return [1.0, factor] if poisson else [1 / unit, factor * unit]


def with_half_width(network: SparseNetwork, gain: float, factor: float) -> SparseNetwork:
    """A copy whose second output z is replaced by log(factor * exp(gain * z)).

    A network with one output gets a second, and its half-width is the constant `factor`.
    """
    network = network.copy()
    if len(network.bias) - network.hidden == 1:
        network = SparseNetwork(
            weight=functional.pad(network.weight, (0, 0, 0, 1)),
            mask=functional.pad(network.mask, (0, 0, 0, 1)),
            bias=functional.pad(network.bias, (0, 1)),
            linear=torch.cat([network.linear, network.linear[-1:]]),
            bounds=[*network.bounds[:-1], network.bounds[-1] + 1],
        )
    network.weight[-1] *= gain
    network.bias[-1] = gain * network.bias[-1] + float(np.log(factor + 1e-30))
    return network if gain else network.compacted()

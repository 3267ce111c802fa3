"""A small network's part of an ONNX graph."""

from itertools import pairwise

import numpy as np

from dal.features.column import Column
from dal.features.numbers import Number
from dal.features.targets import ClassificationTarget
from dal.models.export.onnx_graph import Graph
from dal.models.network import MAX_LOG_WIDTH, NetworkModel
from dal.nets.sparse import SparseNetwork


def _encoded(add: Graph, column: Column, cells: str) -> list[str]:
    if column.exported_as == "level":
        return [add.cast(add("Equal", cells, [list(range(column.width))]), np.float32)]
    assert isinstance(column, Number)
    centred = add("Sub", cells, float(column.centre))
    scaled = add.cast(add("Div", centred, float(column.scale)), np.float32)
    empty = add("IsNaN", scaled)
    value = add("Where", empty, np.float32(0), add("Asinh", scaled) if column.squashed else scaled)
    return [value, add.cast(empty, np.float32)] if column.gaps else [value]


def _outputs(add: Graph, network: SparseNetwork, values: str) -> str:
    """The network's outputs. Only active weights are stored, and become matrices on loading."""
    arrays = network.arrays()
    neurons = np.repeat(np.arange(len(arrays["biases"])), np.diff(arrays["starts"]))
    for start, end in pairwise(network.bounds):
        own = slice(arrays["starts"][start], arrays["starts"][end])
        shape = [network.inputs + start, end - start]
        places = arrays["sources"][own].astype(np.int32) * shape[1] + (neurons[own] - start)
        zeros = add("ConstantOfShape", [shape[0] * shape[1]])
        flat = add("ScatterElements", zeros, places.astype(np.int32), arrays["weights"][own])
        sums = add("Gemm", values, add("Reshape", flat, shape), arrays["biases"][start:end])
        if end < len(arrays["biases"]):
            floors = np.where(arrays["linear"][start:end], -np.inf, 0).astype(np.float32)
            values = add("Concat", values, add("Max", sums, floors), axis=1)
    return sums


def add_network(add: Graph, model: NetworkModel, cells: list[str]) -> tuple[str, str]:
    """The prediction and its half-width before any bounds, or the likeliest class's position and
    the probabilities, from each column's numbers or level codes, (rows, 1)."""
    pairs = zip(model.columns, cells, strict=True)
    inputs = [part for column, own in pairs for part in _encoded(add, column, own)]
    outputs = _outputs(add, model.network, add("Concat", *inputs, axis=1))
    target = model.target
    if isinstance(target, ClassificationTarget):
        return add("ArgMax", outputs, axis=1, keepdims=0), add("Softmax", outputs, axis=1)
    outputs = add.cast(outputs, np.float64)
    value, log_width = (add("Gather", outputs, index, axis=1) for index in (0, 1))
    if target.ceiling is None:
        value = add("Add", add("Mul", value, float(target.scale)), float(target.centre))
    else:
        value = add("Mul", add("Exp", value), float(target.scale))
        value = add("Min", value, float(target.ceiling))
    return value, add("Exp", add("Min", log_width, MAX_LOG_WIDTH))

"""A model as an ONNX graph, with one input for each column of the table."""

import json
from functools import reduce
from importlib.util import find_spec
from typing import Any

import numpy as np

from dal.errors import MissingExtraError
from dal.features.categories import Category, name_of
from dal.features.column import Column
from dal.features.numbers import Number
from dal.models.bundle import Bundle
from dal.models.export.onnx_gp import add_gp
from dal.models.export.onnx_graph import Graph
from dal.models.export.onnx_network import add_network
from dal.models.network import NetworkModel

OPSET = 17
OUTSIDE, CAPPED = 1, 2  # as in C


def _output_names(model: Bundle) -> dict[str, tuple[str, str]]:
    names = {}
    for target, own in model.targets.items():
        tag = f"_{target}" if len(model.targets) > 1 else ""
        second = "uncertainty" if own.classes is None else "probabilities"
        names[target] = f"prediction{tag}", f"{second}{tag}"
    return names


def _outside(add: Graph, column: Column, cells: str) -> str:
    """Whether each cell, (rows, 1), is unlike those that the model saw."""
    if not isinstance(column, Number):
        return add("Less", cells, -1)
    below, above = add("Less", cells, float(column.low)), add("Greater", cells, float(column.high))
    beyond = add("Or", below, above)
    return beyond if column.gaps else add("Or", beyond, add("IsNaN", cells))


def _add_status(add: Graph, model: Bundle, cells: list[str]) -> None:
    def flag(masks: list[str], value: int) -> str:
        either = reduce(lambda first, second: add("Or", first, second), masks)
        return add("Mul", add.cast(add("Reshape", either, [-1]), np.int64), value)

    pairs = zip(model.schema.columns, cells, strict=True)
    status = flag([_outside(add, column, own) for column, own in pairs], OUTSIDE)
    capped = [
        add("GreaterOrEqual", _output_names(model)[target][0], float(own.ceiling))
        for target, own in model.targets.items()
        if own.ceiling is not None
    ]
    add("Add", status, flag(capped, CAPPED) if capped else 0, out="status")


def as_onnx(model: Bundle, *, status: bool = False) -> bytes:
    """With `status`, a last output holds OUTSIDE and CAPPED as they apply to each row."""
    if not find_spec("onnx"):
        raise MissingExtraError("--format onnx", "onnx")
    from onnx import TensorProto, checker, helper

    def vector(name: str, kind: int, *shape: int) -> Any:
        return helper.make_tensor_value_info(name, kind, ["rows", *shape])

    results = _output_names(model)
    taken = [name for pair in results.values() for name in pair] + ["status"] * status
    names = [f"{name} (table)" if name in taken else name for name in model.schema.names]
    add, inputs, cells = Graph(names), [], []
    for name, column in zip(names, model.schema.columns, strict=True):
        own = add("Reshape", name, [-1, 1])
        is_text = isinstance(column, Category)
        cells.append(add.level_codes(own, column) if isinstance(column, Category) else own)
        inputs.append(vector(name, TensorProto.STRING if is_text else TensorProto.DOUBLE))

    outputs, about = [], {"target": next(iter(model.targets))}
    for target, part in model.targets.items():
        if isinstance(part, NetworkModel):
            first, second = add_network(add, part, cells)
        else:
            first, second = add_gp(add, part, cells)
        first_name, second_name = results[target]
        tag = first_name.removeprefix("prediction")
        if part.classes is None:
            outputs += [vector(name, TensorProto.DOUBLE) for name in results[target]]
        else:
            classes = [name_of(name) for name in part.classes]
            about[f"classes{tag}"] = json.dumps(classes)
            first = add("Gather", np.array(classes, dtype=object), first)
            outputs.append(vector(first_name, TensorProto.STRING))
            outputs.append(vector(second_name, TensorProto.FLOAT, len(classes)))
        if part.ceiling is not None:
            about[f"ceiling{tag}"] = repr(part.ceiling)
        add("Identity", first, out=first_name)
        add("Identity", second, out=second_name)
    if status:
        _add_status(add, model, cells)
        outputs.append(vector("status", TensorProto.INT64))

    graph = helper.make_graph(add.nodes, "dal", inputs, outputs, add.constants)
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 2)]
    exported = helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="dal")
    helper.set_model_props(exported, about)
    checker.check_model(exported)
    return exported.SerializeToString()

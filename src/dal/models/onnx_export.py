"""A model as an ONNX graph, with one input for each column of the table."""

import json
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np

from dal.errors import MissingExtraError
from dal.features.categories import Category, name_of
from dal.features.numbers import Number
from dal.features.targets import ClassificationTarget
from dal.models.saved import SavedModel

OPSET = 17


class _Builder:
    """Each call adds a node, and gives the name of its result. Arrays become constants."""

    def __init__(self, taken: list[str]) -> None:
        import onnx

        self.onnx, self.prefix = onnx, "_" * (1 + max(len(n) - len(n.lstrip("_")) for n in taken))
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, kind: str, *inputs: Any, out: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        out = out or f"{self.prefix}v{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [out], **attributes))
        return out

    def _constant(self, value: Any) -> str:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def as_float(self, value: str) -> str:
        return self("Cast", value, to=self.onnx.TensorProto.FLOAT)


def _encoded(add: _Builder, column: Number | Category, name: str) -> list[str]:
    cells = add("Reshape", name, [-1, 1])
    if isinstance(column, Category):
        codes = list(range(column.width))
        options: dict[str, Any] = {
            "keys_strings": column.levels,
            "values_int64s": codes,
            "default_int64": -1,
        }
        code = add("LabelEncoder", cells, domain="ai.onnx.ml", **options)
        return [add.as_float(add("Equal", code, [codes]))]
    scaled = add.as_float(add("Div", add("Sub", cells, column.centre), column.scale))
    empty = add("IsNaN", scaled)
    value = add("Where", empty, np.float32(0), add("Asinh", scaled) if column.squashed else scaled)
    return [value, add.as_float(empty)] if column.gaps else [value]


def _network(add: _Builder, model: SavedModel, values: str) -> str:
    """A stage's weights are kept as its active links, and scattered into a matrix on loading."""
    saved, inputs = model.network.arrays(), model.network.inputs
    neurons = np.repeat(np.arange(len(saved["biases"])), np.diff(saved["starts"]))
    for start, end in pairwise(saved["bounds"].tolist()):
        own, shape = slice(*saved["starts"][[start, end]]), [inputs + start, end - start]
        places = saved["sources"][own].astype(np.int32) * shape[1] + (neurons[own] - start)
        zeros = add("ConstantOfShape", [shape[0] * shape[1]])
        flat = add("ScatterElements", zeros, places.astype(np.int32), saved["weights"][own])
        sums = add("Gemm", values, add("Reshape", flat, shape), saved["biases"][start:end])
        if end < len(saved["biases"]):
            floors = np.where(saved["linear"][start:end], -np.inf, 0).astype(np.float32)
            values = add("Concat", values, add("Max", sums, floors), axis=1)
    return sums


def as_onnx(model: SavedModel) -> bytes:
    if not find_spec("onnx"):
        raise MissingExtraError("--format onnx", "onnx")
    from onnx import TensorProto, checker, helper

    target, columns = model.target, model.encoder.columns
    results = [
        "prediction",
        "probabilities" if isinstance(target, ClassificationTarget) else "uncertainty",
    ]
    names = [f"{c.name} (table)" if c.name in results else c.name for c in columns]
    add = _Builder(names)
    parts = [
        part for c, name in zip(columns, names, strict=True) for part in _encoded(add, c, name)
    ]
    sums = _network(add, model, add("Concat", *parts, axis=1))
    about = {"target": model.target_name}
    outputs: list[tuple[int, list[Any]]]
    if isinstance(target, ClassificationTarget):
        classes = [name_of(name) for name in target.names]
        about["classes"] = json.dumps(classes)
        add("Softmax", sums, axis=1, out=results[1])
        add(
            "Gather",
            np.array(classes, dtype=object),
            add("ArgMax", sums, axis=1, keepdims=0),
            out=results[0],
        )
        outputs = [(TensorProto.STRING, ["rows"]), (TensorProto.FLOAT, ["rows", len(classes)])]
    else:
        wide = add("Cast", sums, to=TensorProto.DOUBLE)
        value, width = (add("Gather", wide, index, axis=1) for index in (0, 1))
        if target.ceiling is not None:
            value = add("Exp", add("Min", value, np.log(target.ceiling / target.scale)))
        add("Add", add("Mul", value, target.scale), target.centre, out=results[0])
        add("Exp", add("Min", width, 80.0), out=results[1])
        outputs = [(TensorProto.DOUBLE, ["rows"])] * 2
    kinds = [TensorProto.STRING if isinstance(c, Category) else TensorProto.DOUBLE for c in columns]
    graph = helper.make_graph(
        add.nodes,
        "dal",
        [
            helper.make_tensor_value_info(n, kind, ["rows"])
            for n, kind in zip(names, kinds, strict=True)
        ],
        [
            helper.make_tensor_value_info(n, *output)
            for n, output in zip(results, outputs, strict=True)
        ],
        add.constants,
    )
    sets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 2)]
    exported = helper.make_model(graph, opset_imports=sets, ir_version=8, producer_name="dal")
    helper.set_model_props(exported, about)
    checker.check_model(exported)
    return exported.SerializeToString()

"""A model as an ONNX graph, with one input for each column of the table."""

import json
from collections.abc import Mapping
from functools import reduce
from importlib.util import find_spec
from typing import Any

import numpy as np

from dal.errors import MissingExtraError
from dal.features.categories import Category, name_of
from dal.features.column import Column
from dal.features.numbers import Number
from dal.models.bundle import Bundle, TargetModel
from dal.models.export.onnx_gp import add_gp
from dal.models.export.onnx_graph import Graph
from dal.models.export.onnx_interval import add_interval
from dal.models.export.onnx_network import add_network
from dal.models.export.spellings import ZEROS, level_patterns, missing_numbers, white_space
from dal.models.network import NetworkModel
from dal.surrogates.curves import Basis
from dal.surrogates.protocol import SIGMAS

OPSET, TEXT_OPSET = 17, 20  # categories need RegexFullMatch, of the later one
OUTSIDE, CAPPED = 1, 2  # as in C


def _output_names(model: Bundle) -> dict[str, tuple[str, str]]:
    names = {}
    for target, own in model.targets.items():
        tag = f"_{target}" if len(model.targets) > 1 else ""
        second = "uncertainty" if own.classes is None else "probabilities"
        names[target] = f"prediction{tag}", f"{second}{tag}"
    return names | {name: (f"prediction_{name}", f"uncertainty_{name}") for name in model.curves}


def _add_part(
    add: Graph, part: TargetModel, cells: list[str], capped: list[str]
) -> tuple[str, str]:
    """Its two outputs. Where it may reach a ceiling, `capped` gets that mask."""
    if not isinstance(part, NetworkModel):
        return add_gp(add, part, cells)
    first, second = add_network(add, part, cells)
    if part.ceiling is not None:
        capped.append(add("GreaterOrEqual", first, float(part.ceiling)))
    return (first, second) if part.classes else add_interval(add, part.transform, first, second)


def _add_curve(
    add: Graph, basis: Basis, parts: list[tuple[str, str]], out: tuple[str, str]
) -> None:
    scores, widths = (
        add("Concat", *(add("Reshape", own, [-1, 1]) for own in side), axis=1)
        for side in zip(*parts, strict=True)
    )
    add("Add", add("MatMul", scores, basis.vectors), basis.mean, out=out[0])
    squares = add("MatMul", add("Mul", widths, widths), basis.vectors**2)
    add("Sqrt", add("Add", squares, SIGMAS**2 * basis.rest), out=out[1])


def _as_regex(patterns: list[str]) -> str:
    def escaped(character: str) -> str:
        return character if character.isalnum() else f"\\x{{{ord(character):x}}}"

    space = f"[{''.join(map(escaped, white_space()))}]"
    special = {ZEROS: "0*", " ": f"{space}+"}
    options = ("".join(special.get(c) or escaped(c) for c in pattern) for pattern in patterns)
    return f"{space}*({'|'.join(options)}){space}*"


def _level_codes(add: Graph, column: Category, texts: str, reading: Mapping[str, Any]) -> str:
    """Each text's position among the levels: -1 if it is empty, and -2 if it is unknown."""
    by_code: dict[int, list[str]] = {}
    for pattern, code in level_patterns(column, reading):
        by_code.setdefault(code, []).append(pattern)
    respelt = add.constant(-2)
    for code, patterns in by_code.items():
        matches = add("RegexFullMatch", texts, pattern=_as_regex(patterns))
        respelt = add("Where", matches, code, respelt)
    codes = {"": -1} | {level: code for code, level in enumerate(column.levels)}
    table: dict[str, Any] = {"keys_strings": [*codes], "values_int64s": [*codes.values()]}
    exact = add("LabelEncoder", texts, domain="ai.onnx.ml", default_int64=-2, **table)
    return add("Where", add("Equal", exact, -2), respelt, exact)


def _cells(add: Graph, column: Column, name: str, reading: Mapping[str, Any]) -> str:
    """An input as level codes, or as numbers with NaN for each missing one, (rows, 1)."""
    cells = add("Reshape", name, [-1, 1])
    if isinstance(column, Category):
        return _level_codes(add, column, cells, reading)
    for code in missing_numbers(column, reading):
        cells = add("Where", add("Equal", cells, code), np.nan, cells)
    return cells


def _outside(add: Graph, column: Column, cells: str) -> str:
    """Whether each cell, (rows, 1), is unlike those that the model saw."""
    if not isinstance(column, Number):
        return add("Less", cells, -1)
    below, above = add("Less", cells, float(column.low)), add("Greater", cells, float(column.high))
    beyond = add("Or", below, above)
    return beyond if column.gaps else add("Or", beyond, add("IsNaN", cells))


def _add_status(add: Graph, model: Bundle, cells: list[str], capped: list[str]) -> None:
    def flag(masks: list[str], value: int) -> str:
        either = reduce(lambda first, second: add("Or", first, second), masks)
        return add("Mul", add.cast(add("Reshape", either, [-1]), np.int64), value)

    pairs = zip(model.schema.columns, cells, strict=True)
    status = flag([_outside(add, column, own) for column, own in pairs], OUTSIDE)
    add("Add", status, flag(capped, CAPPED) if capped else 0, out="status")


def as_onnx(model: Bundle, *, status: bool = False) -> bytes:
    """The serialised graph. With `status`, a last output holds each row's OUTSIDE and CAPPED."""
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
        is_text = isinstance(column, Category)
        cells.append(_cells(add, column, name, model.reading))
        inputs.append(vector(name, TensorProto.STRING if is_text else TensorProto.DOUBLE))

    outputs, capped, about = [], list[str](), {"target": next(iter(results))}
    for target, part in model.targets.items():
        first, second = _add_part(add, part, cells, capped)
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
    for name, (basis, components, _) in model.curves.items():
        parts = [_add_part(add, own, cells, capped) for own in components]
        _add_curve(add, basis, parts, results[name])
        outputs += [vector(own, TensorProto.DOUBLE, len(basis.points)) for own in results[name]]
        about[f"points_{name}"] = json.dumps(list(basis.points))
    if status:
        _add_status(add, model, cells, capped)
        outputs.append(vector("status", TensorProto.INT64))

    graph = helper.make_graph(add.nodes, "dal", inputs, outputs, add.constants)
    has_text = any(isinstance(column, Category) for column in model.schema.columns)
    versions = {"": TEXT_OPSET if has_text else OPSET, "ai.onnx.ml": 2}
    opsets = [helper.make_opsetid(*pair) for pair in versions.items()]
    ir = helper.find_min_ir_version_for(opsets)
    exported = helper.make_model(graph, opset_imports=opsets, ir_version=ir, producer_name="dal")
    helper.set_model_props(exported, about)
    checker.check_model(exported)
    return exported.SerializeToString()

"""A Gaussian process's part of an ONNX graph, all in float64.

onnxruntime has no asinh, cos or acos in float64, so logarithms and Chebyshev's recurrence stand in.
"""

from functools import reduce

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from dal.models.export.gp_tables import MemberTables, channel_codes, member_tables, outlier_tables
from dal.models.export.onnx_graph import Graph
from dal.models.export.onnx_interval import add_interval
from dal.models.gaussian_process import GaussianProcessModel
from dal.surrogates.gp.kernel import CONSTANT, REACH


def _sum(add: Graph, terms: list[str]) -> str:
    return reduce(lambda first, second: add("Add", first, second), terms)


def _square(add: Graph, value: str) -> str:
    return add("Mul", value, value)


def _squared_norm(add: Graph, rows: str) -> str:
    return add("ReduceSum", _square(add, rows), [1])


def _units(add: Graph, model: GaussianProcessModel, cells: list[str]) -> str:
    """The numbers in [0, 1], (rows, numbers)."""
    inputs = model.mixture.inputs
    scaling = inputs.scaling
    numbers = add("Concat", *(cells[index] for index in inputs.numbers), axis=1)
    filled = add("Where", add("IsNaN", numbers), scaling.fill, numbers)
    z = add("Div", add("Sub", filled, scaling.centre), scaling.width)
    hypotenuse = add("Sqrt", add("Add", _square(add, z), 1.0))
    asinh = add("Mul", add("Sign", z), add("Log", add("Add", add("Abs", z), hypotenuse)))
    return add("Div", add("Sub", asinh, scaling.low), scaling.span)


def _matches(add: Graph, model: GaussianProcessModel, cells: list[str]) -> list[str]:
    """For each channel, 1 where a row's code is a labelled row's, (rows, labels)."""
    matches = []
    for (index, kind), codes in zip(
        model.mixture.inputs.channels, channel_codes(model).T, strict=True
    ):
        if kind == "gap":
            own = add.cast(add("IsNaN", cells[index]), np.int64)
        else:
            own = add("Max", cells[index], -1)
        matches.append(add.cast(add("Equal", own, codes[None]), np.float64))
    return matches


def _warped(add: Graph, units: str, warps: np.ndarray) -> str:
    inside = add("Clip", units, 0.0, 1.0)
    growth = np.expm1(warps)
    argument = add("Add", add("Mul", inside, growth), 1.0)
    beyond = add("Div", add("Mul", add("Sub", units, inside), growth), argument)
    return add("Div", add("Add", add("Log", argument), beyond), warps)


def _numbers_part(add: Graph, member: MemberTables, units: str) -> tuple[str, str, str]:
    """What the numbers add to r^2 and to the kernel, (rows, labels), and to its diagonal."""
    centred = add("Sub", _warped(add, units, member.warps), 0.5)
    coordinates = add("Mul", centred, member.rates[None])
    labelled = (member.warped - 0.5) * member.rates
    norms = add("Add", _squared_norm(add, coordinates), (labelled**2).sum(1))
    squares = add("Add", add("MatMul", coordinates, -2 * labelled.T), norms)

    degrees = member.spectrum.shape[1]
    t = add("Clip", add("Div", centred, REACH), -1.0, 1.0)
    twice = add("Add", t, t)
    polynomials = [add.constant(1.0), t]
    while len(polynomials) <= degrees:
        polynomials.append(add("Sub", add("Mul", twice, polynomials[-1]), polynomials[-2]))
    basis = add("Concat", *polynomials[1:], axis=1)  # by degree, and within that by column
    labelled = chebvander(((member.warped - 0.5) / REACH).clip(-1, 1), degrees)[..., 1:]
    weighted = (labelled * member.spectrum).T.reshape(-1, len(labelled))
    diagonal = add("MatMul", _square(add, basis), member.spectrum.T.reshape(-1, 1))
    return squares, add("MatMul", basis, weighted), diagonal


def _member(
    add: Graph, member: MemberTables, units: str | None, matches: list[str]
) -> tuple[str, str]:
    """A member's prediction less the least label, and a measurement's variance, each (rows, 1)."""
    squares = [add.constant(member.penalties.sum())]
    additive = [add.constant(CONSTANT)]
    prior = add.constant(member.diagonal)
    if units is not None:
        own_squares, own_additive, own_diagonal = _numbers_part(add, member, units)
        squares.append(own_squares)
        additive.append(own_additive)
        prior = add("Add", prior, own_diagonal)
    for match, penalty, effect in zip(matches, member.penalties, member.effects, strict=True):
        squares.append(add("Mul", match, -penalty))
        additive.append(add("Mul", match, effect))

    a, b, c = member.shape
    r2 = add("Max", _sum(add, squares), 0.0)
    ar = add("Mul", add("Sqrt", r2), a)
    polynomial = add("Add", add("Add", ar, add("Mul", r2, c)), 1.0)
    decay = add("Exp", add("Max", add("Sub", add("Mul", r2, -b), ar), -200.0))
    joint = add("Mul", add("Mul", polynomial, decay), member.signal)
    kernel = _sum(add, [*additive, joint])

    exponent = add("MatMul", kernel, member.gain * member.alpha[:, None])
    exponent = add("Add", exponent, member.offset)
    bent = add("Min", exponent, member.straight_from)
    growth = add("Mul", add("Exp", bent), member.unit)
    line = add("Add", add("Sub", exponent, bent), 1.0)
    value = add("Sub", add("Mul", growth, line), member.unit)

    explained = _squared_norm(add, add("MatMul", kernel, member.root.T))
    latent = add("Add", add("Max", add("Sub", prior, explained), 0.0), member.noise)
    return value, add("Mul", _square(add, add("Mul", growth, member.gain)), latent)


def add_gp(add: Graph, model: GaussianProcessModel, cells: list[str]) -> tuple[str, str]:
    """The prediction and its half-width, from each column's numbers or level codes, (rows, 1)."""
    units = _units(add, model, cells) if model.mixture.inputs.numbers else None
    matches = _matches(add, model, cells)
    if units is None and not matches:  # no column varies, so all rows get the same
        constant = model.predict(model.mixture.x[:1])
        rows = add("Shape", cells[0], end=1)
        return add("Expand", constant[0], rows), add("Expand", constant[1], rows)
    parts = [_member(add, member, units, matches) for member in member_tables(model)]
    values = add("Concat", *(value for value, _ in parts), axis=1)
    variances = add("Concat", *(variance for _, variance in parts), axis=1)
    weights = model.mixture.weights.numpy()
    mean = add("ReduceSum", add("Mul", values, weights), [1])
    variances = add("Add", variances, _square(add, add("Sub", values, mean)))
    deviation = add("Sqrt", add("ReduceSum", add("Mul", variances, weights), [1]))
    mean = add("Add", mean, float(model.mixture.label_warp.low))
    half = add("Mul", deviation, float(model.readout.factor))
    centre, half = add_interval(add, model.readout.transform, mean, half)
    for row, (own_units, _, miss, reach) in zip(
        model.readout.rows, outlier_tables(model), strict=True
    ):
        squares = [add("Sub", 1.0, add("Gather", own, [int(row)], axis=1)) for own in matches]
        if units is not None:
            squares.append(_squared_norm(add, add("Sub", units, np.array(own_units))))
        nearness = add("Max", add("Sub", 1.0, add("Div", _sum(add, squares), reach)), 0.0)
        half = add("Add", half, add("Mul", _square(add, nearness), miss))
    return add("Reshape", centre, [-1]), add("Reshape", half, [-1])

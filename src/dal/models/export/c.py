"""A model as one C99 file that needs no library and no heap, and a header for it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from dal.errors import SettingError
from dal.features.categories import Category, name_of
from dal.features.column import Column
from dal.models.bundle import Bundle
from dal.models.export.gp_tables import channel_codes, member_tables, outlier_tables
from dal.models.export.spellings import ZEROS, level_patterns, missing_numbers, white_space
from dal.models.gaussian_process import GaussianProcessModel
from dal.models.network import MAX_LOG_WIDTH, NetworkModel
from dal.models.prediction import column_names, curve_column_names
from dal.surrogates.gp.kernel import CONSTANT, REACH
from dal.surrogates.protocol import LEVEL, SIGMAS
from dal.surrogates.transform import HUGE, one_sided


def c_string(text: str) -> str:
    """A literal in which all but plain characters are octal escapes, so that text stays text."""
    plain = b" _-.,:()"
    spelt = (chr(b) if bytes([b]).isalnum() or b in plain else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(spelt)}"'


def _floats(values: Iterable[float]) -> list[str]:
    return [
        np.format_float_scientific(np.float32(value), unique=True, trim="0") + "f"
        for value in values
    ]


def _listed(items: Iterable[Any]) -> str:
    """An array's items, in indented lines of at most 100 characters."""
    texts = list(map(str, items))
    count = max(1, 96 // (2 + max(map(len, texts))))
    return ",\n    ".join(", ".join(texts[at : at + count]) for at in range(0, len(texts), count))


@dataclass(frozen=True)
class _Input:
    """One of a network's inputs: a scaled number (`level` None), its gap flag (-1), or a level."""

    index: int
    column: Column
    level: int | None


def _network_tables(model: NetworkModel) -> dict[str, Any]:
    """The active weights, with their sources numbered among only the inputs that are read."""
    arrays, inputs = model.network.arrays(), []
    for index, column in enumerate(model.columns):
        is_level = column.exported_as == "level"
        levels = range(column.width) if is_level else [None, -1][: column.width]
        inputs += [_Input(index, column, level) for level in levels]
    read = np.unique(arrays["sources"][arrays["sources"] < len(inputs)])
    slots = np.r_[read, len(inputs) + np.arange(len(arrays["biases"]))]
    short = max(len(slots), len(arrays["weights"])) < 65_536
    return {
        "inputs": [inputs[place] for place in read],
        "starts": arrays["starts"].tolist(),
        "sources": np.searchsorted(slots, arrays["sources"]).tolist() or [0],
        "weights": _floats(arrays["weights"].tolist() or [0.0]),
        "biases": _floats(arrays["biases"]),
        "linear": arrays["linear"].astype(int).tolist(),
        "index_type": "unsigned short" if short else "unsigned long",
        "max_log_width": MAX_LOG_WIDTH,
    }


def _doubles(values: Any) -> list[str]:
    return list(map(repr, np.ravel(values).tolist()))


def _gp_tables(model: GaussianProcessModel) -> dict[str, Any]:
    inputs, members = model.mixture.inputs, member_tables(model)
    scalars = ["weight", "signal", "noise", "diagonal", "unit", "offset", "gain", "straight_from"]
    triangle = np.tril_indices(len(model.mixture.x))
    arrays: dict[str, list[list[str]]] = {}
    for member in members:
        own = {
            "scalars": [getattr(member, name) for name in scalars],
            "shape": member.shape,
            "warps": member.warps,
            "rises": np.expm1(member.warps),
            "rates": member.rates,
            "spectrum": member.spectrum,
            "penalties": member.penalties,
            "effects": member.effects,
            "labelled": member.warped,
            "alpha": member.alpha,
            "root": member.root[triangle],
        }
        for name, values in own.items():
            if doubles := _doubles(values):  # C has no empty arrays
                arrays.setdefault(name, []).append(doubles)
    scaling = inputs.scaling
    fields = scaling.fill, scaling.centre, scaling.width, scaling.low, scaling.span
    return {
        "members": len(members),
        "labels": len(model.mixture.x),
        "degrees": members[0].spectrum.shape[1],
        "numbers": list(zip(inputs.numbers, *map(_doubles, fields), strict=True)),
        "channels": inputs.channels,
        "codes": channel_codes(model).ravel().tolist(),
        "scalars": scalars,
        "arrays": arrays,
        "low": model.mixture.label_warp.low,
        "outliers": outlier_tables(model),
        "reach": REACH,
        "constant": CONSTANT,
    }


def _render(template: str, model: Bundle, prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise SettingError(
            f"The prefix {prefix!r} cannot begin a name in C. Use a letter, and then letters, "
            "digits or underscores."
        )
    prefix = prefix.rstrip("_")
    offsets, curves = [], []
    outputs: list[str] = []
    classes: list[str] = []
    for name, own in model.targets.items():
        offsets.append(len(outputs))
        names = column_names(name, own.classes, several=len(model.targets) > 1)
        outputs += names if own.classes is None else names[1:]
        classes += map(name_of, own.classes or [])
    first = len(offsets)
    for basis, components, _ in model.curves.values():
        rows = np.c_[basis.mean, SIGMAS**2 * basis.rest, basis.vectors.T]
        parts = range(first, first := first + len(components))
        curves.append(
            {"offset": len(outputs), "parts": parts, "points": len(rows), "basis": _doubles(rows)}
        )
        outputs += curve_column_names(basis.points)
    targets = [
        {
            "model": own,
            "tables": _network_tables(own) if isinstance(own, NetworkModel) else _gp_tables(own),
        }
        for own in model.parts
    ]
    environment = Environment(
        loader=PackageLoader("dal.models.export", "."),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"c_string": c_string, "listed": _listed}
    columns = model.schema.columns
    categories = {at: own for at, own in enumerate(columns) if isinstance(own, Category)}
    return environment.get_template(template).render(
        p=prefix,
        P=prefix.upper(),
        columns=columns,
        patterns={at: level_patterns(own, model.reading) for at, own in categories.items()},
        missing=[missing_numbers(column, model.reading) for column in columns],
        white_space=white_space(),
        zeros=ZEROS,
        huge=HUGE,
        one_sided=one_sided(LEVEL),
        targets=targets,
        offsets=offsets,
        curves=curves,
        outputs=outputs,
        classes=classes if len(targets) == 1 else [],
        cost=model.cost,
    )


def as_c(model: Bundle, prefix: str = "dal") -> str:
    return _render("model.c.jinja", model, prefix)


def as_header(model: Bundle, prefix: str = "dal") -> str:
    return _render("model.h.jinja", model, prefix)

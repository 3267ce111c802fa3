"""A model as one C99 file that needs no library and no heap, and visits only active weights."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader

from dal.features.categories import Category, name_of
from dal.features.numbers import Number
from dal.features.targets import ClassificationTarget
from dal.models.saved import SavedModel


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


@dataclass(frozen=True)
class _Input:
    """One of the network's inputs that some link reads. `level` is -1 for a gap flag."""

    column: int
    source: Number | Category
    level: int | None


def as_c(model: SavedModel) -> str:
    saved, target = model.network.arrays(), model.target
    every = []
    for index, column in enumerate(model.encoder.columns):
        levels = range(column.width) if isinstance(column, Category) else [None, -1][: column.width]
        every += [_Input(index, column, level) for level in levels]
    read = np.unique(saved["sources"][saved["sources"] < len(every)])
    slots = np.r_[read, len(every) + np.arange(len(saved["biases"]))]
    environment = Environment(
        loader=PackageLoader("dal.models", "."),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"c_string": c_string, "floats": _floats}
    inputs = [every[place] for place in read]
    return environment.get_template("model.c.jinja").render(
        columns=model.encoder.columns,
        inputs=inputs,
        squashes=any(
            own.level is None and getattr(own.source, "squashed", False) for own in inputs
        ),
        target=target,
        classes=[name_of(name) for name in target.names]
        if isinstance(target, ClassificationTarget)
        else None,
        saved=saved,
        sources=np.searchsorted(slots, saved["sources"]).tolist() or [0],
        weights=saved["weights"].tolist() or [0.0],
        linear=saved["linear"].astype(int).tolist(),
        index="unsigned short"
        if max(len(slots), len(saved["weights"])) < 65_536
        else "unsigned long",
        cost=model.cost,
    )

"""Named arrays, as safetensors files hold them: flat, with dots for nesting."""

from collections.abc import Mapping

import numpy as np

Arrays = dict[str, np.ndarray]


def nest(parts: Mapping[str, Arrays]) -> Arrays:
    return {f"{part}.{name}": array for part, own in parts.items() for name, array in own.items()}


def unnest(arrays: Arrays) -> dict[str, Arrays]:
    parts: dict[str, Arrays] = {}
    for key, array in arrays.items():
        part, _, name = key.rpartition(".")
        parts.setdefault(part, {})[name] = array
    return parts

"""Named arrays, flat as safetensors files hold them, and work that is done in stacks."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

Arrays = dict[str, np.ndarray]


def nest(parts: Mapping[str, Arrays]) -> Arrays:
    return {f"{part}.{name}": array for part, own in parts.items() for name, array in own.items()}


def unnest(arrays: Arrays) -> dict[str, Arrays]:
    parts: dict[str, Arrays] = {}
    for key, array in arrays.items():
        part, _, name = key.rpartition(".")
        parts.setdefault(part, {})[name] = array
    return parts


def in_groups(keys: Sequence[K], work: Callable[[K, list[int]], Sequence[T]]) -> list[T]:
    """Call `work` once for each key, with the positions that have it. Results keep their order."""
    done: dict[int, T] = {}
    for key in dict.fromkeys(keys):
        places = [index for index, own in enumerate(keys) if own == key]
        done.update(zip(places, work(key, places), strict=True))
    return [done[index] for index in range(len(keys))]

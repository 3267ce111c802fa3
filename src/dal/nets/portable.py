"""What was fitted on a GPU can be copied, by the caller, to a machine without one."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import torch

T = TypeVar("T")


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    """The value, and all that it holds in containers and in our own classes."""
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    if isinstance(value, dict):
        children = list(value.values())
    elif isinstance(value, list | tuple):
        children = list(value)
    elif type(value).__module__.startswith("dal."):
        children = list(getattr(value, "__dict__", {}).values())
    else:
        return
    for child in children:
        yield from _parts(child, seen)


def on_cpu(value: T) -> T:
    """A deep copy in which every tensor and every device is the CPU's."""
    replacements: dict[int, Any] = {}
    for part in _parts(value, set()):
        if isinstance(part, torch.Tensor):
            replacements[id(part)] = part.cpu().clone()
        elif isinstance(part, torch.device):
            replacements[id(part)] = torch.device("cpu")
    return copy.deepcopy(value, replacements)


@dataclass
class Portable(Generic[T]):
    """Holds a value on any device. Its copies, such as joblib makes, hold it on the CPU."""

    value: T

    def __getstate__(self) -> dict[str, T]:
        return {"value": on_cpu(self.value)}

"""Building an ONNX graph one node at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np


class Graph:
    """A graph under construction. A call adds a node, and returns the name of its result.

    Arrays become constants. Inner names begin with more underscores than any that is `taken`.
    """

    def __init__(self, taken: Iterable[str]) -> None:
        import onnx

        self.onnx = onnx
        self.prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in taken))
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, out: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        out = out or f"{self.prefix}v{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [out], **attributes))
        return out

    def constant(self, value: Any) -> str:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def cast(self, value: str, dtype: type) -> str:
        return self("Cast", value, to=self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

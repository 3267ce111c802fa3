"""What a kind of input column must provide. A new kind is a class, and a line in `schema.KINDS`."""

from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import pandas as pd

from dal.tables.table import Table


class Column(Protocol):
    """A frozen dataclass, whose fields are what a saved model stores of the column.

    `values` are the column's entries of `x`: one float for each cell, and NaN for an empty one.

    Attributes:
        ordered: Whether values are quantities.
        linear: Whether a kernel compares them by their difference, with a length scale.
        known_channels: The ways in which a kernel may compare two cells, beside their distance.
    """

    ordered: ClassVar[bool]
    linear: ClassVar[bool]
    known_channels: ClassVar[tuple[str, ...]]

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str:
        """What the cells are, in a word, such as "date" or "category"."""

    @property
    def exported_as(self) -> Literal["number", "level"] | None:
        """How C and ONNX take a cell, or None if they cannot."""

    def parse(self, table: Table, cells: pd.Series) -> pd.Series:
        """The cells of a later file, typed as this column's were."""

    def read(self, column: pd.Series) -> np.ndarray:
        """The values of typed cells, (rows,)."""

    def text(self, value: float) -> str:
        """A value as a person would read it."""

    def unfamiliar(self, column: pd.Series) -> str | None:
        """A warning if some typed cells are unlike those that the model was fitted to."""

    def fault(self) -> str | None:
        """What is wrong with fields that were loaded from a file, if anything."""

    def fitted_to(self, values: np.ndarray) -> Any:
        """The column as a model that was trained on these values stores it."""

    def channels(self, values: np.ndarray) -> list[str]:
        """The channels that a kernel needs to tell these values apart."""

    def similarity(self, first: np.ndarray, second: np.ndarray, channel: str) -> np.ndarray:
        """A kernel with values in [0, 1] on one channel, (len(first), len(second))."""

    @property
    def width(self) -> int:
        """The number of inputs that a network gets."""

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, (rows, width), which holds zeros."""

    def decode(self, encoded: np.ndarray, real: np.ndarray) -> np.ndarray:
        """The inverse of `encode`. A kind that has none gives the nearest of the `real` values."""

"""The one way from a data frame's columns to numbers.

Every layer above works on `x`, a float64 matrix of shape (rows, columns) with one number for each
cell: a number as it is, a date in days, a time in hours, and a category or molecule as its
position in the column's list. An empty cell or an unknown category is NaN.
"""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any, cast

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.categories import Category
from dal.features.column import Column
from dal.features.molecules import Molecule
from dal.features.numbers import Number
from dal.features.periodic import Periodic
from dal.features.texts import Text

KINDS: list[type[Column]] = [Category, Molecule, Number, Periodic, Text]


@dataclass(frozen=True)
class Schema:
    """The inputs of a model: each one's name, kind, and range or levels."""

    columns: list[Column]

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, molecules: Collection[str] = (), texts: Collection[str] = ()
    ) -> "Schema":
        """Of every column. `molecules` names those that hold canonical SMILES. `texts` can be read,
        but are encoded only once `dal.features.described` has fitted them."""
        columns: list[Column] = []
        for name, column in frame.items():
            if name in molecules:
                columns.append(Molecule.fit(column))
            elif name in texts:
                columns.append(Text(str(name)))
            elif column.dtype.kind in "iufbmM":
                columns.append(Number.fit(column))
            else:
                columns.append(Category.fit(column))
        if not columns:
            raise DataError(
                "No column is left to learn from. Declare one categorical, or add features."
            )
        return cls(columns)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """`x` for the frame's rows. Columns are found by name."""
        x = np.empty((len(frame), len(self.columns)))
        for index, column in enumerate(self.columns):
            x[:, index] = column.read(frame[column.name])
        return x


def column_from(stored: dict[str, Any]) -> Column:
    """The inverse of `dataclasses.asdict`. A kind is known by the names of its fields."""
    for kind in KINDS:
        if stored.keys() <= {own.name for own in fields(cast(Any, kind))}:
            return kind(**stored)
    raise ValueError(f"no kind of column has the fields {', '.join(stored)}")

"""Between the points of a search space and `x`, the matrix that surrogates take."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dal.features.schema import Schema
from dal.problem.parser import parse_number
from dal.problem.space import SearchSpace
from dal.problem.space_inputs import Levels


class Coding:
    """Both have a column for each input, in one order. They differ in how they number levels, and
    in that `x` has NaN for an input that is off."""

    def __init__(self, space: SearchSpace, schema: Schema) -> None:
        self.space = space
        self.codes = {
            column: schema.columns[column].read(pd.Series(own.texts))
            for column, own in enumerate(space.inputs)
            if isinstance(own, Levels)
        }

    def x(self, points: np.ndarray) -> np.ndarray:
        x = points.copy()
        for column, codes in self.codes.items():
            x[:, column] = codes[points[:, column].astype(int)]
        return np.where(self.space.region.is_off(points), np.nan, x)

    def points(self, x: np.ndarray, fill: np.ndarray) -> np.ndarray:
        return self.space.region.at_rest(self.cells(x, fill))

    def cells(self, x: np.ndarray, fill: np.ndarray) -> np.ndarray:
        """As a point has them, with `fill` for an empty cell or a level that the space lacks."""
        points = np.where(np.isnan(x), fill, x)
        for column, codes in self.codes.items():
            matches = x[:, [column]] == codes
            points[:, column] = np.where(matches.any(1), matches.argmax(1), fill[..., column])
        return points

    def function(self, name: str) -> Callable[[np.ndarray], np.ndarray]:
        """A numeric input or a computed column, as a function of `x`. An empty number counts as
        0, and it is NaN where it would depend on a level that the space lacks."""
        number, inputs = parse_number(f"`{name}`", self.space.scope), self.space.inputs
        last = np.array([len(own.texts) - 1 if isinstance(own, Levels) else 0 for own in inputs])

        def values(x: np.ndarray) -> np.ndarray:
            with np.errstate(all="ignore"):
                first, second = (number(self.points(x, fill)) for fill in (0 * last, last))
            return np.where((first == second) & np.isfinite(first), first, np.nan)

        return values

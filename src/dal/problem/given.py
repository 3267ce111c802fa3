"""Given inputs: those that the user does not choose, and that tell campaigns apart."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Given:
    """The inputs at these `columns` of `x` have these `values` in the current campaign.

    Rows with other values are earlier campaigns. `ordered` says which of the inputs are numbers.
    """

    columns: tuple[int, ...] = ()
    values: tuple[float, ...] = ()
    ordered: tuple[bool, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.columns)

    def is_current(self, x: np.ndarray) -> np.ndarray:
        """Shape (rows,). With nothing given, every row is."""
        return np.all(np.isclose(x[:, list(self.columns)], self.values, rtol=1e-9, atol=0), axis=1)

    def task_keys(self, x: np.ndarray) -> np.ndarray:
        """Rows with equal keys, (rows, k), are one task. A number stays a number, so all its
        earlier values are one task, within which the kernel compares them."""
        levels = [at for at, own in zip(self.columns, self.ordered, strict=True) if not own]
        return np.c_[np.fmax(x[:, levels], -1), self.is_current(x)]

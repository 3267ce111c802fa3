"""Given inputs: those that the user does not choose, and that tell campaigns apart."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Given:
    """The inputs at these `columns` of `x` have these `values` in the current campaign.

    Rows with other values are earlier campaigns. `ordered` says which of the inputs are numbers.
    One of the columns may be the `fidelity`, whose other values approximate the result, and may be
    run too.
    """

    columns: tuple[int, ...] = ()
    values: tuple[float, ...] = ()
    ordered: tuple[bool, ...] = ()
    fidelity: int | None = None

    def __bool__(self) -> bool:
        return bool(self.columns)

    def is_current(self, x: np.ndarray) -> np.ndarray:
        """Shape (rows,). With nothing given, every row is."""
        return np.all(np.isclose(x[:, list(self.columns)], self.values, rtol=1e-9, atol=0), axis=1)

    def at_true_fidelity(self, x: np.ndarray) -> np.ndarray:
        if self.fidelity is None:
            return x
        true = self.values[self.columns.index(self.fidelity)]
        return np.where(np.arange(x.shape[1]) == self.fidelity, true, x)

    def typical(self, x: np.ndarray, most: int, seed: int) -> np.ndarray:
        """An even sample of the current campaign's rows among `x`, at the true fidelity."""
        rows = self.at_true_fidelity(x)
        rows = rows[self.is_current(rows)] if self else rows
        return rows[np.random.default_rng(seed).permutation(len(rows))[:most]]

    def is_cheap(self, x: np.ndarray) -> np.ndarray:
        """Whether each row is of the current campaign, at another fidelity."""
        return self.is_current(self.at_true_fidelity(x)) & ~self.is_current(x)

    def task_keys(self, x: np.ndarray) -> np.ndarray:
        """Rows with equal keys, (rows, k), are one task. A number stays a number, so all its
        earlier values are one task, within which the kernel compares them."""
        levels = [at for at, own in zip(self.columns, self.ordered, strict=True) if not own]
        return np.c_[np.fmax(x[:, levels], -1), self.is_current(x)]

"""Test functions: labelled tables that need no download."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Function:
    evaluate: Callable[[np.ndarray], np.ndarray]
    bounds: list[tuple[float, float]]
    rows: int

    def table(self, rows: int | None = None) -> pd.DataFrame:
        """Uniform inputs with their values. The rows are fixed: seeds only split them."""
        low, high = np.array(self.bounds).T
        x = np.random.default_rng(0).uniform(low, high, (rows or self.rows, len(low)))
        names = [*(f"x{i + 1}" for i in range(len(low))), "target"]
        return pd.DataFrame(np.column_stack([x, self.evaluate(x)]), columns=names)


def rosenbrock(x: np.ndarray) -> np.ndarray:
    return np.sum(100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2, axis=1)


def friedman(x: np.ndarray) -> np.ndarray:
    """Friedman's first function (1991), without noise. Inputs past the fifth do nothing."""
    a, b, c, d, e = x[:, :5].T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def borehole(x: np.ndarray) -> np.ndarray:
    """The flow of water through a borehole between two aquifers, in cubic metres a year."""
    bore, reach, upper, upper_head, lower, lower_head, length, conductivity = x.T
    spread = np.log(reach / bore)
    resistance = 1 + 2 * length * upper / (spread * bore**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (spread * resistance)


_BOREHOLE_BOUNDS: list[tuple[float, float]] = [
    *[(0.05, 0.15), (100, 50_000), (63_070, 115_600), (990, 1110)],
    *[(63.1, 116), (700, 820), (1120, 1680), (9855, 12_045)],
]

FUNCTIONS = {
    "borehole": Function(borehole, _BOREHOLE_BOUNDS, 20_000),
    "friedman": Function(friedman, [(0, 1)] * 10, 20_000),
    "rosenbrock10": Function(rosenbrock, [(-1, 1)] * 10, 20_000),
    "rosenbrock2000": Function(rosenbrock, [(-1, 1)] * 2000, 10_000),
}

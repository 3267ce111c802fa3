"""Public test functions to minimise over a search space, with their known minima."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dal.datasets.functions import rosenbrock

Formula = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class TestProblem:
    """`inputs` are as `dal.SearchSpace` takes them. A row is feasible if no limit exceeds 0.

    `noise` is the deviation of a measurement. No default was tuned on a problem that is `held_out`.
    """

    formula: Formula
    inputs: list[Any]
    minimum: float
    noise: float = 0.0
    limits: dict[str, Formula] = field(default_factory=dict)
    held_out: bool = False

    @property
    def space(self) -> dict[str, Any]:
        return {f"x{index + 1}": own for index, own in enumerate(self.inputs)}

    def exact(self, row: Mapping[str, Any]) -> dict[str, float]:
        x = np.array([[float(row[name]) for name in self.space]])
        formulas = {"value": self.formula, **self.limits}
        return {name: float(formula(x)[0]) for name, formula in formulas.items()}

    def measure(self, row: Mapping[str, Any], random: np.random.Generator) -> dict[str, float]:
        results = self.exact(row)
        return results | {"value": results["value"] + self.noise * random.standard_normal()}

    def regret(self, rows: list[Mapping[str, Any]]) -> float:
        """How far the best feasible row is above the minimum, without noise."""
        results = [self.exact(row) for row in rows]
        values = [own["value"] for own in results if all(own[name] <= 0 for name in self.limits)]
        return min(values, default=np.inf) - self.minimum


def branin(x: np.ndarray) -> np.ndarray:
    a, b = x.T
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


_HARTMANN = {
    3: (
        [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
    ),
    6: (
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ],
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ],
    ),
}


def hartmann(x: np.ndarray) -> np.ndarray:
    rates, centres = map(np.array, _HARTMANN[x.shape[1]])
    wells = np.exp(-np.sum(rates * (x[:, None] - centres / 1e4) ** 2, axis=2))
    return -wells @ np.array([1.0, 1.2, 3.0, 3.2])


def ackley(x: np.ndarray) -> np.ndarray:
    bowl = np.exp(-0.2 * np.sqrt(np.mean(x**2, axis=1)))
    return 20 + np.e - 20 * bowl - np.exp(np.mean(np.cos(2 * np.pi * x), axis=1))


def levy(x: np.ndarray) -> np.ndarray:
    w = 1 + (x - 1) / 4
    middle = (w[:, :-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:, :-1] + 1) ** 2)
    last = (w[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[:, -1]) ** 2)
    return np.sin(np.pi * w[:, 0]) ** 2 + middle.sum(1) + last


def powell(x: np.ndarray) -> np.ndarray:
    a, b, c, d = (x[:, start::4] for start in range(4))
    return np.sum((a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4, 1)


def _gramacy_wave(x: np.ndarray) -> np.ndarray:
    a, b = x.T
    return 1.5 - a - 2 * b - 0.5 * np.sin(2 * np.pi * (a**2 - 2 * b))


def _ranges(low: float, high: float, count: int = 1) -> list[Any]:
    return [{"min": low, "max": high}] * count


PROBLEMS = {
    "branin": TestProblem(branin, _ranges(-5, 10) + _ranges(0, 15), 5 / (4 * np.pi)),
    "hartmann6_constrained": TestProblem(
        hartmann,
        _ranges(0, 1, 6),
        -3.3223680114,
        limits={"norm": lambda x: np.linalg.norm(x, axis=1) - 1},
    ),
    "levy8_noisy": TestProblem(levy, _ranges(-10, 10, 8), 0.0, noise=1.0),
    "ackley13_mixed": TestProblem(ackley, [["0", "1"]] * 10 + _ranges(-1, 1, 3), 0.0),
    # Gramacy and others, "Modeling an Augmented Lagrangian for Blackbox Constrained Optimization".
    "gramacy_constrained": TestProblem(
        lambda x: x.sum(1),
        _ranges(0, 1, 2),
        0.5997880520,
        limits={"wave": _gramacy_wave, "circle": lambda x: np.sum(x**2, axis=1) - 1.5},
        held_out=True,
    ),
    "hartmann3_noisy": TestProblem(
        hartmann, _ranges(0, 1, 3), -3.8627797874, noise=0.1, held_out=True
    ),
    "rosenbrock10_mixed": TestProblem(
        rosenbrock,
        [{"min": -5, "max": 10, "step": 3}] * 6 + _ranges(-5, 10, 4),
        0.0,
        held_out=True,
    ),
    "powell20": TestProblem(powell, _ranges(-4, 5, 20), 0.0, held_out=True),
}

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


def wing_weight(x: np.ndarray) -> np.ndarray:
    """The weight of a light aircraft's wing, in pounds (Forrester, Sóbester and Keane 2008)."""
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = x.T
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    loading = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loading + area * paint


def piston(x: np.ndarray) -> np.ndarray:
    """The time of a piston's cycle, in seconds (Kenett and Zacks 1998)."""
    mass, area, start_volume, spring, pressure, ambient, filling = x.T
    force = pressure * area + 19.62 * mass - spring * start_volume / area
    gas = pressure * start_volume * ambient / filling
    volume = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / volume**2))


def otl_circuit(x: np.ndarray) -> np.ndarray:
    """The midpoint voltage of a push-pull circuit (Ben-Ari and Steinberg 2007)."""
    base1, base2, feedback, collector1, collector2, gain = x.T
    base_voltage = 12 * base2 / (base1 + base2)
    load = gain * (collector2 + 9)
    weighted = (base_voltage + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector1
    return weighted / (load + feedback)


def ishigami(x: np.ndarray) -> np.ndarray:
    """Ishigami and Homma's function (1990), with a = 7 and b = 0.1."""
    a, b, c = x.T
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


_WING_BOUNDS: list[tuple[float, float]] = [
    *[(150, 200), (220, 300), (6, 10), (-10, 10), (16, 45)],
    *[(0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500), (0.025, 0.08)],
]
_PISTON_BOUNDS: list[tuple[float, float]] = [
    *[(30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000)],
    *[(90_000, 110_000), (290, 296), (340, 360)],
]
_CIRCUIT_BOUNDS: list[tuple[float, float]] = [
    *[(50, 150), (25, 70), (0.5, 3)],
    *[(1.2, 2.5), (0.25, 1.2), (50, 300)],
]
_BOREHOLE_BOUNDS: list[tuple[float, float]] = [
    *[(0.05, 0.15), (100, 50_000), (63_070, 115_600), (990, 1110)],
    *[(63.1, 116), (700, 820), (1120, 1680), (9855, 12_045)],
]

FUNCTIONS = {
    "borehole": Function(borehole, _BOREHOLE_BOUNDS, 20_000),
    "friedman": Function(friedman, [(0, 1)] * 10, 20_000),
    "ishigami": Function(ishigami, [(-np.pi, np.pi)] * 3, 20_000),
    "otl_circuit": Function(otl_circuit, _CIRCUIT_BOUNDS, 20_000),
    "piston": Function(piston, _PISTON_BOUNDS, 20_000),
    "wing_weight": Function(wing_weight, _WING_BOUNDS, 20_000),
    "rosenbrock10": Function(rosenbrock, [(-1, 1)] * 10, 20_000),
    "rosenbrock2000": Function(rosenbrock, [(-1, 1)] * 2000, 10_000),
}

"""Quick stand-ins for solvers that give a curve, each with the ranges of its inputs."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dal.tables.curves import numbered_points

CURVE, POINTS = "p_*", 100
_T = np.linspace(0, 1, POINTS)


class Solver(NamedTuple):
    """`formula` takes each input as a number, or as a column (rows, 1)."""

    formula: Callable[..., np.ndarray]
    ranges: Mapping[str, tuple[float, float]]

    @property
    def inputs(self) -> dict[str, Any]:
        """As `dal.SearchSpace` takes them."""
        return {name: {"min": low, "max": high} for name, (low, high) in self.ranges.items()}

    def random_rows(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        return pd.DataFrame({k: random.uniform(*ends, count) for k, ends in self.ranges.items()})

    def curves(self, rows: pd.DataFrame) -> pd.DataFrame:
        values = self.formula(**{name: rows[[name]].to_numpy(float) for name in self.ranges})
        return pd.DataFrame(values, rows.index, numbered_points(CURVE, POINTS))


def _wave(size: Any, damping: Any, rate: Any, phase: Any) -> np.ndarray:
    return size * np.exp(-damping * _T) * np.sin(rate * _T + phase)


def _peaks(a: Any, at_a: Any, width_a: Any, b: Any, at_b: Any, width_b: Any) -> np.ndarray:
    return a * np.exp(-(((_T - at_a) / width_a) ** 2)) + b / (1 + ((_T - at_b) / width_b) ** 2)


def _hardening(modulus: Any, limit: Any, sharpness: Any, slope: Any, power: Any) -> np.ndarray:
    elastic = modulus * _T
    return elastic / (1 + (elastic / limit) ** sharpness) ** (1 / sharpness) + slope * _T**power


def _dose(uptake: Any, clearance: Any, volume: Any, baseline: Any) -> np.ndarray:
    curve = (np.exp(-clearance * _T) - np.exp(-uptake * _T)) * uptake / (uptake - clearance)
    return curve / volume + baseline


def _resonance(gain: Any, first: Any, loss: Any, second: Any, share: Any) -> np.ndarray:
    modes = [1 / (1 - (_T / own) ** 2 + 2j * loss * _T / own) for own in (first, second)]
    return gain + 20 * np.log10(np.abs(modes[0] + share * modes[1]))


def _growth(capacity: Any, rate: Any, lag: Any, shape: Any) -> np.ndarray:
    return capacity / (1 + shape * np.exp(-rate * (_T - lag))) ** (1 / shape)


SOLVERS = {
    "wave": Solver(
        _wave, {"size": (1, 3), "damping": (0.5, 4), "rate": (6, 14), "phase": (0, 1.5)}
    ),
    "peaks": Solver(
        _peaks,
        {"a": (1, 2), "at_a": (0.2, 0.4), "width_a": (0.08, 0.2)}
        | {"b": (0.5, 1.5), "at_b": (0.55, 0.8), "width_b": (0.06, 0.15)},
    ),
    "hardening": Solver(
        _hardening,
        {"modulus": (4, 12), "limit": (1, 2), "sharpness": (2, 6), "slope": (0.3, 1.5)}
        | {"power": (1, 3)},
    ),
    "dose": Solver(
        _dose, {"uptake": (8, 30), "clearance": (1, 6), "volume": (0.5, 2), "baseline": (0, 0.3)}
    ),
    "resonance": Solver(
        _resonance,
        {"gain": (-3, 3), "first": (0.2, 0.35), "loss": (0.08, 0.2), "second": (0.6, 0.85)}
        | {"share": (0.3, 1)},
    ),
    "growth": Solver(
        _growth, {"capacity": (1, 3), "rate": (6, 20), "lag": (0.2, 0.6), "shape": (0.3, 2)}
    ),
}
HELD_OUT = ("resonance", "growth")  # no default was tuned on these

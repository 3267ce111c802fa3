"""What is said and drawn of curves, and of the inputs that fit a measured one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dal.words import listed

CLOSE = 1e-3  # of the measured curve's deviation: a misfit that needs no remark


class FittedInput(NamedTuple):
    """`ends` are those of a number's 90% interval, or of its range if it is not `determined`."""

    value: Any
    ends: tuple[float, ...] = ()
    determined: bool = True
    at_an_end: bool = False


@dataclass(frozen=True)
class Calibration:
    """`misfit` is the root mean square of the nearest run, which stands at `place`.

    `measured` and `fitted` are curves. `is_systematic` says that neighbouring points miss alike.
    """

    curve: str
    inputs: dict[str, FittedInput]
    misfit: float
    place: str
    is_systematic: bool
    measured: np.ndarray
    fitted: np.ndarray

    @property
    def table(self) -> pd.DataFrame:
        """What `Campaign.recommend` returns."""
        columns = {name: own.value for name, own in self.inputs.items()} | {"misfit": self.misfit}
        for name, own in self.inputs.items():
            if own.ends:
                columns |= {f"{name}_low": own.ends[0], f"{name}_high": own.ends[1]}
                columns[f"{name}_determined"] = own.determined
        return pd.DataFrame([columns])


@dataclass(frozen=True)
class CurveView:
    """Some runs' curves, (runs, points), beside the 90% bands of models that did not see them.

    `shares` are the inputs' total Sobol indices, over all points.
    """

    name: str
    points: Sequence[str]
    places: list[str]
    measured: np.ndarray
    predicted: np.ndarray
    half_widths: np.ndarray
    shares: pd.Series


def curve_line(name: str, points: int, runs: int, error: float, guess: float) -> str:
    return (
        f"{name}: a curve of {points:,} points, from {runs:,} runs. By cross-validation, expect an "
        f"RMSE of {error:.3g} on new rows. The mean curve has {guess:.3g}."
    )


def _fitted(name: str, own: FittedInput) -> str:
    if not own.ends:
        return f"  {name} = {own.value}"
    if not own.determined:
        return f"  {name} is not determined. One value that fits is {own.value:.4g}"
    size = max(map(abs, own.ends)) / (own.ends[1] - own.ends[0] or np.inf)
    digits = int(np.clip(np.log10(size or 1e5) + 2.5, 3, 8))
    value, low, high = (f"{number:.{digits}g}" for number in (own.value, *own.ends))
    return f"  {name} = {value}, from {low} to {high}"


def calibration_lines(found: Calibration) -> list[str]:
    lines = [f"The inputs that fit the measured {found.curve}, with 90% intervals:"]
    lines += [_fitted(name, own) for name, own in found.inputs.items()]
    if loose := [name for name, own in found.inputs.items() if not own.determined]:
        lines.append(
            f"The curve does not determine {listed(loose)}, as far as the runs show: other values "
            "fit as well. Fix one of them, measure something that depends on it, or make more runs."
        )
    if np.isnan(found.misfit):
        return [*lines, "No run at the true fidelity bears this out yet."]
    share = found.misfit / (np.nanstd(found.measured) or np.nan)
    lines.append(
        f"The nearest run, on {found.place}, misses by {found.misfit:.3g} (RMS), which is "
        f"{100 * share:.2g}% of the measured curve's deviation."
    )
    if found.is_systematic and share > CLOSE:
        lines.append(
            "Neighbouring points miss alike, so that is no noise: either more runs will do better, "
            "or no inputs give this curve. Until then, do not trust the intervals."
        )
    if ends := [k for k, own in found.inputs.items() if own.at_an_end and own.determined]:
        lines.append(f"The fit lies at the end of the range of {listed(ends)}. Widen it.")
    return lines

"""What a model of one target predicts, and the columns in which users get it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dal.features.categories import name_of


class Prediction(NamedTuple):
    """Numbers (rows,) with their intervals' half-widths, or probabilities (rows, classes)."""

    values: np.ndarray
    half_widths: np.ndarray | None


def column_names(target: str, classes: Sequence[Any] | None, *, several: bool) -> list[str]:
    """The columns that are added: `prediction`, then `uncertainty` or each class's probability.

    One of `several` targets has its name in each.
    """
    tag = f"_{target}" if several else ""
    if classes is None:
        return [f"prediction{tag}", f"uncertainty{tag}"]
    return [f"prediction{tag}", *(f"probability{tag}_{name_of(name)}" for name in classes)]


def prediction_columns(
    target: str, prediction: Prediction, classes: Sequence[Any] | None, *, several: bool
) -> dict[str, Any]:
    values, half_widths = prediction
    if classes is None:
        columns = [values, half_widths]
    else:
        columns = [np.array(classes)[values.argmax(1)], *values.T]
    return dict(zip(column_names(target, classes, several=several), columns, strict=True))


def curve_columns(
    points: Sequence[str], centres: np.ndarray, half_widths: np.ndarray
) -> dict[str, np.ndarray]:
    """From (rows, points): all the points' predictions, and then their uncertainties."""
    names = curve_column_names(points)
    return dict(zip(names, np.c_[centres, half_widths].T, strict=True))


def curve_column_names(points: Sequence[str]) -> list[str]:
    return [f"{word}_{name}" for word in ("prediction", "uncertainty") for name in points]

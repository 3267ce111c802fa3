"""Held-out predictions beside the measurements, and the rows that look mismeasured."""

from pathlib import PurePath

import numpy as np
import pandas as pd
from scipy import special

from dal.report.explanation import HeldOut
from dal.surrogates.protocol import Surrogate

FEWEST = 10
DEVIATIONS = 5.0
MOST_SHOWN = 10


def suspects(labels: np.ndarray, predicted: np.ndarray, half_width: np.ndarray) -> np.ndarray:
    """The positions of the rows that lie far outside their intervals, the farthest first.

    Misses are scaled by their intervals, and then by their own median, which a few slips do not
    move. A miss must also exceed the labels' own spread, or a near-perfect model would accuse
    every row that it predicts merely well.
    """
    if len(labels) < FEWEST:
        return np.zeros(0, dtype=int)
    misses = np.abs(labels - predicted)
    scores = misses / half_width.clip(1e-300)
    deviation = np.median(scores) / special.ndtri(0.75)
    spread = np.subtract(*np.quantile(labels, [0.75, 0.25])) / (2 * special.ndtri(0.75))
    is_far = (scores > DEVIATIONS * deviation) & (misses > max(half_width.min(), spread))
    far = np.flatnonzero(is_far & (misses > half_width))
    return far[np.argsort(-scores[far], kind="stable")][:MOST_SHOWN]


def held_out(surrogate: Surrogate, origin: pd.DataFrame) -> HeldOut:
    """`origin` has the `file` and `line` of each label."""
    labels, predicted = surrogate.data.labels, surrogate.held_out
    half_width = surrogate.held_out_half_width()
    rows = suspects(labels, predicted, half_width)
    table = pd.DataFrame(
        {
            "file": [PurePath(str(file)).name for file in origin["file"].iloc[rows]],
            "line": origin["line"].iloc[rows].to_numpy(),
            "measured": labels[rows],
            "predicted": predicted[rows],
            "interval from": (predicted - half_width)[rows],
            "to": (predicted + half_width)[rows],
        }
    )
    return HeldOut(labels, predicted, half_width, rows, table)

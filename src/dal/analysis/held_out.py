"""Held-out predictions beside the measurements, and the outliers among them."""

from pathlib import PurePath

import pandas as pd

from dal.report.explanation import HeldOut
from dal.surrogates.protocol import Surrogate


def held_out(surrogate: Surrogate, origin: pd.DataFrame) -> HeldOut:
    """`origin` has the `file` and `line` of each label."""
    labels, predicted = surrogate.data.labels, surrogate.held_out
    half_width = surrogate.held_out_half_width()
    rows = surrogate.outliers.rows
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

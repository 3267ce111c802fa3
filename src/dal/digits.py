"""Predictions without the digits that no model has."""

import numpy as np


def short(values: np.ndarray) -> np.ndarray:
    """Rounded to a millionth of their spread, or of their own size if that is smaller."""
    if values.dtype.kind != "f" or not np.isfinite(values).all() or not len(values):
        return values
    sizes = np.minimum(np.abs(values), np.ptp(values) or np.inf).clip(1e-30)
    places = (6 - np.floor(np.log10(sizes))).astype(int)
    return np.array([round(v, p) for v, p in zip(values.tolist(), places.tolist(), strict=True)])

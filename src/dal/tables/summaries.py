"""Whether a line's numbers are a statistic of the rows above it."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

_LABELS = {
    "sum": r"(grand |sub)?totals?|sums?|summe|gesamt",
    "mean": r"means?|averages?|avg|mittelwert|durchschnitt",
    "median": r"medians?",
    "min": r"min(imum)?",
    "max": r"max(imum)?",
    "count": r"count",
    "std": r"sd|std|st(d|andard)?\.? ?dev(iation|p)?",
}
_LABEL = re.compile(
    "(?i)(?:" + "|".join(f"(?P<{key}>{form})" for key, form in _LABELS.items()) + r")(\W.*)?"
)


def statistic_named(label: str) -> str | None:
    """The statistic that a cell such as "Total" or "Mean yield:" announces, by pandas' name."""
    found = _LABEL.fullmatch(label)
    return next(key for key in _LABELS if found[key]) if found else None


def equals_statistic(value: float, statistic: str, above: pd.Series) -> bool:
    """Whether `value` is that statistic of two or more numbers, to its own last digit.

    A sum of 0 shows nothing: the centre of a coded design is one.
    """
    if above.count() < 2 or not np.isfinite(value) or (statistic == "sum" and not value):
        return False
    exact = [above.std(), above.std(ddof=0)] if statistic == "std" else [above.agg(statistic)]
    last_digit = 10.0 ** min(0, int(Decimal(f"{value:.15g}").as_tuple().exponent))
    rounding = last_digit / 2 if statistic in ("mean", "median", "std") or value % 1 else 0
    return bool(np.isclose(value, exact, rtol=1e-9, atol=rounding).any())

"""Columns that no model should learn from: results, counters, identifiers and notes."""

import re

import numpy as np
import pandas as pd

from dal.features.categories import as_names
from dal.progress import notice
from dal.tables.cells import MAX_CATEGORIES

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|key|serial)|row|run|sample|no\.?|nr\.?|#"
    r"|(run|exp|experiment|trial|test|sample|std|entry)[\W_]*(no\.?|nr\.?|number|order|#)?)"
    r"|.*[a-z](Id|ID)"
)
_NOTES = re.compile(r"(?i)(.*[\W_])?(notes?|comments?|remarks?)")
_FEWEST_COUNTED = 6

COUNTER = "it numbers the rows"
FREE_TEXT = "it looks like identifiers or free text"
NOTES = "it holds notes"
RESULT = "only measured rows have it, so it is a result or a note"


def only_where_measured(filled: np.ndarray, measured: np.ndarray, waiting: np.ndarray) -> bool:
    """Whether a column with these `filled` cells is filled in when a row is measured."""
    if not (measured.any() and waiting.any()):
        return False
    after, before = filled[measured].mean(), filled[waiting].mean()
    if before == 0:
        return bool(after == 1 or waiting.sum() >= 3)
    # A few runs may have given this result and not the target.
    return bool(
        after >= 0.8 and before <= 0.2 and filled[waiting].sum() <= filled[measured].sum() / 4
    )


def is_named_notes(name: str) -> bool:
    return bool(_NOTES.fullmatch(name))


def reason_to_set_aside(column: pd.Series) -> str | None:
    """From a typed column's name and values alone."""
    present = column.count()
    if not present:
        return "it is empty"
    if column.dtype == "category" or column.dtype.kind in "bmM":
        return None
    if column.dtype.kind in "iuf":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        return COUNTER if _counts_rows(values[~np.isnan(values)], str(column.name)) else None
    if is_named_notes(str(column.name)):
        return NOTES
    distinct = as_names(column).nunique()
    each_once = distinct == len(column) >= _FEWEST_COUNTED
    return FREE_TEXT if each_once or distinct > min(MAX_CATEGORIES, max(10, present / 2)) else None


def _counts_rows(values: np.ndarray, name: str) -> bool:
    """Different whole numbers that are named so, or run on from 0, 1, 101 or the like."""
    if len(values) < _FEWEST_COUNTED or (values % 1).any():
        return False
    first = values.min()
    unbroken = len(values) >= 0.9 * (values.max() - first + 1)
    counts = unbroken and (first in (0, 1, 2) or (first > 0 and first % 100 == 1))
    return bool(counts or _IDENTIFIER.fullmatch(name)) and len(np.unique(values)) == len(values)


def reasons_to_set_aside(frame: pd.DataFrame, kept: set[str]) -> dict[str, str]:
    """For the columns outside `kept`. Where no input would be left, a short list of names or a
    counter is what the table varies, and stays."""
    reasons = {
        name: reason
        for name, column in frame.items()
        if name not in kept and (reason := reason_to_set_aside(column))
    }
    if len(reasons) < frame.shape[1]:
        return reasons
    varied = [
        n for n, why in reasons.items() if why == COUNTER and not _IDENTIFIER.fullmatch(str(n))
    ]
    varied = varied or [n for n, why in reasons.items() if why == FREE_TEXT and len(frame) <= 10]
    return {name: reason for name, reason in reasons.items() if name not in varied}


def announce(name: str, reason: str, column: pd.Series) -> None:
    cure = ""
    if reason in (COUNTER, RESULT):
        cure = " To learn from it, name all the inputs with --input (dataset.inputs)."
    elif reason in (FREE_TEXT, NOTES) and as_names(column).nunique() <= MAX_CATEGORIES:
        cure = " To learn from it, declare it categorical."
    notice(f"Column {name!r} is set aside: {reason}.{cure}")


def without_identifiers(frame: pd.DataFrame) -> pd.DataFrame:
    """A typed frame without its empty columns, named identifiers and free text, with notices.

    For a frame that a program has prepared, in which any other number is meant as an input.
    """
    numbers = frame.select_dtypes("number").dropna(axis=1, how="all").columns
    kept = {name for name in numbers if not _IDENTIFIER.fullmatch(str(name))}
    reasons = reasons_to_set_aside(frame, kept)
    for name, reason in reasons.items():
        notice(f"Column {name!r} is set aside: {reason}.")
    return frame.drop(columns=list(reasons))

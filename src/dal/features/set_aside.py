"""Columns that no model should learn from: counters, identifiers and notes."""

import re

import pandas as pd

from dal.features.categories import as_names
from dal.progress import notice
from dal.tables.cells import MAX_CATEGORIES

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|idx|serial)|index|key|no\.?|nr\.?|number|#"
    r"|(row|run|exp|expt|experiment|trial|test|sample|specimen|vial|std|entry|versuch|probe|essai)"
    r"[\W_]*(no\.?|nr\.?|num|number|order|index|name|code|#)?)|.*[a-z](Id|ID)"
)
_RATIO = r"[\d.]+( ?[:/] ?[\d.]+)+"
_NOTES = re.compile(r"(?i)(.*[\W_])?(notes?|comments?|remarks?)")
_FEWEST_NAMES = 6

COUNTER = "it numbers the rows"
EMPTY = "it is empty"
FREE_TEXT = "it looks like identifiers or free text"
NOTES = "it holds notes"
RESULT = "only measured rows have it, so it is a result or a note"


def is_named_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name))


def is_named_notes(name: str) -> bool:
    return bool(_NOTES.fullmatch(name))


def reason_to_set_aside(column: pd.Series) -> str | None:
    """From a typed column's name and values alone."""
    present = column.count()
    if not present:
        return EMPTY
    if column.dtype == "category" or column.dtype.kind in "bmM":
        return None
    named = is_named_identifier(str(column.name))
    if column.dtype.kind in "iuf":
        numbers = column.dropna()
        return COUNTER if named and numbers.is_unique and not (numbers % 1).any() else None
    if is_named_notes(str(column.name)):
        return NOTES
    levels = as_names(column).dropna().drop_duplicates()
    if len(levels) > MAX_CATEGORIES or (named and len(levels) > max(10, present / 2)):
        return FREE_TEXT
    each_once = len(levels) == len(column) >= (2 if named else _FEWEST_NAMES)
    differ = each_once or len(levels) > max(10, 0.9 * present)
    return FREE_TEXT if differ and not levels.str.fullmatch(_RATIO).all() else None


def reasons_to_set_aside(frame: pd.DataFrame, kept: set[str]) -> dict[str, str]:
    """For the columns outside `kept`. Where no other input varies, a list of names is what the
    table varies, and stays."""
    reasons = {
        name: reason
        for name, column in frame.items()
        if name not in kept and (reason := reason_to_set_aside(column))
    }
    others = (column for name, column in frame.items() if name not in reasons)
    if not reasons or len(frame) > MAX_CATEGORIES or any(own.nunique() > 1 for own in others):
        return reasons
    names = [name for name, reason in reasons.items() if reason == FREE_TEXT]
    varied = [name for name in names if not is_named_identifier(str(name))] or names
    return {name: reason for name, reason in reasons.items() if name not in varied}


def announce(name: str, reason: str, column: pd.Series) -> None:
    cure = ""
    if reason not in (FREE_TEXT, NOTES, EMPTY):
        cure = " To learn from it, name all the inputs with --input (dataset.inputs)."
    elif reason != EMPTY and as_names(column).str.count(" ").mean() >= 2:
        cure = " To learn from it, name it with --text (dataset.text)."
    elif reason != EMPTY and as_names(column).nunique() <= MAX_CATEGORIES:
        cure = " To learn from it, declare it categorical."
    notice(f"Column {name!r} is set aside: {reason}.{cure}")


def without_identifiers(frame: pd.DataFrame) -> pd.DataFrame:
    """A typed frame without its empty columns, named identifiers and free text, with notices."""
    reasons = reasons_to_set_aside(frame, set())
    for name, reason in reasons.items():
        notice(f"Column {name!r} is set aside: {reason}.")
    return frame.drop(columns=list(reasons))

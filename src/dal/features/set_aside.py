"""Columns that no model should learn from."""

import re

import pandas as pd

from dal.features.categories import MAX_CATEGORIES, as_names

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|key|serial)|row|run|sample|no\.?|nr\.?|#)|.*[a-z](Id|ID)"
)


def reason_to_set_aside(column: pd.Series) -> str | None:
    present = column.count()
    if not present:
        return "it is empty"
    if column.dtype == "category" or column.dtype.kind in "bmM":
        return None
    if column.dtype.kind in "iuf":
        named = present > 10 and _IDENTIFIER.fullmatch(str(column.name))
        if named and column.is_unique and (column % 1 == 0).all():
            return "it numbers the rows"
        return None
    distinct = as_names(column).nunique()
    if distinct > min(MAX_CATEGORIES, max(10, present / 2)):
        return "it looks like identifiers or free text (declare it categorical to keep it)"
    return None

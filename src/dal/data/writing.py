"""Tables as files that a spreadsheet opens properly, with text kept as text."""

import pandas as pd

# What a spreadsheet would run as a formula. A signed number, however spelt, is not that.
_FORMULA = r"\s*[=+@-]"
_HARMLESS = r"\s*[-+]*[\d\s.,'%$€£¥]*([eE][-+]?\d+)?\s*"


def as_inert(text: pd.Series) -> pd.Series:
    """An apostrophe before each cell that would be a formula. The reader takes it off again."""
    formula = text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS)
    return text.mask(formula, "'" + text) if formula.any() else text


def csv_text(table: pd.DataFrame, separator: str = ",", decimal: str = ".") -> str:
    columns = [as_inert(c) if c.dtype == "str" else c for _, c in table.items()]
    names = as_inert(pd.Series(table.columns, dtype=str))
    return pd.concat(columns, axis=1).to_csv(
        index=False, header=list(names), sep=separator, decimal=decimal, lineterminator="\n"
    )

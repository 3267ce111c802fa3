"""What the cells of a column mean: numbers, dates, times of day or text, however spelt."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dal.errors import DataError

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "?", "\\n"),
    *("#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#null!"),
)
# These can be real categories, so they mean "missing" only among numbers and dates.
MISSING_NUMBER = ("none", "nil", "missing", "-", "--", "\u2013", "\u2014", ".")

FORMULA = r"\s*[=+@-]"  # how a cell begins that a spreadsheet would run

_GAP = "[ \u00a0\u202f'\u2019]"
_UNIT = "[$€£¥%]"
_NUMBER = {
    style: rf"[-+]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?"
    for style, mark, group in (("point", r"\.", ","), ("comma", ",", r"\."))
}
_CLOCK = r"(\d{1,2})[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))? ?([aApP][mM])?"
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}\.?[-, ]+(\d{4}|\d\d)|[A-Za-z]{3,9}\.? \d\d?,? \d{4})([ T,].*)?"
)


@dataclass(frozen=True)
class Spelling:
    """How a file writes its values. `decimal` and `dates` are "auto" where it does not show."""

    where: str
    missing: tuple[str, ...] = ()
    decimal: str = "auto"
    dates: str = "auto"


def _rewritten(text: pd.Series, sign: str, pattern: str, replacement: str) -> pd.Series:
    """pandas replaces with a group cell by cell in Python, so only cells with the sign go to it."""
    found = text.str.contains(sign)
    if not found.any():
        return text
    return text.mask(found, text[found].str.replace(pattern, replacement, regex=True))


def as_text(cells: pd.Series, spelling: Spelling) -> pd.Series:
    """The cells as trimmed text, NaN where missing."""
    text = _rewritten(cells.astype(str), "^'", f"^'({FORMULA})", r"\1").str.strip()
    codes = [code.strip().lower() for code in spelling.missing]
    return text.mask(text.str.lower().isin([*MISSING, *codes]))


def decimal_mark(cells: pd.DataFrame) -> str:
    """ "point" or "comma", by the numbers that can be read in only one way, or else "auto"."""
    sample = cells.iloc[:: max(1, cells.size // 50_000)].astype(str).to_numpy().ravel()
    text = _bare(pd.Series(sample, dtype=str))
    point, comma = (text.str.fullmatch(_NUMBER[style]) for style in ("point", "comma"))
    lead = int((point & ~comma).sum()) - int((comma & ~point).sum())
    return "point" if lead > 0 else "comma" if lead < 0 else "auto"


def has_numbers(cells: pd.Series, spelling: Spelling) -> bool:
    text = _bare(as_text(cells, spelling).dropna())
    return bool(text.str.fullmatch("|".join(f"({form})" for form in _NUMBER.values())).any())


def parse(cells: pd.Series, spelling: Spelling, *, strict: bool = False) -> pd.Series:
    """The column as float, datetime, timedelta or text.

    A few words among numbers are an error. With `strict`, any number of them is.
    """
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None)
    if cells.dtype.kind in "iufb":
        return _checked(cells.astype(float), spelling)
    text = as_text(cells, spelling)
    present = text.mask(text.str.lower().isin(MISSING_NUMBER))
    numbers = _numbers(present, spelling)
    words = present[numbers.isna()].dropna()
    if words.empty:
        return _checked(numbers, spelling)
    if len(words) == present.count() and not strict:
        moments = _moments(words, spelling)
        return text if moments is None else moments.reindex(cells.index)
    if strict or (numbers.count() >= len(words) and numbers.nunique() >= 2 * words.nunique()):
        raise DataError(
            f"{_place(words, spelling)} is not a number. Mend it, declare it missing (--missing "
            "or dataset.missing), or declare the column categorical (--categorical or "
            "dataset.categorical; for the target, the task classification)."
        )
    return text


def _place(cells: pd.Series, spelling: Spelling) -> str:
    first = str(cells.iloc[0])[:60]
    return f"{first!r} in column {cells.name!r} on line {cells.index[0]} of {spelling.where}"


def _bare(text: pd.Series) -> pd.Series:
    """Without currency and percent signs, gaps between thousands, or a typeset minus."""
    text = text.str.replace(rf"\s*{_UNIT}\s*", "", regex=True).str.replace("\u2212", "-")
    text = _rewritten(text, r"^\(", r"^\((.*\d)\)$", r"-\1")
    return _rewritten(text, _GAP, rf"{_GAP}(\d{{3}})\b", r"\1")


def _floats(text: pd.Series) -> pd.Series:
    return text.str.removeprefix("+").astype("float64[pyarrow]").astype(float)


def _numbers(text: pd.Series, spelling: Spelling) -> pd.Series:
    """The value of each cell that is a number, and NaN for the others."""
    plain = text.str.fullmatch(r"[-+]?\d+" if spelling.decimal == "comma" else r"[-+]?\d*\.?\d+")
    if plain.sum() == text.count():
        return _floats(text)
    bare = _bare(text)
    point, comma = (bare.str.fullmatch(_NUMBER[style]) for style in ("point", "comma"))
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    style = spelling.decimal
    if only_point != only_comma and not (style == "comma" and only_comma):
        style = "point" if only_point else "comma"
    either = text[point & comma & bare.str.contains(",", regex=False)]
    if style == "auto" and len(either):
        raise DataError(
            f"{_place(either, spelling)} may have a decimal comma or a thousands separator. "
            "Say which mark is decimal with --decimal or dataset.decimal (point or comma)."
        )
    comma &= ~point | (style == "comma")
    swapped = bare.str.replace(".", "", regex=False).str.replace(",", ".", regex=False)
    spelt = bare.str.replace(",", "", regex=False).where(point).mask(comma, swapped)
    return _floats(spelt).mask(text.str.fullmatch(r"(?i)[-+]?inf(inity)?"), np.inf)


def _checked(numbers: pd.Series, spelling: Spelling) -> pd.Series:
    codes = pd.to_numeric(pd.Series(spelling.missing, dtype=str).str.replace(",", "."), "coerce")
    numbers = numbers.mask(numbers.isin(codes.dropna()))
    if len(huge := numbers[numbers.abs() > 1e30]):
        raise DataError(
            f"{_place(huge, spelling)} is too large to be a measurement. "
            "Mend it, or declare it missing with --missing or dataset.missing."
        )
    return numbers


def _moments(text: pd.Series, spelling: Spelling) -> pd.Series | None:
    """Times of day or dates, if every cell is one."""
    if text.str.fullmatch(_CLOCK).all():
        hour, minute, second, half = (part for _, part in text.str.extract(_CLOCK).items())
        hours = hour.astype(float)
        hours = hours.where(half.isna(), hours % 12 + 12 * (half.str.lower() == "pm"))
        seconds = 3600 * hours + 60 * minute.astype(float) + second.astype(float).fillna(0)
        if (seconds <= 86_400).all():
            return pd.to_timedelta(seconds, unit="s")
    if not text.str.fullmatch(_DATE).all():
        return None
    spellings = pd.Index(text.unique())
    pairs = spellings.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float).dropna()
    day_first, month_first = (pairs[0] > 12).any(), (pairs[1] > 12).any()
    if day_first == month_first:
        unclear = (pairs[0] != pairs[1]).any()
        if day_first or (unclear and spelling.dates == "auto"):
            raise DataError(
                f"{_place(text, spelling)}: the column does not show whether day or month comes "
                "first. Write all its dates one way, and say which with --dates or dataset.dates "
                "(day-first or month-first)."
            )
        day_first = spelling.dates == "day-first"
    values = pd.Series(pd.NaT, index=spellings, dtype="datetime64[us, UTC]")
    year_first = np.array([bool(re.match(r"\d{4}", spelt)) for spelt in spellings])
    for part, flag in ((year_first, False), (~year_first, bool(day_first))):
        values[part] = pd.to_datetime(
            spellings[part], format="mixed", dayfirst=flag, errors="coerce", utc=True
        )
    dates = text.map(values.dt.tz_localize(None))
    if dates.isna().mean() > 0.5:
        return None
    if dates.isna().any():
        raise DataError(f"{_place(text[dates.isna()], spelling)} is not a date. Mend it.")
    return dates

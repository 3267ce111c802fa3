"""What the cells of a column mean: numbers, dates, times of day or text, however spelt."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from dal.errors import DataError

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)  # `str` in pandas 3
MAX_CATEGORIES = 1000

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "?", "\\n"),
    *("#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#null!"),
)
# These can be real categories, so they mean "missing" only among numbers and dates.
MISSING_NUMBER = ("none", "nil", "missing", "-", "--", "\u2013", "\u2014", ".")

_NAMES = ("Na", "Nan", "Nat")  # among text, these are names and not markers

FORMULA = r"\s*[=+@-]"  # how a cell begins that a spreadsheet would run

_GAP = "[ \u00a0\u202f'\u2019]"
_UNIT = "[$€£¥%]"
_POWER = r"([eE][-+]?[0-9]+|[dD][-+][0-9]+)"  # Fortran writes 1.5D+03
_NUMBER = {
    style: rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)({mark}[0-9]*)?|{mark}[0-9]+)"
    rf"{_POWER}?"
    for style, mark, group in (("point", r"\.", ","), ("comma", ",", r"\."))
}
_CLOCK = r"(\d{1,2})[:.]([0-5]\d)(?:[:.]([0-5]\d(?:\.\d+)?))? ?([aApP][mM])?"
_DURATION = r"-?\d+ days?(,? \+?\d\d?:\d\d:\d\d(\.\d+)?)?"
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}\.?[-, ]+(\d{4}|\d\d)|[A-Za-z]{3,9}\.? \d\d?,? \d{4})([ T,].*)?"
)


@dataclass(frozen=True)
class Spelling:
    """How a file writes its values. `decimal` and `dates` are "auto" where it does not show.

    `decimal_declared` tells the user's word from what the file's other numbers show. With
    `times`, a cell such as 1:10 is known to be a time.
    """

    where: str
    missing: tuple[str, ...] = ()
    decimal: str = "auto"
    dates: str = "auto"
    decimal_declared: bool = False
    times: bool = False


class Percent(float):
    """A workbook's cell that is shown as a percentage, with the number that is shown."""

    def __str__(self) -> str:
        return f"{self:.15g}%"


def has_percents(cells: pd.Series) -> bool:
    return cells.dtype == object and any(isinstance(cell, Percent) for cell in cells)


def shown(cells: pd.Series) -> pd.Series:
    """Each cell as text, and NaN where it holds nothing."""
    if cells.dtype == TEXT:
        return cells
    texts = [_shown(cell) for cell in cells.astype(object).where(cells.notna(), None)]
    return pd.Series(texts, index=cells.index, name=cells.name, dtype=TEXT)


def _shown(cell: object) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, np.ndarray):
        return str(cell.tolist())
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _rewritten(text: pd.Series, sign: str, pattern: str, replacement: str) -> pd.Series:
    """pandas replaces with a group cell by cell in Python, so only cells with the sign go to it."""
    found = text.str.contains(sign)
    if not found.any():
        return text
    return text.mask(found, text[found].str.replace(pattern, replacement, regex=True))


def as_text(cells: pd.Series, spelling: Spelling, keep: Collection[str] = ()) -> pd.Series:
    """The cells as trimmed text, NaN where missing. What is in `keep` is no marker of that."""
    text = _rewritten(shown(cells), "^'", f"^'('*{FORMULA})", r"\1").str.strip()
    lower = text.str.lower()
    marked = lower.isin(MISSING) & ~text.isin([*_NAMES, *keep])
    return text.mask(marked | lower.isin([code.strip().lower() for code in spelling.missing]))


def decimal_mark(cells: pd.DataFrame) -> str:
    """ "point" or "comma", by the numbers that can be read in only one way, or else "auto"."""
    written = cells.loc[:, [kind in (TEXT, object) for kind in cells.dtypes]]
    sample = written.iloc[:: max(1, written.size // 50_000)].to_numpy().ravel()
    marked = [cell for cell in sample if isinstance(cell, str) and ("." in cell or "," in cell)]
    if not marked:
        return "auto"
    text = _bare(pd.Series(marked, dtype=TEXT))
    point, comma = (text.str.fullmatch(_NUMBER[style]) for style in ("point", "comma"))
    lead = int((point & ~comma).sum()) - int((comma & ~point).sum())
    return "point" if lead > 0 else "comma" if lead < 0 else "auto"


def is_number(text: pd.Series) -> pd.Series:
    """Whether each cell of text spells a number, with either decimal mark."""
    return _bare(text).str.fullmatch("|".join(f"({form})" for form in _NUMBER.values()))


def has_numbers(cells: pd.Series, spelling: Spelling) -> bool:
    if cells.dtype.kind in "iufb":
        return bool(cells.count())
    return bool(is_number(as_text(cells, spelling).dropna()).any())


def parse(
    cells: pd.Series, spelling: Spelling, *, strict: bool = False, cure: str | None = None
) -> pd.Series:
    """The column as float, datetime, timedelta or text.

    A few words among numbers are an error, whose message ends in `cure`. With `strict`, any
    number of them is, and true and false are 1 and 0.
    """
    if cells.dtype.kind == "M" and not strict:
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None)
    if cells.dtype.kind == "m" and not strict:
        return cells.astype("timedelta64[us]")
    if (numbers := _plain_numbers(cells, spelling)) is not None:
        return _checked(numbers, spelling)
    text = as_text(cells, spelling)
    lower = text.str.lower()
    present = text.mask(lower.isin([*MISSING, *MISSING_NUMBER]))
    stored = _stored_numbers(cells).where(present.notna())
    numbers = stored.fillna(_numbers(present.where(stored.isna()), spelling))
    if strict:
        numbers = numbers.mask(lower == "true", 1.0).mask(lower == "false", 0.0)
    words = present[numbers.isna()].dropna()
    if words.empty and (strict or numbers.count() or not text.isin(_NAMES).any()):
        return _checked(numbers, spelling)
    if len(words) == present.count() and not strict:
        moments = _moments(words, spelling) if len(words) else None
        return text if moments is None else moments.reindex(cells.index)
    if strict or (numbers.count() >= len(words) and numbers.nunique() >= 2 * words.nunique()):
        raise DataError(f"{place(words, spelling)} is not a number. {cure or _cure(text, strict)}")
    return text


def _cure(text: pd.Series, strict: bool) -> str:
    cure = "Mend it, or declare it missing (--missing or dataset.missing)"
    if strict:
        return f"{cure}."
    if text.nunique() > MAX_CATEGORIES:
        return f"{cure}, or leave the column out (--ignore or dataset.ignore)."
    return f"{cure}, or declare the column categorical (--categorical or dataset.categorical)."


def place(cells: pd.Series, spelling: Spelling) -> str:
    """The first of these cells, and where it stands."""
    first = str(cells.iloc[0])[:60]
    return f"{first!r} in column {cells.name!r} on line {cells.index[0]} of {spelling.where}"


def _plain_numbers(cells: pd.Series, spelling: Spelling) -> pd.Series | None:
    """The quick way, for a column of numbers as a program writes them, with empty cells."""
    if cells.dtype.kind in "iufb" and cells.dtype != "category":
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    elif cells.dtype == TEXT and spelling.decimal != "comma":
        try:
            values = pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
    else:
        return None
    return pd.Series(values, index=cells.index, name=cells.name)


def _stored_numbers(cells: pd.Series) -> pd.Series:
    """The cells that a workbook or a data frame holds as numbers, which have no spelling."""
    if cells.dtype == TEXT:
        return pd.Series(np.nan, index=cells.index, name=cells.name)
    values = [float(c) if isinstance(c, Real | Decimal | np.bool_) else np.nan for c in cells]
    return pd.Series(values, index=cells.index, name=cells.name, dtype=float)


def _bare(text: pd.Series) -> pd.Series:
    """Without currency and percent signs, gaps between thousands, or a typeset minus."""
    wide = text.str.contains("[\uff01-\uff5e]")
    if wide.any():
        text = text.mask(wide, text[wide].str.normalize("NFKC"))
    text = text.str.replace(rf"\s*{_UNIT}\s*", "", regex=True).str.replace("\u2212", "-")
    text = _rewritten(text, r"^\(", r"^\((.*\d)\)$", r"-\1")
    return _rewritten(text, _GAP, rf"{_GAP}(\d{{3}})\b", r"\1")


def _floats(text: pd.Series) -> pd.Series:
    return (
        text.str.removeprefix("+")
        .str.replace("[dD]", "e", regex=True)
        .astype("float64[pyarrow]")
        .astype(float)
    )


def _numbers(text: pd.Series, spelling: Spelling) -> pd.Series:
    """The value of each cell that is a number, and NaN for the others."""
    plain = text.str.fullmatch(
        r"[-+]?[0-9]+" if spelling.decimal == "comma" else r"[-+]?[0-9]*\.?[0-9]+"
    )
    if plain.sum() == text.count():
        return _floats(text)
    bare = _bare(text)
    point, comma = (bare.str.fullmatch(_NUMBER[style]) for style in ("point", "comma"))
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    style = spelling.decimal
    either = point & comma & bare.str.contains("[.,]")
    contrary = text[comma & ~point if style == "point" else point & ~comma]
    if spelling.decimal_declared and len(contrary) and either.any():
        raise DataError(
            f"{place(contrary, spelling)} has no decimal {style}, so {text[either].iloc[0]!r} in "
            "that column can be read in two ways. Write the column's numbers one way."
        )
    if only_point != only_comma and not (style == "comma" and only_comma):
        style = "point" if only_point else "comma"
    unclear = text[either & bare.str.contains(",", regex=False)]
    if style == "auto" and len(unclear):
        raise DataError(
            f"{place(unclear, spelling)} may have a decimal comma or a thousands separator. "
            "Say which mark is decimal with --decimal or dataset.decimal (point or comma)."
        )
    comma &= ~point | (style == "comma")
    swapped = bare.str.replace(".", "", regex=False).str.replace(",", ".", regex=False)
    spelt = bare.str.replace(",", "", regex=False).where(point).mask(comma, swapped)
    return _floats(spelt).mask(text.str.fullmatch(r"(?i)[-+]?inf(inity)?"), np.inf)


def _checked(numbers: pd.Series, spelling: Spelling) -> pd.Series:
    if spelling.missing:
        codes = pd.to_numeric([code.replace(",", ".") for code in spelling.missing], "coerce")
        numbers = numbers.mask(np.isin(numbers.to_numpy(), codes))
    if (too_large := np.abs(numbers.to_numpy()) > 1e30).any():
        huge = numbers[too_large]
        raise DataError(
            f"{place(huge, spelling)} is too large to be a measurement. "
            "Mend it, or declare it missing with --missing or dataset.missing."
        )
    return numbers


def _are_ratios(text: pd.Series) -> bool:
    """A time shows itself by a leading zero, seconds, am or pm, or by four different hours."""
    if not text.str.fullmatch(r"[1-9]\d?:[1-9]\d").all():
        return False
    return text.str.replace(":.*", "", regex=True).nunique() < 4


def _moments(text: pd.Series, spelling: Spelling) -> pd.Series | None:
    """Times of day, durations or dates, if every cell is one. 1:10 and 1:20 alone are ratios."""
    if text.str.fullmatch(_DURATION).all():
        return pd.to_timedelta(text)
    if text.str.fullmatch(_CLOCK).all() and (spelling.times or not _are_ratios(text)):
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
                f"{place(text, spelling)}: the column does not show whether day or month comes "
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
        raise DataError(f"{place(text[dates.isna()], spelling)} is not a date. Mend it.")
    return dates

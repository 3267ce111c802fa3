"""What the cells of a column mean: numbers, dates, times of day or text, however spelt."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dal.errors import DataError
from dal.settings import DatasetSettings
from dal.tables.per_file import Page, spans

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
_NO_RATIO = r"(?i)\b0\d|[ap]m"  # 09:15, 1:00 or 2:30 pm, but not 1:10
_DURATION = r"-?\d+ days?(,? \+?\d\d?:\d\d:\d\d(\.\d+)?)?"
_DATE = (
    r"([12]\d{3}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]([12]\d{3}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}\.?[-, ]+(\d{4}|\d\d)|[A-Za-z]{3,9}\.? \d\d?,? \d{4})([ T,].*)?"
)


@dataclass(frozen=True)
class Spelling:
    """How a file writes its values. `decimal` and `dates` are "auto" where it does not show.

    Attributes:
        decimal_declared: Whether `decimal` is the user's word, or what the file's numbers show.
        unclear: The marks that are refused in a number such as 1,234, unless its column shows
            whether they are decimal.
        times: Whether a cell such as 1:10 is known to be a time.
        path: The file, for advice. A data frame has none.
    """

    where: str
    missing: tuple[str, ...] = ()
    decimal: str = "auto"
    dates: str = "auto"
    decimal_declared: bool = False
    unclear: str = ","
    times: bool = False
    path: Path | None = None


class Percent(float):
    """A workbook's cell that is shown as a percentage, with the number that is shown."""

    def __str__(self) -> str:
        return f"{self:.15g}%"


def has_percents(cells: pd.Series) -> bool:
    return cells.dtype == object and any(isinstance(cell, Percent) for cell in cells)


def in_percent(cells: pd.Series) -> pd.Series:
    """Whether each cell is typed or formatted as a percentage."""
    if cells.dtype.kind in "iufb":
        return pd.Series(False, index=cells.index)
    return shown(cells).str.contains("%", regex=False)


def could_be_share(number: Any, largest_percent: float) -> Any:
    """Whether a plain number beside percentages may be on the scale where 0.8 is 80%."""
    size = abs(number)
    return (size > 0) & (size <= max(1, 0.015 * largest_percent)) & (size < largest_percent / 5)


def which_percent(number: float) -> str:
    return f"could mean {number:g}% or {100 * number:g}%. Write the one that you mean, with its %."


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
    """Whether each cell of text spells a number, with either decimal mark, or in brackets."""
    number = "|".join(f"({form})" for form in _NUMBER.values())
    return _bare(text).str.fullmatch(rf"\(?({number})\)?")


def likely_numbers(cells: pd.Series) -> pd.Series:
    """The column's numbers by the decimal mark that it seems to have, and NaN for other cells."""
    spelling = Spelling("", decimal=decimal_mark(cells.to_frame()), unclear="")
    stored = _stored_numbers(cells)
    try:
        return stored.fillna(_numbers(as_text(cells, spelling).where(stored.isna()), spelling))
    except DataError:
        return stored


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
        return _on_one_scale(_checked(numbers, spelling), text, spelling)
    if strict or numbers.count():
        _refuse_brackets(words, spelling)
    if len(words) == present.count() and not strict:
        moments = _moments(words, spelling) if len(words) else None
        return text if moments is None else moments.reindex(cells.index)
    if strict or (numbers.count() >= len(words) and numbers.nunique() >= 2 * words.nunique()):
        raise DataError(
            f"{place(words, spelling)} is not a number. {cure or _cure(text, strict)}"
            f"{how_to_skip(words.index[:1], spelling)}"
        )
    return text


def _refuse_brackets(words: pd.Series, spelling: Spelling) -> None:
    if len(bracketed := words[words.str.fullmatch(r"\(.*\)") & is_number(words)]):
        inside = bracketed.iloc[0][1:-1].strip()
        raise DataError(
            f"{place(bracketed, spelling)} could mean -{inside}, as in accounts, or a doubtful "
            f"reading of {inside}. Write the one that you mean, with no brackets."
        )


def _on_one_scale(numbers: pd.Series, text: pd.Series, spelling: Spelling) -> pd.Series:
    percent = in_percent(text)
    if percent.any():
        shares = ~percent & could_be_share(numbers, numbers[percent].abs().max())
        if shares.any():
            raise DataError(
                f"{place(text[shares], spelling)} stands among percentages, and "
                f"{which_percent(numbers[shares].iloc[0])}"
            )
    return numbers


def how_to_skip(lines: pd.Index, spelling: Spelling) -> str:
    """A sentence with the flag that leaves out these lines, or those on the first worksheet."""
    places = [str(line).partition(" of sheet ") for line in lines[:1000]]
    numbers = [int(number) for number, _, sheet in places if sheet == places[0][2]]
    if spelling.path is None or len(spans(numbers)) > 5:
        return ""
    flag = Page(spelling.path, DatasetSettings(), places[0][2][1:-1]).flag("skip", numbers)
    return f" If that is no data, add {flag}."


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
    elif cells.dtype == TEXT and spelling.decimal != "comma" and "." not in spelling.unclear:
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
    if not text.str.contains(f"{_UNIT}|{_GAP}|[\u2212\uff01-\uff5e]").any():
        return text
    wide = text.str.contains("[\uff01-\uff5e]")
    if wide.any():
        text = text.mask(wide, text[wide].str.normalize("NFKC"))
    text = _rewritten(text, r"^\(?[$€£¥] ?\(?.*\)$", r"^\(?. ?\(?(.*)\)$", r"-\1")  # a debit
    text = text.str.replace(rf"\s*{_UNIT}\s*", "", regex=True).str.replace("\u2212", "-")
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
    is_point = spelling.decimal != "comma" and "." not in spelling.unclear
    plain = text.str.fullmatch(r"[-+]?[0-9]*\.?[0-9]+" if is_point else r"[-+]?[0-9]+")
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
    if only_point != only_comma:
        style = "point" if only_point else "comma"
    elif spelling.unclear:
        _refuse_unclear(text[either & bare.str.contains(f"[{spelling.unclear}]")], spelling)
    if style == "auto":  # then any mark is decimal
        point &= ~(either & bare.str.contains(",", regex=False))
    comma &= ~point | (style == "comma")
    swapped = bare.str.replace(".", "", regex=False).str.replace(",", ".", regex=False)
    spelt = bare.str.replace(",", "", regex=False).where(point).mask(comma, swapped)
    numbers = _floats(spelt).mask(text.str.fullmatch(r"(?i)[-+]?inf(inity)?"), np.inf)
    if only_point != only_comma and not spelling.decimal_declared:
        # 1.412 among 1,05 and 1,33 is nearer to them if its mark was meant as decimal.
        grouped = either & bare.str.contains("," if style == "point" else ".", regex=False)
        _refuse_unclear(
            text[grouped & (numbers.abs() > 30 * numbers[~grouped].abs().max())], spelling
        )
    return numbers


def _refuse_unclear(cells: pd.Series, spelling: Spelling) -> None:
    if len(cells):
        mark = "comma" if "," in cells.iloc[0] else "point"
        file = f"{spelling.path}=" if spelling.path else ""
        point, comma = (shlex.quote(file + own) for own in ("point", "comma"))
        raise DataError(
            f"{place(cells, spelling)} may have a decimal {mark} or a thousands separator. Mend "
            f"it, or say which mark is decimal, with --decimal {point} or --decimal {comma} "
            "(dataset.decimal)."
        )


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


def _are_cas_numbers(text: pd.Series) -> bool:
    """Whether each cell is a registry number such as 1912-24-9, by its check digit."""
    return bool(text.str.fullmatch(r"\d+-\d\d-\d").all()) and all(
        sum(place * int(digit) for place, digit in enumerate(cell.replace("-", "")[::-1])) % 10
        == int(cell[-1])
        for cell in text.unique()
    )


def _moments(text: pd.Series, spelling: Spelling) -> pd.Series | None:
    """Times of day, durations or dates, if every cell is one. 1:10 and 1:20 alone are ratios."""
    if text.str.fullmatch(_DURATION).all():
        return pd.to_timedelta(text)
    if text.str.fullmatch(_CLOCK).all() and (spelling.times or text.str.contains(_NO_RATIO).any()):
        hour, minute, second, half = (part for _, part in text.str.extract(_CLOCK).items())
        hours = hour.astype(float)
        hours = hours.where(half.isna(), hours % 12 + 12 * (half.str.lower() == "pm"))
        seconds = 3600 * hours + 60 * minute.astype(float) + second.astype(float).fillna(0)
        if (seconds <= 86_400).all():
            return pd.to_timedelta(seconds, unit="s")
    if not text.str.fullmatch(_DATE).all() or _are_cas_numbers(text):
        return None
    spellings = pd.Index(text.unique())
    pairs = spellings.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float).dropna()
    if (
        (pairs.min(axis=1) > 12) | (pairs.max(axis=1) > 31) | (pairs == 0).any(axis=1)
    ).mean() > 0.2:
        return None  # parts of a mixture, such as 70/20/10
    day_first, month_first = (pairs[0] > 12).any(), (pairs[1] > 12).any()
    if day_first == month_first:
        unclear = (pairs[0] != pairs[1]).any()
        if day_first or (unclear and spelling.dates == "auto"):
            raise DataError(
                f"{place(text, spelling)}: the column does not show whether day or month comes "
                "first. Write all its dates one way, and say which with --dates or dataset.dates "
                "(day-first or month-first). If they are no dates, add --categorical."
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
        raise DataError(
            f"{place(text[dates.isna()], spelling)} is not a date. Mend it or, if the column "
            "holds no dates, add --categorical."
        )
    return dates

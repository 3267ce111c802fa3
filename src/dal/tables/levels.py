"""When two spellings are one category. A level stays as it was typed."""

import re
import unicodedata
from collections.abc import Collection

import pandas as pd

from dal.progress import notice
from dal.tables.cells import TEXT

_WORDS = re.compile(r"[^\W\d_]{3,}([ _-][^\W\d_]+)*|no|ok", re.IGNORECASE)


def _without_case(level: str) -> str:
    """Letter case means nothing in plain words. It does in CO and Co, in mM, and in SMILES."""
    plain = level in (level.lower(), level.upper(), level.capitalize(), level.title())
    return level.lower() if plain and _WORDS.fullmatch(level) else level


def one_spelling(text: pd.Series) -> pd.Series:
    """Give the words that differ only in letter case their commonest spelling.

    An accent is one with its letter, even if it was stored apart.
    """
    stored = pd.Series(text.dropna().unique(), dtype=TEXT)
    composed = stored.str.normalize("NFC")
    apart = stored != composed
    text = _changed(text, dict(zip(stored[apart], composed[apart], strict=True)))
    spellings = composed.drop_duplicates()
    alike = spellings[spellings.str.lower().duplicated(keep=False)]
    if alike.empty:
        return text
    counts = text[text.isin(alike)].value_counts()
    usual: dict[str, str] = {}
    changes = {}
    for level in sorted(alike, key=lambda own: (-counts[own], own)):
        if (spelt := usual.setdefault(_without_case(level), level)) != level:
            changes[level] = spelt
    if not changes:
        return text
    odd, spelt = next(iter(changes.items()))
    notice(
        f"Column {text.name!r}: letter case is ignored in words, so {odd!r} is read as "
        f"{spelt!r}. Declare the column categorical to keep them apart."
    )
    return _changed(text, changes)


def loose_key(level: str) -> str:
    """Without what a spreadsheet or a typist changes: gaps, case, and a number's spelling."""
    level = " ".join(unicodedata.normalize("NFC", level).split())
    if re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?", level):
        return repr(float(level.replace(",", ".")))
    return _without_case(level)


def as_known_levels(text: pd.Series, levels: Collection[str]) -> pd.Series:
    """Each cell that is no level, but another spelling of just one, becomes that level."""
    strangers = set(text.dropna().unique()).difference(levels)
    if not strangers:
        return text
    by_key: dict[str, list[str]] = {}
    for level in levels:
        by_key.setdefault(loose_key(level), []).append(level)
    matches = {own: by_key.get(loose_key(own), []) for own in strangers}
    return _changed(text, {own: found[0] for own, found in matches.items() if len(found) == 1})


def _changed(text: pd.Series, changes: dict[str, str]) -> pd.Series:
    return text.mask(text.isin(changes), text.map(changes).astype(TEXT)) if changes else text

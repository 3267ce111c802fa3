"""The ways in which `dal predict` lets a cell be written, as tables that both exports match."""

import sys
import unicodedata
from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from dal.features.categories import Category
from dal.features.column import Column
from dal.settings import DatasetSettings
from dal.tables.table import Table

ZEROS = "\x01"  # in a pattern: any number of zeros. A space stands for any run of white space.


@cache
def white_space() -> list[str]:
    return [*filter(str.isspace, map(chr, range(sys.maxunicode)))]


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text.replace(",", "."))
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 100 else None


def _respellings(level: str) -> Iterator[str]:
    """Patterns for a level in each letter case and Unicode form, and as a number with zeros."""
    words = " ".join(level.split())
    for text in (words, words.lower(), words.upper(), words.capitalize(), words.title()):
        yield from (unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text))
    yield f"'{words}"  # as it is written for a spreadsheet, if it looks like a formula
    if (number := _number(level)) is None:
        return
    whole, _, decimals = f"{abs(number):f}".partition(".")
    whole, decimals = whole.lstrip("0"), decimals.rstrip("0")
    endings = [f"{mark}{decimals or 0}{ZEROS}" for mark in ".,"] + [""] * (not decimals)
    for sign in ["-"] if number < 0 else ["", "+"]:
        for start in (f"{ZEROS}{whole}" if number else f"0{ZEROS}", whole or "0"):
            yield from (sign + start + ending for ending in endings)


def level_patterns(column: Category, reading: Mapping[str, Any]) -> list[tuple[str, int]]:
    """Patterns of text, each with the position of the level that `dal predict` reads it as.

    The reader itself decides, from an example of each. White space around a text does not count.
    """
    patterns = [*dict.fromkeys(own for level in column.levels for own in _respellings(level))]
    examples = pd.DataFrame({"example": [own.replace(ZEROS, "00") for own in patterns], "row": 0})
    table = Table.read(examples, DatasetSettings(**reading))
    codes = column.read(column.parse(table, table.cells("example")))
    found = {own: int(code) for own, code in zip(patterns, codes, strict=True) if code >= 0}
    return [*found.items()]


def missing_numbers(column: Column, reading: Mapping[str, Any]) -> list[float]:
    """The numbers that stand for an empty cell in this column, as `--missing` declared them."""
    codes = map(_number, reading.get("missing", []) if column.kind == "number" else [])
    return np.unique([float(code) for code in codes if code is not None]).tolist()

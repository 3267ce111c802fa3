"""A sheet's columns as typed values, by the user's declarations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.cells import (
    TEXT,
    Spelling,
    as_text,
    decimal_mark,
    has_numbers,
    is_number,
    parse,
    shown,
)
from dal.tables.levels import one_spelling
from dal.tables.per_file import for_file
from dal.tables.reading import read_sheet
from dal.tables.sheet import Sheet, fold, frame_as_sheet
from dal.words import BOUND

Source: TypeAlias = pd.DataFrame | str | PathLike

MAX_WHOLE_CLASSES = 20
MAX_CLASSES = 500
_NAMES_CLASSES = re.compile(r"(?i)(.*[\W_])?(class(es)?|category|(label|type|digit)s?|species)")
_NAMES_COUNT = re.compile(r"(?i)(n|num|no|#)[\W_].*|(.*[\W_])?(count|number)([\W_].*)?|.*[^isu]s")

TARGET_CURE = (
    "If that run failed, say so with --failed WORD, or if its result is still to come, with "
    "--pending WORD (dataset.failed, dataset.pending). If it was not measured, say --missing WORD. "
    "If it lay beyond what can be detected, write that limit, as in <0.4 or >50."
)
CLASSES_CURE = " If the column holds classes, add --task classification."


@dataclass(frozen=True)
class Table:
    """A sheet with the user's declarations about it."""

    sheet: Sheet
    spelling: Spelling
    settings: DatasetSettings

    @classmethod
    def read(cls, source: Source, settings: DatasetSettings, wanted: Sequence[str] = ()) -> "Table":
        """`wanted` names columns to expect, which show the right worksheet and header."""
        if isinstance(source, pd.DataFrame):
            sheet = frame_as_sheet(source)
        elif isinstance(source, str | PathLike):
            sheet = read_sheet(Path(source).expanduser(), settings, wanted)
        else:
            raise DataError(f"A table is a data frame or a path, not {type(source).__name__}.")
        return cls(sheet, _spelling(sheet, settings), settings)

    def cells(self, name: str) -> pd.Series:
        return self.sheet.cells[self.sheet.column(name)]

    def named(self, names: Sequence[str]) -> list[str]:
        """The columns of a flag. Each entry is a name, or else several with commas between."""
        parts = (part for n in names for part in ([n] if self.sheet.has(n) else n.split(",")))
        return [self.sheet.column(part) for part in parts]

    def levels(self, name: str) -> pd.Series:
        """A column that is declared to hold categories, as typed. But 10.0 is 10."""
        cells = self.cells(name)
        text = as_text(cells, self.spelling, keep=["NA"] * (not has_numbers(cells, self.spelling)))
        whole = text.str.fullmatch(r"-?\d+[.,]0")
        return text.mask(whole, text.str[:-2])

    def says(self, name: str, words: Sequence[str]) -> np.ndarray:
        """Whether each cell of a target holds one of these words, such as those for failure."""
        if not words:
            return np.zeros(len(self.sheet.cells), dtype=bool)
        return (
            shown(self.cells(name)).str.strip().str.casefold().isin([*map(fold, words)]).to_numpy()
        )

    def pending_words(self, name: str) -> list[str]:
        """Those that the user declared and, unless it may be a class, the word itself."""
        cells, words = self.cells(name), self.settings.pending
        if cells.dtype.kind in "iufb" or declares_classes(self.settings, name):
            return words
        is_alone = as_text(cells, replace(self.spelling, missing=("pending",))).isna().all()
        return [*words, "pending"] if is_alone or has_numbers(cells, self.spelling) else words

    def without_words(self, name: str) -> Spelling:
        """The spelling in which a target's words for failed and pending runs are no value."""
        words = *self.spelling.missing, *self.settings.failed, *self.pending_words(name)
        return replace(self.spelling, missing=words)

    def sides(self, name: str, *, numeric: bool = False) -> np.ndarray:
        """1 for each cell of a target that is a lower bound, such as >50, -1 for an upper bound,
        and otherwise 0. Unless `numeric`, bounds with no number beside them name classes."""
        cells, settings = self.cells(name), self.settings
        if cells.dtype.kind in "iufb" or (declares_classes(settings, name) and not numeric):
            return np.zeros(len(cells))
        text = as_text(cells, self.without_words(name)).fillna("")
        signed = text.str.match(BOUND)
        if not signed.any() or not (numeric or is_number(text).any()):
            return np.zeros(len(cells))
        is_bound = signed & is_number(text.str.replace(f"^{BOUND}", "", regex=True))
        return np.where(is_bound, np.where(text.str.match("[>\u2265]"), 1.0, -1.0), 0.0)

    def target(self, name: str, *, numeric: bool = False) -> pd.Series:
        """Numbers or class names, NaN where empty, failed or pending, indexed by line.

        One number here, or `numeric`, makes any word an error, unless classes are declared. A
        bound gives its number.
        """
        cells = self.cells(name)
        if (is_bound := self.sides(name, numeric=numeric) != 0).any():
            cells = cells.mask(is_bound, shown(cells).str.replace(f"^{BOUND}", "", regex=True))
        spelling = self.without_words(name)
        if not numeric and declares_classes(self.settings, name):
            text = as_text(cells, spelling)
            try:
                padded = text.str.match(r"0\d").any()
                return (
                    text if padded else parse(cells, spelling, strict=has_numbers(cells, spelling))
                )
            except DataError:
                return text
        strict = numeric or self.settings.task == "regression" or has_numbers(cells, spelling)
        cure = TARGET_CURE + CLASSES_CURE * (not numeric)
        values = parse(cells, spelling, strict=strict, cure=cure)
        if values.dtype.kind in "mM":
            raise DataError(f"The target {name!r} holds dates or times. Turn them into numbers.")
        return values


def _spelling(sheet: Sheet, settings: DatasetSettings) -> Spelling:
    """How a sheet writes its values: as the user declared, or else as it shows by itself."""
    entries = ["auto", *settings.decimal.split(",")]
    decimal = for_file(sheet.path or Path(), entries)[-1].strip()
    declared, unclear = decimal != "auto", ""
    if not declared:
        decimal = decimal_mark(sheet.cells)
        if decimal == "auto" and sheet.separator != ";":  # which is chosen for decimal commas
            unclear = ","
        elif decimal == "comma" and sheet.separator == ",":  # its "2,4" may be a list
            unclear = "."
    missing = tuple(settings.missing)
    return Spelling(
        sheet.where, missing, decimal, settings.dates, declared, unclear, path=sheet.path
    )


def declares_classes(settings: DatasetSettings, target: str) -> bool:
    return settings.task == "classification" or is_categorical(settings, target)


def is_categorical(settings: DatasetSettings, name: str) -> bool:
    names = [part for entry in settings.categorical for part in (entry, *entry.split(","))]
    return fold(name) in map(fold, names)


def _are_classes(target: pd.Series, first: pd.Series) -> bool:
    """Whether whole numbers stand for classes: by the column's name, or else by `first`."""
    labels, name = target.dropna(), str(target.name)
    if labels.nunique() > MAX_WHOLE_CLASSES:
        return False
    if _NAMES_CLASSES.fullmatch(name):
        return True
    repeated = 2 <= first.nunique() <= first.count() / 4
    return not _NAMES_COUNT.fullmatch(name) and (repeated or set(labels) == {0, 1})


def settle_target(
    target: pd.Series,
    settings: DatasetSettings,
    before: str | None = None,
    first: pd.Series | None = None,
) -> tuple[pd.Series, str]:
    """The labels and the task.

    Whole numbers can be either task, so a guess is announced, unless it was made `before`. With
    `first`, only those labels count as evidence of classes.
    """
    task, labels = settings.task, target.dropna()
    if target.dtype in (TEXT, object) and len(labels):
        task = "classification"
        target = target if is_categorical(settings, target.name) else one_spelling(target)
    elif task == "auto" and is_categorical(settings, target.name):
        task = "classification"
    elif task == "auto":
        task, distinct = "regression", labels.nunique()
        if len(labels) and (labels % 1 == 0).all():
            if _are_classes(target, target if first is None else first):
                task = "classification"
            if task != before:
                notice(
                    f"The target {target.name!r} holds {distinct:,} different whole numbers, so "
                    f"the task is taken to be {task}. To change that, set --task or dataset.task."
                )
    if task == "classification" and labels.nunique() > MAX_CLASSES:
        raise DataError(
            f"The target {target.name!r} has {labels.nunique():,} classes, and the limit is "
            f"{MAX_CLASSES}. Check that it is the right column, and the right task."
        )
    return target, task

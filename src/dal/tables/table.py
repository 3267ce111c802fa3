"""A sheet's columns as typed values, by the user's declarations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
    Percent,
    Spelling,
    as_text,
    decimal_mark,
    has_numbers,
    has_percents,
    parse,
    shown,
)
from dal.tables.levels import one_spelling
from dal.tables.reading import read_sheet
from dal.tables.sheet import Sheet, fold, frame_as_sheet

Source: TypeAlias = pd.DataFrame | str | PathLike

MAX_WHOLE_CLASSES = 20
MAX_CLASSES = 500

TARGET_CURE = (
    "If that run failed, say so with --failed WORD (dataset.failed). Otherwise mend it, declare "
    "it missing (--missing), or set the task to classification (--task)."
)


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
        declared = settings.decimal != "auto"
        decimal = settings.decimal if declared else decimal_mark(sheet.cells)
        spelling = Spelling(sheet.where, tuple(settings.missing), decimal, settings.dates, declared)
        return cls(sheet, spelling, settings)

    def in_percent_like(self, first: "Table") -> "Table":
        """Where a workbook shows 85% and this table has 0.85, as the workbook stores it."""
        cells = self.sheet.cells.copy(deep=False)
        for name, known in first.sheet.cells.items():
            if not (self.sheet.has(name) and has_percents(known)):
                continue
            own, largest = self.cells(name), max(abs(c) for c in known if isinstance(c, Percent))
            numbers = pd.to_numeric(shown(own).str.replace(",", "."), errors="coerce")
            if 0 < numbers.abs().max() <= min(2, largest / 20):
                notice(f"Column {name!r} of {self.sheet.where} is read as shares: 0.5 is 50%.")
                percents = (100 * numbers).round(10)
                cells[own.name] = own.astype(object).mask(numbers.notna(), percents)
        return replace(self, sheet=replace(self.sheet, cells=cells))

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

    @cached_property
    def _failure_words(self) -> list[str]:
        return [word.strip().lower() for word in self.settings.failed]

    def says_failed(self, name: str) -> np.ndarray:
        """Whether each cell of a target holds one of the words for failure."""
        if not self._failure_words:
            return np.zeros(len(self.sheet.cells), dtype=bool)
        return shown(self.cells(name)).str.strip().str.lower().isin(self._failure_words).to_numpy()

    def target(self, name: str, *, numeric: bool = False) -> pd.Series:
        """Numbers or class names, NaN where empty or failed, indexed by line.

        One number here, or `numeric`, makes any word an error, unless classes are declared.
        """
        cells = self.cells(name)
        spelling = replace(self.spelling, missing=(*self.spelling.missing, *self._failure_words))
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
        values = parse(cells, spelling, strict=strict, cure=TARGET_CURE)
        if values.dtype.kind in "mM":
            raise DataError(f"The target {name!r} holds dates or times. Turn them into numbers.")
        return values


def declares_classes(settings: DatasetSettings, target: str) -> bool:
    return settings.task == "classification" or _is_categorical(settings, target)


def _is_categorical(settings: DatasetSettings, name: str) -> bool:
    names = [part for entry in settings.categorical for part in (entry, *entry.split(","))]
    return fold(name) in map(fold, names)


def settle_target(
    target: pd.Series, settings: DatasetSettings, before: str | None = None
) -> tuple[pd.Series, str]:
    """The labels and the task.

    Whole numbers can be either task, so a guess is announced, unless it was made `before`.
    """
    task, labels = settings.task, target.dropna()
    if target.dtype in (TEXT, object) and len(labels):
        task = "classification"
        target = target if _is_categorical(settings, target.name) else one_spelling(target)
    elif task == "auto" and _is_categorical(settings, target.name):
        task = "classification"
    elif task == "auto":
        task, distinct = "regression", labels.nunique()
        if len(labels) and (labels % 1 == 0).all():
            if 2 <= distinct <= min(MAX_WHOLE_CLASSES, len(labels) / 4) or set(labels) == {0, 1}:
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

"""A sheet's columns as typed features and a target."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dal.errors import DataError
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.cells import Spelling, as_text, decimal_mark, has_numbers, parse
from dal.tables.sheet import Sheet, fold, read_sheet

MAX_WHOLE_CLASSES = 20
MAX_CLASSES = 500


@dataclass(frozen=True)
class Table:
    """A sheet with the user's declarations about it."""

    sheet: Sheet
    spelling: Spelling
    settings: DatasetSettings

    @classmethod
    def read(cls, path: Path, settings: DatasetSettings) -> "Table":
        sheet = read_sheet(path, encoding=settings.encoding)
        decimal = decimal_mark(sheet.cells) if settings.decimal == "auto" else settings.decimal
        spelling = Spelling(str(path), tuple(settings.missing), decimal, settings.dates)
        return cls(sheet, spelling, settings)

    def cells(self, name: str) -> pd.Series:
        return self.sheet.cells[self.sheet.column(name)]

    def _named(self, names: list[str]) -> set[str]:
        """Each entry is a column's name, or else several with commas between."""
        parts = (part for n in names for part in ([n] if self.sheet.has(n) else n.split(",")))
        return set(map(self.sheet.column, parts))

    def features(self, *, without: list[str]) -> pd.DataFrame:
        """Every other column but a saved index. Declared categories get that dtype."""
        left_out = {*map(self.sheet.column, without), *self._named(self.settings.ignore)}
        declared = self._named(self.settings.categorical)
        columns = {}
        for name in self.sheet.cells.columns:
            if name in left_out or re.fullmatch(r"(Unnamed: \d+(\.\d+)?)?", name):
                continue
            if name in declared:
                columns[name] = self.codes(name).astype("category")
            else:
                values = parse(self.cells(name), self.spelling)
                columns[name] = one_spelling(values) if values.dtype == "str" else values
        if not columns:
            raise DataError(f"{self.sheet.path} has no column to learn from beside the target.")
        return pd.DataFrame(columns).reset_index(drop=True)

    def codes(self, name: str) -> pd.Series:
        """A column of categories: numbers if all are, so that 10 and 10.0 agree, or else text."""
        try:
            return parse(self.cells(name), self.spelling, strict=True)
        except DataError:
            return as_text(self.cells(name), self.spelling)

    def target(self, name: str, *, numeric: bool = False) -> pd.Series:
        """Numbers or class names, NaN where empty, indexed by line.

        One number here, or `numeric` for one in another file, makes any word an error, unless
        the task is declared to be classification.
        """
        task, cells = self.settings.task, self.cells(name)
        if task == "classification" or fold(name) in map(fold, self.settings.categorical):
            return self.codes(name)
        strict = numeric or task == "regression" or has_numbers(cells, self.spelling)
        values = parse(cells, self.spelling, strict=strict)
        if values.dtype.kind in "mM":
            raise DataError(f"The target {name!r} holds dates or times. Turn them into numbers.")
        return values


def one_spelling(text: pd.Series) -> pd.Series:
    """Give the categories that differ only in letter case their commonest spelling."""
    spellings = text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    folded = spellings.str.lower()
    if folded.is_unique:
        return text
    first = ~folded.duplicated()
    usual = pd.Series(spellings[first], index=folded[first])
    odd = spellings[~first][0]
    notice(
        f"Column {text.name!r}: letter case is ignored, so {odd!r} is read as "
        f"{usual[odd.lower()]!r}. Declare the column categorical to keep them apart."
    )
    return text.str.lower().map(usual)


def settle_target(target: pd.Series, settings: DatasetSettings) -> tuple[pd.Series, str]:
    """The labels and the task. Whole numbers can be either task, so a guess is announced."""
    task, labels = settings.task, target.dropna()
    if target.dtype == "str" and len(labels):
        task = "classification"
        target = target if target.name in settings.categorical else one_spelling(target)
    elif task == "auto" and fold(target.name) in map(fold, settings.categorical):
        task = "classification"
    elif task == "auto":
        task, distinct = "regression", labels.nunique()
        if len(labels) and (labels % 1 == 0).all():
            if 2 <= distinct <= min(MAX_WHOLE_CLASSES, len(labels) / 4) or set(labels) == {0, 1}:
                task = "classification"
            notice(
                f"The target {target.name!r} holds {distinct:,} different whole numbers, so the "
                f"task is taken to be {task}. To change that, set --task or dataset.task."
            )
    if task == "classification" and labels.nunique() > MAX_CLASSES:
        raise DataError(
            f"The target {target.name!r} has {labels.nunique():,} classes, and the limit is "
            f"{MAX_CLASSES}. Check that it is the right column, and the right task."
        )
    return target, task

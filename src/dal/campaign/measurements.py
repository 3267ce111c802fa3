"""The user's table and returned batches, joined: which rows are labelled, pending or free."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from dal.campaign.batches import as_later, locate, written_by_us
from dal.errors import DataError
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.cells import as_text, has_numbers
from dal.tables.sheet import fold
from dal.tables.table import Table, settle_target


@dataclass(frozen=True)
class Labelling:
    """The first table's rows come first, and then any that only later files hold.

    `taken` rows have no label and are no candidates: they are pending, or they `failed`.
    """

    table: Table
    features: pd.DataFrame
    target: pd.Series
    task: str
    taken: np.ndarray
    failed: int

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.target.notna())

    @property
    def candidates(self) -> np.ndarray:
        return np.setdiff1d(np.flatnonzero(self.target.isna()), self.taken)

    @property
    def labels(self) -> np.ndarray:
        known = self.target.dropna()
        whole = known.dtype.kind == "f" and self.task == "classification" and (known % 1 == 0).all()
        return known.to_numpy(dtype=np.int64 if whole else None)


def _check_target(tables: list[Table], name: str) -> None:
    """Bare candidates may lack the column, unless they seem to have it by another name."""
    first = tables[0].sheet
    for table in tables[1:]:
        table.sheet.column(name)
    if len(tables) == 1 and not first.has(name):
        cells = first.cells
        partly_filled = any(
            as_text(cells.iloc[:, i], tables[0].spelling).isna().any()
            for i in range(cells.shape[1])
        )
        if partly_filled or get_close_matches(fold(name), map(fold, cells.columns)):
            first.column(name)
        notice(f"{first.path} has no column {name!r}, so no row counts as labelled.")


def _labels(tables: list[Table], name: str, failed: Sequence[str]) -> list[pd.Series]:
    """Each table's labels, read alike: as numbers in all, or else as text in all."""
    tables = [
        replace(t, spelling=replace(t.spelling, missing=(*t.spelling.missing, *failed)))
        for t in tables
    ]
    numeric = any(has_numbers(table.cells(name), table.spelling) for table in tables)
    labels = [table.target(name, numeric=numeric) for table in tables]
    if any(part.dtype == "str" and part.count() for part in labels):
        return [as_text(table.cells(name), table.spelling) for table in tables]
    return [part.astype(float) for part in labels]


def _entries(
    tables: list[Table], places: list[np.ndarray], name: str, failed: Sequence[str]
) -> pd.DataFrame:
    """A line for each cell of the target: its row, label, file and line, and whether it failed."""
    holders = [index for index, table in enumerate(tables) if table.sheet.has(name)]
    words, parts = [word.strip().lower() for word in failed], []
    for index, label in zip(
        holders, _labels([tables[i] for i in holders], name, failed), strict=True
    ):
        lost = tables[index].cells(name).astype(str).str.strip().str.lower().isin(words)
        columns = {"row": places[index], "label": label, "failed": lost, "file": index}
        parts.append(pd.DataFrame(columns).reset_index(names="line"))
    none = {"row": 0, "label": np.nan, "failed": False, "file": 0}
    return pd.concat(parts or [pd.DataFrame(none, index=[])], ignore_index=True)


def _refuse_conflicts(entries: pd.DataFrame, tables: list[Table]) -> None:
    given = entries.dropna(subset="label")
    given = given[given["row"].duplicated(keep=False)]
    labels = given["label"]
    keys = labels.map("{:.9g}".format) if labels.dtype.kind == "f" else labels.str.lower()
    distinct = given.assign(key=keys).drop_duplicates(["row", "key"])
    clashes = distinct[distinct["row"].duplicated(keep=False)]
    if len(clashes):
        told = [
            f"row {row} is "
            + " but ".join(
                f"{e.key} on line {e.line} of {tables[e.file].sheet.path}" for e in own.itertuples()
            )
            for row, own in list(clashes.groupby("row"))[:5]
        ]
        raise DataError(f"Conflicting labels: {'; '.join(told)}. Keep one label for each row.")


def read_labelling(
    paths: Sequence[Path], name: str, settings: DatasetSettings, failed: Sequence[str] = ()
) -> Labelling:
    first, *later = (Table.read(path, settings) for path in paths)
    tables = [first, *(as_later(table, first) for table in later)]
    _check_target(tables, name)
    features = first.features(without=[*written_by_us(first), *filter(first.sheet.has, [name])])
    places = [np.arange(len(features))]
    for table in tables[1:]:
        rows, features = locate(table, first, features)
        places.append(rows)
    entries = _entries(tables, places, name, failed)
    _refuse_conflicts(entries, tables)
    labels = entries.dropna(subset="label").drop_duplicates("row").set_index("row")["label"]
    spelt = next((table.sheet.column(name) for table in tables if table.sheet.has(name)), name)
    target, task = settle_target(labels.reindex(features.index).rename(spelt), settings)
    open_ = entries[~entries["row"].isin(labels.index)]
    taken = np.unique(open_.loc[(open_["file"] > 0) | open_["failed"], "row"])
    return Labelling(
        first, features, target, task, taken, open_.loc[open_["failed"], "row"].nunique()
    )

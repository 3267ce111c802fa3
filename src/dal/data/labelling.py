"""The user's table and returned batches, joined: which rows are labelled, pending or free."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from dal.data.cells import as_text, has_numbers, parse
from dal.data.matching import agree, key_of
from dal.data.sheet import fold
from dal.data.table import Table, settle_target
from dal.data.writing import OURS, set_apart
from dal.errors import DataError
from dal.progress import notice
from dal.settings import DatasetSettings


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


def _is_batch(table: Table) -> bool:
    """`row` and another of our columns, so that a column of the user's own is not mistaken."""
    return table.sheet.has("row") and sum(map(table.sheet.has, OURS)) >= 3


def _as_later(table: Table, first: Table) -> Table:
    """With the first table's names for its columns, and its spelling where this shows none."""
    spelling = table.spelling
    if spelling.decimal == "auto":
        spelling = replace(spelling, decimal=first.spelling.decimal)
    names = {}
    for name in first.sheet.cells.columns:
        if name != set_apart(name) and table.sheet.has(set_apart(name)):
            names[table.sheet.column(name)] = f"dal {fold(name)}"
            names[table.sheet.column(set_apart(name))] = name
    sheet = replace(table.sheet, cells=table.sheet.cells.rename(columns=names))
    return replace(table, sheet=sheet, spelling=spelling)


def _row_column(table: Table, first: Table) -> str | None:
    if table.sheet.has("dal row"):
        return "dal row"
    return "row" if table.sheet.has("row") and not first.sheet.has("row") else None


def _by_number(table: Table, column: str, first: Table, features: pd.DataFrame) -> np.ndarray:
    """The rows that a batch names, once its cells are seen to be theirs. -1 where it names none."""
    numbers, path = parse(table.cells(column), table.spelling, strict=True), table.sheet.path
    cure = "Give the table that this batch came from first, with its rows in their old order."
    wrong = numbers.notna() & ~(numbers.between(0, len(features) - 1) & (numbers % 1 == 0))
    if wrong.any():
        raise DataError(
            f"Line {wrong.idxmax()} of {path} has row {numbers[wrong].iloc[0]:g}, and "
            f"{first.sheet.path} has rows 0 to {len(features) - 1}. {cure}"
        )
    rows = numbers.fillna(-1).to_numpy(np.int64)
    for name in filter(table.sheet.has, features.columns):
        if not (same := agree(features[name], rows, table, name) | (rows < 0)).all():
            at = int(same.argmin())
            raise DataError(
                f"Line {numbers.index[at]} of {path} no longer matches row {rows[at]} of "
                f"{first.sheet.path}: {name!r} is {table.cells(name).iloc[at]!r} there and "
                f"{first.cells(name).iloc[rows[at]]!r} in the table. {cure}"
            )
    return rows


def _like(table: Table, features: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, known in features.items():
        if known.dtype.kind in "fmM":
            values = parse(table.cells(name), table.spelling, strict=known.dtype.kind == "f")
            if values.count() and values.dtype.kind != known.dtype.kind:
                raise DataError(f"Column {name!r} of {table.sheet.path} must hold dates or times.")
            columns[name] = values if values.count() else known.iloc[:0].reindex(values.index)
        else:
            text, seen = (
                as_text(table.cells(name), table.spelling),
                known.dropna().drop_duplicates(),
            )
            usual = seen.astype(object).set_axis(key_of(seen.astype(str))).groupby(level=0).first()
            columns[name] = key_of(text).map(usual).astype(object).fillna(text)
    return pd.DataFrame(columns)


def _by_content(own: pd.DataFrame, features: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """The rows with the same cells, n-th copy to n-th copy. Others join the features."""
    joined = pd.concat([features, own], ignore_index=True).astype(
        {name: str(kind) for name, kind in features.dtypes.items()}
    )
    keys = pd.util.hash_pandas_object(joined, index=False)
    old, new = (
        pd.MultiIndex.from_arrays([part, part.groupby(part).cumcount()])
        for part in (keys[: len(features)], keys[len(features) :])
    )
    rows = old.get_indexer(new)
    fresh = rows < 0
    rows[fresh] = len(features) + np.arange(fresh.sum())
    return rows, joined[np.r_[np.ones(len(features), bool), fresh]].reset_index(drop=True)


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


def _entries(
    tables: list[Table], places: list[np.ndarray], name: str, failed: Sequence[str]
) -> pd.DataFrame:
    """A line for each cell of the target: its row, label, file and line, and whether it failed."""
    spelt = [
        replace(t, spelling=replace(t.spelling, missing=(*t.spelling.missing, *failed)))
        for t in tables
    ]
    holders = [(i, table) for i, table in enumerate(spelt) if table.sheet.has(name)]
    numeric = any(has_numbers(table.cells(name), table.spelling) for _, table in holders)
    labels = [table.target(name, numeric=numeric) for _, table in holders]
    if any(part.dtype == "str" and part.count() for part in labels):
        labels = [as_text(table.cells(name), table.spelling) for _, table in holders]
    parts = []
    for (index, table), label in zip(holders, labels, strict=True):
        lost = (
            table.cells(name)
            .astype(str)
            .str.strip()
            .str.lower()
            .isin([w.strip().lower() for w in failed])
        )
        columns = {"row": places[index], "label": label, "failed": lost, "file": index}
        parts.append(pd.DataFrame(columns).rename_axis("line").reset_index())
    if not parts:
        return pd.DataFrame({"line": [], "row": [], "label": [], "failed": [], "file": []}).astype(
            {"row": int, "failed": bool}
        )
    return pd.concat(
        [part.astype({"label": labels[-1].dtype if numeric else str}) for part in parts],
        ignore_index=True,
    )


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
    lone_batch = _is_batch(first)  # its rows, and those of later ones, are of a table not given
    if not lone_batch:
        later = [_as_later(table, first) for table in later]
    tables = [first, *later]
    _check_target(tables, name)
    left_out = [n for n in (name, *(OURS if lone_batch else ())) if first.sheet.has(n)]
    own = features = first.features(without=left_out)
    places = [np.arange(len(features))]
    for table in later:
        column = None if lone_batch else _row_column(table, first)
        rows = (
            _by_number(table, column, first, own) if column else np.full(len(table.sheet.cells), -1)
        )
        if (unnamed := rows < 0).any():
            part = replace(table, sheet=replace(table.sheet, cells=table.sheet.cells[unnamed]))
            rows[unnamed], features = _by_content(_like(part, own), features)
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

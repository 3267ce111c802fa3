"""The columns that dal adds to a table, and how they are told from the user's own."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dal.tables.cells import shown
from dal.tables.sheet import Sheet, fold

STATUSES = ("done", "failed", "pending")


def beside(cells: pd.DataFrame, added: Mapping[str, Any]) -> pd.DataFrame:
    """The user's cells, with our columns after them. A name that we need gets " (table)"."""
    taken = {*map(fold, added), *map(fold, cells.columns)}
    names = {}
    for name in cells.columns:
        if fold(name) in map(fold, added):
            names[name] = f"{name} (table)"
            while fold(names[name]) in taken:
                names[name] += " (table)"
    cells = cells.rename(columns=names).reset_index(drop=True)
    columns = {name: getattr(values, "array", values) for name, values in added.items()}
    return pd.concat([cells, pd.DataFrame(columns, index=cells.index)], axis=1)


def users_name(sheet: Sheet, name: str) -> str:
    """The name that the user's column has in a file that we may have written."""
    return f"{name} (table)" if sheet.has(f"{name} (table)") else name


def written_by_us(sheet: Sheet) -> list[str]:
    """The columns that `suggest`, `loop` or `predict` added.

    They come in company: a prediction with its uncertainty or its classes' probabilities, and a
    rank with a row. One such name alone is the user's own.
    """
    names = {fold(name): name for name in sheet.cells.columns}
    ours = []
    for name in names:
        if name.partition("_")[0] == "prediction":
            target = name.removeprefix("prediction")
            shares = [other for other in names if other.startswith(f"probability{target}_")]
            if len(shares) > 1 and _add_up_to_one(sheet.cells[[names[own] for own in shares]]):
                ours += [name, *shares]
            if f"uncertainty{target}" in names:
                ours += [name, f"uncertainty{target}"]
    if "rank" in names:
        ranks = _numbers(sheet.cells[names["rank"]]).dropna()
        if "row" in names and (ranks % 1 == 0).all():
            rows = _numbers(sheet.cells[names["row"]]).dropna()
            each_once = len(rows) and rows.is_unique and list(names)[-2:] == ["row", "rank"]
            if ours or each_once or ("prediction" in names and len(rows)):
                ours += ["row", "rank", "prediction", "chance"]
        elif ours and set(ranks) == set(range(1, ranks.nunique() + 1)):
            ours += ["rank", "chance"] * _stands_before(names, "rank", ours[0])
    if "status" in names and _statuses(sheet).dropna().isin([*STATUSES, ""]).all():
        ours += ["status", "row"] if _stands_before(names, "row", "status") else ["status"]
    return [spelt for name, spelt in names.items() if name in ours]


def is_batch(sheet: Sheet) -> bool:
    """Whether `suggest` or `loop` wrote it."""
    return bool({"rank", "status"}.intersection(map(fold, written_by_us(sheet))))


def is_loop_table(sheet: Sheet) -> bool:
    return "status" in map(fold, written_by_us(sheet))


def loop_outputs(sheet: Sheet, targets: Collection[str]) -> list[str]:
    """A program's other outputs, which a loop writes after the targets and `status`."""
    names = list(sheet.cells.columns)
    later = names[names.index(sheet.column("status")) + 1 :] if is_loop_table(sheet) else []
    return [] if set(targets) <= set(later) else [name for name in later if name not in targets]


def failed_by_status(sheet: Sheet) -> np.ndarray:
    if not sheet.has("status"):
        return np.zeros(len(sheet.cells), dtype=bool)
    return _statuses(sheet).eq("failed").to_numpy()


def _statuses(sheet: Sheet) -> pd.Series:
    return shown(sheet.cells[sheet.column("status")]).str.strip().str.lower()


def _stands_before(names: Mapping[str, str], first: str, second: str) -> bool:
    order = list(names)
    return first in names and order.index(first) + 1 == order.index(second)


def _numbers(cells: pd.Series) -> pd.Series:
    return pd.to_numeric(shown(cells).str.replace(",", "."), errors="coerce").astype(float)


def _add_up_to_one(cells: pd.DataFrame) -> bool:
    totals = cells.head(1000).apply(_numbers).dropna().sum(axis=1)
    return bool(np.allclose(totals, 1, atol=0.02))

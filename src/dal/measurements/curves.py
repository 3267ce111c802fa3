"""A table's curves, each folded into one column of results."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.problem.curves import Curves
from dal.tables.cells import shown
from dal.tables.curves import points_of, read_points
from dal.tables.ours import is_batch
from dal.tables.table import Table

Points = Mapping[str, pd.DataFrame]  # by curve: a row for each run that has it, and its points


def folded(table: Table, curves: Curves) -> tuple[Table, Points]:
    """The table with one column for each curve, and the points that this replaces, by line.

    That column has the curve's mean or, where there is no number, any word such as `failed`. Each
    max, min and mean that a goal names gets a column too.
    """
    cells, found = table.sheet.cells, {}
    for name in curves.names:
        points = points_of(name, table.sheet.cells)
        if not (points or is_batch(table.sheet)):
            continue
        found[name] = values = read_points(table, points) if points else cells.iloc[:, :0]
        column, first = values.mean(axis=1).astype(float), table.sheet.cells[points[:1]]
        if points and (is_word := column.isna() & first.iloc[:, 0].notna()).any():
            column = column.astype(object).mask(is_word, shown(first.iloc[:, 0]))
        added = {name: column} | {
            text: values.agg(word, axis=1).astype(float)
            for text, (word, curve) in curves.summaries.items()
            if curve == name
        }
        cells = cells.drop(columns=[*points, *added], errors="ignore").assign(**added)
    return (replace(table, sheet=replace(table.sheet, cells=cells)) if found else table), found


def joined(known: pd.DataFrame | None, new: pd.DataFrame, curve: str, where: str) -> pd.DataFrame:
    """Both runs' points. The new ones may lack some, but may not have others."""
    if known is None or not known.shape[1]:
        return new
    spelt = {name.casefold(): name for name in known}
    new = new.rename(columns=lambda name: spelt.get(name.casefold(), name))
    if len(extra := new.columns.difference(known.columns, sort=False)):
        raise DataError(
            f"{where} has the point {extra[0]!r}, which the earlier curves of {curve} lack. Give "
            "every file the same points, with empty cells where one was not measured."
        )
    return pd.concat([known, new.reindex(columns=known.columns).astype(np.float64)])


def at_points(measured: pd.Series, points: list[str], curve: str) -> np.ndarray:
    """A measured curve in the order of the runs' points."""
    if measured.index.dtype.kind not in "iu":
        row = joined(
            pd.DataFrame(columns=points), measured.to_frame().T, curve, "The measured curve"
        )
        measured = row.iloc[0]
    if len(measured) != len(points) or measured.count() < 2:
        raise DataError(
            f"The measured {curve} has {len(measured):,} points, {measured.count():,} filled, "
            f"and the runs have {len(points):,}. Give it the same, with empty cells for any gaps."
        )
    return measured.to_numpy(float)

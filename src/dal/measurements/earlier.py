"""Which inputs are given, so that rows with other values belong to earlier campaigns."""

import numpy as np
import pandas as pd

from dal.errors import SettingError, hint
from dal.features.column import Column
from dal.features.matching import read_column
from dal.features.schema import Schema
from dal.problem.given import Given
from dal.problem.problem import Problem
from dal.settings import DatasetSettings
from dal.tables.table import Table

COINCIDENCE = 0.01  # the chance below which candidates do not share a value by accident
FEWEST_EARLIER = 4  # rows for each earlier value of a number, and in all. Fewer are no campaign


def value_in(column: Column, text: str) -> float:
    """A value that the user typed, as `x` has it."""
    table = Table.read(pd.DataFrame({column.name: [text]}), DatasetSettings())
    return float(column.read(read_column(table, column))[0])


def _shown(column: Column, values: np.ndarray) -> list[str]:
    return [column.text(value) for value in np.unique(values[~np.isnan(values)])]


def _stated_value(column: Column, text: str, candidates: np.ndarray, rows: np.ndarray) -> float:
    """Of one column. A finished campaign has no candidates, and then any row will do."""
    name, values = column.name, candidates if len(candidates) else rows
    if text:
        value = value_in(column, text)
        if value not in rows:
            known = _shown(column, values)
            raise SettingError(f"No candidate has {name} = {text}. {hint(text, known)}")
        return value
    if len(known := _shown(column, values)) != 1:
        raise SettingError(
            f"The candidates do not share one {name}. Say which is yours, as in --given "
            f"{name}={known[0] if known else 'VALUE'}."
        )
    return float(np.nanmax(values))


def _is_given(
    column: Column, candidates: np.ndarray, measured: np.ndarray, mixed: np.ndarray
) -> bool:
    """Whether all candidates share a value, and enough measured rows have others.

    `mixed` are the rows of the candidates' own table. The last few of a grid share values by
    chance, and a number that has merely been fixed has too many earlier values.
    """
    if len(candidates) < 2:
        return False
    value = candidates[0]
    others = measured[(measured != value) & ~np.isnan(measured)]
    fewest = FEWEST_EARLIER * (len(np.unique(others)) if column.ordered else 1)
    if (candidates != value).any() or len(others) < max(fewest, 1):
        return False
    alike, drawn = (mixed == value).sum(), np.arange(len(candidates))
    chance = np.prod((alike - drawn) / (len(mixed) - drawn)) * len(np.unique(mixed))
    return alike == len(mixed) or bool(chance < COINCIDENCE)


def find_given(
    problem: Problem,
    schema: Schema,
    candidates: np.ndarray,
    measured: np.ndarray,
    mixed: np.ndarray,
) -> Given:
    """As stated or, with no flag, as the rows show. All three kinds of rows are `x`."""
    values: dict[int, float] = {}
    fidelity = None
    for at, column in enumerate(schema.columns):
        if column.name in problem.fidelity:
            text, fidelity = problem.fidelity[column.name], at
            values[at] = _stated_value(column, text, candidates[:, at], mixed[:, at])
        elif column.name in problem.given:
            text = problem.given[column.name]
            values[at] = _stated_value(column, text, candidates[:, at], mixed[:, at])
        elif not problem.given and _is_given(
            column, candidates[:, at], measured[:, at], mixed[:, at]
        ):
            values[at] = float(candidates[0, at])
    ordered = tuple(schema.columns[at].ordered for at in values)
    return Given(tuple(values), tuple(values.values()), ordered, fidelity)


def in_words(given: Given, schema: Schema) -> str:
    """As in "substrate = B"."""
    columns = [schema.columns[at] for at in given.columns]
    return ", ".join(f"{c.name} = {c.text(v)}" for c, v in zip(columns, given.values, strict=True))

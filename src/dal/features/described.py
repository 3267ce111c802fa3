"""A schema with what the user adds to its columns: a model for text, descriptors, and periods."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd

from dal.errors import DataError, SettingError
from dal.features.categories import Category, as_names
from dal.features.column import Column
from dal.features.descriptors import coordinates, rdkit_coordinates
from dal.features.molecules import MOST_DESCRIBED, Molecule
from dal.features.numbers import Number
from dal.features.periodic import Periodic
from dal.features.schema import Schema
from dal.features.texts import Text, model_named
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.cells import parse
from dal.tables.sheet import find_column, fold
from dal.tables.table import Table
from dal.words import quoted_list


def read_descriptors(stated: DatasetSettings) -> dict[str, Table]:
    """By column. Python's data frames arrive as their CSV text."""
    plain = DatasetSettings(encoding=stated.encoding, decimal=stated.decimal)
    tables = {}
    for name, source in stated.pairs("descriptors").items():
        if not source:
            raise SettingError(f"--descriptors takes COLUMN=FILE, such as {name}={name}.csv.")
        is_frame = "\n" in source
        cells = (
            pd.read_csv(StringIO(source), keep_default_na=False, dtype=str) if is_frame else None
        )
        tables[name] = Table.read(source if cells is None else cells, plain)
    return tables


def periods_of(stated: DatasetSettings) -> dict[str, float]:
    texts = stated.pairs("periodic")
    periods = {name: float(pd.to_numeric(text, "coerce")) for name, text in texts.items()}
    if not all(0 < period < np.inf for period in periods.values()):
        raise SettingError("--periodic takes COLUMN=PERIOD, such as angle=360.")
    return periods


def texts_among(names: Iterable[str], stated: DatasetSettings) -> list[str]:
    """The columns that --text names."""
    declared = {fold(part) for entry in stated.text for part in (entry, *entry.split(","))}
    return [name for name in names if fold(name) in declared]


def described(
    schema: Schema,
    rows: pd.DataFrame,
    stated: DatasetSettings,
    descriptors: Mapping[str, Table],
    periods: Mapping[str, float],
) -> Schema:
    """`rows` are those that the schema was fitted to. Each of their levels needs descriptors."""
    columns = dict(zip(schema.names, schema.columns, strict=True))
    for name in texts_among(rows, stated):
        columns[name] = Text.fit(rows[name], model_named(stated.text_model))
    for name, table in descriptors.items():
        name = find_column(columns, name, "--descriptors: the list of inputs")
        columns[name] = _with_descriptors(columns[name], rows[name], table)
    for name, period in periods.items():
        column = columns[name := find_column(columns, name, "--periodic: the list of inputs")]
        if not isinstance(column, Number):
            raise SettingError(f"--periodic names {name!r}, which does not hold numbers.")
        columns[name] = Periodic(column.name, column.kind, column.low, column.high, period=period)
    return Schema(list(columns.values()))


def _with_descriptors(column: Column, cells: pd.Series, table: Table) -> Column:
    if not isinstance(column, Category | Molecule):
        raise SettingError(
            f"--descriptors names {column.name!r}, which holds numbers. If they stand for levels, "
            f"add --categorical {column.name}."
        )
    where, first = table.sheet.where, table.sheet.cells.iloc[:, 0]
    levels = as_names(column.parse(table, first))
    if len(twice := levels[levels.duplicated() & levels.notna()]):
        raise DataError(f"Line {twice.index[0]} of {where} repeats {twice.iloc[0]!r}. Keep one.")
    if absent := sorted(set(as_names(cells).dropna()) - set(levels)):
        raise DataError(
            f"{where} has no row for {quoted_list(absent)} of {column.name!r}. Its first column, "
            f"{first.name!r}, must name every level."
        )
    points = coordinates(_numbers(table)[levels.notna()].to_numpy(float))
    if not points:
        raise DataError(f"{where} has no column of numbers that tells the levels apart.")
    names = levels.dropna().tolist()
    if isinstance(column, Category):
        return replace(column, levels=names, descriptors=points)
    properties = rdkit_coordinates(names) if len(names) <= MOST_DESCRIBED else []
    return replace(column, described=names, descriptors=points, properties=properties)


def _numbers(table: Table) -> pd.DataFrame:
    parsed = table.sheet.cells.iloc[:, 1:].apply(parse, spelling=table.spelling)
    numbers = parsed.select_dtypes(float)
    if others := [name for name in parsed if name not in numbers]:
        notice(f"{table.sheet.where}: {quoted_list(others)} hold no numbers, and are left out.")
    return numbers

"""Reading a table's columns as the inputs that a schema already names."""

from collections.abc import Sequence

import pandas as pd

from dal.errors import DataError
from dal.features.column import Column
from dal.features.schema import Schema
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.ours import users_name
from dal.tables.table import Source, Table


def read_inputs(source: Source | Table, schema: Schema, settings: DatasetSettings) -> pd.DataFrame:
    """The schema's columns, found by name and typed as the model saw them.

    A notice tells of new categories, and of numbers far outside the range that was seen.
    """
    table = source if isinstance(source, Table) else Table.read(source, settings, schema.names)
    check_has(table, schema.names, "the model needs")
    columns = {column.name: read_column(table, column) for column in schema.columns}
    frame = pd.DataFrame(columns).reset_index(drop=True)
    warn_of_unfamiliar(frame, schema)
    return frame


def check_has(table: Table, names: Sequence[str], need: str) -> None:
    if absent := [name for name in names if not table.sheet.has(users_name(table.sheet, name))]:
        raise DataError(
            f"{table.sheet.where} lacks the column{'s' * (len(absent) > 1)} "
            f"{', '.join(map(repr, absent[:10]))}, which {need}. Add or rename."
        )


def read_column(table: Table, column: Column) -> pd.Series:
    """The table's column of that name, as that kind, indexed by line."""
    return column.parse(table, table.cells(users_name(table.sheet, column.name)))


def warn_of_unfamiliar(frame: pd.DataFrame, schema: Schema) -> None:
    """Give a notice of each column whose cells are unlike the model's training data."""
    for column in schema.columns:
        if warning := column.unfamiliar(frame[column.name]):
            notice(f"Column {column.name!r}: {warning}")

"""What a file says of a result beside its number: that it is only a bound, and its known error."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from dal.errors import DataError, SettingError, hint
from dal.tables.cells import parse, place
from dal.tables.ours import users_name
from dal.tables.sheet import fold
from dal.tables.table import Table

NONE = (0.0, np.nan)  # the side and the error of a plain result


def error_columns(noise: Mapping[str, str]) -> list[str]:
    """The columns that --noise names. Its other entries are numbers."""
    return [text for text in dict.fromkeys(noise.values()) if np.isnan(_number(text))]


def _number(text: str) -> float:
    return float(pd.to_numeric(text, "coerce"))


def _errors(table: Table, text: str, *, is_needed: bool) -> np.ndarray | float:
    if not np.isnan(number := _number(text)):
        if not 0 <= number < np.inf:
            raise SettingError(f"--noise takes a standard deviation from 0, not {text}.")
        return number
    if not table.sheet.has(text):
        if is_needed:
            raise DataError(
                f"{table.sheet.where} has results, but no column {text!r} for --noise. Add it, "
                f"even empty. {hint(text, table.sheet.cells.columns)}"
            )
        return np.nan
    errors = parse(table.cells(text), table.spelling, strict=True)
    if (errors < 0).any():
        raise DataError(f"{place(errors[errors < 0], table.spelling)} is a negative deviation.")
    return errors.to_numpy()


def read_qualifiers(table: Table, results: pd.DataFrame, noise: Mapping[str, str]) -> np.ndarray:
    """The side and the error of each of a table's `results`, (lines, results, 2)."""
    found = np.tile(NONE, (*results.shape, 1))
    stated = {fold(name): text for name, text in noise.items()}
    for position, (name, values) in enumerate(results.items()):
        if (
            values.dtype == float
            and values.count()
            and table.sheet.has(users_name(table.sheet, name))
        ):
            found[:, position, 0] = table.sides(users_name(table.sheet, name), numeric=True)
        if fold(name) in stated:
            found[:, position, 1] = _errors(table, stated[fold(name)], is_needed=values.count() > 0)
    return found

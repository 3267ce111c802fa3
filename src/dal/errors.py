"""Errors that a user can mend. Each message names the cause and the cure."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class DalError(ValueError):
    """A mistake in the input. The command prints it and exits with status 2.

    >>> try:
    ...     dal.SearchSpace({"heat": {"min": 90, "max": 20}})
    ... except dal.DalError as error:
    ...     print("heat" in str(error))
    True
    """


class SettingError(DalError):
    """A setting is unknown, out of range, or impossible for this data or machine."""


class MissingExtraError(SettingError):
    """An optional package is not installed."""

    def __init__(self, need: str, extra: str = "") -> None:
        cure = f" needs an extra. In a checkout of dal: pip install '.[{extra}]'" if extra else ""
        super().__init__(need + cure)


class DataError(DalError):
    """A table or array cannot be read or used."""


class UsedUpError(DataError):
    """No row is left to suggest."""


class MissingDataError(DataError):
    """A public data set is not on disk and could not be downloaded."""


class DivergedError(DalError):
    """Training blew up."""


class FolderError(DalError):
    """A run or model folder is damaged, in use, or holds something else."""


def hint(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."


def look_up(table: Mapping[str, T], name: str, kind: str) -> T:
    if name not in table:
        raise SettingError(f"There is no {kind} {name!r}. {hint(name, table)}")
    return table[name]

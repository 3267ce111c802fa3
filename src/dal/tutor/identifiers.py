"""Which columns and rows of a table would single out a person or a few rows, if they were shared.

A column's name plays no part. An identifier, such as a name, shows who a row is about. Where
people have several rows, a quasi-identifier is fixed for each of them, as an age or a town is.
Quasi-identifiers are kept only as far as they leave each person like another (k-anonymity).
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dal.tutor.relations import LEAST_EVIDENCE, has_many_values

FEWEST_ROWS = 3  # that must share a category for it to be written
MOST_ALONE = 0.25  # the share of the rows that may be left out, so that columns need not be
MOST_CHANGES = 0.1  # of a fixed column within a person's rows, as a share of those between people
_PAIRS = 2000  # of rows with one key, on which that is judged
_CONTACT = re.compile(r".*\S@\S+\.\S.*|([ ()+./-]*\d){9,}")  # an email address or a long number


@dataclass(frozen=True)
class Disclosure:
    """What a table would give away.

    Attributes:
        columns: For each column that singles people out, the columns with which it does, and then
            itself.
        rows: A mask of the rows that the other columns single out.
    """

    columns: dict[str, list[str]]
    rows: pd.Series

    @classmethod
    def find(
        cls, inputs: pd.DataFrame, unused: pd.DataFrame, molecules: Collection[str]
    ) -> "Disclosure":
        """`unused` has the same rows' other columns, which may show whose rows they are."""
        distinct = _Rows(inputs.drop_duplicates())  # replicates are no person's several rows
        others = pd.concat([inputs.drop(columns=list(molecules)), unused], axis=1)
        keys = {str(name): own for name, own in others.items() if _is_identifier(own, distinct)}
        columns = {name: [name] for name in keys if name in inputs}
        rows = pd.Series(False, inputs.index)

        def leave_out(alone: pd.Series, names: list[str]) -> None:
            """The rows that these columns single out or, if they are too many, the last column."""
            if (rows | alone).mean() > MOST_ALONE:
                columns[names[-1]] = names
            else:
                rows[alone] = True

        for key in keys.values():
            fixed = sorted(distinct.fixed_by(key), key=lambda name: inputs[name].nunique())
            for at, name in enumerate(fixed):
                if name not in columns:
                    names = [own for own in fixed[: at + 1] if own not in columns]
                    people = key.groupby([inputs[own] for own in names], dropna=False)
                    leave_out(people.transform("nunique") == 1, names)
        rare = {name: is_rare(inputs[name]) for name in inputs if name not in columns}
        for name in sorted(rare, key=lambda own: rare[own].sum()):
            leave_out(rare[name], [name])
        return cls(columns, rows)


class _Rows:
    """A table, with each cell also as a code for its value."""

    def __init__(self, table: pd.DataFrame) -> None:
        codes = [pd.factorize(cells, use_na_sentinel=False)[0] for _, cells in table.items()]
        self.table, self.codes = table, np.column_stack(codes)
        self.chance_to_differ = [1 - np.square(np.bincount(own) / len(own)).sum() for own in codes]

    def fixed_by(self, key: pd.Series) -> list[str]:
        """The columns in which rows of one key nearly always agree, far beyond chance."""
        keys = pd.factorize(key[self.table.index])[0]
        order = np.argsort(keys, kind="stable")
        pairs = np.flatnonzero((np.diff(keys[order]) == 0) & (keys[order][1:] >= 0))
        pairs = pairs[:: 1 + len(pairs) // _PAIRS]
        changes = (self.codes[order[pairs]] != self.codes[order[pairs + 1]]).sum(0)
        expected = len(pairs) * np.array(self.chance_to_differ)
        fixed = (expected >= LEAST_EVIDENCE) & (changes <= MOST_CHANGES * expected)
        return [name for name in self.table.columns[fixed] if name != key.name]


def is_rare(cells: pd.Series) -> pd.Series:
    """Whether each cell holds a category that too few rows share. No number or date is one."""
    counts = cells.iloc[: 0 if cells.dtype.kind in "iufbmM" else None].value_counts()
    return cells.isin(counts.index[counts < FEWEST_ROWS])


def _is_name_or_contact(text: str) -> bool:
    """As "Ada de Vries" and "VRIES, A." are, and "Supplier A" and "Ethyl acetate" are not."""
    words = text.replace(",", " ").split()
    capitalised = len(words) > 1 and words[0][0].isupper() and words[-1][0].isupper()
    is_name = capitalised and len(words[-1]) > 1 and not any(map(str.isdigit, text))
    return is_name or bool(_CONTACT.fullmatch(text))


def names_people(text: pd.Series) -> bool:
    """Whether a column of text has many values, or most are full names or contact details."""
    values = text.dropna().drop_duplicates().astype(str)
    return has_many_values(text) or 2 * sum(map(_is_name_or_contact, values)) > len(values)


def _is_calendar(dates: pd.Series) -> bool:
    """Whether most days or weeks of their range occur, so that none of them tells anything."""
    gaps = dates.dt.normalize().drop_duplicates().sort_values().diff().dt.days.dropna()
    return bool(len(gaps) and gaps.mean() <= 2 * min(gaps.min(), 7))


def _is_identifier(cells: pd.Series, rows: _Rows) -> bool:
    """Whether a column holds text that names people, dates that are no calendar, or codes.

    A code is a whole number that recurs. Either all have one length of five digits or more, or they
    are many, and fix an input that neither rises nor falls with them.
    """
    if cells.dtype.kind == "M":
        return not _is_calendar(cells)
    if cells.dtype.kind not in "iufbm":
        return names_people(cells)
    values = cells.dropna().unique()
    if cells.dtype.kind in "bm" or not 0 < len(values) <= cells.count() / 2 or (values % 1).any():
        return False
    if values.min() >= 1e4 and not np.ptp(np.log10(values) // 1) and np.median(values % 100):
        return True
    fixed = rows.fixed_by(cells) if has_many_values(cells) else []
    return not all(_is_monotonic(rows.table[name], cells) for name in fixed)


def _is_monotonic(cells: pd.Series, key: pd.Series) -> bool:
    """Whether cells follow the key's order, as age groups follow an age."""
    cells = cells[key[cells.index].dropna().sort_values(kind="stable").index].dropna()
    order = cells if cells.dtype.kind in "iuf" else pd.Series(pd.factorize(cells)[0])
    return order.is_monotonic_increasing or order.is_monotonic_decreasing

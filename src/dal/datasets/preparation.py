"""How a campaign's published files become its prepared table, and that table's hash."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Original:
    """The CSV files on GitHub from which a campaign's table is prepared.

    `address` is OWNER/REPOSITORY/COMMIT/PATH. The table keeps `columns`, and loses the rows that
    lack one of them. Files without a `header` hold these columns in this order. Where each of
    several `tasks` has a file, its name in lower case fills the braces in the address, and the
    first column names it. Where columns are `joined`, the first column holds their texts with
    `joint` between them. `sha256` is the table's `content_hash`.
    """

    address: str
    columns: tuple[str, ...]
    sha256: str
    header: bool = True
    tasks: tuple[str, ...] = ()
    joined: tuple[str, ...] = ()
    joint: str = "."
    distinct: bool = False

    @property
    def addresses(self) -> list[str]:
        return [quote(self.address.format(task.lower())) for task in self.tasks or [""]]


def prepare(original: Original, files: Sequence[Path]) -> pd.DataFrame:
    """The prepared table, from one file for each address. Numbers keep their published digits."""
    first, parts = original.columns[0], [_read(original, file) for file in files]
    for task, part in zip(original.tasks, parts, strict=False):
        part[first] = task
    table = pd.concat(parts, ignore_index=True)
    needed = [*(original.joined or [first]), *original.columns[1:]]
    if absent := [column for column in needed if column not in table]:
        raise ValueError(f"it has no column {absent[0]!r}")
    table = table[needed].dropna().map(str.strip)
    if original.joined:
        table[first] = [original.joint.join(row) for row in table[list(original.joined)].to_numpy()]
    table = table[list(original.columns)]
    return table.drop_duplicates() if original.distinct else table


def _read(original: Original, file: Path) -> pd.DataFrame:
    if original.header:
        return pd.read_csv(file, dtype=str)
    names = list(original.columns[1:] if original.tasks else original.columns)
    table = pd.read_csv(file, dtype=str, header=None).rename(columns=dict(enumerate(names)))
    # A few files do begin with a line that names or numbers their columns.
    numbers = [str(place + 1) for place in range(len(names))]
    return table.drop(index=0) if list(table.iloc[0]) in (names, numbers) else table


def content_hash(table: pd.DataFrame) -> str:
    """A SHA-256 that depends neither on the order of the rows nor on how numbers are spelt."""
    rows = sorted(zip(*(_canonical(table[column]) for column in table), strict=True))
    return hashlib.sha256(json.dumps([list(table), *rows]).encode()).hexdigest()


def _canonical(column: pd.Series) -> list[str]:
    """Numbers are rounded to ten digits first, as some copies were, and then to float32."""
    try:
        numbers = np.array([float(f"{float(cell):.10g}") for cell in column], np.float32)
    except ValueError:
        return [str(cell).strip() for cell in column]
    return [f"{number + 0.0:.9g}" for number in numbers.tolist()]  # adding 0.0 turns -0.0 into 0.0

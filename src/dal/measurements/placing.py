"""Which row each line of a later file fills in, and which lines are new rows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from dal.measurements.batches import Lines
from dal.tables.cells import shown
from dal.tables.levels import loose_key
from dal.tables.sheet import Sheet, fold

NEW = -1


def place_lines(
    lines: Lines,
    given: pd.DataFrame,
    results: pd.DataFrame,
    pending: np.ndarray,
    same_run: Callable[[int, int], bool | None],
) -> tuple[np.ndarray, np.ndarray]:
    """Each line's row, or NEW, and whether the line is only a copy of that row.

    `given` holds the lines' results, and `results` the known rows'. `same_run(line, row)` says
    whether their other cells show them to be one run, or two, or else gives None.

    A row takes one line of a file. A line goes to a twin that has its results already, so that a
    file can be given twice, unless it is another run or a twin is pending. Else it goes to a twin
    that lacks them, or to its planned row, if that has not been measured. Any other line is a
    replicate, or a row of the user's own.
    """
    wanted = np.unique([*chain.from_iterable(lines.twins), *lines.planned[lines.planned >= 0]])
    held = dict(zip(wanted.tolist(), _filled(results.iloc[wanted.astype(int)]), strict=True))
    values, waiting = _filled(given), set(pending.tolist())
    places, copies, used = np.full(len(given), NEW), np.zeros(len(given), dtype=bool), set()

    def has_all(line: int, row: int) -> bool:
        return bool(values[line]) and values[line].items() <= held[row].items()

    def fits(line: int, row: int) -> bool:
        agree = all(held[row].get(name, own) == own for name, own in values[line].items())
        return agree and not (has_all(line, row) and same_run(line, row) is False)

    def free_twins() -> Iterator[tuple[int, int]]:
        for line, twins in enumerate(lines.twins):
            for row in twins:
                if places[line] == NEW and row not in used:
                    yield line, row

    def take(line: int, row: int) -> None:
        places[line], copies[line] = row, has_all(line, row)
        used.add(row)

    preferences: list[Callable[[int, int], object]] = [
        lambda line, row: has_all(line, row) and same_run(line, row),
        lambda line, row: row in waiting and not values[line],
        lambda line, row: row in waiting,
        lambda line, row: held[row].keys() & values[line].keys() and fits(line, row),
        fits,
    ]
    for prefers in preferences:
        for line, row in free_twins():
            if prefers(line, row):
                take(line, row)
    for line, row in enumerate(lines.planned.tolist()):
        is_free = places[line] == NEW and row >= 0 and row not in used
        if is_free and not (held[row] and values[line]):
            take(line, row)
    return places, copies


def _filled(results: pd.DataFrame) -> list[dict[int, str]]:
    """Each row's results by their column's position, as text that is equal if they are."""
    return [
        {
            column: value if isinstance(value, str) else f"{value + 0.0:.9g}"
            for column, value in enumerate(row)
            if value == value
        }
        for row in results.to_numpy(dtype=object).tolist()
    ]


def other_cells(sheet: Sheet, line: int | str, known: Sequence[str]) -> dict[str, str]:
    """A line's filled cells outside the `known` columns, by their folded names."""
    cells, left_out = sheet.cells.loc[line], {"", "row", *map(fold, known)}
    texts = zip(map(fold, cells.index), shown(cells).fillna("").str.strip(), strict=True)
    return {name: text for name, text in texts if text and name not in left_out}


def is_same_run(first: Mapping[str, str], second: Mapping[str, str]) -> bool | None:
    """Whether two lines agree in the other cells that both have, such as a day or a rank, or
    None if they have none in common."""
    shared = first.keys() & second.keys()
    return all(_alike(first[name], second[name]) for name in shared) if shared else None


def _alike(first: str, second: str) -> bool:
    """Equal, but for how a spreadsheet rounds a number or spells a date."""
    first, second = loose_key(first), loose_key(second)
    if all(re.fullmatch(r"-?\d+\.\d+", text) for text in (first, second)):
        short, long = sorted((first, second), key=len)
        return float(short) == round(float(long), len(short.partition(".")[2]))
    if all(re.match(r"\d+[-/.]\d+[-/.]\d+", text) for text in (first, second)):
        return _date_parts(first) == _date_parts(second)
    return first == second


def _date_parts(text: str) -> list[int]:
    return sorted(filter(None, (int(part) % 100 for part in re.findall(r"\d+", text))))

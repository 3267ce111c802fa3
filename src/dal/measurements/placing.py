"""Which row each line of a later file fills in, and which lines are new rows."""

from itertools import chain

import numpy as np
import pandas as pd

from dal.measurements.batches import Lines

NEW = -1


def place_lines(
    lines: Lines, given: pd.DataFrame, results: pd.DataFrame, pending: np.ndarray
) -> np.ndarray:
    """Each line's row, or NEW. `given` holds the lines' results, and `results` the known rows'.

    A row takes one line of a file. A line goes to a twin that has its results already, so that
    a file can be given twice; else to one that lacks them; else to its planned row, if that has
    not been measured. Any other line is a replicate, or a row of the user's own.
    """
    wanted = np.unique([*chain.from_iterable(lines.twins), *lines.planned[lines.planned >= 0]])
    held = dict(zip(wanted.tolist(), _filled(results.iloc[wanted.astype(int)]), strict=True))
    values, waiting = _filled(given), set(pending.tolist())
    places, used = np.full(len(given), NEW), set()

    def take(line: int, row: int) -> None:
        places[line] = row
        used.add(row)

    for repeats in (True, False):
        for line, twins in enumerate(lines.twins):
            if places[line] != NEW or (repeats and not values[line]):
                continue
            fitting = [
                row
                for row in twins
                if row not in used
                and (held[row].keys() & values[line].keys() or not repeats)
                and all(held[row].get(name, own) == own for name, own in values[line].items())
            ]
            if fitting:
                take(line, next((row for row in fitting if row in waiting), fitting[0]))
    for line, row in enumerate(lines.planned.tolist()):
        if row >= 0 and row not in used and not (held[row] and values[line]):
            take(line, row)
    return places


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

"""Where the table is in a grid of cells: its header, and the lines that are no data."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.tables.cells import FORMULA, is_number, shown
from dal.tables.lines import Lines
from dal.tables.per_file import Page, spans
from dal.tables.rows import skipped_lines
from dal.tables.sheet import HEAD_LINES, fold
from dal.tables.text import COMMENT
from dal.words import comma_list

_DITTOS = ('"', "\u3003", "\u201d")
WIDE = 1000  # columns
_RULE = re.compile(r"[\s=_:+-]*[=_-]{3}[\s=_:+-]*")  # a lone + or - is a level of a factor


class Found(NamedTuple):
    cells: pd.DataFrame
    skipped: list[str]


def find_table(grid: pd.DataFrame, page: Page, wanted: Sequence[str]) -> Found:
    """The rows of a grid that is indexed by line, and a note on each kind of line left out."""
    header = page.settings.header
    if grid.shape[1] > max(WIDE, len(grid)):  # pandas pays for each column, but once for objects
        grid = pd.DataFrame(grid.to_numpy(object), grid.index, grid.columns, object)
    filled = pd.DataFrame(grid.ne("").to_numpy(bool), grid.index)
    grid = grid[filled.any(axis=1)]
    rules = [
        bool(_RULE.fullmatch(" ".join(map(str, row)))) for row in grid.head(20).to_numpy(object)
    ]
    grid = grid.drop(grid.index[: len(rules)][rules])
    skipped = {"--skip": grid.index[page.marked("skip", grid.index)]}
    grid = grid.drop(skipped["--skip"])
    if grid.empty:
        return Found(pd.DataFrame(), [])
    if header is not None and header not in grid.index:
        raise DataError(f"Line {header} of {page} is empty, so it is no header. Check --header.")
    head = Lines(grid.head(min(HEAD_LINES, max(20, 200_000 // grid.shape[1]))))
    top = grid.index.get_loc(header) if header else _header_row(head, wanted, page)
    names = _names(grid.iloc[top], wanted, commented=bool(head.comment[:top].any()))
    body = grid.iloc[top + 1 :]
    body = body[~_repeats(body, grid.iloc[top])]
    comments = _comments(body)
    skipped["above the header"] = grid.index[:top]
    skipped["comments"] = comments[~page.marked("keep", comments)]
    body = body.drop(skipped["comments"])
    if len(body) > 1:
        skipped |= (found := skipped_lines(body, names, wanted, page))
        body = body.drop([line for lines in found.values() for line in lines])
    cells = _named(body, names, filled.loc[body.index], page, grid.index[top])
    notes = [
        f"line{'s' * (len(lines) > 1)} {comma_list(spans(lines))} ({reason})"
        for reason, lines in skipped.items()
        if len(lines)
    ]
    return Found(_without_dittos(cells), notes)


def _header_row(head: Lines, wanted: Sequence[str], page: Page) -> int:
    """The line that has the wanted names. Failing that, the first that is as wide as the table."""
    counts = head.filled.sum(1)
    plain = ~head.comment if (~head.comment).any() else head.comment
    wide = counts >= max(np.median(counts[plain]) - 1, min(2, counts.max()))
    top = int(np.argmax(wide & plain))
    if top + 1 < len(counts) and counts[top] <= 2 < counts[top + 1] == head.word[top + 1].sum():
        top += 1  # a title fills a cell or two
    is_data = head.number[top].any() and (head.word[top] <= head.word[top + 1 :].any(0)).all()
    if top and head.comment[top - 1] and wide[top - 1] and is_data:
        top -= 1
    asked = set(map(fold, wanted))
    hits = np.zeros(len(counts), dtype=int)
    for row in np.flatnonzero(wide & (head.number.sum(1) <= head.number[top].sum()))[:50]:
        names = _names(pd.Series(head.text[row]), wanted, commented=False)
        columns = [column for column, name in enumerate(names) if fold(name) in asked]
        hits[row] = sum(row == top or head.is_alone(row, column) for column in columns)
    if hits.max() > hits[top]:
        return int(hits.argmax())
    names = head.text[top][head.filled[top]].tolist()
    numbered = len(names) > 1 and names == list(map(str, range(len(names))))
    if not (hits[top] or numbered or (head.filled[top] & ~head.number[top]).any()):
        raise DataError(
            f"Line {head.index[top]} of {page} is not a header. Add the columns' names or, if "
            "they are numbers, give this file first, and their line with --header."
        )
    return top


def _names(header: pd.Series, wanted: Sequence[str], *, commented: bool) -> list[str]:
    names = [" ".join(name.split()) for name in shown(header).fillna("")]
    names = [re.sub(f"^'('*{FORMULA})", r"\1", name) for name in names]
    asked = set(map(fold, wanted))
    if (mark := COMMENT.match(names[0])) and fold(names[0]) not in asked:
        bare = names[0][mark.end() :]
        names[0] = bare if commented or fold(bare) in asked else names[0]
    return names


def _repeats(body: pd.DataFrame, header: pd.Series) -> np.ndarray:
    """The header again, as where files were joined. A header of numbers could be a row too."""
    column = int(header.ne("").to_numpy(bool).argmax())
    again = body.iloc[:, column].isin([header.iloc[column]]).to_numpy().copy()
    names = header.to_numpy(object)
    again[again] = (body[again].to_numpy(object) == names).all(1)
    return again & (not is_number(shown(header[header.ne("")])).all())


def _comments(body: pd.DataFrame) -> pd.Index:
    """Lines that begin with a comment mark, where a row begins with a number."""
    first = shown(body.iloc[:, 0]).fillna("")
    marked = first.str.match(r"\s*[#%/!]").to_numpy().copy()
    marked[marked] = [bool(COMMENT.match(cell)) for cell in first[marked]]
    if (
        not 0 < 2 * marked.sum() <= len(body)
        or is_number(first[~marked].head(HEAD_LINES)).mean() < 0.5
    ):
        return body.index[:0]
    return body.index[marked]


def _named(
    body: pd.DataFrame, names: list[str], filled: pd.DataFrame, page: Page, line: int
) -> pd.DataFrame:
    """Without the empty columns. Only a saved index, the first, may lack a name."""
    if len(body) and not names[-1] and filled.iloc[:, -1].all() and body.iloc[:, 0].is_unique:
        names = ["", *names[:-1]]  # R writes no name above its row labels
    used = np.flatnonzero(filled.any().to_numpy() | np.array(list(map(bool, names))))
    for column in used[1:]:
        if not names[column]:
            stray = filled.index[filled.iloc[:, column]]
            raise DataError(
                f"Line {stray[0]} of {page} has a cell in column {body.columns[column] + 1}, which "
                f"has no name on line {line}. Name the column, or mend the line. If line {line} is "
                f"not the header, add {page.flag('skip', [line])}."
            )
    return body.iloc[:, used].set_axis([names[column] for column in used], axis=1)


def _without_dittos(cells: pd.DataFrame) -> pd.DataFrame:
    """A ditto mark stands for the cell above it."""
    dittos = cells.isin(_DITTOS)
    for column in np.flatnonzero(dittos.any()):
        cells.isetitem(column, cells.iloc[:, column].mask(dittos.iloc[:, column]).ffill())
    return cells

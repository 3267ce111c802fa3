"""Where the table is in a grid of cells: its header, and the lines that are no data."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.tables.cells import FORMULA, MISSING, MISSING_NUMBER, is_number, shown
from dal.tables.sheet import HEAD_LINES, fold
from dal.tables.text import COMMENT

FOOT_LINES = 100
SAMPLED_COLUMNS = 300
_DITTOS = ('"', "\u3003", "\u201d")
_RULE = re.compile(r"[\s=_:+-]*")
_SUMMARY = re.compile(
    r"(?i)(grand |sub)?(totals?|sums?|means?|averages?|avg|medians?|min(imum)?|max(imum)?|count"
    r"|sd|st(an)?d(ard)?\.? ?(dev(iation)?)?|stdev|summe|gesamt|mittelwert)\W*"
)


class Found(NamedTuple):
    cells: pd.DataFrame
    skipped: list[str]


class _Lines:
    """Some rows of the grid, as text. Masks say which cells are filled, numbers or words."""

    def __init__(self, rows: pd.DataFrame) -> None:
        flat = shown(pd.Series(rows.to_numpy(object).ravel(), dtype=object)).fillna("").str.strip()
        self.index, self.text = rows.index, flat.to_numpy(object).reshape(rows.shape)
        self.filled = self.text != ""
        self.number = is_number(flat).to_numpy(bool).reshape(rows.shape)
        marker = flat.str.lower().isin([*MISSING, *MISSING_NUMBER]).to_numpy().reshape(rows.shape)
        self.word = ~self.number & ~marker
        first = self.text[np.arange(len(rows)), self.filled.argmax(1)]
        self.comment = np.array([bool(COMMENT.match(cell)) for cell in first], dtype=bool)

    def is_alone(self, row: int, column: int) -> bool:
        """Whether no other row has this text in this column, but for copies of the whole row."""
        alike = self.text[self.text[:, column] == self.text[row, column]]
        return bool((alike == self.text[row]).all())


def find_table(grid: pd.DataFrame, where: str, wanted: Sequence[str], header: int | None) -> Found:
    """`grid` is indexed by line. `header` is the line with the names, if the user gave it."""
    filled = pd.DataFrame(grid.ne("").to_numpy(bool), grid.index)
    grid = grid[filled.any(axis=1)]
    rules = [all(_RULE.fullmatch(str(c)) for c in row) for row in grid.head(20).to_numpy(object)]
    grid = grid.drop(grid.index[: len(rules)][rules])
    if grid.empty:
        return Found(pd.DataFrame(), [])
    if header is not None and header not in grid.index:
        raise DataError(f"Line {header} of {where} is empty, so it is no header. Check --header.")
    head = _Lines(grid.head(min(HEAD_LINES, max(20, 200_000 // grid.shape[1]))))
    top = grid.index.get_loc(header) if header else _header_row(head, wanted, where)
    names = _names(grid.iloc[top], wanted, commented=bool(head.comment[:top].any()))
    body = grid.iloc[top + 1 :]
    body = body[~_repeats(body, grid.iloc[top])]
    skipped = {"above the header": grid.index[:top]}
    for reason, find in (("comments", _comments), ("units", _units), ("the foot", _foot)):
        if len(body) > 1 and len(lines := find(body.iloc[:, :SAMPLED_COLUMNS])):
            skipped[reason], body = lines, body.drop(lines)
    cells = _named(body, names, filled.loc[body.index], where, grid.index[top])
    notes = [f"{_span(lines)} ({reason})" for reason, lines in skipped.items() if len(lines)]
    return Found(_without_dittos(cells), notes)


def _span(lines: pd.Index) -> str:
    if len(lines) == 1:
        return f"line {lines[0]}"
    whole = lines[-1] - lines[0] < len(lines)
    return f"{'' if whole else f'{len(lines)} of '}lines {lines[0]} to {lines[-1]}"


def _header_row(head: _Lines, wanted: Sequence[str], where: str) -> int:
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
            f"Line {head.index[top]} of {where} is not a header. Add the columns' names or, if "
            "they are numbers, give their line with --header."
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
    """Lines that begin with a comment mark, unless the first column is of texts such as #1."""
    first = shown(body.iloc[:, 0]).fillna("")
    marked = first.str.match(r"\s*[#%/!]").to_numpy().copy()
    marked[marked] = [bool(COMMENT.match(cell)) for cell in first[marked]]
    if not marked.any() or marked.mean() > 0.5:
        return body.index[:0]
    if is_number(first[~marked].head(HEAD_LINES)).mean() < 0.5:
        marked[marked] = body[marked].ne("").sum(axis=1) < body.head(20).ne("").sum(axis=1).median()
    return body.index[marked]


def _numeric(lines: _Lines, rows: slice) -> np.ndarray:
    return lines.number[rows].sum(0) > lines.word[rows].sum(0)


def _units(body: pd.DataFrame) -> pd.Index:
    """Up to three lines under the header that have words, and no number, above the numbers."""
    lines, count = _Lines(body.head(FOOT_LINES)), 0
    while count < min(3, len(body) - 1):
        numeric = _numeric(lines, slice(count + 1, None))
        words = (lines.word[count] & numeric).sum()
        # One word beside categories is a result such as "failed".
        one_unit = words == 1 and (numeric.sum() > 1 or lines.word[count].sum() == 1)
        if lines.number[count].any() or not (words > 1 or one_unit):
            break
        count += 1
    return body.index[:count]


def _foot(body: pd.DataFrame) -> pd.Index:
    """Totals, remarks and legends at the end."""
    lines = _Lines(body.tail(FOOT_LINES))
    numeric, end = _numeric(lines, slice(None)), len(lines.index)
    for start in np.flatnonzero(np.diff(lines.index) > 1) + 1:
        above = _numeric(lines, slice(start))
        words = lines.word[start : start + 2, above]
        another_table = (words.sum(1) > above.sum() / 2).any() and not lines.number[start].any()
        if another_table or (above[0] and lines.word[start:, 0].all()):
            numeric, end = above, int(start)
            break
    usual = np.median(lines.filled[:end].sum(1))
    while end > 1:
        row, words = end - 1, np.flatnonzero(lines.word[end - 1])
        remark = len(words) == lines.filled[row].sum() == 1 and (usual > 2 or numeric[words[0]])
        label = len(words) == 1 and _SUMMARY.fullmatch(lines.text[row, words[0]])
        summary = label and lines.is_alone(row, words[0])
        if not (remark or summary or _is_total(body.iloc[: len(body) - len(lines.index) + end])):
            break
        end -= 1
    return lines.index[end:]


def _is_total(rows: pd.DataFrame) -> bool:
    """Whether the last row has nothing but the sums of the three or more above it."""
    last = rows.iloc[-1]
    columns = np.flatnonzero(last.ne(""))
    for column in columns:
        if not is_number(shown(last.iloc[[column]])).all():
            return False
        values = pd.to_numeric(shown(rows.iloc[:, column]).str.replace(",", "."), errors="coerce")
        above, total = values.iloc[:-1], values.iloc[-1]
        if above.count() < 3 or not total or not np.isclose(above.sum(), total, 1e-6, 0):
            return False
    return len(columns) > 1 or rows.iloc[:-1].ne("").sum(axis=1).min() > 1


def _named(
    body: pd.DataFrame, names: list[str], filled: pd.DataFrame, where: str, line: int
) -> pd.DataFrame:
    """Without the empty columns. Only a saved index, the first, may lack a name."""
    if len(body) and not names[-1] and filled.iloc[:, -1].all() and body.iloc[:, 0].is_unique:
        names = ["", *names[:-1]]  # R writes no name above its row labels
    used = np.flatnonzero(filled.any().to_numpy() | np.array(list(map(bool, names))))
    for column in used[1:]:
        if not names[column]:
            raise DataError(
                f"Line {filled.iloc[:, column].idxmax()} of {where} has a cell in column "
                f"{body.columns[column] + 1}, which has no name on line {line}. Name the column, "
                "mend the line, or give the header's line with --header."
            )
    return body.iloc[:, used].set_axis([names[column] for column in used], axis=1)


def _without_dittos(cells: pd.DataFrame) -> pd.DataFrame:
    """A ditto mark stands for the cell above it."""
    dittos = cells.isin(_DITTOS)
    for column in np.flatnonzero(dittos.any()):
        cells.isetitem(column, cells.iloc[:, column].mask(dittos.iloc[:, column]).ffill())
    return cells

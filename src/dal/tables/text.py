"""A text file as a grid of cells: its separator, and its quotes."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.tables.cells import TEXT, is_number
from dal.tables.sheet import HEAD_LINES, check_size

SEPARATORS = ("\t", ";", "|", ",")  # a tie goes to the first: commas may be decimal
SPACES = " "
COMMENT = re.compile(r"\s*(#+(?!N/?A|DIV/|VALUE!|NUM!|REF!|NULL!)|%+|//+|!+)\s*")
MAX_LINE = 1 << 22  # characters

_BREAK = r"\r\n|\r|\n"
_WORD = re.compile(r'"[^"]*"|\S+')
_NAME_WITH_UNIT = re.compile(r"\S+(?: [(\[][^)\]]*[)\]])?")
_PHRASE = re.compile(r"\S+(?: \S+)*")


def read_text(path: Path, encoding: str) -> tuple[pd.DataFrame, str]:
    """The grid, whose index is each row's line, and the separator."""
    text = _decoded(path, encoding)
    head = re.split(_BREAK, text[: 2 * MAX_LINE], maxsplit=HEAD_LINES)[:HEAD_LINES]
    if any("\0" in line for line in head):
        raise UnicodeError
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE))
    separator, width = _separator(head)
    if separator == SPACES:
        text, cut = "\n".join(_tabbed(re.split(_BREAK, text), width)), "\t"
    else:
        cut = separator
        text = "".join(_with_sound_quotes(text, cut, width, path)) if '"' in text else text
    lines = io.StringIO(text[: 2 * MAX_LINE], newline="")
    records = zip(range(HEAD_LINES), _records(lines, cut), strict=False)
    if not (widest := max((len(cells) for _, cells in records), default=0)):
        return pd.DataFrame(), separator
    rows = _count_breaks(text)
    check_size(str(path), rows - 1, widest, text.count(cut) + rows)
    grid = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=cut,
        names=range(widest),
        dtype=TEXT,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    numbers = np.arange(len(grid)) + 1
    if len(grid) < rows:  # some quoted cells hold line breaks
        breaks = sum(grid[column].str.count(_BREAK).to_numpy() for column in grid)
        numbers += np.cumsum(breaks) - breaks
    return grid.set_axis(numbers), separator


def _count_breaks(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def _decoded(path: Path, encoding: str) -> str:
    """Block by block, so that a file past the limits is refused before it fills the memory."""
    blocks, rows = [], 0
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding, newline="") as file:
        while block := file.read(MAX_LINE):
            breaks = _count_breaks(block)
            if len(block) == MAX_LINE and not breaks:
                raise DataError(
                    f"Line {rows + 1} of {path} is past the limit of {MAX_LINE:,} characters."
                )
            rows += breaks
            check_size(str(path), rows - 1, 0)
            blocks.append(block)
    return "".join(blocks).removeprefix("\ufeff")


def _records(lines: Iterator[str] | list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(head: list[str]) -> tuple[str, int]:
    """The one that cuts most lines into the same number of cells, and that number.

    Spaces count if no other cuts any line, or if they leave mostly numbers.
    """
    for separator in SEPARATORS:  # a clean file, whose quoted cells may hold line breaks
        widths = {len(cells) for cells in _records(head, separator) if cells}
        if len(widths) == 1 and widths != {1} and not COMMENT.match(head[0]):
            return separator, widths.pop()
    filled = [line for line in head if line.strip()]
    lines = [line for line in filled if not COMMENT.match(line)]
    lines = lines if len(lines) > 1 else filled

    def usual(widths: list[int]) -> tuple[int, int]:
        counts = Counter(width for width in widths if width > 1)
        return max(((count, width) for width, count in counts.items()), default=(0, 1))

    found = {s: usual([len(next(_records([line], s))) for line in lines]) for s in SEPARATORS}
    separator = max(SEPARATORS, key=lambda own: found[own][0])
    words = [_WORD.findall(line) for line in lines]
    count, width = usual(list(map(len, words)))
    if count > found[separator][0] and count > 1:
        sample = pd.Series([word for line in words[-50:] for word in line[:50]], dtype=TEXT)
        if is_number(sample).mean() > 0.4 or (count == len(lines) and not found[separator][0]):
            return SPACES, max(width, _widest_repeated(words))
    return separator if found[separator][0] else ",", found[separator][1]


def _widest_repeated(words: list[list[str]]) -> int:
    """Most lines may lack the last cell, their result. Those that end in a number show it."""
    ends = pd.Series([line[-1] for line in words], dtype=TEXT)
    widths = Counter(len(line) for line, ok in zip(words, is_number(ends), strict=True) if ok)
    return max((width for width, count in widths.items() if count > 1), default=0)


def _tabbed(lines: list[str], width: int) -> Iterator[str]:
    """Columns aligned by spaces, with tabs between them.

    A name may hold single spaces. A short line's cells stay under those of the last whole line.
    """
    whole: list[re.Match[str]] = []
    for number, line in enumerate(lines):
        mark = COMMENT.match(line)
        start = mark.end() if mark else 0
        cuts = (list(form.finditer(line, start)) for form in (_WORD, _NAME_WITH_UNIT, _PHRASE))
        if found := next((cut for cut in cuts if len(cut) == width), None):
            whole = found
            kept = line[:start].lstrip() if number else ""  # NumPy begins its header with "# "
            yield kept + "\t".join(cell[0] for cell in found)
        elif mark:
            yield " ".join(line.split())
        else:
            words = list(_WORD.finditer(line))
            under = [
                [own[0] for own in words if own.start() < top.end() and top.start() < own.end()]
                for top in whole
            ]
            aligned = "  " in line and sum(map(len, under)) == sum(map(bool, under)) == len(words)
            yield "\t".join(map("".join, under) if aligned else (own[0] for own in words))


def _is_row_like(cells: list[str], row: list[str]) -> bool:
    """As many cells, of which the first is alike: empty, a number or text."""
    firsts = pd.Series([cells[0].strip(), row[0].strip()], dtype=TEXT)
    return len(cells) == len(row) and (firsts == "").nunique() == is_number(firsts).nunique() == 1


def _with_sound_quotes(text: str, separator: str, width: int, path: Path) -> Iterator[str]:
    """The lines. Quotes that would swallow cells or whole rows are taken as plain characters."""
    lines = [*io.StringIO(text, newline=""), "\n"]
    index = 0
    while index < len(lines) - 1:
        line, used = lines[index], 1
        if '"' in line:
            rest = (lines[later] for later in range(index, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
            cells, used = next(reader), reader.line_num
            plain, unclosed = line.rstrip("\r\n").split(separator), index + used == len(lines)
            swallowed = [own for own in lines[index + 1 : index + used] if own.strip()]
            rows = all(_is_row_like(own.split(separator), plain) for own in swallowed)
            ditto = used == 1 and len(cells) < width and '"' in plain
            if len(plain) == width > 1 and (ditto or unclosed or (used > 1 and rows)):
                quoted = ('"' + cell.replace('"', '""') + '"' for cell in plain)
                line, used = separator.join(quoted) + "\n", 1
            elif unclosed:
                raise DataError(f"Line {index + 1} of {path} opens a quote that is never closed.")
        yield "".join([line, *lines[index + 1 : index + used]])
        index += used

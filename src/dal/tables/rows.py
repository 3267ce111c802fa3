"""Which lines under the header are rows.

A line that could be a row is one. It is skipped only if it cannot be a row under the columns'
types, or is shown to be a summary or a legend. If both readings are possible, the user is asked.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.tables.cells import likely_numbers
from dal.tables.lines import Lines
from dal.tables.per_file import Page, spans
from dal.tables.sheet import fold
from dal.tables.summaries import equals_statistic, statistic_named
from dal.tables.text import COMMENT

JUDGED_CELLS = 50_000  # of a longer table, only the first lines and the last are judged
JUDGED_COLUMNS = 300

_SYMBOL = (
    r"[kMGcdmunp]?(m|g|s|l|L|mol|M|N|Pa|bar|J|W|Wh|V|A|Ah|Hz|eV|K|S|T|F|Da|cal|Ohm|ohm|rad|P|Nm)"
    r"|(?i:h|hrs?|d|mins?|secs?|(second|minute|hour|day|week|month|year|gram|met(er|re))s?|c|f|t"
    r"|deg(rees?)? ?[cf]?|celsius|kelvin|percent|pct|rpm|pp[mb]|psi|atm|torr|eq(uiv)?|wt|vol|in|ft"
    r"|lbs?|db|au|a\.u|sccm|ph|pcs|counts?|units?|cycles|usd|eur|gbp|w/[wv]|v/v)"
)
_UNIT = re.compile(
    rf"[(\[].*[)\]]|.*[°%µμ²³Ω℃Å$€£].*|(in |1/)?(({_SYMBOL})\.?(\^?-?\d)?([ /*·.-]|$))+"
)
_HEADING = re.compile(
    r"(?i)notes?|legend|key|comments?|remarks?|summary|total|end|`+|.*([:=]\s.*|:)"
)

Verdicts = Iterator[tuple[int, str, bool]]
"""A line's position, what it seems to be, and whether that is certain."""


def _where(mask: np.ndarray) -> list[int]:
    return np.flatnonzero(mask).tolist()


def skipped_lines(
    body: pd.DataFrame, names: Sequence[str], wanted: Sequence[str], page: Page
) -> dict[str, pd.Index]:
    """The lines that are no rows, by what they are. `body` is indexed by line.

    Raises:
        DataError: If a line could be either, and neither `--skip` nor `--keep` names it.
    """
    judge = _Judge(body.iloc[:, :JUDGED_COLUMNS], names[:JUDGED_COLUMNS], wanted)
    kept = page.marked("keep", judge.lines.index)
    marks = [fold(name) in ("rank", "status") for name in names[:JUDGED_COLUMNS]]
    ours = judge.lines.filled[:, marks].any(1)  # what a batch or a loop wrote is never in doubt
    reasons, doubted = np.full(len(kept), "", dtype=object), np.zeros(len(kept), dtype=bool)
    for find in (
        *(judge.comments, judge.legends, judge.units, judge.remarks),
        *(judge.summaries, judge.unnamed_summary, judge.other_tables),
    ):
        for row, reason, certain in find():
            if judge.is_row[row] and not kept[row] and (certain or not ours[row]):
                judge.is_row[row], reasons[row], doubted[row] = False, reason, not certain
    if doubted.any():
        lines = judge.lines.index[doubted]
        raise DataError(
            f"Line{'s' * (len(lines) > 1)} {', '.join(spans(lines))} of {page} could be data, or "
            f"{reasons[doubted][0]}. To read as data, add {page.flag('keep', lines)}. To leave "
            f"out, add {page.flag('skip', lines)}."
        )
    return {why: judge.lines.index[reasons == why] for why in dict.fromkeys(reasons) if why}


class _Judge:
    """The signs that a line is no row. Each mask has an entry for each of `lines`.

    Attributes:
        misfit: It has a word in an input column of numbers.
        lacks: It leaves an input empty that most rows fill.
        block: How many runs of empty lines lie above it.
        is_row: No verdict has been given on it.
    """

    def __init__(self, body: pd.DataFrame, names: Sequence[str], wanted: Sequence[str]) -> None:
        count = min(500, max(100, JUDGED_CELLS // body.shape[1]))
        self.body, self.names = body, {fold(name) for name in names if name}
        self.at = np.union1d(np.arange(len(body))[:10], np.arange(len(body))[-count:])
        self.lines = lines = Lines(body.iloc[self.at])
        self.block = np.cumsum(np.diff(body.index, prepend=body.index[0]) > 1)[self.at]
        self.is_row = np.ones(len(self.at), dtype=bool)
        self.has_number = lines.number.any(1)
        typical = self.has_number if self.has_number.any() else self.block == 0
        self.numeric = lines.number[typical].sum(0) > lines.word[typical].sum(0)
        self.results = np.isin([fold(name) for name in names], [fold(name) for name in wanted])
        inputs = ~self.results | self.results.all()
        # What stands after a result may be another result, which a candidate lacks.
        leading = ~np.logical_or.accumulate(self.results)
        holds = lines.filled & (lines.number | lines.word | ~self.numeric)
        usual = holds[typical].mean(0) > 0.5
        needed = usual & (leading if (usual & leading).any() else inputs)
        self.misfit = (lines.word & self.numeric & inputs).any(1)
        self.lacks = (needed & ~holds).any(1)
        self.odd = self.misfit | self.lacks
        self.has_result = (lines.number & self.results).any(1)
        self.sound = ~self.odd & ~lines.comment & (self.has_number | (self.block == 0))
        self.numbers = cache(lambda column: likely_numbers(body.iloc[:, column]))

    def _levels(self, column: int, but: int | np.ndarray) -> set[str]:
        """The texts that the plain rows have in this column."""
        rows = self.sound.copy()
        rows[but] = False
        return set(self.lines.text[rows, column]) - {""}

    def _has_level(self, row: int) -> bool:
        columns = _where(self.lines.word[row] & ~self.numeric)
        return any(self.lines.text[row, own] in self._levels(own, row) for own in columns)

    def _is_prose(self, row: int, column: int, words: int = 3) -> bool:
        """Whether a cell has so many words, and more than any of the rows have there."""
        longest = max((len(level.split()) for level in self._levels(column, row)), default=0)
        return len(self.lines.text[row, column].split()) >= max(words, longest + 1)

    def _blocks(self) -> Iterator[np.ndarray]:
        """The lines after each empty line, but for those that have a verdict."""
        for block in np.unique(self.block[self.block > 0]):
            if len(rows := np.flatnonzero((self.block == block) & self.is_row)):
                yield rows

    def comments(self) -> Verdicts:
        """Lines with a comment mark where a row begins with text, which may be such as #1."""
        lines = self.lines
        for row in _where(lines.comment & lines.filled[:, 0]):
            if self.odd[row] and not self.has_number[row]:
                yield row, "a comment", True
            elif COMMENT.sub("", lines.first[row], count=1) in self._levels(0, row):
                yield row, "a comment", False

    def units(self) -> Verdicts:
        """Lines with no number, and with units or only dashes in the columns of numbers."""
        lines = self.lines
        for row in _where(~self.has_number & lines.filled[:, self.numeric].any(1)):
            words = lines.text[row, lines.word[row] & self.numeric]
            units = sum(bool(_UNIT.fullmatch(word[:40])) for word in words)
            dashes = self.lacks[row] and not lines.word[row].any()
            if dashes or (2 * units >= len(words) > 0 and not self._has_level(row)):
                yield row, "units", True

    def remarks(self) -> Verdicts:
        """Lines of text that do not fit the columns, and are no mere slip in one cell."""
        lines, alone = self.lines, self.lines.filled.sum(1) == 1
        is_first = np.diff(self.block, prepend=0) > 0
        opens_block = is_first & np.append(~is_first[1:], False)  # and more lines follow
        set_apart = self.block > 0
        for row in _where(~self.has_number & (self.odd | (alone & set_apart))):
            words = _where(lines.word[row])
            if not len(words) or self._has_level(row):
                continue
            titled = _HEADING.fullmatch(lines.first[row])
            prose = any(self._is_prose(row, column) for column in words)
            if self.lacks[row]:
                names = lines.text[self.sound, words[0]]
                only_name = len(set(names)) == len(names) > 2  # as in a row that is still blank
                stray = self.misfit[row] or opens_block[row] or only_name
                is_remark = titled or prose or (alone[row] and stray)
            else:
                is_remark = (alone[row] or set_apart[row]) and (titled or (prose and self.odd[row]))
            if is_remark:
                yield row, "a remark", True
            elif not self.odd[row] and self._is_prose(row, words[0], 4):
                yield row, "a remark", False

    def legends(self) -> Verdicts:
        """After an empty line, pairs of a level or a column's name, and new words for it."""
        lines = self.lines
        for block in self._blocks():
            pairs = block[(lines.filled[block].sum(1) == 2) & ~self.has_result[block]]
            if not len(pairs) or (lines.filled[np.setdiff1d(block, pairs)].sum(1) > 1).any():
                continue
            columns = np.flatnonzero(lines.filled[pairs].any(0))
            if len(columns) > 2 or not lines.word[pairs, columns[1]].all():
                continue
            keys, texts = lines.text[np.ix_(pairs, columns)].T
            known = [self._levels(column, block) for column in range(len(self.numeric))]
            levels = max(known, key=lambda own: len(own.intersection(keys)))
            named = np.array([fold(key) in self.names for key in keys])
            defined = named | np.isin(keys, list(levels))
            repeats = min(len(set(keys)), len(set(texts) - known[columns[1]])) < len(pairs)
            if repeats or not (defined[1:].all() and defined.any()):  # the first may be a heading
                continue
            prose = np.mean([self._is_prose(row, columns[1], 2) for row in pairs[defined]]) > 0.5
            complete = len(levels) > 1 and levels <= set(keys)
            signs = int(prose) + int(complete) + int(self.odd[pairs].all()) + 2 * named[-1]
            if signs > 1 or prose or len(pairs) > 1:
                yield from ((row, "a legend", signs > 1) for row in block)

    def other_tables(self) -> Verdicts:
        """After an empty line, other names above the columns of numbers."""
        lines = self.lines
        for top, *rows in self._blocks():
            words = (lines.word[top] & self.numeric).sum()
            heads = self.odd[top] and words > 0 and 2 * words >= self.numeric.sum()
            if self.has_number[top] or self._has_level(top) or not heads:
                continue
            yield top, "a heading", True
            for row in rows:
                unfit = self.odd[row] and not self.has_result[row]
                yield row, "another table", unfit or fold(lines.first[row]) in self.names

    def _agreement(self, row: int, statistic: str, *, groups: bool = True) -> np.ndarray:
        """For each of the line's numbers, whether it is that statistic of the rows above: of all,
        or with `groups`, of the measured ones or those since the last empty line or summary."""
        every = np.arange(len(self.body)) < self.at[row]
        every[self.at[~self.is_row]] = False
        measured, group = every.copy(), np.zeros_like(every)
        measured[self.at[~self.has_result]] = False
        for above in np.flatnonzero(self.is_row[:row])[::-1]:
            group[self.at[above]] = True
            if (
                self.lines.index[above - 1] != self.lines.index[above] - 1
                or not self.is_row[above - 1]
            ):
                break
        best = np.zeros(self.lines.number[row].sum(), dtype=bool)
        for rows in (every, measured, group) if groups else (every,):
            agrees = np.zeros_like(best)
            for index, column in enumerate(np.flatnonzero(self.lines.number[row])[::-1]):
                numbers = self.numbers(column)
                agrees[-1 - index] = equals_statistic(
                    numbers.iloc[self.at[row]], statistic, numbers[rows]
                )
                if index and not agrees.any():  # which spares reading every column
                    break
            best = max(best, agrees, key=np.sum)
        return best

    def summaries(self) -> Verdicts:
        """Lines whose numbers are statistics of the rows. A level may be named `max` too."""
        lines, found, levels = self.lines, {}, set()
        for row in _where(self.has_number & self.is_row & lines.word.any(1)):
            label = lines.text[row, lines.word[row].argmax()]
            if label in levels or not (statistic := statistic_named(label)):
                continue
            agrees = self._agreement(row, statistic)
            in_results = agrees[self.results[lines.number[row]]].any()
            if agrees.all():
                # Any row may hold its column's largest value, or lie in the middle of a grid.
                computed = statistic in ("mean", "std") or len(agrees) > 1
                certain = self.odd[row] or statistic == "sum" or (in_results and computed)
            elif (
                self.odd[row]
                or label.lower().rstrip("s:").endswith("total")
                or (in_results and statistic == "mean")
            ):
                certain = False
            else:
                levels.add(label)
                continue
            found[row], self.is_row[row] = (label, agrees.all(), certain), False
        self.is_row[list(found)] = True
        found = {row: own for row, own in found.items() if own[0] not in levels}
        company = any(certain for _, _, certain in found.values())
        for row, (_, all_agree, certain) in found.items():
            yield row, "a summary", bool(certain or (all_agree and company))
        below = np.arange(max(found, default=len(self.at)) + 1, len(self.at))
        if all(lines.word[row].any() and not self._has_level(row) for row in below.tolist()):
            for row in below[self.has_result[below]]:  # such as a count or a range, by any name
                yield row, "a summary", bool(self._agreement(row, "count").all())

    def unnamed_summary(self) -> Verdicts:
        """The last row, if it holds the sums or the means of three or more."""
        rows = np.flatnonzero(self.is_row)
        if len(rows) < 4 or not self.has_number[last := int(rows[-1])] or self._has_level(last):
            return
        count, bare = self.lines.number[last].sum(), self.odd[last] and self.has_result[last]
        labelled = count > 1 and self.has_result[last] and self.lines.word[last].any()
        if (bare or count > 1) and self._agreement(last, "sum", groups=False).all():
            yield last, "a summary", bool(self.odd[last] or count > 2)
        elif (bare or labelled) and self._agreement(last, "mean", groups=False).all():
            yield last, "a summary", bool(self.lacks[last] or (bare and count > 1))

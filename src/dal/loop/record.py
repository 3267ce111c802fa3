"""A loop's results: its table, and the journal that holds each result until the table does.

Before a run starts, a slot is set aside for it in the folder `OUT.logs`. Its result overwrites the
slot in place, which needs no more room on the disk. The slot is deleted once the table has that
line, and whatever slots are left are read when the loop goes on.
"""

import json
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from dal import files, progress
from dal.errors import DataError, FolderError, SettingError
from dal.loop.rows import Line
from dal.loop.table_file import TableFile, content_of
from dal.measurements.measurements import Measurements
from dal.tables.cells import Percent
from dal.tables.ours import STATUSES
from dal.tables.output import check_out
from dal.tables.sheet import fold
from dal.tables.writing import SUFFIXES

SLOT_BYTES = 1 << 16  # beyond those of the row's own cells
LONGEST_OUTPUT = 1000  # characters. A longer one is only in the run's log
MOST_OUTPUTS = 200
_TWINS = ""  # the key of `Entry.twins` in a slot: no column has this name
_OTHER_OUT = "Choose another --out. To learn from that file, give it after the first one."


@dataclass(eq=False)
class Entry:
    """A run's line in the record.

    `number` names its slot and its log. `twins` counts the earlier runs of the same row, which
    tells a replicate from a line that the table has already.
    """

    line: Line
    number: int = 0
    twins: int = 0
    is_safe: bool = True

    def encoded(self) -> bytes:
        line = {k: str(own) if isinstance(own, Percent) else own for k, own in self.line.items()}
        return json.dumps(line | {_TWINS: self.twins}, default=str).encode()


def log_folder(out: Path) -> Path:
    return out.with_name(f"{out.name}.logs")


class Record:
    """A loop's results in memory. Only `keep` may be called from another thread.

    Attributes:
        known: The campaign's measurements, with every result as of the last `flush`.
        spent: The number of runs, with those of earlier sittings.
        unwritten: The runs that no table holds.
    """

    def __init__(self, known: Measurements) -> None:
        self.known = self.written = known
        self.spent = 0
        self.unwritten: list[Entry] = []
        self.noticed: set[str] = set()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Give each kind of notice once, however often the results are read again."""

        def is_new(notice: logging.LogRecord) -> bool:
            kind = re.sub(r"[-+\d.,e]*\d", "", notice.getMessage())
            new = kind not in self.noticed
            self.noticed.add(kind)
            return new

        progress.LOG.addFilter(is_new)
        try:
            yield
        finally:
            progress.LOG.removeFilter(is_new)

    @property
    def lines(self) -> list[Line]:
        return [entry.line for entry in self.unwritten]

    def reserve(self, line: Line) -> Entry:
        """Make room for the result of a run that is about to start."""
        return Entry(line)

    def keep(self, entry: Entry, log: str) -> None:
        """Make a result safe at once."""

    def add(self, entry: Entry) -> None:
        self.unwritten.append(entry)
        self.spent += 1

    def flush(self) -> None:
        """Bring `known` up to date, and the table if it can be written."""
        lines = pd.DataFrame([entry.line for entry in self.unwritten])
        with self._reading():
            self.known = self.written.add(lines) if len(lines) else self.written

    def finish(self) -> None:
        """Raise an error if the table still lacks a result."""

    def advice(self) -> str:
        """What to do when all runs have failed."""
        return ""


class FileRecord(Record):
    """A loop's results in a table, which is read again after each run, with any edits.

    Attributes:
        keys: The columns that say which row a line is of.
        before: The measurements without this table, and `written` those with it.
        added: The runs that this sitting has written.
        trouble: Why the table lacks a result or cannot be read, if so.
    """

    def __init__(self, known: Measurements, out: Path, keys: Sequence[str]) -> None:
        super().__init__(known)
        self.before, self.out, self.folder, self.keys = known, out, log_folder(out), keys
        self.added: list[Entry] = []
        self.trouble: OSError | DataError | None = None
        with self._reading():
            self.file = TableFile.read(out, known, [*keys, "status"])
            self._check_ours()
            self.file.check_columns()
            self.written = self.file.added_to(known)
        for slot in sorted(self.folder.glob("[0-9]*.result"), key=lambda own: int(own.stem)):
            try:
                line = json.loads(slot.read_bytes())
                self.unwritten.append(Entry(line, int(slot.stem), line.pop(_TWINS, 0)))
            except ValueError:  # that run was under way
                slot.unlink()
        self.flush()
        self.spent = len(self.lines)

    def _check_ours(self) -> None:
        if not (table := self.file.table):
            return
        if not table.sheet.has("status"):
            raise SettingError(f"{self.out} has no `status`, as a loop's table has. {_OTHER_OUT}")
        for line, status in table.cells("status").fillna("").items():
            if fold(status) not in (*STATUSES, ""):
                raise SettingError(
                    f"Line {line} of {self.out} has the status {status!r}, where a loop writes "
                    f"done or failed. If the table is a loop's, mend that. Otherwise: {_OTHER_OUT}"
                )

    @property
    def lines(self) -> list[Line]:
        return self.file.lines + super().lines

    def _key(self, line: Line) -> tuple[Any, ...]:
        cells = {fold(name): cell for name, cell in line.items()}
        return tuple(_comparable(cells.get(fold(name))) for name in self.keys)

    def _slot(self, number: int) -> Path:
        return self.folder / f"{number}.result"

    def _log(self, number: int) -> Path:
        return self.folder / f"{number}.log"

    def reserve(self, line: Line) -> Entry:
        numbers = count(self.spent + 1)
        number = next(n for n in numbers if not (self._slot(n).exists() or self._log(n).exists()))
        entry = Entry(line, number, list(map(self._key, self.lines)).count(self._key(line)))
        _write_in_place(self._slot(number), "wb", b" " * (len(entry.encoded()) + SLOT_BYTES))
        return entry

    def keep(self, entry: Entry, log: str) -> None:
        names, elsewhere = list(entry.line), f"see {self._log(entry.number).name}"
        for index, name in enumerate(names[names.index("status") + 1 :]):
            if index >= MOST_OUTPUTS or len(name) > LONGEST_OUTPUT:
                del entry.line[name]
            elif len(str(entry.line[name])) > LONGEST_OUTPUT:
                entry.line[name] = elsewhere
        try:
            _write_in_place(self._slot(entry.number), "r+b", entry.encoded())
        except OSError:
            entry.is_safe = False
        with suppress(OSError):
            self._log(entry.number).write_text(log, "utf-8", "replace")

    def flush(self) -> None:
        try:
            self._read_again()
            if self.unwritten:
                self.file.append(super().lines)
                self._read_again()
                self._settle(self.unwritten)
            self.trouble = None
        except (OSError, DataError) as error:
            if not self.trouble:
                progress.notice(f"{self._cause(error)} Meanwhile results go to {self.folder}.")
            self.trouble = error
        super().flush()

    def _read_again(self) -> None:
        """Take in the table as it is now, and so find out which runs it lacks."""
        if self.file.content and not self.out.exists():
            files.write(self.out, self.file.content)
        gone = 0
        if content_of(self.out) != self.file.content:
            with self._reading():
                file = TableFile.read(self.out, self.before, [*self.keys, "status"])
                written = file.added_to(self.before)
            gone = len(self.file.lines) - len(file.lines)
            self.file, self.written = file, written
        held = Counter(map(self._key, self.file.lines))
        # A spreadsheet that was opened a while ago is saved without the newest lines.
        newest = self.added[-gone:] if gone > 0 else []
        if lost := [entry for entry in newest if held[self._key(entry.line)] <= entry.twins]:
            progress.notice(
                f"{self.out} was saved without its last {len(lost):,} runs, so they are added "
                "again. To drop a run, delete its line once the loop has stopped."
            )
            for entry in lost:
                entry.is_safe = False
                self.added.remove(entry)
            self.unwritten[:0] = lost
        self._settle([own for own in self.unwritten if held[self._key(own.line)] > own.twins])

    def _settle(self, entries: list[Entry]) -> None:
        """Free the slots of these runs, which the table now holds."""
        for entry in list(entries):
            self.unwritten.remove(entry)
            self.added.append(entry)
            self._slot(entry.number).unlink(missing_ok=True)

    def _cause(self, error: OSError | DataError) -> str:
        if isinstance(error, DataError):
            return str(error)
        return f"{self.out} cannot be written: {error.strerror}. Close it or make room."

    def finish(self) -> None:
        self.flush()
        if not self.trouble:
            return
        message = (
            f"{self._cause(self.trouble)} Then give the same command again: the results that "
            f"{self.out} lacks are kept in {self.folder}."
        )
        if lost := [entry.line for entry in self.unwritten if not entry.is_safe]:
            message += " But these could not be saved there. Copy them now:\n"
            message += "\n".join(json.dumps(line, default=str) for line in lost)
        raise DataError(message)

    def advice(self) -> str:
        return (
            f"\nThe logs are in {self.folder}. If the program was at fault, delete {self.out}, so "
            "that these rows do not count as failed. If not, the same command tries other rows."
        )


def _comparable(cell: Any) -> Any:
    """A value that is equal for a cell as it was written and as it is read."""
    text = "" if pd.isna(cell) else str(cell).strip().casefold()
    with suppress(ValueError):
        return f"{float(text.replace(',', '.')):.15g}"
    return text


def _write_in_place(path: Path, mode: str, content: bytes) -> None:
    with path.open(mode) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def open_record(known: Measurements, out: Path | None) -> Iterator[Record]:
    """The record of a loop, with any earlier runs in `out`. One loop at a time has an output."""
    if out is None:
        yield Record(known)
        return
    source = known.table and known.table.sheet.path
    check_out(out, True, [source] if source else [], SUFFIXES)
    out = out.resolve() if out.is_symlink() else out
    if content_of(out) and not log_folder(out).is_dir():
        raise SettingError(
            f"{out} exists, and is not a loop's, since it has no folder {log_folder(out)}. "
            f"{_OTHER_OUT} If a loop did write it, make that folder again."
        )
    log_folder(out).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(log_folder(out) / "lock", blocking=False).acquire()
    except Timeout:
        raise FolderError(
            f"Another loop is writing {out}. Wait for it to end, or choose another --out."
        ) from None
    with lock:
        yield FileRecord(known, out, ["row"] if known.table else list(known.inputs))

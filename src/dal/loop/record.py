"""A loop's results: its table, and the journal that holds each result until the table does.

Before a run starts, a slot is set aside for it in the folder `OUT.logs`. Its result overwrites the
slot in place, which needs no more room on the disk. The slot is deleted once the table has been
replaced by one with that line, and whatever slots are left are read when the loop goes on.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from dal.errors import DataError, FolderError, SettingError
from dal.measurements.measurements import Measurements
from dal.progress import notice
from dal.tables.output import check_out
from dal.tables.table import Table
from dal.tables.writing import SUFFIXES, write_like

SLOT_BYTES = 4096  # beyond those of the row's own cells

Line = dict[str, Any]


def log_folder(out: Path) -> Path:
    return out.with_name(f"{out.name}.logs")


def _encoded(line: Line) -> bytes:
    return json.dumps(line, default=str).encode()


class Record:
    """Keeps the lines in memory. Only `keep` may be called from another thread."""

    def __init__(self) -> None:
        self.lines: list[Line] = []

    def resume(self, known: Measurements) -> Measurements:
        """Takes in the results of earlier sittings."""
        return known

    def reserve(self, line: Line) -> int:
        """Makes room for a run's result, and gives the run a number."""
        return 0

    def keep(self, number: int, line: Line, log: str | None) -> None:
        """Makes a result safe at once."""

    def add(self, number: int, line: Line) -> None:
        self.lines.append(line)

    def flush(self) -> None:
        """Brings the table up to date, if it can be written."""

    def finish(self) -> None:
        """Raises an error if the table still lacks a result."""

    def advice(self) -> str:
        """What to do when all runs have failed."""
        return ""


class FileRecord(Record):
    """`unwritten` has the lines that the table lacks, by their runs' numbers."""

    def __init__(self, out: Path, like: Table | None) -> None:
        super().__init__()
        self.out, self.folder, self.like = out, log_folder(out), like
        self.unwritten: dict[int, Line] = {}
        self.unsafe: set[int] = set()
        self.trouble: OSError | None = None

    def _slot(self, number: int) -> Path:
        return self.folder / f"{number}.result"

    def _log(self, number: int) -> Path:
        return self.folder / f"{number}.log"

    def resume(self, known: Measurements) -> Measurements:
        if self.out.exists() and self.out.stat().st_size:
            settings = replace(known.settings, header=None, sheet=[])
            table = Table.read(self.out, settings, list(known.results))
            if not table.sheet.has("status"):
                raise SettingError(
                    f"{self.out} exists, and has no `status` as a loop's output has. Choose "
                    "another --out. To learn from that file, give it after the first one."
                )
            self.like = self.like or table
            self.lines = table.sheet.cells.to_dict("records")
            known = known.add(self.out)
        for slot in sorted(self.folder.glob("[0-9]*.result"), key=lambda own: int(own.stem)):
            try:
                line = json.loads(slot.read_bytes())
            except ValueError:  # that run was under way
                slot.unlink()
                continue
            before, known = known, known.add(pd.DataFrame([line]))
            if len(known.measured) + len(known.failed) > len(before.measured) + len(before.failed):
                self.add(int(slot.stem), line)
            else:
                slot.unlink()
        self.flush()
        return known

    def reserve(self, line: Line) -> int:
        numbers = count(len(self.lines) + 1)
        number = next(n for n in numbers if not (self._slot(n).exists() or self._log(n).exists()))
        self._write(self._slot(number), "wb", b" " * (len(_encoded(line)) + SLOT_BYTES))
        return number

    @staticmethod
    def _write(path: Path, mode: str, content: bytes) -> None:
        with path.open(mode) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def keep(self, number: int, line: Line, log: str | None) -> None:
        try:
            self._write(self._slot(number), "r+b", _encoded(line))
        except OSError:
            self.unsafe.add(number)
        if log is not None:
            with suppress(OSError):
                self._log(number).write_text(log, "utf-8", "replace")

    def add(self, number: int, line: Line) -> None:
        self.unwritten[number] = line
        self.lines.append({name: self._spelt(value) for name, value in line.items()})

    def _spelt(self, value: Any) -> Any:
        """The lines that were read from a text file are text, so new numbers must be too."""
        if self.out.suffix.lower() in (".xlsx", ".parquet") or not isinstance(value, int | float):
            return value
        comma = self.like is not None and self.like.spelling.decimal == "comma"
        return str(value).replace(".", "," if comma else ".")

    def flush(self) -> None:
        if not self.unwritten:
            return
        try:
            write_like(pd.DataFrame(self.lines, dtype=object), self.out, self.like)
        except OSError as error:
            if not self.trouble:
                notice(f"{self.out} cannot be written now. Results are kept in {self.folder}.")
            self.trouble = error
            return
        for number in self.unwritten:
            self._slot(number).unlink(missing_ok=True)
        self.unwritten, self.trouble = {}, None

    def finish(self) -> None:
        self.flush()
        if not self.trouble:
            return
        message = (
            f"{self.out} cannot be written: {self.trouble.strerror}. Close it or make room, and "
            f"give the same command again: the results that it lacks are kept in {self.folder}."
        )
        if lost := [line for number, line in self.unwritten.items() if number in self.unsafe]:
            message += " But these could not be saved there. Copy them now:\n"
            message += "\n".join(_encoded(line).decode() for line in lost)
        raise DataError(message)

    def advice(self) -> str:
        return (
            f"\nThe logs are in {self.folder}. If the program was at fault, delete {self.out}, so "
            "that these rows do not count as failed. If not, the same command tries other rows."
        )


@contextmanager
def open_record(out: Path | None, like: Table | None) -> Iterator[Record]:
    """One loop at a time has an output."""
    if out is None:
        yield Record()
        return
    check_out(out, True, [like.sheet.path] if like and like.sheet.path else [], SUFFIXES)
    out = out.resolve() if out.is_symlink() else out
    log_folder(out).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(log_folder(out) / "lock", blocking=False).acquire()
    except Timeout:
        raise FolderError(
            f"Another loop is writing {out}. Wait for it to end, or choose another --out."
        ) from None
    with lock:
        yield FileRecord(out, like)

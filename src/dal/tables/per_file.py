"""Flags that are about one file, such as `--encoding old.csv=cp1252` or `--skip t.csv=12-14`."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dal.errors import SettingError
from dal.settings import DatasetSettings

_LINES = re.compile(r"(?:(.+)!)?(\d+(?:-\d+)?(?:, ?\d+(?:-\d+)?)*)")


def for_file(path: Path, entries: Iterable[str]) -> list[str]:
    """The values that hold for this file: each plain VALUE, and then each FILE=VALUE."""
    parts = [entry.strip().rpartition("=") for entry in entries]
    own = [value for file, _, value in parts if file and _is_named(path, Path(file).expanduser())]
    return [value for file, _, value in parts if not file] + own


def _is_named(path: Path, file: Path) -> bool:
    return path.resolve() == file.resolve() or (bool(file.name) and path.match(str(file)))


def spans(lines: Iterable[int]) -> list[str]:
    """Rising numbers as runs, such as "3" and "12-14"."""
    numbers = np.fromiter(lines, dtype=int)
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]


@dataclass(frozen=True)
class Page:
    """A text file or a worksheet, with what the user said of its lines.

    `sheet` is the worksheet's name, if the workbook has several.
    """

    path: Path
    settings: DatasetSettings
    sheet: str = ""

    def __str__(self) -> str:
        return f"sheet {self.sheet!r} of {self.path}" if self.sheet else str(self.path)

    def flag(self, name: str, lines: Iterable[int]) -> str:
        """`--skip` or `--keep` for these lines, as it is typed in a shell."""
        sheet = f"{self.sheet}!" if self.sheet else ""
        value = f"{self.path}={sheet}{','.join(spans(lines))}"
        return f"--{name} {shlex.quote(value)}"

    def marked(self, name: str, lines: pd.Index) -> np.ndarray:
        """Whether `--skip` or `--keep` names each of these lines."""
        marked = np.zeros(len(lines), dtype=bool)
        for entry in getattr(self.settings, name):
            file, _, value = entry.strip().rpartition("=")
            if not (file and (found := _LINES.fullmatch(value))):
                raise SettingError(
                    f"--{name} takes FILE=LINES, such as {self.path.name}=3,12-14, not {entry!r}."
                )
            if for_file(self.path, [entry]) and (not self.sheet or found[1] in (None, self.sheet)):
                for span in found[2].split(","):
                    first, _, last = span.partition("-")
                    marked |= (lines >= int(first)) & (lines <= int(last or first))
        return marked

"""A solver's input decks: files that are copied into each run's folder, with its values in them."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dal.errors import SettingError

LARGEST = 1 << 28  # bytes
_SCRIPTS = (".py", ".sh", ".m", ".jl", ".r", ".pl", ".js", ".rb", ".jar", ".ps1")


@dataclass(frozen=True)
class Decks:
    """`templates` has each file's bytes by its path, and `runs` is where the folders are made.

    Only `{name}` of an input is filled in, in UTF-8. Every other byte stays as it is.
    """

    templates: Mapping[Path, bytes]
    names: tuple[str, ...]
    runs: Path

    @classmethod
    def read(cls, paths: Sequence[Path], names: Sequence[str], runs: Path) -> "Decks":
        for path in paths:
            if not path.is_file() or path.stat().st_size > LARGEST:
                raise SettingError(f"--template {path} is no file, or is past the limit of 256 MB.")
            if [own.name.casefold() for own in paths].count(path.name.casefold()) > 1:
                raise SettingError(f"Two templates are named {path.name}. Rename one.")
        templates = {path.absolute(): path.read_bytes() for path in paths}
        return cls(templates, tuple(names), runs.absolute())

    @property
    def used(self) -> list[str]:
        """The inputs that some deck has a place for."""
        decks = self.templates.values()
        return [k for k in self.names if any(f"{{{k}}}".encode() in own for own in decks)]

    def check(self, name: str, values: Iterable[str]) -> None:
        """Refuse a value of this input that would add a line to a deck."""
        for value in values:
            if len(f"{value}.".splitlines()) > 1:
                raise SettingError(
                    f"The {name} {value!r} has a line break, which would add a line to a deck. "
                    "Take it out."
                )

    def written(self, words: Mapping[str, str]) -> Path:
        """A new folder with the decks of one run."""
        values = {f"{{{name}}}".encode(): words[name].encode() for name in self.used}
        places = re.compile(b"|".join(map(re.escape, values)) or b"(?!)")
        self.runs.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self.runs))
        for path, content in self.templates.items():
            (folder / path.name).write_bytes(places.sub(lambda own: values[own[0]], content))
            shutil.copymode(path, folder / path.name)
        return folder

    def anchored(self, words: Sequence[str], start: Path) -> tuple[str, ...]:
        """A command's words, with the paths of its program and scripts made whole, so that it
        runs from any folder. A deck's name means the run's own copy."""
        decks = {path.name for path in self.templates}

        def whole(place: int, word: str) -> str:
            path = Path(word)
            if path.name in decks and start / path in self.templates:
                return f"./{path.name}" if not place else path.name
            is_code = path.suffix.lower() in _SCRIPTS if place else path.name != word
            return str(start / path) if is_code and (start / path).is_file() else word

        return tuple(word if "\0" in word else whole(at, word) for at, word in enumerate(words))

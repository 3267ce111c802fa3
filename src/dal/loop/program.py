"""The user's program as a function of a row. There is no shell, so a value stays one argument."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dal.errors import SettingError, hint
from dal.loop.decks import Decks
from dal.loop.outcome import ExecutorError, Outcome
from dal.loop.process import KEPT_BYTES, Process
from dal.progress import notice

LOGGED = 1 << 20  # characters of the end of each output, beside the last line
POLL_SECONDS = 0.05
STOPPED = "it was stopped"
_SHELL_WORDS = ("|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1")
_CMD_SYNTAX = re.compile(r'["%!^&|<>,;=\r\n]')
_MARK = re.compile("\0([0-9]+)\0")
_FROM_OUTSIDE = ("SIGTERM", "SIGHUP", "SIGINT", "SIGUSR2")  # as from a scheduler or a shutdown


class Row(dict[str, Any]):
    """A row's values by name. `words` has them as the user spelt them, such as 2.50 for 2.5."""

    def __init__(self, values: Mapping[str, Any], words: Mapping[str, str]) -> None:
        super().__init__(values)
        self.words = words

    def as_json(self) -> str:
        def value(name: str) -> Any:
            if isinstance(own := self[name], float):
                return int(own) if self.words[name] == f"{own:.0f}" else own
            return own if isinstance(own, int | None) else self.words[name]

        return json.dumps({name: value(name) for name in self})


@dataclass(frozen=True)
class Program:
    """A command line to fill in and run.

    In `words`, a number between two NULs marks the place for that one of `names`. With `decks`,
    each run has a folder of its own, and otherwise all run in `folder`.
    """

    words: tuple[str, ...]
    names: tuple[str, ...]
    folder: Path
    timeout: float | None = None
    decks: Decks | None = None

    @classmethod
    def of(cls, command: str, names: Sequence[str], timeout: float | None = None) -> "Program":
        """Parse a command, where `{name}` is that input's value, and `{{name}}` plain `{name}`."""

        def mark(match: re.Match[str]) -> str:
            if match["escaped"]:
                return match["escaped"]
            if match["name"] in names:
                return f"\0{names.index(match['name'])}\0"
            if match.string[: match.start()].endswith("$"):
                return match[0]
            raise SettingError(
                f"--command has {match[0]}, which is no input. {hint(match['name'], names)} "
                "To pass such braces on, double them."
            )

        name = "|".join([*map(re.escape, names), r"[^\W\d]\w*"])
        marked = re.sub(
            rf"\{{(?P<escaped>\{{(?:{name})\}})\}}|\{{(?P<name>{name})\}}", mark, command
        )
        lexer = shlex.shlex(marked, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        lexer.escape = "" if sys.platform == "win32" else lexer.escape
        try:
            words = tuple(lexer)
        except ValueError as error:
            raise SettingError(f"--command cannot be split into words: {error}. Mend it.") from None
        if not words:
            raise SettingError("--command is empty. Give a program and its arguments.")
        if odd := [word for word in _SHELL_WORDS if word in words and word in marked.split()]:
            raise SettingError(
                f"--command runs with no shell, so {odd[0]} would be one more argument. Put the "
                "steps in a script, or put that word in quotes."
            )
        return cls(words, tuple(names), Path.cwd(), timeout)

    def with_decks(self, decks: Decks) -> "Program":
        words = decks.anchored(self.words, self.folder)
        for word in words[1:]:
            is_copied = word in (path.name for path in decks.templates)
            if not (is_copied or "\0" in word or Path(word).is_absolute()) and os.path.isfile(word):  # noqa: PTH113 (a word may be too long for a path)
                notice(
                    f"Each run has a folder of its own, where there is no {word}. If the program "
                    "reads that file, give its whole path, or add it as a --template."
                )
        if not (decks.used or _MARK.search(" ".join(words))):
            notice(f"No template has a place for an input, such as {{{self.names[0]}}}.")
        return replace(self, words=words, decks=decks)

    def check_exists(self) -> None:
        name = self.words[0]
        if self.decks and name in (f"./{path.name}" for path in self.decks.templates):
            return
        if not _MARK.search(name) and not shutil.which(name):
            cure = "Check its name, or give its path."
            if Path(name).is_file():
                cure = "Put its interpreter first, or make it executable and begin it with ./"
            raise SettingError(f"--command begins with {name!r}, which cannot be run. {cure}")

    def arguments(self, row: Row) -> list[str]:
        """The command's words, with the row's values filled in."""
        values = [row.words[name] for name in self.names]
        filled = [_MARK.sub(lambda mark: values[int(mark[1])], word) for word in self.words]
        if sys.platform == "win32" and filled[0].lower().rstrip(". ").endswith((".bat", ".cmd")):
            for index in _MARK.findall(" ".join(self.words)):
                if _CMD_SYNTAX.search(value := values[int(index)]):
                    raise ExecutorError(
                        f"Windows gives a batch file its arguments through a shell, which would "
                        f"change {value!r}. Take {{{self.names[int(index)]}}} out of --command, "
                        "and read it from the JSON on standard input"
                    )
        return filled

    def __call__(self, row: Row, stop: threading.Event | None = None) -> Outcome:
        """Run it until it ends, times out, or `stop` is set."""
        arguments = self.arguments(row)
        try:
            folder = self.decks.written(row.words) if self.decks else self.folder
            process = Process(arguments, folder, f"{row.as_json()}\n".encode())
        except (OSError, ValueError) as error:
            raise ExecutorError(f"the program could not be started: {error}") from error
        try:
            fault = self._wait(process, stop or threading.Event())
        finally:
            process.end()
        printed = process.out.text().strip()
        start = max(printed.rfind("\n"), printed.rfind("\r")) + 1
        log = f"folder: {folder}\n" * bool(self.decks) + (
            f"command: {shlex.join(arguments)}\nstandard output:\n{_end(printed[:start])}"
            f"{printed[start:]}\nstandard error:\n{_end(process.errors.text())}"
        )
        if not fault and process.out.cut and not start:
            fault = f"its last line is past the limit of {KEPT_BYTES:,} bytes"
        return Outcome(None, fault, log) if fault else _read(printed[start:], log)

    def _wait(self, process: Process, stop: threading.Event) -> str | None:
        """The reason why the run failed, if it did."""
        began = time.monotonic()
        while process.poll() is None and not stop.is_set():
            if self.timeout and time.monotonic() - began > self.timeout:
                return f"it timed out after {self.timeout:g} s"
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
        if (status := process.returncode) == 0:
            return None
        if stop.is_set():
            raise ExecutorError(STOPPED)
        for name in _FROM_OUTSIDE:
            if -status == getattr(signal, name, None):
                raise ExecutorError(f"the program was sent {name}")
        return (
            f"it was killed by signal {-status}"
            if status < 0
            else f"it exited with status {status}"
        )


def _end(text: str) -> str:
    return text if len(text) <= LOGGED else f"(the beginning is left out)\n{text[-LOGGED:]}"


def _read(last_line: str, log: str) -> Outcome:
    last = last_line.strip().removeprefix("\ufeff")
    try:
        return Outcome(json.loads(last) if last.startswith(("{", "[")) else float(last), None, log)
    except (ValueError, RecursionError):
        fault = f"its last line, {last[:100]!r}, is neither a number nor a JSON object"
        return Outcome(None, fault if last else "it printed nothing", log)

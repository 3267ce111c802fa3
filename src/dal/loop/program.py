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
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any, cast

from dal.errors import SettingError, hint
from dal.loop.outcome import Outcome

KEPT_BYTES = 1 << 18  # of the end of each of its two outputs
POLL_SECONDS = 0.05
_SHELL_WORDS = ("|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1")
_MARK = re.compile("\0([0-9]+)\0")


class _Tail(threading.Thread):
    """Reads a pipe to its end, and keeps the last of it. A full disk cannot make that fail."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        super().__init__(daemon=True)
        self.pipe, self.kept = cast(BufferedIOBase, pipe), b""
        self.start()

    def run(self) -> None:
        with self.pipe:
            while chunk := self.pipe.read1(KEPT_BYTES):
                self.kept = (self.kept + chunk)[-KEPT_BYTES:]

    def text(self) -> str:
        self.join(1.0)  # a daemon that the program left behind may hold the pipe open
        return self.kept.decode(errors="replace")


def _feed(pipe: IO[bytes], row: Mapping[str, Any]) -> None:
    with suppress(OSError), pipe:  # the program need not read it
        pipe.write(json.dumps(row, default=str).encode() + b"\n")


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)  # a launcher can then end its own jobs
            with suppress(subprocess.TimeoutExpired):
                process.wait(1.0)
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _as_word(value: Any) -> str:
    return "" if value is None else str(value)


@dataclass(frozen=True)
class Program:
    """In `words`, a number between two NULs marks the place for that one of `names`."""

    words: tuple[str, ...]
    names: tuple[str, ...]
    folder: Path
    timeout: float | None = None

    @classmethod
    def of(cls, command: str, names: Sequence[str], timeout: float | None = None) -> "Program":
        """`{name}` stands for that input's value, and `{{name}}` for the text `{name}`."""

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

    def check_exists(self) -> None:
        name = self.words[0]
        if not _MARK.search(name) and not shutil.which(name):
            cure = "Check its name, or give its path."
            if Path(name).is_file():
                cure = "Put its interpreter first, or make it executable and begin it with ./"
            raise SettingError(f"--command begins with {name!r}, which cannot be run. {cure}")

    def arguments(self, row: Mapping[str, Any]) -> list[str]:
        def value(match: re.Match[str]) -> str:
            return _as_word(row[self.names[int(match[1])]])

        return [_MARK.sub(value, word) for word in self.words]

    def __call__(self, row: Mapping[str, Any], stop: threading.Event | None = None) -> Outcome:
        """Runs it until it ends, times out, or `stop` is set. None of its children outlives it."""
        arguments, pipe = self.arguments(row), subprocess.PIPE
        log = f"command: {shlex.join(arguments)}\n"
        try:
            process = subprocess.Popen(
                arguments,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self.folder,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Outcome(None, f"it could not be started: {error}", log)
        try:
            out, errors = _Tail(process.stdout), _Tail(process.stderr)
            threading.Thread(target=_feed, args=(process.stdin, row), daemon=True).start()
            fault = self._wait(process, stop or threading.Event())
        finally:
            _end_with_children(process)
        printed = out.text()
        log += f"standard output:\n{printed}\nstandard error:\n{errors.text()}"
        return Outcome(None, fault, log) if fault else _read(printed, log)

    def _wait(self, process: "subprocess.Popen[bytes]", stop: threading.Event) -> str | None:
        """What went wrong, if anything."""
        began = time.monotonic()
        while process.poll() is None:
            if stop.is_set():
                return "it was stopped"
            if self.timeout and time.monotonic() - began > self.timeout:
                return f"it timed out after {self.timeout:g} s"
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
        if process.returncode < 0:
            return f"it was killed by signal {-process.returncode}"
        return f"it exited with status {process.returncode}" if process.returncode else None


def _read(printed: str, log: str) -> Outcome:
    lines = re.split(r"[\r\n]", printed.strip())
    last = lines[-1].strip().removeprefix("\ufeff")
    try:
        return Outcome(json.loads(last) if last.startswith("{") else float(last), None, log)
    except (ValueError, RecursionError):
        fault = f"its last line, {last[:100]!r}, is neither a number nor a JSON object"
        return Outcome(None, fault if last else "it printed nothing", log)

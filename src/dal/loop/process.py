"""One process of the user's: starting it, reading its output, and ending it with its children."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from secrets import token_hex
from typing import IO, cast

import psutil

KEPT_BYTES = 1 << 25  # of the end of each of its two outputs
GRACE_SECONDS = 1.0  # in which a launcher can end its own jobs
MARK = "DAL_RUN"  # an environment variable that all of a run's processes inherit


class Tail(threading.Thread):
    """Reads a pipe to its end, and keeps the last of it. A full disk cannot make that fail."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        super().__init__(daemon=True)
        self.pipe, self.kept, self.cut = cast(BufferedIOBase, pipe), bytearray(), False
        self.start()

    def run(self) -> None:
        with self.pipe:
            while chunk := self.pipe.read1():
                self.kept += chunk
                self.cut |= len(self.kept) > KEPT_BYTES
                del self.kept[:-KEPT_BYTES]

    def text(self) -> str:
        self.join(1.0)  # a daemon that the program left behind may hold the pipe open
        return self.kept.decode(errors="replace")


class Process(subprocess.Popen[bytes]):
    """A running program, in a process group of its own, so that Ctrl-C reaches only the loop."""

    def __init__(self, arguments: Sequence[str], folder: Path, given: bytes) -> None:
        self.mark = token_hex(8)
        super().__init__(
            arguments,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=os.environ | {MARK: self.mark},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.out, self.errors = Tail(self.stdout), Tail(self.stderr)
        threading.Thread(target=self._feed, args=(self.stdin, given), daemon=True).start()

    @staticmethod
    def _feed(pipe: IO[bytes], given: bytes) -> None:
        with suppress(OSError), pipe:  # the program need not read it
            pipe.write(given)

    def end(self) -> None:
        """End what is left of its process group and, if it still runs, all that it has started."""
        if self.poll() is None:
            family = self._family()
            for member in family:
                with suppress(psutil.Error):
                    member.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.wait(GRACE_SECONDS)
            for member in family | self._family():
                with suppress(psutil.Error):
                    member.kill()
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self.wait()

    def _family(self) -> set[psutil.Process]:
        """The program and its descendants. The mark finds those whose parent has gone."""
        family = set()
        for other in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                is_program = other.pid == self.pid and self.returncode is None
                if is_program or other.environ().get(MARK) == self.mark:
                    family |= {other, *other.children(recursive=True)}
        return family

"""Progress and notices, on standard error: bars on a terminal, plain lines otherwise."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

QUIET_SECONDS = 1.5  # work that ends sooner shows nothing
LINE_SECONDS = 10.0

LOG = logging.getLogger("dal")


def notice(text: str) -> None:
    """Tell the user of something that was decided for them."""
    LOG.warning(text)


@dataclass
class _Task:
    label: str
    total: int
    done: int = 0
    started: float = field(default_factory=time.monotonic)
    finish: float | None = None

    def describe(self, now: float) -> str:
        if self.total <= 1:
            return self.label
        text = f"{self.label} {self.done:,}/{self.total:,}"
        if self.finish is None:
            return text
        minutes, seconds = divmod(max(0, round(self.finish - now)), 60)
        return f"{text} ({minutes}:{seconds:02d} left)"


class _Display(threading.local):
    def __init__(self) -> None:
        self.tasks: list[_Task] = []
        self.due = 0.0
        self.live: Any = None

    def refresh(self, now: float) -> None:
        if now < self.due:
            return
        if sys.stderr.isatty():
            self._draw_bars(now)
            self.due = now + 0.1
        else:
            print(
                " > ".join(task.describe(now) for task in self.tasks if task.label), file=sys.stderr
            )
            self.due = now + LINE_SECONDS

    def _draw_bars(self, now: float) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if self.live is None:
            self.live = Live(
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self.live.start()
        grid = Table.grid(padding=(0, 1))
        for task in filter(lambda task: task.label, self.tasks):
            grid.add_row(ProgressBar(task.total, task.done, width=24), Text(task.describe(now)))
        self.live.update(grid, refresh=True)

    def clear(self) -> None:
        if self.live is not None:
            self.live.stop()
            self.live = None


_DISPLAY = _Display()


def say(text: str) -> None:
    """Print a line on standard error without tearing the bars."""
    _DISPLAY.clear()
    print(text, file=sys.stderr)


@contextmanager
def task(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show the progress of a piece of work. Yields a function that takes the units just done."""
    current = _Task(label, total)
    if not _DISPLAY.tasks:
        _DISPLAY.due = current.started + QUIET_SECONDS
    _DISPLAY.tasks.append(current)

    def advance(units: int) -> None:
        now = time.monotonic()
        current.done += units
        if current.done:
            current.finish = current.started + (now - current.started) * total / current.done
        _DISPLAY.refresh(now)

    try:
        yield advance
    finally:
        _DISPLAY.tasks.remove(current)
        if not _DISPLAY.tasks:
            _DISPLAY.clear()


def track(items: Sequence[T], label: str) -> Iterator[T]:
    with task(label, len(items)) as advance:
        for item in items:
            yield item
            advance(1)

"""Progress and notices, on standard error: rich's bars on a terminal, plain lines otherwise."""

import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress, Task

T = TypeVar("T")

QUIET_SECONDS = 1.5  # work that ends sooner shows nothing
LINE_SECONDS = 10.0

LOG = logging.getLogger("dal")


def notice(text: str) -> None:
    """Tell the user of something that was decided for them."""
    LOG.warning(text)


class Advance(Protocol):
    def __call__(self, units: int, note: str | None = None) -> None:
        """Count the units just done. A `note` is shown beside the bar from then on."""


def _counts(task: "Task") -> str:
    text = f" {task.completed:,.0f}/{task.total:,.0f}" if task.total else ""
    if (seconds := task.time_remaining) is not None:
        text += f" ({seconds // 60:.0f}:{seconds % 60:02.0f} left)"
    return f"{task.description}{text} {task.fields['note']}".rstrip()


def _new_progress() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, ProgressColumn
    from rich.text import Text

    class Counts(ProgressColumn):
        def render(self, task: "Task") -> Text:
            return Text(_counts(task))

    return Progress(
        BarColumn(24),
        Counts(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


class _Display(threading.local):
    """`due` is the time of the next drawing."""

    def __init__(self) -> None:
        self.progress: Progress | None = None
        self.hidden = False
        self.due = 0.0

    def draw(self, progress: "Progress") -> None:
        now = time.monotonic()
        if now < self.due:
            return
        if sys.stderr.isatty():
            progress.start()
            progress.refresh()
            self.due = now + 0.1
        else:
            print(
                " > ".join(_counts(own) for own in progress.tasks if own.visible), file=sys.stderr
            )
            self.due = now + LINE_SECONDS

    def clear(self) -> None:
        if self.progress and self.progress.live.is_started:
            self.progress.stop()


_DISPLAY = _Display()


@contextmanager
def shown(visible: bool) -> Iterator[None]:
    """Show or hide the progress of the tasks that begin in this block."""
    before, _DISPLAY.hidden = _DISPLAY.hidden, not visible
    try:
        yield
    finally:
        _DISPLAY.hidden = before


def say(text: str) -> None:
    """Print a line on standard error without tearing the bars."""
    _DISPLAY.clear()
    print(text, file=sys.stderr)


@contextmanager
def task(label: str, total: int) -> Iterator[Advance]:
    """Show the progress of a piece of work, unless it has no label."""
    if _DISPLAY.hidden:
        yield lambda units, note=None: None
        return
    progress = _DISPLAY.progress = _DISPLAY.progress or _new_progress()
    if not progress.tasks:
        _DISPLAY.due = time.monotonic() + QUIET_SECONDS
    own = progress.add_task(label, total=total if total > 1 else None, visible=bool(label), note="")

    def advance(units: int, note: str | None = None) -> None:
        progress.advance(own, units)
        if note is not None:
            progress.update(own, note=note)
        _DISPLAY.draw(progress)

    try:
        yield advance
    finally:
        progress.remove_task(own)
        if not progress.tasks:
            _DISPLAY.clear()


def track(items: Sequence[T], label: str) -> Iterator[T]:
    with task(label, len(items)) as advance:
        for item in items:
            yield item
            advance(1)

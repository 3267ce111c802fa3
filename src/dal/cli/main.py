"""The `dal` command: it finds the verb, and turns a user's mistake into a message."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import dal
from dal import progress
from dal.errors import DalError, SettingError, hint

# Each verb names the module whose `main` takes the rest of the line.
VERBS = {
    "suggest": ("suggest", "choose the rows of your table to label next"),
    "loop": ("loop", "suggest rows, run your program on each, and learn, up to a budget"),
    "best": ("best", "name the recipe to use, and what to do next"),
    "explain": ("explain", "write a page on where a campaign stands, and what was learned"),
    "fit": ("fit", "make a small model of the labelled rows"),
    "predict": ("predict", "add a model's predictions to a table"),
    "export": ("export", "write a model as ONNX or as one C file"),
    "synth": ("synth", "write a labelled synthetic table to share, with an audit"),
    "run": ("run", "run an experiment; with no arguments, a one-minute comparison"),
    "report": ("report", "join the runs under some folders into one report"),
    "list": ("listing", "list the experiments, data sets, strategies and other choices"),
}


class _EachOnce(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self.shown:
            self.shown.add(text)
            progress.say(f"note: {text}")


def show_notices() -> None:
    """Print each notice once, whatever Hydra or a launcher has done to logging."""
    progress.LOG.handlers[:] = [_EachOnce()]
    progress.LOG.propagate = progress.LOG.disabled = False
    progress.LOG.setLevel(logging.WARNING)


def start_torch() -> None:
    """Weights that decay towards zero would slow a CPU many times over as denormal numbers.

    Threads inherit the setting, so it comes before any work. It is the command's to make: a
    library must not change how its caller's arithmetic rounds.
    """
    import_module("torch").set_flush_denormal(True)


def explain(error: Exception) -> str | None:
    """The message for an error that the user can mend, or None for a fault of ours."""
    if isinstance(error, DalError):
        return str(error)
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror or error}{where}. Mend that, and give the same command again."
    return None


def _usage() -> str:
    verbs = "\n".join(f"  {verb:9}{job}" for verb, (_, job) in VERBS.items())
    return f"usage: dal COMMAND ...\n\n{dal.__doc__}\n\n{verbs}\n\nSee also: dal COMMAND --help"


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows redirects it in a legacy code page
        sys.stdout.reconfigure(errors="backslashreplace")
    verb, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if verb in ("-h", "--help", "help", "--version"):
        print(f"dal {dal.__version__}" if verb == "--version" else _usage())
        return 0
    # pandas 2, which CTGAN needs, then treats text as pandas 3 does.
    os.environ["PANDAS_FUTURE_INFER_STRING"] = "1"
    show_notices()
    try:
        if verb not in VERBS:
            raise SettingError(f"There is no command {verb!r}. {hint(verb, VERBS)}")
        status = import_module(f"dal.cli.{VERBS[verb][0]}").main(rest) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        progress.say("dal: interrupted.")
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        progress.say(f"dal: {message}")
        return 2
    return status

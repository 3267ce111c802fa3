"""`dal loop`: run the user's program on suggested rows, until the budget is spent."""

import argparse
import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dal.cli import options

EXAMPLE = (
    'dal loop space.yaml --minimize drag --command "solver --angle {angle}" --budget 60 '
    "--out runs.csv"
)
ABOUT = (
    "Suggest rows, run your program on each, and learn. The program also gets the row as JSON on "
    "standard input, and its last line is a number, or a JSON object of results. The same command "
    "goes on from where it stopped."
)


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"give a number above 0, not {text!r}")


def _option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"give KEY=VALUE, such as num_cpus=4, not {text!r}")
    for kind in (int, float):
        with suppress(ValueError):
            return key, kind(value)
    return key, value


def _parser() -> argparse.ArgumentParser:
    parser = options.command("loop", ABOUT, "FILE", EXAMPLE)
    add = parser.add_argument
    add("--command", required=True, metavar="CMD", help="with {input} for a value; no shell")
    add("--template", action="append", type=options.path, metavar="FILE", help="a deck to fill in")
    add("--budget", required=True, type=_positive, metavar="N", help="runs in all, or their cost")
    add("--until", action="append", metavar="LIMIT", help='stop at a result: "yield >= 95"')
    add("--patience", type=options.whole_number, metavar="N", help="or after N runs with no gain")
    add("--jobs", default=1, type=options.whole_number, metavar="N", help="runs at once")
    add("--timeout", type=_positive, metavar="SECONDS", help="after which a run has failed")
    add("--executor", default="local", choices=["local", "ray", "slurm"], help="where runs go")
    add(
        "--executor-option",
        type=_option,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="such as num_cpus=4 or slurm_partition=gpu",
    )
    options.add_campaign(parser)
    return parser


@contextmanager
def _ending_as_by_ctrl_c() -> Iterator[None]:
    """A closed terminal or a `kill` must end the children too. `nohup` is respected."""
    is_main = threading.current_thread() is threading.main_thread()
    names = ("SIGTERM", "SIGHUP", "SIGBREAK") if is_main else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def main(argv: list[str]) -> None:
    args = options.parsed(_parser(), argv)
    from dal.cli.main import start_torch
    from dal.tables.output import check_out
    from dal.tables.writing import SUFFIXES

    sources = options.sources(args)
    check_out(args.out, True, [*sources.paths, *(args.template or [])], SUFFIXES)
    start_torch()
    from dal.campaign import Campaign
    from dal.loop.decks import Decks
    from dal.loop.executors import engine
    from dal.loop.program import Program
    from dal.loop.record import log_folder
    from dal.loop.rows import row_names, texts_of

    campaign = Campaign(sources, settings=sources.settings, progress=True)
    program = Program.of(args.command, row_names(campaign.state), args.timeout)
    logs, chosen = log_folder(args.out), dict(args.executor_option)
    if args.template:
        decks = Decks.read(args.template, program.names, logs)
        for name in decks.used:
            decks.check(name, texts_of(campaign.state, name))
        program = program.with_decks(decks)
    with (
        engine(args.executor, program, args.jobs, chosen, logs) as (function, threads),
        _ending_as_by_ctrl_c(),
    ):
        ending = {"until": args.until, "patience": args.patience}
        runs = campaign.run(
            function, args.budget, args.jobs, executor=threads, out=args.out, spelt=True, **ending
        )
    failed = int(runs.rename(columns=str.lower)["status"].eq("failed").sum())
    failures = f" {failed:,} failed: see {logs}." if failed else ""
    print(f"{campaign.describe()}\n{args.out} holds {len(runs):,} runs.{failures}")

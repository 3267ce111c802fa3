"""`dal suggest`: the rows to label next."""

import argparse
from typing import TYPE_CHECKING

from dal.cli import options
from dal.cli.main import start_torch

if TYPE_CHECKING:
    from dal.active.suggest import Standing

_HELPING = {
    True: "More labels are still helping",
    False: "More labels have nearly stopped helping",
    None: "It is too early to tell whether more labels are helping",
}


def _count(text: str) -> int | None:
    if text != "auto" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"give a number of rows from 1, or auto, not {text!r}")
    return None if text == "auto" else int(text)


def _describe(standing: "Standing | None", task: str) -> str:
    if standing is None:
        return "There are too few different labels for a model, so this batch is spread out."
    error, guess, half = (
        options.error_text(e, task) for e in (standing.error, standing.guess, standing.half)
    )
    return (
        f"By cross-validation the model has {error}, and a constant guess has {guess}.\n"
        f"{_HELPING[standing.helping]}: with half of them it has {half}."
    )


def main(argv: list[str]) -> None:
    parser = options.command(
        "suggest", "Choose the rows with an empty target to label next.", "FILE"
    )
    parser.add_argument("--count", type=_count, metavar="N|auto", help="how many; by default auto")
    options.add_learning(parser)
    args = options.parsed(parser, argv)
    from dal.campaign.batches import written_by_us
    from dal.tables.writing import OURS, SUFFIXES, beside, write_like

    state, settings = options.learning(args, SUFFIXES)
    start_torch()
    from dal.active.suggest import suggest
    from dal.nets.device import pick_device

    found = suggest(state, args.count, settings, pick_device(settings.device))
    cells = state.table.sheet.cells.iloc[found.rows].drop(columns=written_by_us(state.table))
    cells[state.target.name] = ""
    ours = (
        found.rows,
        range(1, len(cells) + 1),
        *map(options.short, (found.prediction, found.uncertainty)),
    )
    write_like(beside(cells, dict(zip(OURS, ours, strict=True))), args.out, state.table)
    print(
        f"{len(state.labelled):,} rows are labelled, {len(state.taken) - state.failed:,} pending "
        f"and {state.failed:,} failed. {len(state.candidates):,} are candidates.\n"
        f"{_describe(found.standing, state.task)}\n"
        f"Wrote {len(cells):,} rows to {args.out}. Fill in {state.target.name!r} there, and give "
        "that file after the others next time."
    )

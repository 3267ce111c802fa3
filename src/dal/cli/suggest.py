"""`dal suggest`: the rows to label next."""

import argparse

from dal.cli import options
from dal.words import quoted_list

EXAMPLE = "dal suggest recipes.csv batch1.csv --maximize yield --count 5 --out batch2.csv"


def _count(text: str) -> int | None:
    if text != "auto" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"give a number of rows from 1, or auto, not {text!r}")
    return None if text == "auto" else int(text)


def main(argv: list[str]) -> None:
    parser = options.command("suggest", "Choose the rows to measure next.", "FILE", EXAMPLE)
    parser.add_argument("--count", type=_count, metavar="N|auto", help="how many; by default auto")
    options.add_campaign(parser)
    args = options.parsed(parser, argv)
    from dal.tables.writing import SUFFIXES, write_like

    campaign = options.open_campaign(args, SUFFIXES)
    summary = campaign.describe()
    batch, remarks = campaign.suggest_cells(args.count)
    write_like(batch, args.out, campaign.measurements.table, replace=args.force)
    print(
        f"{summary}\n{remarks}\nWrote {len(batch):,} rows to {args.out}. Fill in "
        f"{quoted_list(campaign.targets)} there, and give that file after the others next time."
    )

"""`dal suggest`: the rows to label next."""

import argparse
from typing import TYPE_CHECKING

from dal.cli import options
from dal.words import quoted_list

if TYPE_CHECKING:
    import pandas as pd

    from dal.campaign import Campaign

EXAMPLE = "dal suggest recipes.csv batch1.csv --maximize yield --count 5 --out batch2.csv"


def _count(text: str) -> int | None:
    if text != "auto" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"give a number of rows from 1, or auto, not {text!r}")
    return None if text == "auto" else int(text)


def write_batch(campaign: "Campaign", batch: "pd.DataFrame", args: argparse.Namespace) -> str:
    """Write it to `--out`, and return the sentence that says what to do with it."""
    from dal.problem.campaign_file import is_listed
    from dal.tables.curves import numbered_points
    from dal.tables.writing import write_like

    known = campaign.measurements
    write_like(batch, args.out, known.table, replace=args.force, to_fill=known.to_fill)
    curves = known.stated_curves
    points = {name for own in known.curves.values() for name in own}
    named = [*(name for name in known.to_fill if name not in points), *curves.names]
    line = f"Wrote {len(batch):,} rows to {args.out}. Fill in {quoted_list(named)} there"
    for name in curves.names if not points else ():
        line += f", in columns that you name {', '.join(numbered_points(name, 2))} and so on"
    if is_listed(args.out, options.path(args.tables[0])):
        return f"{line}. {args.tables[0]} will then read that file."
    return f"{line}, and give that file after the others next time."


def main(argv: list[str]) -> None:
    parser = options.command("suggest", "Choose the rows to measure next.", "FILE", EXAMPLE)
    parser.add_argument("--count", type=_count, metavar="N|auto", help="how many; by default auto")
    options.add_campaign(parser)
    args = options.parsed(parser, argv)
    from dal.tables.writing import SUFFIXES

    campaign = options.open_campaign(args, SUFFIXES)
    if args.count:
        campaign.state.check_shared(args.count)
    summary = campaign.describe()
    batch, remarks = campaign.suggest_cells(args.count)
    print(f"{summary}\n{remarks}\n{write_batch(campaign, batch, args)}")

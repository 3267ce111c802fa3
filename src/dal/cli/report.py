"""`dal report`, and the tables that a run prints when it ends."""

import argparse
import textwrap
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path


def new_folder(name: str) -> Path:
    """Named to the microsecond, so that two quick runs do not collide."""
    return Path("outputs") / f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}_{name}"


def print_report(folders: Sequence[Path], out: Path, *, quiet: bool = False) -> None:
    from dal.report.page import write_report
    from dal.report.runs import find_runs

    runs, faults = find_runs(folders)
    sections = write_report(runs, out, faults)
    if quiet:
        return
    for fault in faults:
        print(fault)
    for section in sections:
        print(f"{section.title}\n")
        for table in section.tables:
            if table.headline:
                print(
                    f"{table.rows.to_string(index=False)}\n\n{textwrap.fill(table.caption, 100)}\n"
                )
        for note in section.notes:
            print(note)
    print(f"Report: {out / 'report.html'}")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="dal report",
        usage="dal report outputs/kegg outputs/bike --out joint",
        description="Join the runs under these folders, without training.",
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--out", type=Path, help="by default a lone DIR, or else under outputs/")
    args = parser.parse_intermixed_args(argv)
    lone = args.folders[0] if len(args.folders) == 1 else None
    print_report(args.folders, args.out or lone or new_folder("report"))

"""`make results`: write the tables and plots of docs/results.md from the runs.

A comment above each names its source, a file that `make reproduce` or `make bench` writes:

    <!-- table: {file: few_labels, rows: [all], columns: {problem: table, ...}} -->
    <!-- plot: plus_table/plots/sizes -->

A table may keep only some `rows`, by their first cell, or those `where` a pandas query holds. It
may keep and rename `columns`, and may be `transposed`. The newest file of a name is taken, and
whatever has none is left as it is.
"""

import argparse
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

TABLE = re.compile(r"^(<!-- table: (.*) -->\n)(?:\|.*\n)*", re.MULTILINE)
PLOT = re.compile(r"^<!-- plot: (.*) -->\n!\[.*\]\((.*)\)", re.MULTILINE)


def newest(name, folders):
    found = [
        path
        for folder in folders
        for pattern in (name, f"tables/{name}", f"plots/{name}")
        for path in folder.glob(pattern)
    ]
    if not found:
        print(f"There is no {name}, so that is left as it is.", file=sys.stderr)
    return max(found, key=lambda path: path.stat().st_mtime, default=None)


def cell(value):
    """Three significant digits, or all of a whole part. Text loses its guard for spreadsheets."""
    if not isinstance(value, int | float | np.number):
        return str(value).removeprefix("'").replace("|", r"\|")
    if np.isnan(value):
        return ""
    if abs(value) >= 99.95 or value % 1 == 0:
        return f"{value:,.0f}"
    return f"{value:#.3g}"


def as_shown(table):
    """A report's intervals and percentages, which its CSV holds apart, in one cell each again."""
    for name in [own for own in table if f"{own} low" in table]:
        low, high = (table.pop(f"{name} {end}").map(cell) for end in ("low", "high"))
        table[name] = table[name].map(cell) + (" [" + low + ", " + high + "]").where(low != "", "")
    if "measured" in table:  # a claim's, which is a number and then what it is
        table["value"] = table["measured"].str.split().str[0]
    for name in [own for own in table if own.endswith(" (%)")]:
        table[name] = table[name].map("{:g}%".format, "ignore").fillna("")
    return table.rename(columns=lambda name: name.removesuffix(" (%)"))


def markdown(table, rows=None, where=None, columns=None, transposed=False):
    table = as_shown(table)
    if where:
        table = table.query(where)
    if rows:
        table = table.set_index(table.columns[0]).loc[rows].reset_index()
    if columns:
        table = table[list(columns)]
    if isinstance(columns, dict):
        table = table.rename(columns=columns)
    lines = [list(table.columns), *table.map(cell).to_numpy().tolist()]
    if transposed:
        lines = list(zip(*lines, strict=True))
    head, *body = (f"| {' | '.join(line)} |\n" for line in lines)
    return "".join([head, "|" + "---|" * len(lines[0]) + "\n", *body])


def rewrite(page, folders):
    def filled(match):
        options = yaml.safe_load(match[2])
        source = newest(f"{options.pop('file')}.csv", folders)
        return match[1] + markdown(pd.read_csv(source), **options) if source else match[0]

    text = TABLE.sub(filled, page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    for name, target in PLOT.findall(text):
        if source := newest(f"{name}.png", folders):
            shutil.copyfile(source, page.parent / target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path, help="of those two, or of make gpu-check")
    parser.add_argument("--page", type=Path, default="docs/results.md")
    args = parser.parse_args()
    rewrite(args.page, args.folders)

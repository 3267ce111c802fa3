"""Random tables in ordinary styles: each is read whole or refused, and never read wrongly."""

import csv
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from conftest import read_measurements
from dal.errors import DataError
from dal.tables.writing import write_like

SEEDS = range(6)
LEVELS = [
    ["max", "mean", "sum", "min", "first"],
    ["red oak", "ash", "black walnut veneer"],
    ["1:10", "2:10", "3:20", "4:10", "5:50"],
    ["7732-18-5", "7440-02-0"],
    ["+", "-"],
    ["L", "H", "M"],
]
STYLES = {
    "plain": {},
    "semicolons": {"separator": ";", "mark": ","},
    "tabs": {"separator": "\t"},
    "quoted": {"quoting": csv.QUOTE_ALL},
    "titled": {"title": True, "units": True},
    "spaced": {"gap": True},
    "totalled": {"gap": True, "total": True},
    "workbook": {"name": "t.xlsx", "title": True, "total": True},
}


def random_table(seed):
    """Five measured rows or more, and then some candidates."""
    random = np.random.default_rng(seed)
    count = random.integers(8, 14)
    columns = {
        "kind": np.resize(random.permutation(LEVELS[seed % len(LEVELS)]), count),
        "layers": np.arange(1.0, count + 1),
        "dose": random.lognormal(0, 2, count).round(random.integers(1, 4)),
    }
    names = random.permutation(list(columns))
    sag = random.normal(5, 4, count).round(random.integers(1, 4))
    sag[random.integers(5, count) :] = np.nan
    return pd.DataFrame({str(name): columns[name] for name in names}).assign(sag=sag)


def save(table, name="t.csv", separator=",", mark=".", quoting=csv.QUOTE_MINIMAL, **extras):
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    if extras.get("gap"):
        rows.insert(-2, [])
    if extras.get("total"):
        rows.append(["Total" if n == "kind" else round(table[n].sum(), 6) for n in table])
    units = [[None if n == "kind" else "mm" for n in table]] * extras.get("units", 0)
    rows = [["Beam trials"], []] * extras.get("title", 0) + [list(table), *units, *rows]
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(name)
        return name
    with Path(name).open("w", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(
            [f"{c:.10g}".replace(".", mark) if isinstance(c, float) else c for c in row]
            for row in rows
        )
    return name


def joined(*names):
    return read_measurements(names, ["sag"])


def assert_holds(known, table):
    found = known.inputs.join(known.results)
    pd.testing.assert_frame_equal(found, table.reset_index(drop=True), check_dtype=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_row_and_value_is_read_in_every_style(seed):
    table, refused = random_table(seed), []
    for name, style in STYLES.items():
        try:
            assert_holds(joined(save(table, **style)), table)
        except DataError as error:
            assert "--keep" in str(error)
            refused.append(name)
    assert not refused or "max" in LEVELS[seed % len(LEVELS)]


@pytest.mark.parametrize("seed", SEEDS)
def test_one_more_row_or_file_changes_no_other(seed):
    table = random_table(seed)
    for count in (5, len(table) - 1):
        assert_holds(joined(save(table[:count])), table[:count])
    later = table.dropna().assign(layers=lambda own: own["layers"] + 50)[:2]
    for first, second in (("semicolons", "plain"), ("plain", "semicolons"), ("workbook", "tabs")):
        names = save(table, **STYLES[first]), save(later, "b.csv", **STYLES[second])
        assert_holds(joined(*names), pd.concat([table, later]))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("style", ["plain", "semicolons"])
def test_a_batch_holds_the_tables_own_bytes_and_comes_back_pending(seed, style):
    before = Path(save(random_table(seed), **STYLES[style])).read_bytes()
    known = joined("t.csv")
    write_like(known.batch(known.candidates, {}), Path("b.csv"), known.table)
    planned = before.splitlines()[-len(known.candidates) :]
    written = Path("b.csv").read_bytes().splitlines()[1:]
    assert all(line.startswith(own) for line, own in zip(written, planned, strict=True))
    assert joined("t.csv", "b.csv").pending.tolist() == known.candidates.tolist()
    assert Path("t.csv").read_bytes() == before

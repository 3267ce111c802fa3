"""Which columns are inputs: none is lost, and none gives the target away."""

import numpy as np
import pandas as pd
import pytest

from conftest import read_measurements
from dal.errors import DataError

LOAD = np.tile([2.5, 5, 7.5], 4)


def inputs(columns, target="sag"):
    return list(read_measurements(pd.DataFrame(columns), [target]).inputs)


def first(count, values):
    return pd.Series(values).where(np.arange(len(values)) < count)


@pytest.mark.parametrize(
    ("name", "is_input"),
    [("plies", True), ("melt index", True), ("day", True), ("Run no.", False), ("beam_id", False)],
)
def test_one_to_twelve_is_an_input_unless_it_is_named_a_counter(name, is_input):
    assert (name in inputs({name: range(1, 13), "load": LOAD, "sag": first(8, LOAD)})) == is_input


def test_many_levels_and_ratios_that_all_differ_are_inputs():
    glue, mix = [f"g{i % 11}" for i in range(12)], [f"{i}:10" for i in range(1, 13)]
    table = pd.DataFrame({"mix": mix, "load": LOAD, "sag": first(8, LOAD)})
    assert inputs(table) == ["mix", "load"]
    assert inputs({"glue": glue + glue[:6], "load": np.arange(18) / 2, "sag": 1.5})[0] == "glue"


@pytest.mark.parametrize(
    ("order", "lacking"),
    [
        ("span load sag", 4),
        ("load span sag", 4),
        ("sag load span", 4),
        ("span load sag", 1),
        ("load sag temperature", 4),
    ],
)
def test_candidates_that_lack_an_input_are_refused(order, lacking):
    span = first(12 - lacking, np.arange(12) % 5)
    columns = {"load": LOAD, "sag": first(8, LOAD), "span": span, "temperature": span}
    with pytest.raises(DataError, match=f"{lacking} of the candidates lack it"):
        inputs({name: columns[name] for name in order.split()})


def test_other_results_and_records_of_a_run_need_no_flag():
    late = first(8, np.arange(12) / 3)
    day = first(8, pd.date_range("2025-01-01", periods=12))
    before = {"when": day, "operator": first(8, ["AB"] * 12), "load": LOAD, "purity": late}
    assert inputs(before | {"sag": late, "mass": late}) == ["load"]


def test_an_input_that_few_rows_use_is_kept():
    assert inputs({"load": LOAD, "brace": first(3, LOAD), "sag": first(8, LOAD)}) == [
        "load",
        "brace",
    ]


@pytest.mark.parametrize("names", ["rep1 rep2 rep3", "left middle right", "sag_1 sag_2 sag_3"])
@pytest.mark.parametrize("average", [np.mean, np.median])
def test_replicates_of_the_target_are_no_inputs(names, average, random):
    readings = LOAD + random.normal(0, 0.3, (3, 12)).round(1)
    columns = {"load": 100 * LOAD, **dict(zip(names.split(), readings, strict=True))}
    columns |= {"sag": average(readings, axis=0).round(2), "sd": readings.std(0)}
    assert inputs(columns | {"logged": pd.date_range("2025-01-01", periods=12)}) == ["load"]


def test_inputs_whose_mean_is_the_target_stay_and_a_column_beyond_it_is_named(random, caplog):
    a, b, c = random.normal(size=(3, 40))
    assert inputs({"a": a, "b": b, "sag": (a + b) / 2, "c": c}) == ["a", "b", "c"]
    assert inputs({"initial sag": a, "reading 1": b, "sag": a + b / 9}) == [
        "initial sag",
        "reading 1",
    ]
    assert "'c' stand beyond the target" in caplog.text


def test_the_other_outputs_in_a_loops_table_are_no_inputs():
    assert inputs({"load": LOAD, "sag": LOAD, "status": "done", "stress": LOAD**2}) == ["load"]
    assert inputs({"status": "done", "load": LOAD, "sag": LOAD}) == ["load"]

"""Later files: which lines are replicates, which are copies, and what they leave unchanged."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from conftest import read_measurements
from dal import SearchSpace

TABLE = "load,sag\n1,2.5\n800,9.5\n3.4,\n250.4,\n"
SPACE = SearchSpace({"load": {"min": 1, "max": 800}})


def joined(*texts, like=None, target="sag"):
    names = [f"t{index}.csv" for index in range(len(texts))]
    for name, text in zip(names, texts, strict=True):
        Path(name).write_text(text)
    return read_measurements(names, [target], space=like)


@pytest.mark.parametrize(("row", "load"), [(2, 3), (3, 250)])
def test_a_corrected_setting_that_looks_rounded_is_learned_as_typed(row, load, caplog):
    batch = f"load,sag,row,rank\n{load},4.5,{row},1\n"
    known = joined(TABLE, batch, batch)
    assert known.inputs["load"][row] == load and known.measured.tolist() == [0, 1, row]
    assert "other settings than planned" in caplog.text


@pytest.mark.parametrize(
    ("first", "second", "runs"),
    [
        ("Mon", "Thu", 2),
        ("2025-03-04", "2025-03-05", 2),
        ("7", "8", 2),
        ("2025-03-04", "04.03.25", 1),
        ("0.12345", "0.12", 1),
        ("Mon", "", 1),
    ],
)
def test_equal_results_are_replicates_if_another_cell_tells_them_apart(first, second, runs, caplog):
    known = joined(TABLE, *(f"load,sag,day\n3.4,4.5,{day}\n" for day in (first, second)))
    assert len(known.measured) == 2 + runs
    assert ("t2.csv: line 2 was given before, as on line 2 of t1.csv" in caplog.text) == (runs == 1)


def test_a_late_second_result_completes_its_row():
    frames = [
        pd.DataFrame({"load": [1, 2], "sag": [2.5, 3.5]}),
        pd.DataFrame({"load": [1], "sag": [2.5], "day": "Mon"}),
        pd.DataFrame({"load": [1], "sag": [2.5], "mass": [7], "day": "Thu"}),
    ]
    known = read_measurements(frames, ["sag", "mass"])
    assert len(known.measured) == 2 and known.results["mass"][0] == 7


def test_a_pending_replicate_that_comes_back_the_same_counts():
    known = joined("load,sag\n1,2.5\n5,3.5\n", like=SPACE).with_pending(
        pd.DataFrame({"load": [1.0]})
    )
    known = known.add(pd.DataFrame({"load": [1], "sag": [2.5]}))
    assert known.results["sag"].tolist() == [2.5, 3.5, 2.5] and not len(known.pending)


@pytest.mark.parametrize("ours", ["rank,prediction,uncertainty\n{},1,3,1", "status\n{},done"])
def test_a_replicate_in_a_file_of_ours_counts_and_that_file_counts_once(ours):
    joined("load,sag\n1,2.5\n5,3.5\n", "load,sag," + ours.format("1,2.5"), like=SPACE)
    names = ["t0.csv", "t1.csv", "t1.csv"]
    known = read_measurements(names, ["sag"], space=SPACE)
    assert known.results["sag"].tolist() == [2.5, 3.5, 2.5]


def test_each_run_of_a_loop_counts_and_runs_that_were_copied_count_once():
    known = joined("load,sag\n1,2.5\n5,3.5\n7,4\n", like=SPACE)
    runs = pd.DataFrame({"load": [1, 5], "sag": [2.5, 3.5], "status": "done"})
    assert len(known.add(runs[:1]).add(runs[:1]).measured) == 5
    assert len(known.add(runs).measured) == 3


@pytest.mark.parametrize(
    ("name", "most", "task"),
    [
        ("cracks", 2, "regression"),
        ("y", 3, "regression"),
        ("class", 3, "classification"),
        ("broke", 2, "classification"),
    ],
)
def test_the_task_stays_the_same_as_labels_come_in(name, most, task):
    table = pd.DataFrame({"load": np.arange(60) / 2, name: np.arange(60) % most})
    for count in (4, 13, 30):
        filled = table.assign(**{name: table[name][:count]})
        for sources in ([filled], [filled, table[count:]], [table[["load"]], table[:count]]):
            assert read_measurements(sources, [name]).tasks == {name: task}

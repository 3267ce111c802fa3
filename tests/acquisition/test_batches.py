"""Batches and summaries in ordinary labs, against the truth."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import pdist

import dal

SPACE = dal.SearchSpace({"speed": {"min": 0, "max": 50}, "load": {"min": 0, "max": 50}})
GRID = pd.DataFrame(itertools.product(range(0, 55, 5), repeat=2), columns=["speed", "load"])


def measured(rows):
    return rows.eval("output = 2 * speed + load").eval("wear = 0.02 * speed ** 2 + load")


def partly(table, count, *results):
    hidden = table.sample(len(table) - count, random_state=1).index
    return table.assign(**{name: table[name].drop(hidden) for name in results})


@pytest.mark.parametrize(
    ("goals", "optimum"),
    [
        ({"maximize": "output"}, [50, 50]),
        ({"minimize": "output", "require": "wear >= 30"}, [0, 30]),
        ({"target": "output", "require": "wear <= 20"}, None),
    ],
    ids=str,
)
def test_a_batch_has_the_optimum_once_and_rows_that_a_lab_can_tell_apart(goals, optimum):
    known = measured(SPACE.sample(14)).drop(columns=[] if "require" in goals else "wear")
    rows = dal.Campaign(SPACE, known, **goals).suggest(6)[["speed", "load"]]
    assert pdist(rows, "chebyshev").min() >= 1 - 1e-9 and rows.equals(rows.round(2))
    if optimum:
        assert np.abs(rows - optimum).max(axis=1).min() < 1


def test_no_pick_plainly_breaks_a_limit():
    table = partly(measured(GRID), 20, "output", "wear")
    batch = dal.Campaign(table, maximize="output", require="wear <= 31").suggest(10)
    assert measured(batch)["wear"].max() <= 31


def test_a_formula_of_results_and_inputs_is_a_goal():
    table = partly(measured(GRID + 5), 20, "output", "wear")
    campaign = dal.Campaign(table, maximize="output / (wear + speed)")
    assert campaign.targets == ["output", "wear"]
    truth = measured(GRID + 5).eval("output / (wear + speed)")
    batch = campaign.suggest(3)
    campaign.add(measured(batch))
    assert campaign.best()["output / (wear + speed)"].iloc[0] == pytest.approx(truth.max())


def test_a_real_hit_is_the_best_and_is_measured_again_once(caplog):
    known = pd.DataFrame({"x": np.arange(0, 20.0)}).eval("y = 1 + 0.1 * sin(x)")
    known.loc[13, "y"] = 400
    campaign = dal.Campaign(dal.SearchSpace({"x": {"min": 0, "max": 19}}), known, maximize="y")
    assert campaign.best()["y"].iloc[0] == 400 and "is an outlier" in campaign.describe()
    near, far = campaign.predict(pd.DataFrame({"x": [13.2, 4.5]}))["uncertainty"]
    assert near > 200 and far < 1
    batch = campaign.suggest(2)
    assert batch["x"][0] == 13 and "is a replicate" in caplog.text and batch["chance"].max() < 0.05
    campaign.add(batch.assign(y=1 + 0.1 * np.sin(batch["x"])))  # so it was a typing error
    assert campaign.best()["y"].iloc[0] < 1.2 and "a repeat of that row" in campaign.describe()


def test_a_lucky_reading_in_spec_is_doubted_and_one_out_of_spec_counts():
    x = np.arange(30.0)
    table = pd.DataFrame({"x": x, "y": x, "z": 30 - x + 0.3 * np.cos(7 * x)})
    table.loc[[22, 12], "z"] = 17.1, 16.9
    campaign = dal.Campaign(
        table.assign(z=table["z"] / 4 + np.sin(x * x)), maximize="y", require="z >= 3.2"
    )
    best = campaign.best(30)
    assert best["z"].min() >= 3.2 and best["chance"].min() >= 0.5 and 22 not in best["x"].tolist()
    assert "Doubtful: y 22" in campaign.describe()


def test_an_awaited_result_is_shown_and_a_limit_without_data_gives_no_chance():
    table = partly(measured(GRID), 12, "output", "wear").assign(wear=np.nan)
    campaign = dal.Campaign(table, maximize="output", require="wear <= 20")
    said = campaign.describe()
    assert f"output {table['output'].max():g}, wear awaited" in said and "no part yet" in said
    assert campaign.suggest(3)["chance"].isna().all() and campaign.best().empty


def test_results_over_ten_orders_of_magnitude():
    table = GRID.eval("loss = 10 ** (((speed - 20) ** 2 + (load - 35) ** 2) / 212.5)")
    campaign = dal.Campaign(partly(table, 25, "loss"), minimize="loss")
    predicted = campaign.predict(GRID)
    assert (predicted["prediction"] - predicted["uncertainty"]).min() >= 0
    assert np.abs(np.log10(predicted["prediction"] / table["loss"])).median() < 0.05
    assert 1 in [*table["loss"][campaign.suggest(2)["row"]], campaign.best()["loss"].iloc[0]]


def test_stated_bounds_hold_and_a_positive_result_can_still_go_below_zero():
    table = pd.DataFrame({"x": np.arange(30.0)}).eval("y = 98 - 9 * x")
    table["y"] = table["y"][1:10]
    free = dal.Campaign(table, minimize="y").predict(table)
    assert free["prediction"][12] == pytest.approx(98 - 9 * 12, abs=3)
    bounded = dal.Campaign(table, minimize="y", bounds={"y": (0, 100)}).predict(table)
    assert bounded.eval("prediction - uncertainty").min() >= -1e-4
    assert bounded.eval("prediction + uncertainty").max() <= 100 + 1e-4


def test_many_rows_at_the_low_end_of_a_range_with_denormals_flushed():
    torch.set_flush_denormal(True)  # as the command has it
    pending = pd.DataFrame({"speed": [0] * 30 + [50], "load": np.arange(31) / 31, "output": None})
    assert (
        len(dal.Campaign(SPACE, measured(SPACE.sample(8)), pending, maximize="output").suggest(2))
        == 2
    )

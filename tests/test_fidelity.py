"""Runs that differ in cost, and cheap ones that approximate the true result."""

import numpy as np
import pandas as pd
import pytest

import dal

SPACE = dal.SearchSpace(
    {"a": {"min": 0, "max": 1}, "b": {"min": 0, "max": 1}, "mesh": ["coarse", "fine"]},
    computed={"hours": '0.1 + 0.9 * count(mesh == "fine")'},
)
COSTS = {"run_cost": "hours", "fidelity": {"mesh": "fine"}}


def solve(row):
    """The coarse mesh reads far too high."""
    true = np.sin(5 * row["a"]) * np.cos(4 * row["b"] - 2) + row["a"] / 2
    return true + (row["mesh"] == "coarse") * (3 + 0.1 * row["b"])


def hours(runs):
    return np.where(runs["mesh"] == "fine", 1, 0.1).sum()


def test_cheap_runs_lead_the_way_within_the_budget_and_only_a_true_one_is_best():
    campaign = dal.Campaign(SPACE, maximize="y", **COSTS)
    runs = campaign.run(solve, 4.5, batch=3, out="runs.csv")
    assert 3.5 <= hours(runs) <= 4.5 + 1e-9 and (runs["mesh"] == "coarse").sum() >= 5
    best = campaign.best()
    assert set(best["mesh"]) == set(campaign.recommend()["mesh"]) == {"fine"}
    assert 1 < best["y"].iloc[0] < 1.17  # on one of the two hilltops
    again = dal.Campaign(SPACE, maximize="y", **COSTS).run(solve, 5.5, batch=3, out="runs.csv")
    assert hours(runs) < hours(again) <= 5.5 + 1e-9


@pytest.fixture
def table():
    rows = SPACE.sample(100)[["a", "b"]].merge(pd.Series(["coarse", "fine"], name="mesh"), "cross")
    return rows.assign(hours=np.where(rows["mesh"] == "fine", 1, 0.1), y=np.nan)


def test_a_target_is_learned_better_with_cheap_runs_than_without(table):
    fine, errors = table.query("mesh == 'fine'"), []
    for rows, keywords in ((table, COSTS), (fine.drop(columns="mesh"), {"run_cost": "hours"})):
        campaign = dal.Campaign(rows, target="y", **keywords)
        campaign.run(lambda row: solve({"mesh": "fine"} | row), 7, batch=4)
        errors.append((campaign.predict(fine)["prediction"] - solve(fine)).abs().mean())
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize("aim", ["maximize", "target"])
def test_a_cheap_measure_that_is_noise_is_given_up(table, random, aim):
    is_fine = table["mesh"] == "fine"
    known = np.where(is_fine, table.index < 24, table.index < 70)
    table["y"] = solve(table).where(is_fine, random.normal(size=200)).where(known)
    campaign = dal.Campaign(table, **{aim: "y"}, **COSTS)
    assert "Cheap runs count little" in campaign.describe()
    assert set(campaign.suggest(2)["mesh"]) == {"fine"}


def test_of_two_rows_that_tell_the_same_the_cheaper_is_taken():
    x = np.linspace(-1, 1, 41)
    table = pd.DataFrame({"x": x, "y": np.where(np.abs(x) < 0.21, x**2, np.nan)})
    for dear in (-1, 1):
        costs = table.assign(hours=np.where(dear * x > 0, 30, 1))
        assert dear * dal.Campaign(costs, maximize="y", run_cost="hours").suggest(1)["x"][0] < 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"run_cost": None}, "needs --run-cost"),
        ({"run_cost": "hour"}, "Did you mean 'hours'"),
        ({"run_cost": "y"}, "above 0"),
        ({"fidelity": {"mesh": "finest"}}, "Did you mean 'fine'"),
        ({"fidelity": "mesh"}, "its true value"),
        ({"fidelity": {"grid": "fine"}}, "no input"),
    ],
)
def test_mistakes_are_named(table, change, message):
    with pytest.raises(dal.DalError, match=message):
        dal.Campaign(table, maximize="y", **COSTS | change)

"""With many labels a loop fits only now and then, and still heeds every result."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import dal
from dal import state
from dal.loop import planning

SPACE = dal.SearchSpace({name: {"min": 0, "max": 1} for name in "abc"})


def bowl(row):
    return (row["a"] - 0.3) ** 2 + (row["b"] - 0.6) ** 2 + np.sin(3 * row["c"])


def campaign(in_ranges=True, **problem):
    rows = SPACE.sample(400)
    rows["y"] = bowl(rows[:20])
    return dal.Campaign(*((SPACE, rows[:20]) if in_ranges else (rows,)), **problem)


@pytest.fixture
def fits(monkeypatch):
    """The label counts at which surrogates were fitted, with a refit due at every half more."""
    counts, fit = [], state.fit_surrogates
    monkeypatch.setattr(planning, "FEW_LABELS", 20)
    monkeypatch.setattr(planning, "GROWTH", 0.5)
    monkeypatch.setattr(
        state,
        "fit_surrogates",
        lambda sets, *a, **k: counts.append(len(sets[0])) or fit(sets, *a, **k),
    )
    return counts


@pytest.mark.parametrize("in_ranges", [True, False])
def test_a_loop_for_a_target_runs_the_batch_that_suggest_gives(fits, in_ranges):
    runs = campaign(in_ranges, target="y").run(bowl, budget=14)
    assert fits == [20, 30] and len(runs.drop_duplicates(list("abc"))) == 14
    batch = campaign(in_ranges, target="y").suggest(10)
    pd.testing.assert_frame_equal(runs[list("abc")][:10], batch[list("abc")])


@pytest.mark.parametrize("in_ranges", [True, False])
def test_a_search_learns_from_each_result_between_fits(fits, in_ranges, monkeypatch):
    seen, choose = [], state._choose
    monkeypatch.setattr(
        state, "_choose", lambda s, n: seen.append(len(s.surrogates["y"].mixture.x)) or choose(s, n)
    )
    runs = campaign(in_ranges, minimize="y").run(bowl, budget=8, out="runs.csv")
    assert seen == list(range(20, 28)) and len(fits) <= 3
    assert runs["y"].min() <= (0.01 if in_ranges else bowl(SPACE.sample(400))[20:].min() + 1e-9)
    again = campaign(in_ranges, minimize="y").run(bowl, budget=8, out="again.csv")
    pd.testing.assert_frame_equal(runs, again)


def test_a_surprise_brings_the_fit_forward(fits):
    offsets = iter([0, 50, 0])
    campaign(minimize="y").run(lambda row: bowl(row) + next(offsets), budget=3)
    assert 22 in fits


def test_planned_rows_are_run_once_beside_failures_and_other_runs(fits):
    with ThreadPoolExecutor(3) as executor:
        runs = campaign(False, target="y").run(
            lambda row: np.nan if row["a"] > 0.8 else bowl(row), 25, 3, executor=executor
        )
    assert runs["row"].nunique() == 25 and set(runs["status"]) == {"done", "failed"}


def test_planned_rows_never_overspend(fits):
    rows = SPACE.sample(200).eval("hours = 1 + 4 * a")
    rows["y"] = bowl(rows[:20])
    runs = dal.Campaign(rows, target="y", run_cost="hours").run(bowl, budget=17)
    assert 15.9 < rows["hours"][runs["row"]].sum() <= 17

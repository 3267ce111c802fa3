"""Search spaces: their files, their constraints, and the rows that are suggested in them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dal
from dal.acquisition.local_search import climb
from dal.datasets.objectives import PROBLEMS
from dal.errors import DalError, UsedUpError

FILE = """\
inputs:
  Heat: {min: 20, max: 90, step: 0.5}
  rate: {min: 1e-5, max: 0.1, log: true}
  lot: [no, on, NA, 007]
  water content: {min: 0, max: 100}
  oil: {min: 0, max: 100}
  rig: 3
constraints:
  - oil + `water content` == 100
  - Heat <= 50 or lot != "on"
"""


def space(text):
    Path("s.yaml").write_text(text)
    return dal.SearchSpace.read("s.yaml")


def test_every_written_row_keeps_the_file_and_narrowing_loses_nothing(dal):
    Path("s.yaml").write_text(FILE)
    batches = []
    for turn in range(2):
        dal(f"suggest s.yaml {' '.join(batches)} --maximize y --count 12 --out b{turn}.csv")
        rows = pd.read_csv(f"b{turn}.csv", keep_default_na=False, dtype={"lot": str})
        assert set(rows["lot"]) <= {"no", "on", "NA", "007"} and (rows["rig"] == 3).all()
        assert turn or (rows["lot"].nunique() == 4 and rows["rate"].median() < 0.01)
        assert (rows["Heat"] % 0.5 == 0).all() and rows["rate"].between(1e-5, 0.1).all()
        np.testing.assert_allclose(rows["oil"] + rows["water content"], 100, rtol=1e-14)
        assert not rows.eval("Heat > 50 and lot == 'on'").any()
        rows.assign(y=rows["Heat"] + rows["oil"] / 7).to_csv(f"b{turn}.csv", index=False)
        batches.append(f"b{turn}.csv")
    Path("s.yaml").write_text(FILE.replace("max: 90", "max: 30").replace("no, ", ""))
    done = dal("suggest s.yaml b0.csv b1.csv --maximize y --count 3 --out b2.csv")
    assert "24 rows are labelled" in done.out and pd.read_csv("b2.csv")["Heat"].max() <= 30


def ten_parts(step):
    parts = {f"p{i}": {"min": 2, "max": 30, **step} for i in range(10)}
    return dal.SearchSpace(parts, [" + ".join(parts) + " == 100", "p0 >= 2 * p1"])


@pytest.mark.parametrize("step", [{}, {"step": 0.5}])
def test_a_mixture_of_ten_parts(step):
    mixture = ten_parts(step)
    runs = dal.Campaign(mixture, maximize="y").run(lambda row: row["p1"] + row["p2"], 18, 6)
    np.testing.assert_allclose(runs[mixture.names].sum(axis=1), 100, rtol=1e-14)
    assert runs.eval("p0 >= 2 * p1").all()
    assert runs["y"][12:].median() > mixture.sample(500).eval("p1 + p2").quantile(0.9)


@pytest.mark.parametrize("step", [{}, {"step": 0.5}, {"step": 0.01}])
@pytest.mark.parametrize("seed", range(2))
def test_local_search_reaches_the_top_of_a_bowl_whatever_the_step(step, seed):
    mixture, top = ten_parts(step), np.array([24, 11, 25, 4, 6, 8, 3, 9, 5, 5])

    def height(points):
        return np.where(mixture.region.holds(points), -((points - top) ** 2).sum(1), -np.inf)

    starts = mixture.points(4, seed)[:4]
    ends, heights = climb(mixture.region, height, starts, np.random.default_rng(seed))
    np.testing.assert_allclose(ends[heights.argmax()], top, atol=0.1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("step:", "stpe:", r"(?is)line 2.*'step'"),
        ("constraints", "constrains", r"(?is)line 8.*'constraints'"),
        ("- oil +", "- oli +", r"(?is)line 9.*'oil'"),
        ('"on"', '"om"', r"(?is)line 10.*om"),
        ("== 100", "== 300", r"(?is)No row.*line 9"),
        ("== 100", "== __import__('os').mkdir('ran')", "(?i)line 9"),
        ("== 100", "== " + "(" * 500 + "1" + ")" * 500, "(?i)line 9"),
        ("min: 1e-5", "min: 0", "(?i)line 3"),
        ("rig: 3", "oil: 3", "(?i)line 7"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    with pytest.raises(DalError, match=message):
        space(FILE.replace(old, new))
    assert not Path("ran").exists()


def test_only_the_constraints_in_conflict_are_named():
    with pytest.raises(DalError) as fault:
        dal.SearchSpace(
            {name: {"min": 0, "max": 1} for name in "abc"}, ["a > b", "c < 0.5", "b > a"]
        )
    assert (
        "a > b" in str(fault.value)
        and "b > a" in str(fault.value)
        and "c <" not in str(fault.value)
    )


def test_a_small_space_is_used_up_and_a_huge_one_is_no_grid():
    campaign = dal.Campaign(dal.SearchSpace({"a": [1, 2, 3], "b": ["x", "y"]}), maximize="y")
    assert len(campaign.suggest(10).drop_duplicates(["a", "b"])) == 6
    with pytest.raises(UsedUpError):
        campaign.suggest(1)
    huge = dal.SearchSpace({f"x{i}": list(range(10)) for i in range(30)})
    assert dal.Campaign(huge, target="y").suggest(10)["x29"].nunique() >= 6


def test_a_minimum_is_closed_in_on():
    problem = PROBLEMS["branin"]
    campaign = dal.Campaign(dal.SearchSpace(problem.space), minimize="value")
    assert problem.regret(campaign.run(problem.exact, 30, 2).to_dict("records")) < 0.02


@pytest.mark.parametrize("name", PROBLEMS)
def test_no_sample_lies_below_a_test_problems_minimum(name):
    problem = PROBLEMS[name]
    rows = dal.SearchSpace(problem.space).sample(300).to_dict("records")
    assert 0 < problem.regret(rows) < np.inf

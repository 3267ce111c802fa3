"""Goals as users write them, and the geometry of trade-offs."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import dal
from dal.errors import SettingError
from dal.problem.goals import Limit, Objective
from dal.problem.pareto import Boxes, hypervolume, pareto_front
from dal.problem.problem import Problem


def test_goals_name_their_targets_and_score_rows():
    goals = Problem.of(
        maximize="yield",
        minimize=["cost", "cost"],
        match={"pH": 7},
        require=["purity >= 95", "cost < 3"],
    ).goals
    assert goals.targets == ["yield", "cost", "pH", "purity"]
    results = {"yield": [80, 60], "cost": [2, 3], "pH": [6.5, 9], "purity": [95, 99]}
    assert goals.utilities(results).tolist() == [[80, -2, -0.5], [60, -3, -2]]
    assert goals.feasible(results).tolist() == [True, False]
    assert goals.renamed(str.title).targets == ["Yield", "Cost", "Ph", "Purity"]
    assert not Problem.of().goals and Problem.of(require="a > 0").goals


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("purity>=95", Limit("purity", low=95)),
        ("95 ≤ purity (%)", Limit("purity (%)", low=95)),
        ("rise and fall < -1e-3", Limit("rise and fall", high=-0.001, open_high=True)),
        ("8 >= pH > 6", Limit("pH", 6, 8, open_low=True)),
        ("`size > 5 um` =< 2", Limit("size > 5 um", high=2)),
        ("450 > 0.2", Limit("450", low=0.2, open_low=True)),
        (["a >= 1", "a > 1", "a <= 5", "a <= 4"], Limit("a", 1, 4, open_low=True)),
    ],
)
def test_a_limit_is_read_and_reads_back(text, limit):
    assert Problem.of(require=text).goals.limits == (limit,)
    if ">" not in limit.target:
        assert Problem.of(require=str(limit)).goals.limits == (limit,)


@pytest.mark.parametrize("text", ["a=b=7", "a=b == 7", " `a=b` = 7.0"])
def test_a_value_to_match_follows_the_last_equals_sign(text):
    assert Problem.of(match=text).goals.objectives == (Objective("a=b", "match", 7),)


@pytest.mark.parametrize(
    ("goals", "message"),
    [
        ({"maximize": "a", "minimize": "a"}, "two goals"),
        ({"maximize": list("abcdefghi")}, "limit is 8"),
        ({"maximize": ""}, "Name a column"),
        ({"maximize": True}, "takes text"),
        ({"match": "pH"}, "COLUMN=VALUE"),
        ({"match": "pH>=7"}, "--require"),
        ({"match": "pH=7,5"}, "decimal point"),
        ({"match": {"pH": math.nan}}, "not a number"),
        ({"match": "a=1", "require": "a > 2"}, "breaks the limit"),
        ({"require": "purity"}, "in quotes"),
        ({"require": "purity >= 95 g"}, "no unit"),
        ({"require": "pH = 7"}, "--match"),
        ({"require": "a > b"}, "with a number"),
        ({"require": "a > 1 and b < 2"}, "repeat --require"),
        ({"require": "a > print(1)"}, "Cannot read"),
        ({"require": ["a > 2", "a < 1"]}, "No result can keep"),
        ({"require": {"a": 1}}, "takes text"),
    ],
)
def test_a_bad_goal_is_refused_with_its_cure(goals, message):
    with pytest.raises(SettingError, match=message):
        Problem.of(**goals)


@pytest.mark.parametrize("objectives", [1, 2, 3, 4])
def test_fronts_and_hypervolumes_agree_with_counting_cells(objectives):
    points = np.random.default_rng(objectives).integers(-1, 6, (25, objectives)).astype(float)
    dominated = [((points >= p).all(1) & (points > p).any(1)).any() for p in points]
    assert sorted(pareto_front(points)) == np.flatnonzero(np.logical_not(dominated)).tolist()

    cells = np.array(list(itertools.product(range(1, 7), repeat=objectives)))
    covered = (points[:, None] >= cells).all(2).any(0)
    assert hypervolume(points, np.zeros(objectives)) == covered.sum()

    boxes = Boxes.above(np.zeros(objectives))
    for point in points:
        boxes = boxes.without(point)
    assert boxes.volumes_below(np.full(objectives, 6)).sum() == (~covered).sum()


@pytest.mark.parametrize(
    ("bounds", "least", "most"), [(None, 20, 400), ({"y": (0, 100)}, 1.5, 2.05)]
)
def test_only_stated_bounds_cap_the_expected_gain(bounds, least, most):
    x = np.linspace(0, 2, 41)
    table = pd.DataFrame({"x": x, "y": np.where(x <= 0.5, 40 + 116 * x, np.nan)})
    said = dal.Campaign(table, maximize="y", bounds=bounds).describe()
    assert least < float(said.split("by about ")[1].split()[0]) <= most

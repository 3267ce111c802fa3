"""The parser against Python's own, and samples of constrained spaces against known laws."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dal
from dal.problem.parser import Formula, Scope, parse_constraint

INPUTS = dal.SearchSpace({name: [-2, -1, 0, 1, 3] for name in "abc"}).inputs
POINTS = np.array([*itertools.product([-2.0, -1, 0, 1, 3], repeat=3)])


def joined(parts, *forms):
    return st.builds(str.format, st.sampled_from(forms), parts, parts)


NUMBERS = st.recursive(
    st.sampled_from(["a", "b", "c", "2", "0.5"]),
    lambda inner: joined(
        inner, "{} + {}", "{} - {}", "{} * {}", "-({}) / 4", "({}) ** 2", "abs({})", "max({}, {})"
    ),
    max_leaves=5,
)
COMPARISONS = joined(NUMBERS, "{} < {}", "{} >= {}", "{} == {}", "{} != {}", "-1 <= {} < {}")
CONDITIONS = st.recursive(
    COMPARISONS,
    lambda inner: joined(inner, "{} and {}", "{} or {}", "not {}", "({})", "count({}, {}) == 1"),
    max_leaves=4,
)


def by_python(text):
    names = {"count": lambda *parts: sum(parts)}
    return [eval(text, names | dict(zip("abc", point, strict=True))) for point in POINTS.tolist()]


@given(CONDITIONS)
def test_a_constraint_holds_where_python_says(text):
    condition = parse_constraint(text, Scope(INPUTS))
    assert condition.holds(POINTS).tolist() == by_python(text)
    assert (condition.negated().holds(POINTS) != condition.holds(POINTS)).all()


@given(NUMBERS)
def test_a_formula_has_pythons_values(text):
    formula = Formula.parse(f"a + {text}")
    found = formula(dict(zip("abc", POINTS.T, strict=True)))
    np.testing.assert_allclose(found, by_python(f"a + {text}"), atol=1e-9)


def test_a_limited_sum_is_filled_evenly():
    space = dal.SearchSpace({name: {"min": 0, "max": 8} for name in "abcde"}, "a+b+c+d+e <= 8")
    totals = space.sample(1000).sum(axis=1) / 8
    assert stats.kstest(totals, stats.beta(5, 1).cdf).statistic < 0.06


def test_at_most_three_of_eight_parts_are_spread_over_every_face():
    parts = list("abcdefgh")
    rules = [f"{name} == 0 or {name} >= 0.5" for name in parts]
    rules += [f"{' + '.join(parts)} == 100", f"count({', '.join(parts)}) <= 3"]
    rows = dal.SearchSpace({name: {"min": 0, "max": 100} for name in parts}, rules).sample(800)
    assert (
        len(rows) == 800 and (rows > 0).sum(axis=1).max() == 3 and rows[rows > 0].min().min() >= 0.5
    )
    assert len((rows > 0).drop_duplicates()) >= 56
    shares = rows.to_numpy()[rows > 0] / 100
    assert stats.kstest(shares, stats.beta(1, 2).cdf).statistic < 0.06


def test_a_coarse_step_on_a_log_range_does_not_crowd_its_first_value():
    space = dal.SearchSpace(
        {"dose": {"min": 1e-4, "max": 50, "step": 2, "log": True}, "x": {"min": 0, "max": 1}}
    )
    assert 0.1 < space.sample(200)["dose"].eq(1e-4).mean() < 0.35


def test_an_endless_space_is_never_called_used_up(caplog):
    known = dal.SearchSpace({"x": {"min": 0, "max": 1}}).sample(6).eval("y = x * (1 - x)")
    batch = dal.Campaign(dal.SearchSpace({"x": {"min": 0, "max": 1}}), known, maximize="y").suggest(
        60
    )
    assert 25 < len(batch) <= 51 and "told apart" in caplog.text and "used up" not in caplog.text


@pytest.mark.parametrize(
    ("text", "targets"),
    [("lift / drag", ["lift", "drag"]), ("lift/drag", ["lift/drag"]), ("mass (kg)", ["mass (kg)"])],
)
def test_a_goal_is_a_name_or_else_a_formula(text, targets):
    assert dal.Campaign(dal.SearchSpace({"x": [1, 2]}), maximize=text).targets == targets

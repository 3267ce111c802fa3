"""Large pools are screened, and large batches come in waves."""

import numpy as np
import pandas as pd
import pytest

import dal
from dal.acquisition import draws, improvement, pool
from dal.acquisition.pool import Pool
from dal.acquisition.protocol import values_of
from dal.active import variance
from dal.surrogates.gp import surrogate


def library(rows, labels):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((rows, 4)), columns=list("abcd"))
    results = table.eval("y = sin(4 * a) + b * c - d").eval("z = a + d")[["y", "z"]][:labels]
    return table.join(results + random.normal(0, 0.05, results.shape))


@pytest.mark.parametrize(
    "goals",
    [
        {"maximize": "y", "ignore": "z"},
        {"minimize": "y", "require": "z <= 0.8"},
        {"maximize": ["y", "z"]},
    ],
    ids=str,
)
def test_screening_keeps_the_rows_that_are_worth_most(monkeypatch, goals):
    monkeypatch.setattr(pool, "SCREENED", 400)
    monkeypatch.setattr(surrogate, "INDUCING_ROWS", 40)
    state = dal.Campaign(library(6000, 120), **goals).state.fitted()
    acquisition, untried = improvement.NoisyImprovement(state.round()), state.rows.untried
    best = Pool(state.domain, state.rows.x, untried).shortlist(acquisition, 1)[:20]
    scored = []
    monkeypatch.setattr(pool, "values_of", lambda a, x: scored.append(len(x)) or values_of(a, x))
    assert set(state.candidates().shortlist(acquisition, 1)[:20]) == set(best) and scored == [400]


@pytest.mark.parametrize("in_ranges", [False, True])
def test_a_batch_in_waves_is_whole_and_anchors_no_more_than_two_waves(monkeypatch, in_ranges):
    for module in ("dal.acquisition.protocol", "dal.state"):
        monkeypatch.setattr(f"{module}.WAVE", 8)
    monkeypatch.setattr("dal.acquisition.ranges.MOST_CLIMBED", 2)
    monkeypatch.setattr(improvement, "MOST_INCUMBENTS", 4)
    sizes, extend = [], draws._Target.extend
    monkeypatch.setattr(draws._Target, "extend", lambda t, x: sizes.append(len(x)) or extend(t, x))
    table = library(500, 30).drop(columns="z")
    space = dal.SearchSpace({name: {"min": 0, "max": 1} for name in "abcd"})
    sources = (space, table.dropna()) if in_ranges else (table,)
    campaign = dal.Campaign(*sources, maximize="y")
    batches = pd.concat([campaign.suggest(50), campaign.suggest(10)])
    assert len(batches.drop_duplicates(list("abcd"))) >= 58 and max(sizes) <= 4 + 2 * 8
    assert batches.eval("sin(4 * a) + b * c - d")[30:50].mean() > table["y"].quantile(0.7)


def test_waves_for_a_target_spread_over_the_pool(monkeypatch):
    table = library(600, 10).drop(columns="z")
    round_ = dal.Campaign(table, target="y").state.fitted().round()
    whole = variance.greedy_variance_reduction(round_, 60).rows.tolist()
    monkeypatch.setattr(variance, "WAVE", 30)
    assert variance.greedy_variance_reduction(round_, 60).rows.tolist() == whole
    assert len(set(variance.greedy_variance_reduction(round_, 100).rows.tolist())) == 100

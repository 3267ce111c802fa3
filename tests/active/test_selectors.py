"""Each selector and feature against a slow, direct version."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from torch import nn

from dal.active import features, maxmin, medoids, selectors
from dal.active.design import NOISE, greedy_design
from dal.active.lcmd import largest_cluster
from dal.active.query import Query
from dal.active.stopping import reason_to_stop, worth_taking
from dal.active.strategies import Strategy
from dal.nets.distances import distinct_rows
from dal.nets.modules import Wrapped, adapt
from dal.settings import ActiveSettings, StrategySettings


@st.composite
def cases(draw):
    """A pool with repeated rows, of any rank, and a batch that may pass that rank."""
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    mix = random.normal(size=(draw(st.integers(1, 6)), 6))
    points = random.normal(size=(draw(st.integers(12, 60)), len(mix))) @ mix
    pool = points[random.integers(len(points), size=70)]
    labelled = random.normal(size=(draw(st.integers(1, 8)), len(mix))) @ mix
    return torch.tensor(pool).float(), torch.tensor(labelled).float(), draw(st.integers(1, 25))


def steps(picks, pool, labelled):
    """For each pick: its row, the centres before it, and which rows were still free."""
    rows = picks.rows.tolist()
    assert len(set(rows)) == len(rows)
    for done, row in enumerate(rows):
        centres = torch.cat([labelled, pool[rows[:done]]]).double().numpy()
        yield row, centres, ~np.isin(np.arange(len(pool)), rows[:done])


@given(cases())
def test_maxmin_takes_the_farthest_row(case):
    pool, labelled, _ = case
    for row, centres, free in steps(maxmin.greedy_maxmin(*case), pool, labelled):
        distances = cdist(pool, centres).min(1)
        assert distances[row] == pytest.approx(distances[free].max(), abs=1e-5)


@pytest.mark.parametrize("at_once", [1, 4])
def test_lazy_maxmin_equals_brute_force_past_its_window(at_once, monkeypatch):
    monkeypatch.setattr(maxmin, "WINDOW", 16)
    monkeypatch.setattr(maxmin, "GLANCE", 4)
    pool, labelled = (1000 + torch.randn(850, 4, generator=torch.Generator().manual_seed(0))).split(
        800
    )
    expected = []
    while len(expected) < 90:
        distances = cdist(pool, torch.cat([labelled, pool[expected]])).min(1)
        expected += np.argsort(-distances)[:at_once].tolist()
    assert maxmin.greedy_maxmin(pool, labelled, 90, at_once=at_once).rows.tolist() == expected[:90]


@given(cases())
def test_lcmd_takes_the_farthest_row_of_the_largest_cluster(case):
    pool, labelled, _ = case
    for row, centres, _ in steps(largest_cluster(*case), pool, labelled):
        squares = cdist(pool, centres, "sqeuclidean")
        owners, least = squares.argmin(1), squares.min(1)
        sizes = np.bincount(owners, least)
        assert sizes[owners[row]] == pytest.approx(sizes.max(), rel=1e-2, abs=1e-2)
        assert least[row] == pytest.approx(least[owners == owners[row]].max(), abs=1e-2)


@given(cases())
def test_medoids_take_the_row_that_most_shortens_the_distances(case):
    pool, labelled, _ = case
    between = cdist(pool, pool)
    for row, centres, free in steps(medoids.greedy_medoids(*case, seed=0), pool, labelled):
        gains = (cdist(pool, centres).min(1) - between).clip(0).sum(1)
        assert gains[row] == pytest.approx(gains[free].max(), rel=1e-2, abs=0.1)


def test_sampled_medoids_serve_the_pool_nearly_as_well_as_exact_ones(monkeypatch):
    pool, labelled = torch.randn(1510, 3, generator=torch.Generator().manual_seed(0)).split(1500)

    def total():
        rows = medoids.greedy_medoids(pool, labelled, 40, seed=0).rows
        return cdist(pool, torch.cat([labelled, pool[rows]])).min(1).sum()

    exact = total()
    for name, size in {"WAVE": 8, "CANDIDATES": 200, "SERVED": 500}.items():
        monkeypatch.setattr(medoids, name, size)
    assert total() < 1.04 * exact < cdist(pool, torch.cat([labelled, pool[:40]])).min(1).sum()


def test_distinct_rows_stand_for_all_and_keep_apart_rows_of_one_key(random):
    rows = torch.tensor(random.integers(4, size=(300, 3))).float()
    distinct, places = distinct_rows(rows)
    assert len(distinct) == len(np.unique(rows, axis=0)) and rows[distinct][places].equal(rows)
    rows[:, 0] = 1e12  # which swamps the other columns in any mix of them
    distinct, places = distinct_rows(rows)
    assert rows[distinct][places].equal(rows)


def test_medoids_serve_as_well_when_labelled_rows_are_sought_along_components(monkeypatch):
    random = torch.Generator().manual_seed(0)
    rows = (torch.randn(1500, 3, generator=random) @ torch.randn(3, 120, generator=random)).sin()
    pool, labelled = (rows - rows.mean(0)).split(900)
    nearest = cdist(pool, labelled).min(1)

    def gain():
        rows = medoids.greedy_medoids(pool, labelled, 30, seed=0).rows
        return (nearest - cdist(pool, pool[rows]).min(1)).clip(0).sum()

    exact = gain()
    monkeypatch.setattr(medoids, "BLOCK", 250)
    monkeypatch.setattr(medoids, "COMPONENTS", 6)
    bounds = medoids._to_labelled(pool, pool.square().sum(1), labelled).numpy() / nearest
    assert bounds.min() > 0.9999 and bounds.max() > 1.01 and bounds.mean() < 1.03
    assert gain() > 0.97 * exact


def test_medoids_pass_over_copies_and_value_their_gain():
    random = torch.Generator().manual_seed(0)
    rows = (torch.randn(1500, 3, generator=random) @ torch.randn(3, 120, generator=random)).sin()
    pool, labelled = (rows - rows.mean(0)).split(900)
    pool[:300] = labelled[:300]
    picks = medoids.greedy_medoids(pool, labelled, 30, seed=0)
    gain = (cdist(pool, labelled).min(1) - cdist(pool, pool[picks.rows]).min(1)).clip(0).sum()
    assert picks.rows.min() >= 300 and float(picks.values.sum()) == pytest.approx(gain, rel=0.01)


@pytest.mark.parametrize("averaged", [False, True])
@given(case=cases())
def test_maxdet_and_bait_take_the_best_row_under_the_exact_posterior(averaged, case):
    pool, labelled, _ = case
    scale = float(labelled.double().square().sum(1).mean().sqrt())
    every = torch.cat([pool, labelled]).double().numpy() / scale
    rows = every[: len(pool)]
    for row, centres, free in steps(greedy_design(*case, averaged=averaged), pool, labelled):
        covariance = NOISE * np.linalg.inv(centres.T @ centres / scale**2 + NOISE * np.eye(6))
        scores = variances = np.einsum("ni,ij,nj->n", rows, covariance, rows)
        if averaged:
            scores = ((rows @ covariance @ every.T) ** 2).sum(1) / (variances + NOISE)
        assert scores[row] == pytest.approx(scores[free].max(), rel=0.02)


def network_and_query(outputs=1, task="regression", **settings):
    torch.manual_seed(0)
    layers = nn.Linear(3, 12), nn.Tanh(), nn.Dropout(0.3), nn.Linear(12, outputs)
    network, x = nn.Sequential(*layers).eval(), 2 * torch.randn(8, 3)
    return network, Query([adapt(network, x)], x, x[:0], StrategySettings(**settings), 0, task)


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_sketch_estimates_the_inner_products_of_true_gradients(wrapped):
    network, query = network_and_query(sketch=8192)
    if wrapped:
        query.networks[0] = Wrapped(network, torch.device("cpu"))
    parts = [torch.autograd.grad(network(row)[0], list(network.parameters())) for row in query.pool]
    gradients = torch.stack([torch.cat([g.flatten() for g in own]) for own in parts])
    with torch.no_grad():
        sketch = features.gradient_sketch(query, query.pool)
    exact = gradients @ gradients.T
    assert (sketch @ sketch.T - exact).norm() < 0.08 * exact.norm()


def test_dropout_features_follow_their_definitions():
    network, query = network_and_query(3, "classification", passes=30)
    passes = features.from_passes(query, query.pool, 0, lambda p: p).numpy()
    spread = np.sqrt(passes.var(1, ddof=1).sum(1))
    np.testing.assert_allclose(features.dropout_spread(query, query.pool)[:, 0], spread, rtol=1e-4)
    centred = (passes - passes.mean(1, keepdims=True)).reshape(8, -1)
    np.testing.assert_allclose(features.dropout_passes(query, query.pool), centred, atol=1e-6)
    divergence = (passes * np.log(passes / passes.mean(1, keepdims=True))).sum(2).mean(1)
    np.testing.assert_allclose(
        features.mutual_information(query, query.pool)[:, 0], divergence, atol=1e-5
    )
    shares = np.sort(network(query.pool).softmax(1).detach())
    margin = 1 - shares[:, -1] + shares[:, -2]
    np.testing.assert_allclose(features.narrow_margin(query, query.pool)[:, 0], margin, atol=1e-5)


def test_disagreement_is_the_deviation_across_networks():
    networks, x = [nn.Linear(3, 1) for _ in range(4)], torch.randn(8, 3)
    query = Query([adapt(network, x) for network in networks], x, x[:0], StrategySettings(), 0)
    expected = torch.stack([network(x) for network in networks]).std(0).detach()
    torch.testing.assert_close(features.disagreement(query, x), expected)


def test_an_automatic_batch_ends_where_values_fall_off():
    assert worth_taking(np.r_[1000, np.full(29, 10), np.ones(70)], 0.5) == 30
    assert worth_taking(np.ones(100), 0.5) == 100
    assert worth_taking(np.zeros(100), 0.5) == 10


@pytest.mark.parametrize(
    ("rules", "estimates", "reason"),
    [
        ({}, [1, 1, 1], None),
        ({"max_labels": 50}, [1], "budget"),
        ({"target_error": 0.5}, [1, 0.6], None),
        ({"target_error": 0.5}, [1, 0.4], "target"),
        ({"patience": 2}, [1, 0.9, 0.89], None),
        ({"patience": 2}, [1, 0.9, 0.89, 0.95], "stopped falling"),
    ],
)
def test_stopping_rules(rules, estimates, reason):
    found = reason_to_stop(ActiveSettings(**rules), 50, estimates)
    assert reason in found if reason else found is None


def test_a_label_given_twice_does_not_split_its_cluster():
    """Rounding sets the copies' features apart, and the cluster around 0 must stay the largest."""
    pool = torch.tensor([[-3.0], [3.1], [104.0]])
    labelled = torch.tensor([[0.0], [100.0], [0.0]])

    def features(query, rows):
        return rows + 1e-3 * torch.arange(len(rows))[:, None]

    query = Query([], pool, labelled, StrategySettings(), 0)
    assert Strategy(features, selectors.lcmd).choose(query, 1).rows.tolist() == [1]

"""Acquisition functions and the variance selector, against direct formulas."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import dal
from dal.acquisition import confidence_bound, draws, improvement
from dal.acquisition.protocol import values_of
from dal.active.variance import greedy_variance_reduction
from dal.problem.pareto import hypervolume

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.random((40, 2)), columns=["a", "b"])
RESULTS = TABLE.eval("y = sin(5 * a) + b - 1").eval("z = cos(4 * b) - a")[["y", "z"]][:9]
RESULTS += RANDOM.normal(0, 0.1, RESULTS.shape)


def round_of(**goals):
    campaign = dal.Campaign(TABLE.join(RESULTS), inputs=["a", "b"], **goals)
    return campaign.state.fitted().round()


def normal(surrogate, x):
    """The latent mean, covariance and noise at these rows."""
    posterior, rows = surrogate.latent(x), torch.arange(len(x))
    return posterior.mean.numpy(), posterior.covariance(rows, rows).numpy(), posterior.noise.numpy()


def given(covariance, noise, rows):
    """The covariance once these rows are measured."""
    among = covariance[np.ix_(rows, rows)] + np.diag(noise[rows])
    return covariance - covariance[:, rows] @ np.linalg.solve(among, covariance[rows])


@pytest.fixture
def normal_tails(monkeypatch):
    monkeypatch.setattr(draws, "DEGREES_OF_FREEDOM", np.inf)


def test_draws_have_the_posteriors_mean_and_covariance(normal_tails):
    round_ = round_of(maximize="y")
    x, found = round_.candidates[:6], draws.Draws(round_, ["y"], 20_000)
    last = found.at(x[5:])  # it must follow the anchors that come after it
    anchors = [found.anchor(x[:3])["y"], found.anchor(x[3:5])["y"]]
    samples = round_.surrogates["y"].transform(np.concatenate([*anchors, last.samples()["y"]]))
    mean, covariance, _ = normal(round_.surrogates["y"], x)
    np.testing.assert_allclose(samples.mean(1), mean, atol=1e-3)
    np.testing.assert_allclose(np.cov(samples), covariance, atol=0.03 * covariance.max())


def direct_samples(round_, x, count):
    return {
        name: own.transform.inverse(
            stats.multivariate_normal(*normal(own, x)[:2], allow_singular=True).rvs(count, seed)
        ).T
        for seed, (name, own) in enumerate(round_.surrogates.items())
    }


@pytest.mark.parametrize(
    "goals",
    [{"maximize": "y"}, {"maximize": "y", "require": "z < 0.4"}, {"minimize": "y * z - a"}],
    ids=str,
)
def test_noisy_improvement_equals_that_of_direct_samples(goals, normal_tails):
    round_ = round_of(**goals)
    round_ = replace(round_, pending=round_.candidates[:1], candidates=round_.candidates[1:])
    acquisition = improvement.NoisyImprovement(round_, 20_000)
    known = round_.measured[~round_.goals.breaks_a_limit(round_.measured_columns)]
    x = np.concatenate([known, round_.pending, round_.candidates])
    samples = direct_samples(round_, x, 20_000) | {"a": x[:, :1]}
    scores = (
        acquisition.transform(samples["y"])
        if "maximize" in goals
        else x[:, :1] - samples["y"] * samples["z"]
    )
    scores = np.where(round_.goals.feasible(samples), scores, acquisition.reference)
    gains = (scores[len(known) + 1 :] - scores[: len(known) + 1].max(0)).clip(0) / acquisition.unit
    expected = gains.mean(1)
    found = np.exp(values_of(acquisition, round_.candidates))
    plausible = round_.goals.feasible(samples)[len(known) + 1 :].mean(1) > 0.15
    np.testing.assert_allclose(found[plausible], expected[plausible], atol=0.05 * expected.max())


def test_random_directions_give_the_hypervolume(normal_tails):
    acquisition = improvement.NoisyImprovement(round_of(maximize=["y", "z"]), 20_000)
    points = np.array([[0.9, 0.2], [0.6, 0.6], [0.1, 1.0], [0.5, 0.5]])
    natural = acquisition.reference + acquisition.unit * points
    samples = {
        name: np.tile(own[:, None], 20_000) for name, own in zip("yz", natural.T, strict=True)
    }
    volume = np.pi / 4 * acquisition.utilities(samples).max(0).mean()
    assert volume == pytest.approx(hypervolume(points, np.zeros(2)), rel=0.01)


def test_the_confidence_bound_equals_the_direct_formula():
    round_ = round_of(minimize="y")
    bound, surrogate = confidence_bound.UpperBound(round_), round_.surrogates["y"]
    values = bound.scorer(round_.candidates)
    bound.add_pending(round_.candidates[[3, 7]])
    mean, covariance, noise = normal(surrogate, round_.candidates)
    upper = -mean + confidence_bound.BETA * np.sqrt(given(covariance, noise, [3, 7]).diagonal())
    best = -normal(surrogate, round_.measured)[0].min()
    unit = surrogate.transform(surrogate.data.labels).std()
    np.testing.assert_allclose(values(), (upper - best) / unit, atol=1e-4)


def test_the_variance_selector_takes_what_brute_force_takes():
    round_ = round_of(target="y")
    assert round_.surrogates["y"].transform.power == 1
    _, covariance, noise = normal(round_.surrogates["y"], round_.domain.x)
    taken = []
    for _ in range(4):
        left = {row: given(covariance, noise, [*taken, row]).trace() for row in range(9, 40)}
        taken.append(min(left.keys() - set(taken), key=left.get))
    assert (greedy_variance_reduction(round_, 4).rows + 9).tolist() == taken


@pytest.mark.parametrize(
    ("strategy", "in_ranges"), [*itertools.product(["improvement", "ucb"], [0, 1])]
)
def test_any_acquisition_works_on_any_candidates(strategy, in_ranges):
    table = pd.DataFrame({"x": np.linspace(0, 10, 101)})
    candidates = dal.SearchSpace({"x": {"min": 0, "max": 10}}) if in_ranges else table
    known = pd.DataFrame({"x": [0, 1.5, 3, 5, 8, 10]}).eval("y = -(x - 6.3) ** 2")
    batch = dal.Campaign(candidates, known, maximize="y", strategy=strategy).suggest(3)
    assert batch["x"].nunique() == 3 and batch["x"][0] == pytest.approx(6.3, abs=0.6)

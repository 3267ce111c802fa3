"""The surrogate for classes, its batches, and classes as goals."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

import dal
from conftest import designs
from dal.surrogates.committee import ridge


def test_leave_one_out_in_closed_form_equals_refitting(random):
    x, y = torch.tensor(random.normal(size=(25, 3))), random.normal(size=(25, 2))
    kernel = ridge.SHAPES["Laplace"](ridge.distances(x, x)).numpy()

    def left_out(penalty, row):
        rest = np.arange(25) != row
        model = KernelRidge(penalty, kernel="precomputed").fit(kernel[rest][:, rest], y[rest])
        return model.predict(kernel[[row]][:, rest])[0]

    fits = [np.array([left_out(penalty, row) for row in range(25)]) for penalty in ridge.RIDGES]
    expected = min(fits, key=lambda fit: np.square(fit - y).mean())
    found = ridge.tuned_ridge(torch.tensor(kernel), torch.tensor(y))[1]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def label(table, truth, start, rounds, batch):
    campaign = dal.Campaign(table.assign(kind=truth.where(truth.index < start)), target="kind")
    for _ in range(rounds):
        picks = campaign.suggest(batch)
        campaign.add(picks.assign(kind=truth[picks["row"]].to_numpy()))
    return campaign


def test_digits_are_learned_better_than_by_logistic_regression_and_the_accuracy_told_is_near():
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(x))
    table, truth = pd.DataFrame(x[order]).add_prefix("p"), "d" + pd.Series(y[order]).astype(str)
    campaign = label(table[:1200], truth[:1200], 30, 3, 20)
    accuracy = (campaign.predict(table[1200:])["prediction"] == truth[1200:]).mean()
    plain = LogisticRegression(max_iter=500).fit(table[:90], truth[:90])
    assert accuracy > plain.score(table[1200:], truth[1200:]) + 0.04
    assert 1 - campaign.score()["error"].item() == pytest.approx(accuracy, abs=0.06)


def test_a_rare_class_that_lies_apart_is_found(random):
    x = random.normal(size=(1000, 4))
    x[-15:] += [0, 9, 9, 0]
    truth = pd.Series(np.where(np.arange(1000) >= 985, "rare", np.where(x[:, 0] > 0, "a", "b")))
    table = pd.DataFrame(x).add_prefix("x")
    predicted = label(table, truth, 20, 3, 20).predict(table[-15:])["prediction"]
    assert (predicted == "rare").all()


def test_networks_join_with_many_labels(monkeypatch):
    monkeypatch.setattr("dal.surrogates.committee.surrogate.MANY_LABELS", 40)
    table = designs(80)
    campaign = label(table, table.pop("yield").gt(87).map({True: "hi", False: "lo"}), 50, 0, 0)
    committee = campaign.surrogates["kind"].committee
    assert "networks" in str(committee)
    assert (
        committee.held_out.argmax(1) == (campaign.surrogates["kind"].data.labels == "lo")
    ).mean() > 0.8


@pytest.fixture
def crystals():
    """The yield rises with the heat, and above 60 degrees only oil forms."""
    table = designs(300).assign(phase=lambda t: np.where(t["heat"] < 60, "Crystal", "oil"))
    table.loc[40:, ["yield", "phase"]] = np.nan
    return table


@pytest.mark.parametrize("limit", ["phase == 'crystal'", "phase != 'oil'"])
def test_a_class_is_a_limit(crystals, limit):
    campaign = dal.Campaign(crystals, maximize="yield", require=limit)
    assert campaign.suggest(4)["heat"].between(45, 64).all()
    assert campaign.best(1)["heat"].item() < 60


def test_a_sharp_border_between_classes_is_not_smoothed_away_as_outliers():
    table = pd.DataFrame({"heat": np.arange(40.0)})
    table["phase"] = pd.cut(table["heat"], [-1, 10, 20, 40], labels=[*"zyx"]).astype(str)[::2]
    picks = dal.Campaign(table, require="phase in [x, y]").suggest(20).set_index("heat")
    assert picks["chance"][[1, 3, 5, 7, 9]].max() < 0.2 and picks.index[:10].min() > 10


def test_a_class_is_a_goal(crystals):
    picks = dal.Campaign(crystals.drop(columns="yield"), maximize="phase == 'crystal'").suggest(6)
    assert picks["heat"].max() < 60

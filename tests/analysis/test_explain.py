"""`dal explain`: its shares of the variance, and its page for every kind of campaign."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from conftest import designs, graded, partly
from dal import Campaign
from dal.analysis.importance import sobol_indices
from dal.datasets.functions import FUNCTIONS

ISHIGAMI = {"first": [0.3139, 0.4424, 0.0], "total": [0.5576, 0.4424, 0.2437]}  # in closed form
BOREHOLE = {"total": [0.8668, 0, 0, 0.0541, 0, 0.0541, 0.0521, 0.0127]}  # for uniform inputs


@pytest.mark.parametrize(("name", "known"), [("ishigami", ISHIGAMI), ("borehole", BOREHOLE)])
def test_shares_are_the_known_sobol_indices(name, known):
    table = FUNCTIONS[name].table(4000)
    inputs = table.drop(columns="target")
    exact = sobol_indices(FUNCTIONS[name].evaluate, inputs.to_numpy(), list(inputs))
    for kind, shares in known.items():
        np.testing.assert_allclose(getattr(exact, kind)[inputs.columns], shares, atol=0.03)
    learned = Campaign(inputs.assign(y=table["target"][:150]), target="y").importance()["y"]
    np.testing.assert_allclose(learned[inputs.columns], known["total"], atol=0.05)


def page(table, **goals):
    Campaign(table, **goals or {"maximize": "yield"}).explain("page.html")
    return Path("page.html").read_text()


@pytest.mark.parametrize("labels", [0, 1])
def test_with_next_to_no_labels(labels):
    assert "too few for a model" in page(partly(designs(), labels))


def test_a_mixture_and_an_outlier_are_told_of():
    parts = pd.DataFrame(np.random.default_rng(0).dirichlet([1] * 3, 40), columns=[*"abc"])
    table = parts.assign(y=10 * parts["a"] + 20 * (parts.index == 12) * -1)
    text = page(table, target="y")
    assert "tied" in text and "on line 13 of the data frame is an outlier" in text


def test_200_inputs_and_few_labels():
    table = pd.DataFrame(np.random.default_rng(0).random((60, 201))).add_prefix("x")
    assert "too few to tell" in page(table.assign(x0=table["x0"][:12]), target="x0")


def test_a_rare_class_that_is_missed(dal):
    table = graded(150)
    table.loc[[3, 30, 60, 90], "yield"] = "rare"
    partly(table, 100).to_csv("t.csv", index=False)
    line = "t.csv --target yield train.steps=100 model.hidden=[16]"
    assert "'rare'" in dal(f"suggest {line} --count 2 --out b.csv").err
    dal(f"explain {line} --out page.html")
    assert "recall" in Path("page.html").read_text().lower()


def test_the_page_in_a_browser(browser):
    pytest.importorskip("rdkit")
    name = "<img src=x onerror=alert(1)> $a_$ 温度" + " and a long tail" * 5
    table = designs(80).rename(columns={"heat": name}).eval("cost = hours * 2")
    table["solvent"] = table["solvent"].map({"water": "O", "ethanol": "CCO", "acetone": "CC(C)=O"})
    table.loc[30:, ["yield", "cost"]] = np.nan
    page(
        table,
        maximize="yield",
        minimize="cost",
        require="cost < 80",
        settings={"dataset.smiles": "solvent"},
    )
    shown = browser("page.html")
    assert name in shown.locator("body").inner_text() and not shown.locator("[onerror]").count()
    assert "best trade-offs" in shown.locator("body").inner_text()
    assert shown.locator("td img, td svg").count() and shown.locator("figure").count() >= 8

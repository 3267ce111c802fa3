"""Every spelling of a setting is taken everywhere, and checked in the same way."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dal
from dal.cli import options
from dal.cli.config import composed
from dal.problem.problem import Problem

TABLE = pd.DataFrame({"x": np.arange(12.0), "note": "a"}).eval("y = x * x").eval("pH = x / 2 + 4")


def test_flags_keywords_and_keys_state_one_problem():
    parser = argparse.ArgumentParser()
    options.add_campaign(parser)
    flags = ["--maximise", "y", "--require", "6 <= pH <= 8", "--bounds", "y=0:", "--ignore", "note"]
    keys = [
        "dataset.maximize=y",
        "dataset.require=6 <= pH <= 8",
        "dataset.bounds=y=0:",
        "dataset.ignore=note",
    ]
    keywords = {
        "maximize": "y",
        "require": "6 <= pH <= 8",
        "bounds": {"y": (0, None)},
        "ignore": "note",
    }
    stated = [
        options.sources(options.parsed(parser, ["t.csv", *words])).settings
        for words in (flags, keys)
    ]
    stated.append(composed(keys))
    dotted = {f"dataset.{key}": value for key, value in keywords.items()}
    problems = [
        *(Problem.parse(own.dataset) for own in stated),
        dal.Campaign(TABLE, **keywords).state.problem,
        dal.Campaign(TABLE, settings=dotted).state.problem,
    ]
    for problem in problems:
        assert problem.stated.ignore == ["note"] and problem.bounds == {"y": (0, np.inf)}
        assert replace(problem, stated=None) == replace(problems[0], stated=None)
    assert str(problems[0].goals) == "maximize y, require 6 <= pH <= 8"


def test_a_two_sided_limit_in_a_run(dal):
    TABLE.drop(columns="note").to_csv("t.csv", index=False)
    line = "run experiment=best_rows dataset=table dataset.path=t.csv dataset.maximize=y repeats=1"
    dal(f"{line} active.initial=6 out=a", "dataset.require=6 <= pH <= 8")
    assert pd.read_csv("a/metrics.csv")["best"].max() == 64


def fit_campaign(settings):
    dal.Campaign(TABLE, target="y", settings=settings)


def fit_estimator(settings):
    return dal.DropoutRegressor(steps=2, settings=settings).fit(TABLE[["x", "pH"]], TABLE["y"])


def test_an_estimator_takes_dotted_keys():
    fitted = fit_estimator({"model.dropout": 0.25, "model.hidden": 4, "dataset.ignore": "pH"})
    assert fitted.surrogate_.model.dropout == 0.25 and fitted.schema_.names == ["x"]


@pytest.mark.parametrize("fit", [fit_campaign, fit_estimator])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seed": 0.5}, "seed takes a whole number"),
        ({"train": {"warm_start": "off"}}, "train.warm_start takes true or false"),
        ({"train.steps": True}, "train.steps takes a whole number"),
        ({"model.hidden": [8, 1.5]}, "model.hidden takes a whole number"),
        ({"train.lr": "fast"}, "train.lr takes a number"),
        ({"train": 3}, "train takes a dict"),
        ({"model.dropuot": 0.1}, "Did you mean 'model.dropout'"),
    ],
)
def test_a_wrong_type_or_name_is_named(fit, settings, message):
    with pytest.raises(dal.DalError, match=message):
        fit(settings)

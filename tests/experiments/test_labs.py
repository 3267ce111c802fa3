"""The simulated labs' own truth, and a small seeded part of the experiment."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dal import SearchSpace
from dal.cli.config import composed
from dal.datasets.labs import KINDS, Lab
from dal.report.labs import mean_regret, statements


def test_the_experiment_has_every_kind():
    assert composed(["experiment=labs"]).datasets == list(KINDS)


@pytest.mark.parametrize("kind", ["window", "wide", "mixture", "trade_off", "failed"])
def test_regret_runs_from_the_optimum_to_the_median(kind):
    lab = Lab(kind, 0)
    rows, utilities = lab.sample, lab.utilities(lab.sample)[:, 0]
    assert lab.regret(rows) < 0.2 and lab.regret(rows.iloc[[utilities.argmin()]]) == 1
    others = SearchSpace(*lab.space).sample(500)
    assert lab.traits.table or lab.utilities(others)[:, 0].max() <= lab.optimum


def test_campaigns_beat_random_and_say_what_is_true(dal):
    kinds = "datasets=[window,wide,late,mistyped,crossed]"
    dal(f"run experiment=labs {kinds} repeats=1 active.rounds=3 out=a")
    lines = pd.read_csv("a/metrics.csv")
    regrets = lines.groupby("strategy")["regret"].agg(mean_regret)
    assert regrets["best"] < regrets["random"] / 2
    told = statements(lines.query("strategy == 'best'"))
    assert told["near copies"] < 0.03 and 0.8 < told["90% intervals hold"] < 0.98
    assert np.abs(told["mean chance"] - told["came true"]) < 0.1
    assert "came true" in Path("a/report.html").read_text()

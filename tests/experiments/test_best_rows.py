"""Replays of the search for the best rows: their measures, and what they must never see."""

from pathlib import Path

import numpy as np
import pandas as pd

from conftest import designs, without_times
from dal.experiments.best_rows import Judge, Search
from dal.problem.problem import Problem

LINE = (
    "run experiment=best_rows datasets=[] dataset=table dataset.path=t.csv "
    "dataset.maximize=[yield] repeats=2 active.rounds=2"
)


def test_the_judge():
    results = pd.DataFrame({"y": np.arange(100.0), "z": np.arange(100) % 2})
    found = Judge(Problem.of(maximize="y", require="z < 1").goals, results).measure(
        np.array([99, 96, 10])
    )
    assert [found[key] for key in ("best", "rank", "gain_left")] == [96, 2, 2]
    assert found["top_share"] == 1 / 3 and found["hypervolume"] == (96 - 49) / (98 - 49)


def test_it_beats_random_and_hidden_results_never_reach_a_choice(dal):
    table = designs()
    table.to_csv("t.csv", index=False)
    dal(f"{LINE} out=a")
    ranks = without_times("a").query("round == 2").groupby("strategy")["rank"].max()
    assert ranks["best"] == 1 < ranks["random"]
    page = Path("a/report.html").read_text()
    assert all(text in page for text in ("best result found", "top 5% of rows", "Dolan-More"))
    picks = pd.read_csv("a/picks.csv")
    hidden = ~table.index.isin(picks.query("round < 2 and strategy == 'best'")["row"])
    table.loc[hidden, "yield"] = -table["yield"]
    table.to_csv("t.csv", index=False)
    dal(f"{LINE} out=b")
    pd.testing.assert_frame_equal(pd.read_csv("b/picks.csv"), picks)


def test_an_interrupted_search_goes_on_as_it_would_have(dal, monkeypatch):
    designs().to_csv("t.csv", index=False)
    dal(f"{LINE} out=calm")
    advance = Search.advance

    def once(search):
        if search.round:
            raise KeyboardInterrupt
        advance(search)

    with monkeypatch.context() as patch:
        patch.setattr(Search, "advance", once)
        dal(f"{LINE} out=a", status=130)
    assert without_times("a")["round"].max() == 1
    dal(f"{LINE} out=a")
    pd.testing.assert_frame_equal(without_times("a"), without_times("calm"))

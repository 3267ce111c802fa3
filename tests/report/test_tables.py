"""Pairs of strategies, and tables as numbers and as LaTeX."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from dal.cli.sweep import job_name
from dal.report.pairs import pair_tables
from dal.report.parts import Table
from dal.report.table_files import as_latex, as_numbers


def test_pairs_have_paired_t_intervals_and_wins_count_the_clear_ones(random):
    index = pd.MultiIndex.from_product([["d", "e"], [0], range(6), [1]])
    index.names = ["dataset", "seed", "repeat", "round"]
    luck = random.normal(0, 10, 12)
    lifts = {"a": np.repeat([3, 0], 6), "b": 0, "c": -4}
    scores = {k: pd.Series(luck + v + random.normal(size=12), index) for k, v in lifts.items()}
    metrics = pd.DataFrame({"variant": "", "strategy": list(scores)})
    tables = pair_tables(metrics, lambda _, a, b: scores[a] - scores[b], "", is_ratio=False)
    pairs, wins = (as_numbers(own.rows) for own in tables)
    expected = stats.ttest_rel(scores["a"]["d"], scores["b"]["d"]).confidence_interval()
    np.testing.assert_allclose(
        pairs.loc[0, ["lead low", "lead high"]].tolist(), expected, atol=0.006
    )
    assert wins[["a", "b", "c"]].to_numpy().tolist() == [[0, 1, 2], [0, 0, 2], [0, 0, 0]]


def test_cells_become_numbers_and_names_stay_text():
    rows = {"dataset": ["007", "8"], "gain": ["+1.5 [-1e-3, 1,200]", ""], "saved": ["12%", "3%"]}
    found = as_numbers(pd.DataFrame(rows))
    assert found.iloc[0].to_dict() == {
        "dataset": "007",
        "gain": 1.5,
        "gain low": -0.001,
        "gain high": 1200,
        "saved (%)": 12,
    }


def test_a_users_text_stays_text_in_latex():
    rows = pd.DataFrame({"dataset": [r"\input{a_b} & 5%", "[x]"], "error": ["1.0", "2.0"]})
    lines = as_latex(Table("t", "one\n\\two", rows)).splitlines()
    assert lines[:2] == [r"% one \two", r"\begin{tabular}{lr}"]
    assert lines[5:7] == [r"\textbackslash{}input\{a\_b\} \& 5\% & 1.0 \\", r"{}[x] & 2.0 \\"]


def test_a_long_sweeps_folders_show_what_differs():
    fixed = [f"dataset.ignore=[{'column,' * 30}last]", "experiment=active"]
    names = [job_name([*fixed, f"train.lr={lr}"], Path(), ["train.lr"]) for lr in (0.1, 0.2)]
    assert names[0].startswith("train.lr=0.1") and names[1].startswith("train.lr=0.2")

"""The labelling protocol: its files, its fairness, and what it must never see."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from conftest import designs, graded, without_times
from dal.datasets.splits import split_for_active
from dal.features.targets import ClassificationTarget, RegressionTarget, continued
from dal.seeds import derive
from dal.settings import ActiveSettings

SMALL = "run experiment=active budget=smoke model.hidden=[32,16] dataset=table dataset.target=yield"
SIZES = "active.initial=20 active.batch=10 active.test=60"


@pytest.fixture
def run(dal):
    def call(out, *words, table=None, status=0):
        (designs() if table is None else table).to_csv("t.csv", index=False)
        done = dal(f"{SMALL} {SIZES} dataset.path=t.csv out={out}", *words, status=status)
        return done if status else (without_times(out), pd.read_csv(f"{out}/picks.csv"))

    return call


def test_the_files_have_their_stated_columns_and_one_shared_start(run):
    metrics, picks = run("a", "baselines=[random,maxmin]")
    header = (
        "dataset,strategy,seed,repeat,round,n_train,rmse,mae,maxae,select_seconds,train_seconds"
    )
    assert list(pd.read_csv("a/metrics.csv")) == [*header.split(","), "train_steps"]
    assert list(picks) == ["strategy", "seed", "repeat", "round", "row"]
    assert set(metrics["n_train"] - 10 * metrics["round"]) == {20}
    assert metrics.query("round == 0").groupby("repeat")["rmse"].nunique().tolist() == [1, 1]
    assert metrics.query("round == 0")["rmse"].nunique() == 2
    assert ((metrics["mae"] <= metrics["rmse"]) & (metrics["rmse"] <= metrics["maxae"])).all()
    assert picks.groupby(["strategy", "repeat"])["row"].nunique().tolist() == [20] * 6


def test_errors_are_in_the_targets_units(run):
    table = designs()
    larger = table.assign(**{"yield": 1024 * table["yield"]})
    np.testing.assert_allclose(
        run("b", table=larger)[0]["rmse"], 1024 * run("a")[0]["rmse"], rtol=1e-3
    )


def test_a_seed_gives_the_same_results_whatever_runs_beside_it(run):
    metrics = run("a")[0]
    pd.testing.assert_frame_equal(run("b")[0], metrics)
    alone = run("c", "strategy=random", "baselines=[]", "repeats=1")[0]
    np.testing.assert_allclose(
        alone["rmse"], metrics.query("strategy == 'random' and repeat == 0")["rmse"], rtol=1e-3
    )
    assert run("d", "seed=1")[0]["rmse"][0] != metrics["rmse"][0]


@pytest.mark.parametrize(
    "extra", ["train.warm_start=false", "active.patience=1", "active.batch=auto"]
)
def test_test_rows_and_unrevealed_labels_change_no_pick(run, extra):
    words = "repeats=1", "baselines=[mcdue,maxmin,random]", extra
    metrics, picks = run("a", *words)
    split = split_for_active(300, ActiveSettings(initial=20, test=60), derive(0, 0, "split"))
    table = designs()
    table.loc[~table.index.isin([*split.initial, *picks["row"]]), "yield"] *= -7
    table.loc[split.test, ["heat", "solvent"]] = 5000, "oil"
    changed, again = run("b", *words, table=table)
    pd.testing.assert_frame_equal(again, picks)
    assert not picks["row"].isin([*split.test, *split.initial]).any()
    assert (changed["rmse"] > 10 * metrics["rmse"]).all()


def test_picks_count_the_tables_rows_when_some_have_no_label(run):
    table = designs()
    table.loc[::2, "yield"] = np.nan
    assert (run("a", table=table)[1]["row"] % 2 == 1).all()


def test_a_constant_target_and_a_budget_that_is_no_multiple_of_the_batch(run):
    words = (
        "active.max_labels=35",
        "active.rounds=5",
        "dataset.task=regression",
        "baselines=[mcdue]",
    )
    metrics, _ = run("a", *words, table=designs().assign(**{"yield": 4}))
    assert metrics["n_train"].unique().tolist() == [20, 30, 35]
    assert (metrics["rmse"] == 0).all()


def test_a_pool_that_runs_out_ends_the_run(run):
    metrics, _ = run("a", "active.pool=13", "active.rounds=4")
    assert metrics["n_train"].unique().tolist() == [20, 30, 33]


def test_baselines_keep_pace_with_an_automatic_batch(run):
    metrics, _ = run("a", "active.batch=auto")
    assert (metrics.groupby(["repeat", "round"])["n_train"].nunique() == 1).all()
    assert metrics["n_train"].max() in range(24, 80)


def test_a_target_error_stops_by_cross_validation(run):
    assert run("a", "active.target_error=1000")[0]["round"].max() == 0
    assert run("b", "active.target_error=0.001")[0]["round"].max() == 2


def test_random_alone_goes_on(run):
    most = run("a", "active.random_until=2")[0].groupby("strategy")["n_train"].max()
    assert most.to_dict() == {"best": 40, "random": 80}


def test_classes_get_accuracy_and_log_loss(run):
    metrics, _ = run("a", "baselines=[random,margin,bald]", "train.steps=200", table=graded())
    assert metrics.query("round == 2")["accuracy"].mean() > 0.55
    assert (metrics["log_loss"] > 0).all() and metrics["rmse"].isna().all()


def test_the_default_beats_random_where_errors_lie_in_few_rows(dal, real_data):
    words = "dataset=sgemm dataset.rows=6000 repeats=1 active.rounds=2 model.hidden=[64,64]"
    sizes = "active.initial=210 active.batch=150 active.pool=4000 active.test=1500"
    dal(f"run experiment=active {words} {sizes} train.steps=400 out=a")
    errors = without_times("a").query("round == 2").groupby("strategy")["rmse"].mean()
    assert errors["random"] > 1.2 * errors["best"]


def test_fractions_are_shares_of_the_table():
    sizes = ActiveSettings(initial=0.2, pool=0.6, test=0.2)
    split = split_for_active(48_827, sizes, 0)
    assert (len(split.initial), len(split.pool), len(split.test)) == (9765, 29_296, 9765)
    assert len({*split.initial, *split.pool, *split.test}) == 48_826
    assert (split_for_active(48_827, replace(sizes, initial=100), 0).test == split.test).all()


def test_warm_weights_keep_their_coding_only_while_it_suits_the_labels():
    def coding(*labels):
        return RegressionTarget.fit(np.array(labels, dtype=float), "auto")

    first = coding(0, 1, 5)
    assert continued(first, coding(0, 1, 5, 14)) == RegressionTarget(0.0, 2.0, ceiling=28.0)
    assert continued(first, coding(0, 1, 5, -1)) is None
    assert continued(first, coding(0, 1, 5, 500)) is None
    assert continued(coding(3, 3), coding(3, 3, 4)) is None
    assert continued(
        ClassificationTarget(["a", "b"]), ClassificationTarget(["a", "b"])
    ) == ClassificationTarget(["a", "b"])
    assert (
        continued(ClassificationTarget(["a", "b"]), ClassificationTarget(["a", "b", "c"])) is None
    )

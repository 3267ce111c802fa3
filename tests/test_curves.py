"""Curves: reading them, their model and its exports, and calibration."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import dal
from dal.acquisition.calibration import Misfit
from dal.datasets.solvers import CURVE, SOLVERS

DOSE = SOLVERS["dose"]
SPACE = dal.SearchSpace(DOSE.inputs)
TRUTH = {"uptake": 17.0, "clearance": 2.5, "volume": 1.2, "baseline": 0.1}


def runs(count, seed=0):
    rows = DOSE.random_rows(count, np.random.default_rng(seed)).round(3)
    return rows.join(DOSE.curves(rows))


def test_a_curve_with_gaps_is_predicted_within_its_bands_and_saved_and_exported(random):
    known, new = runs(30), runs(20, 1)
    known.iloc[:, 4:] = known.iloc[:, 4:].mask(random.random((30, 100)) < 0.1)
    campaign = dal.Campaign(known, target=CURVE)
    campaign.fit().save("model")
    predicted = (model := dal.load("model")).predict(new)
    np.testing.assert_allclose(predicted, campaign.predict(new), rtol=1e-3, atol=1e-5)
    centres, half_widths = np.hsplit(predicted.to_numpy(), 2)
    misses = np.abs(centres - new.iloc[:, 4:].to_numpy())
    assert misses.mean() < 0.01 and (misses <= half_widths).mean() > 0.8
    assert campaign.importance()[CURVE].idxmax() == "volume"

    model.export("m.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession("m.onnx")
    found = session.run(None, {name: new[name].to_numpy() for name in TRUTH})
    np.testing.assert_allclose(np.hstack(found), predicted, rtol=1e-5, atol=1e-7)
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    model.export("m.c")
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "m.h"\nint main(void) { double y[DAL_OUTPUTS], x[] = {'
        + ", ".join(map(str, new.iloc[0, :4]))
        + '}; dal_predict(x, y); for (int k = 0; k < 200; k++) printf("%.12g ", y[k]); return 0; }'
    )
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "main.c", "m.c"], check=True)
    printed = subprocess.run(["./a.out"], capture_output=True, check=True).stdout.split()
    np.testing.assert_allclose(np.array(printed, float), predicted.iloc[0], rtol=1e-5, atol=1e-7)


def test_batches_of_curves_come_back_in_any_style_and_are_never_overwritten(dal):
    table = runs(40)
    table.iloc[8:, 4:] = np.nan
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    dal("suggest t.csv --target p_* --count 4 --out b.csv")
    batch = pd.read_csv("b.csv", sep=";", decimal=",")
    assert list(batch) == [*table, "row", "rank"] and batch["row"].min() >= 8
    batch = batch.assign(**DOSE.curves(batch)).astype(object)
    batch.iloc[0, 4:104] = ["crashed"] + [None] * 99
    batch.rename(columns=str.upper).to_csv("b.csv", index=False)
    done = dal("suggest t.csv b.csv --target p_* --failed crashed --count 1 --out c.csv")
    assert "11 rows are labelled, 0 pending and 1 failed" in done.out
    assert "labels" in dal("suggest t.csv --target p_* --out b.csv --force", status=2).err
    batch.copy().assign(p_100=1).to_csv("d.csv", index=False)
    assert "'p_100'" in dal("fit t.csv d.csv --target p_* --failed crashed --out m", status=2).err


def test_a_column_whose_own_name_has_a_star_is_no_curve():
    table = pd.DataFrame({"Load": range(9), "Length": [3, 1, 2] * 3, "L*": np.arange(9.0) * 2})
    assert list(dal.Campaign(table, target="L*").predict(table)) == ["prediction", "uncertainty"]
    assert dal.Campaign(table, match={"L*": 6}).best(1)["Load"].item() == 3


def test_a_goal_and_a_limit_on_a_curve():
    campaign = dal.Campaign(SPACE, maximize='mean("p_*")', require='max("p_*") <= 1')
    found = campaign.run(lambda row: {"p": DOSE.formula(**row)}, 24, batch=6).filter(regex="^p_")
    best, others = campaign.best(1), runs(2000).iloc[:, 4:]
    assert best['mean("p_*")'].item() == pytest.approx(
        found[found.max(axis=1) <= 1].mean(axis=1).max()
    )
    assert best['mean("p_*")'].item() > others[others.max(axis=1) <= 1].mean(axis=1).quantile(0.97)


def test_a_curve_of_the_wrong_length_is_a_failed_run_that_says_so():
    lengths = iter([100, 100, 99, 100])
    found = dal.Campaign(SPACE, target=CURVE).run(
        lambda row: DOSE.formula(**row)[: next(lengths)], 4, out="runs.csv"
    )
    assert found["status"].tolist() == ["done", "done", "failed", "done"]
    assert "99 points, and not 100" in Path("runs.csv.logs/3.log").read_text()
    assert len(dal.Campaign(SPACE, "runs.csv", target=CURVE).measurements.curves[CURVE]) == 3


def test_the_projected_misfit_differs_from_the_true_one_by_a_constant(random):
    model = dal.Campaign(runs(12), target=CURVE).state.curves[CURVE]
    measured = np.where(random.random(100) < 0.3, np.nan, random.normal(size=100))
    scores = random.normal(size=(5, len(model.components)))
    true = np.nansum((model.basis.curves(scores) - measured) ** 2, axis=1)
    assert np.ptp(true - np.square(Misfit(model, measured).residuals(scores)).sum(1)) < 1e-9


def test_calibration_finds_the_inputs_with_the_intervals_of_least_squares(random):
    measured = random.normal(DOSE.formula(**TRUTH), 0.01)
    campaign = dal.Campaign(SPACE, runs(30), match={CURVE: measured})
    campaign.run(lambda row: DOSE.formula(**row), 4)
    found = campaign.recommend().iloc[0]
    best, covariance = optimize.curve_fit(
        lambda _, *inputs: DOSE.formula(*inputs), None, measured, list(TRUTH.values())
    )
    for name, value, deviation in zip(TRUTH, best, np.sqrt(covariance.diagonal()), strict=True):
        assert abs(found[name] - value) < deviation / 2
        assert 0.9 < (found[f"{name}_high"] - found[f"{name}_low"]) / (3.29 * deviation) < 1.6
    assert campaign.best(1)["misfit"].item() == found["misfit"] < 0.011


def test_inputs_that_act_only_together_are_named_as_not_determined(dal, browser, random):
    def curve(a, b, rate):
        return (a + b) * np.exp(-rate * np.linspace(0, 1, 40))

    rows = pd.DataFrame(random.uniform(1, 2, (30, 3)), columns=["a", "b", "rate"])
    curves = pd.DataFrame([curve(*row) for row in rows.to_numpy()]).add_prefix("p_")
    rows.join(curves).to_csv("t.csv", index=False)
    measured = random.normal(curve(1.2, 1.7, 1.4), 0.005)
    pd.DataFrame({"height": measured, "time": range(40)}).to_csv("lab.csv", index=False)
    Path("lab.json").write_text(json.dumps({"p": measured.tolist()}))
    printed = dal("best t.csv --match p_*=lab.csv --out fit.csv").out
    assert "does not determine a and b," in printed
    assert printed.startswith(dal("best t.csv --match p_*=lab.json").out)
    assert pd.read_csv("fit.csv")["rate"].item() == pytest.approx(1.4, abs=0.01)
    dal("explain t.csv --match p_*=lab.csv --out page.html")
    assert browser("page.html").locator("#curve-1 svg").count() == 5
    pd.DataFrame({"height": measured[1:]}).to_csv("lab.csv", index=False)
    assert "has 39 points" in dal("best t.csv --match p_*=lab.csv", status=2).err
    pd.DataFrame({"height": measured, "force": measured**2}).to_csv("lab.csv", index=False)
    assert "Name it p" in dal("best t.csv --match p_*=lab.csv", status=2).err

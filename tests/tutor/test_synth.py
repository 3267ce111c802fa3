"""`dal synth`: rows that keep the table's rules, and their audit."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from conftest import designs
from dal.configs import with_overrides
from dal.settings import RunSettings
from dal.tutor.audit import membership_auc
from dal.tutor.sharing import audit_of

QUICK = "tutor.effort=0.05"


@pytest.fixture
def synth(dal):
    def call(real, rows, *words):
        real.to_csv("t.csv", index=False)
        dal(f"synth t.csv --target y --rows {rows} --out s.csv --force {QUICK}", *words)
        return pd.read_csv("s.csv", dtype={"lot": str})

    return call


@pytest.mark.parametrize(("rows", "names"), [(40, ["no", "yes"]), (3000, [False, True])])
def test_a_rare_value_keeps_about_its_share(synth, rows, names):
    real = pd.DataFrame({"lot": ["007", "12"] * 25, "x": np.arange(50) / 4})
    real = real.assign(wet=[names[row % 12 == 5] for row in range(50)], y=real["x"] ** 2)
    made = synth(real, rows, "--categorical", "lot")
    share = (made["wet"] == names[1]).mean()
    assert share == pytest.approx(0.08, abs=0.1 if rows == 40 else 0.035)
    assert np.histogram(made["x"], 4)[0].min() >= rows / 10
    assert set(made["lot"]) == {"007", "12"}


def test_sums_and_lookups_hold(synth):
    real = designs(80)[["solvent"]].assign(oil=designs(80)["hours"], wax=designs(80, 1)["hours"])
    boils = {"water": 100, "ethanol": 78, "acetone": 56}
    real = real.eval("rest = 100 - oil - wax").assign(boils=real["solvent"].map(boils))
    made = synth(real.eval("y = oil / 3 + boils"), 500)
    assert len(made) == 500 and (made.eval("oil + wax + rest") == 100).all()
    assert (made["boils"] == made["solvent"].map(boils)).all() and made["rest"].min() >= 4


def test_the_audit_is_the_same_in_any_unit():
    real = designs(150)
    labels, settings = real.pop("yield").to_numpy(), {"sampler": "local", "tutor.effort": 0.05}
    settings = with_overrides(RunSettings(), settings | {"model.link": "identity"})
    plain, tiny, far = (
        audit_of(real, own, "regression", 300, settings, torch.device("cpu"))
        for own in (labels, labels * 1e-12, labels + 1e12)
    )
    assert plain.real_error < labels.std() / 2
    for errors in (np.array(tiny[1:3]) * 1e12, far[1:3]):
        np.testing.assert_allclose(errors, plain[1:3], rtol=0.15)


def test_synthetic_rows_have_the_tables_own_columns_types_and_ranges(dal):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1000) % 90, "D")
    real = designs(1000).assign(day=days, name=[f"person {i}" for i in range(1000)])
    real["yield"] = np.where(real["yield"].rank(method="first") > 997, "rare", "usual")
    real.to_csv("t.csv", index=False)
    done = dal(f"synth t.csv --target yield --rows 1500 --out s.csv {QUICK}")
    made = pd.read_csv("s.csv", parse_dates=["day"])
    assert list(made) == list(real) and len(made) == 1500 and made["name"].isna().all()
    assert made["hours"].dtype == int and (made["heat"].round(1) == made["heat"]).all()
    for name in ("heat", "hours", "dose", "day"):
        assert made[name].dropna().between(real[name].min(), real[name].max()).all()
    assert set(made["yield"]) == {"rare", "usual"} and set(made["solvent"]) == set(real["solvent"])
    assert "no formal privacy guarantee" in done.out and "audit fails" not in done.err


def test_the_audit_catches_a_sampler_that_gives_rows_away(dal):
    real = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 20))).add_prefix("x")
    real.assign(y=real["x0"] * 3).to_csv("t.csv", index=False)
    line = f"synth t.csv --target y --rows 3000 --out s.csv --force {QUICK}"
    assert "Do not share it" in dal(f"{line} sampler=kde").err
    assert "Do not share it" not in dal(line).err


def test_a_wide_table_of_flags_is_not_given_away(dal):
    shares = np.linspace(0.2, 0.3, 100)  # the quartiles of some columns differ, and of others not
    real = pd.DataFrame(np.random.default_rng(0).random((1000, 100)) < shares).add_prefix("x") * 1
    real.assign(y=np.where(real["x0"], "a", "b")).to_csv("t.csv", index=False)
    assert "Do not share" not in dal(f"synth t.csv --target y --rows 4000 --out s.csv {QUICK}").err


def test_membership_auc_equals_a_direct_count():
    synthetic, members, others = np.random.default_rng(0).normal(size=(3, 50, 1))
    nearest = [np.abs(rows - synthetic.T).min(1) for rows in (members, others)]
    direct = roc_auc_score([1] * 50 + [0] * 50, -np.concatenate(nearest))
    assert membership_auc(synthetic, members, others) == pytest.approx(direct, abs=0.005)

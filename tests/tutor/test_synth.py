"""`dal synth`: rows that keep the table's rules, and their audit."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from conftest import designs
from dal.configs import with_overrides
from dal.settings import RunSettings
from dal.tutor.audit import copy_faults, membership_auc
from dal.tutor.identifiers import Disclosure
from dal.tutor.relations import Relations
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
        np.testing.assert_allclose(errors, plain[1:3], rtol=0.3)  # the forests have five trees


def test_synthetic_rows_have_the_tables_own_columns_types_and_ranges(dal):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1000) % 90, "D")
    real = designs(1000).assign(day=days, name=[f"person {i}" for i in range(1000)])
    real["yield"] = np.where(real["yield"].rank(method="first") > 997, "rare", "usual")
    real.to_csv("t.csv", index=False)
    done = dal(f"synth t.csv --target yield --rows 1500 --out s.csv {QUICK}")
    made = pd.read_csv("s.csv", parse_dates=["day"])
    assert list(made) == list(real) and len(made) == 1500 and made["name"].isna().all()
    assert made["hours"].dtype == int and (made["heat"].round(1) == made["heat"]).all()
    assert made["day"].notna().all() and made["dose"].max() < real["dose"].max()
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


def visits(people=12, each=5):
    """Made-up members of a gym, with `load` and `y` from each visit."""
    random = np.random.default_rng(0)
    letters = ["".join(random.choice(list("aeioulmnrst"), 6)).title() for _ in range(2 * people)]
    members = pd.DataFrame(
        {
            "one_word": letters[:people],
            "full": [f"{a} {b}" for a, b in zip(letters[:people], letters[people:], strict=True)],
            "mail": [f"{word.lower()}@example.org" for word in letters[:people]],
            "date": pd.to_datetime(random.choice(15_000, people, replace=False), unit="D"),
            "card": 400_000 + random.choice(99_999, people, replace=False),
            "locker": np.arange(people) + 1,
            "height": random.normal(172, 9, people).round(1),
            "plan": np.resize(["basic", "plus", "full"], people),
        }
    )
    table = members.loc[members.index.repeat(each)].reset_index(drop=True)
    table["load"] = random.uniform(20, 90, len(table)).round(1)
    return table.eval("y = 60 + load / 2")


def shared_of(inputs, unused=None):
    found = Disclosure.find(inputs, inputs[[]] if unused is None else unused, [])
    return inputs[~found.rows].drop(columns=list(found.columns))


@pytest.mark.parametrize(
    ("key", "people", "each"),
    [
        *((key, 12, 5) for key in ("one_word", "full", "mail", "date", "card", "locker")),
        *((key, 6, 40) for key in ("full", "mail", "date", "card")),
        ("one_word", 90, 2),
    ],
)
def test_what_singles_out_a_person_is_left_out_even_if_their_name_is_ignored(key, people, each):
    table = visits(people, each)
    inputs, expected = table[["height", "plan", "load"]], table[["plan", "load"]]
    pd.testing.assert_frame_equal(shared_of(inputs.assign(anything=table[key])), expected)
    pd.testing.assert_frame_equal(shared_of(inputs, table[[key]]), expected)


def test_rare_values_and_combinations_that_single_out_a_person_go():
    table = visits(24)[["full", "plan", "load"]]
    person = table.index // 5
    table["town"] = np.array(["north", "south", "east", "west"])[person // 3 % 4]  # 2 of each plan
    table["shift"] = np.array(["early", "late"])[person // 12]
    table.loc[person == 0, "plan"] = "staff"
    table["drink"] = ["water", *["water", "tea"] * 59, "kefir"]
    shared = shared_of(table)
    assert len({"plan", "town", "shift"} & set(shared)) == 2
    assert not shared.isin(["staff", "kefir"]).any(axis=None) and len(shared) >= 110


def test_an_ordinary_design_keeps_every_cell():
    real = designs(120).drop(columns="yield")
    real["long"] = np.where(real["hours"] > 24, "yes", "no")
    real["rpm"] = np.resize([10_000, 12_500, 15_000], 120)
    real["maker"] = np.resize(["Supplier A", "Supplier B"], 120)
    real["week"] = pd.to_datetime(np.arange(120) // 4 * 7, unit="D")
    replicated = pd.concat([real[:20]] * 3, ignore_index=True)
    for table in (real, replicated):
        pd.testing.assert_frame_equal(shared_of(table), table)
    assert "heat" not in Relations.find(replicated).lookups.values()


def test_people_are_not_written_unless_asked_for_and_then_the_audit_fails(dal):
    real = visits()[["full", "date", "height", "plan", "load", "y"]]
    real.to_csv("t.csv", index=False)
    line = f"synth t.csv --target y --rows 200 --out s.csv --force {QUICK}"
    said, made = dal(f"{line} --categorical full").err, pd.read_csv("s.csv")
    assert list(made.dropna(axis=1, how="all")) == ["plan", "load", "y"]
    assert made["y"].corr(made["load"]) > 0.95
    assert "'full', 'date' and 'height'" in said and "--input" in said and "copy" not in said
    said = dal(f"{line} --input full,load").err
    assert set(pd.read_csv("s.csv")["full"]) <= set(real["full"])
    assert "audit fails: 200 rows copy real values of 'full'" in said


def test_a_table_or_a_target_of_nothing_but_people_is_refused(dal):
    visits()[["full", "date", "y"]].to_csv("t.csv", index=False)
    assert "No input is left" in dal("synth t.csv --target y --rows 9 --out s.csv", status=2).err
    visits(4, 10)[["load", "full"]].to_csv("t.csv", index=False)
    line = f"synth t.csv --target full --rows 50 --out s.csv {QUICK} teacher.members=[trees]"
    advice = dal(line, status=2).err.split(" add ")[1].split(" (")[0]
    dal(f"{line} {advice}")
    assert pd.read_csv("s.csv")["full"].nunique() == 4


def test_the_audit_counts_copied_rows_beyond_chance():
    real = designs(100).drop(columns="yield")
    fresh = designs(300, seed=1)
    (fault,) = copy_faults(pd.concat([fresh, real], ignore_index=True), real, [])
    assert fault.startswith("25% of the rows copy") and not copy_faults(fresh, real, [])
    grid = pd.MultiIndex.from_product([range(4)] * 3, names=list("abc")).to_frame(index=False)
    assert not copy_faults(grid, grid, [])


def test_membership_auc_equals_a_direct_count():
    synthetic, members, others = np.random.default_rng(0).normal(size=(3, 50, 1))
    nearest = [np.abs(rows - synthetic.T).min(1) for rows in (members, others)]
    direct = roc_auc_score([1] * 50 + [0] * 50, -np.concatenate(nearest))
    assert membership_auc(synthetic, members, others) == pytest.approx(direct, abs=0.005)

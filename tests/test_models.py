"""`dal fit`, `predict`, `export` and `synth`."""

import ctypes
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from conftest import designs, graded
from dal.cli.main import main
from dal.models.c_export import as_c
from dal.models.saved import SavedModel
from dal.tutor.audit import membership_auc

QUICK = "tutor.effort=0.1 sampler.rows=4000"
NASTY = '*/ "é\\ ??/ %s'
TABLES = {
    "number": lambda rows, seed: designs(rows, seed),
    "amount": lambda rows, seed: designs(rows, seed).assign(
        **{"yield": lambda t: np.exp(t["yield"] / 10)}
    ),
    "classes": lambda rows, seed: graded(rows, seed).replace({"mid": NASTY}),
}


def table_of(kind, rows=250, seed=0):
    return TABLES[kind](rows, seed).replace({"water": NASTY}).rename(columns={"heat": NASTY})


@pytest.fixture(scope="module", params=TABLES)
def fitted(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    table_of(request.param).to_csv(folder / "t.csv", index=False)
    assert main(f"fit {folder}/t.csv --target yield --out {folder}/model {QUICK}".split()) == 0
    return request.param, folder / "model"


@pytest.fixture
def predicted(fitted, dal):
    """New rows, in another order of columns, with a new category and a far value among them."""
    new = table_of(fitted[0], 400, seed=1).iloc[:, ::-1]
    new.loc[0, "solvent"], new.loc[1, "solvent"], new.loc[2, "hours"] = "oil", None, 5000
    new.to_csv("new.csv", index=False)
    notices = dal(f"predict {fitted[1]} new.csv --out p.csv").err
    return new, pd.read_csv("p.csv"), notices


def test_predictions_are_good_and_keep_the_users_table(fitted, predicted):
    new, out, notices = predicted
    pd.testing.assert_frame_equal(out[new.columns], pd.read_csv("new.csv"))
    assert "such as 'oil'" in notices and "'hours': 1 rows lie far outside" in notices
    scores = SavedModel.load(fitted[1]).scores
    assert scores["held_out_error"] < scores["guess_error"] / 2 and scores["held_out"] == 50
    if fitted[0] == "classes":
        assert (out["prediction"] == new["yield"]).mean() > 0.85
        np.testing.assert_allclose(out.filter(like="probability").sum(axis=1), 1, atol=1e-5)
    else:
        errors = (out["prediction"] - new["yield"]).abs()[3:]
        assert errors.mean() < new["yield"].std() / 5
        assert 0.8 < (errors <= out["uncertainty"][3:]).mean() < 1


def expected(out):
    return out.filter(regex="probability" if "uncertainty" not in out else "prediction|uncertainty")


def test_onnx_predicts_the_same(fitted, predicted, dal):
    new, out, _ = predicted
    dal(f"export {fitted[1]} --format onnx --out m.onnx")
    session = onnxruntime.InferenceSession("m.onnx", providers=["CPUExecutionProvider"])
    feed = {
        name: column.to_numpy(float)
        for name, column in new.drop(columns=["yield", "solvent"]).items()
    }
    first, second = session.run(
        None, feed | {"solvent": new["solvent"].fillna("").to_numpy(object)}
    )
    if fitted[0] == "classes":
        assert first.tolist() == out["prediction"].tolist()
    found = second if fitted[0] == "classes" else np.column_stack([first, second])
    np.testing.assert_allclose(found, expected(out), rtol=1e-4, atol=1e-5)


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
def test_c_needs_no_library_and_predicts_the_same(fitted, predicted, dal):
    new, out, _ = predicted
    dal(f"export {fitted[1]} --format c --out m.c")
    flags = "-std=c99 -pedantic -Wall -Wextra -Werror -O2 -shared -fPIC -nostdlib -ffreestanding"
    subprocess.run(["gcc", *flags.split(), "m.c", "-o", "m.so"], check=True)
    library = ctypes.CDLL(str(Path("m.so").resolve()))
    library.dal_category.restype = ctypes.c_double
    names = [name.decode() for name in (ctypes.c_char_p * 4).in_dll(library, "dal_columns")]
    assert (
        names == [NASTY, "hours", "dose", "solvent"] and "#include" not in Path("m.c").read_text()
    )
    codes = [library.dal_category(3, name.encode()) for name in new["solvent"].fillna("")]
    x, y = np.array(new.assign(solvent=codes)[names], order="C"), np.zeros(expected(out).shape)
    for row, result in zip(x, y, strict=True):
        library.dal_predict(row.ctypes, result.ctypes)
    np.testing.assert_allclose(y, expected(out), rtol=1e-4, atol=1e-5)


def test_exported_code_holds_only_the_active_weights(fitted):
    model = SavedModel.load(fitted[1])
    table = as_c(model).split("dal_weights[] = {")[1].split("}")[0]
    written = [float(value.strip(",f")) for value in table.split()]
    weight = model.network.weight
    assert sorted(written) == pytest.approx(sorted(weight[weight != 0].tolist()))
    assert 0 < len(written) < weight.numel()


def test_a_missing_column_and_damaged_folders_are_named(fitted, dal):
    table_of(fitted[0]).drop(columns="dose").to_csv("t.csv", index=False)
    shutil.copytree(fitted[1], "m")

    def fault():
        return dal("predict m t.csv --out p.csv", status=2).err

    assert "lacks the column 'dose'" in fault()
    record = json.loads(Path("m/model.json").read_text())
    for change, message in [
        ({"format": 2}, "Upgrade dal"),
        ({"columns": record["columns"][1:]}, "damaged"),
        ({"sha256": ""}, "damaged"),
    ]:
        Path("m/model.json").write_text(json.dumps(record | change))
        assert message in fault()
    Path("m/model.json").write_text("{")
    assert "damaged" in fault()
    shutil.rmtree("m")
    assert "not a model folder" in fault()


def test_few_labels_give_a_model_or_say_what_is_missing(dal):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 60))).add_prefix("x")
    noise.assign(y=["a", "b"] * 14 + ["c"] * 2).to_csv("t.csv", index=False)
    done = dal(f"fit t.csv --target y --out m {QUICK}")
    assert "constant guess. Label more" in done.err and "only one or two rows" in done.err
    assert SavedModel.load(Path("m")).target.names == ["a", "b", "c"] and "Held-out" in done.out
    assert "--force" in dal("fit t.csv --target y --out m", status=2).err
    designs(6).to_csv("t.csv", index=False)
    assert "at least 12" in dal("fit t.csv --target yield --out n", status=2).err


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

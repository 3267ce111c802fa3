"""Saved models: `dal fit`, `predict` and `export`, and the model folder."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from conftest import ROOT, designs, graded
from dal import Campaign, DalError, load
from dal.features import fingerprints
from dal.models.export.c import as_c
from dal.models.folder import FORMAT
from dal.models.saved import SavedModel
from dal.settings import RunSettings, changed
from dal.tutor import fit, student

onnxruntime.disable_telemetry_events()

NASTY = '*/ "é\\ ??/ %s'
QUICK = {"tutor": {"effort": 0.08}, "sampler": {"rows": 3000}}
NETWORK = {"surrogate": {"name": "network"}, "model": {"hidden": [32, 32], "form": "fixed"}}
SETTINGS = {
    "gp": {},
    "number": QUICK | NETWORK | {"train": {"steps": 200}},
    "skewed": QUICK | {"tutor": {"effort": 0.08, "max_params": 400}},
    "classes": QUICK | {"teacher": {"members": ["trees", "kernel"]}},
}
SMALL = SETTINGS["number"] | {"tutor": {"effort": 0.03}, "sampler": {"rows": 500}}
C_FLAGS = "-std=c99 -pedantic -Wall -Wextra -Werror -O1 -shared -fPIC -nostdlib -ffreestanding"
LIBRARIES = count()
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


def table_of(kind, rows=150, seed=0):
    table = (graded if kind == "classes" else designs)(rows, seed)
    if kind == "skewed":
        table["yield"] = np.exp(table["yield"] / 10)
    if kind == "gp":
        table["yield"] += np.random.default_rng(seed).normal(0, 0.5, rows)
    return table.replace({"water": NASTY, "mid": NASTY}).rename(columns={"heat": NASTY})


def new_rows(kind):
    """In another order of columns, with a new category, an empty one and a far value first."""
    new = table_of(kind, 300, seed=1).iloc[:, ::-1]
    new.loc[0, "solvent"] = "oil"
    new.loc[1, "solvent"] = None
    new.loc[2, "hours"] = 5000
    return new


@pytest.fixture(scope="module")
def models():
    """Each kind of model, fitted on first use."""
    fitted = {}

    def model_of(kind):
        if kind not in fitted:
            table = table_of(kind, 60 if kind == "gp" else 150)
            fitted[kind] = Campaign(table, target="yield", settings=SETTINGS[kind]).fit()
        return fitted[kind]

    return model_of


def numbers_of(predicted):
    return predicted.select_dtypes("number").to_numpy()


def run_onnx(path, model, rows):
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    feed = {
        column.name: rows[column.name].fillna("").to_numpy(object)
        if hasattr(column, "levels")
        else rows[column.name].to_numpy(float)
        for column in model.schema.columns
    }
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def compile_c(*sources, flags=""):
    library = Path(f"{next(LIBRARIES)}.so").resolve()  # a name that was loaded is not read again
    subprocess.run(["gcc", *C_FLAGS.split(), *flags.split(), *sources, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def run_c(library, model, rows, prefix="dal", double=np.float64):
    """Each row's outputs and status."""
    category = getattr(library, f"{prefix}_category")
    category.restype = np.ctypeslib.as_ctypes_type(double)
    rows = rows[model.schema.names].copy()
    for index, column in enumerate(model.schema.columns):
        if hasattr(column, "levels"):
            rows[column.name] = [category(index, t.encode()) for t in rows[column.name].fillna("")]
    x = np.array(rows, dtype=double, order="C")
    y = np.zeros((len(x), sum(len(own.classes or "pu") for own in model.targets.values())), double)
    predict = getattr(library, f"{prefix}_predict_status")
    return y, np.array([predict(row.ctypes, out.ctypes) for row, out in zip(x, y, strict=True)])


def assert_exports_match(model, rows, rtol, flags=""):
    expected = model.predict(rows)
    atol = rtol * 1e-1 * np.median(np.abs(numbers_of(expected)))
    model.export("m.onnx")
    outputs = run_onnx("m.onnx", model, rows)
    for name in expected.select_dtypes(exclude="number"):
        assert outputs.pop(name).tolist() == expected[name].tolist()
    np.testing.assert_allclose(
        np.column_stack([*outputs.values()]), numbers_of(expected), rtol, atol
    )
    if shutil.which("gcc"):
        model.export("m.c")
        assert "#include" not in Path("m.c").read_text()
        found = run_c(compile_c("m.c", flags=flags), model, rows)[0]
        np.testing.assert_allclose(found, numbers_of(expected), rtol, atol)


@pytest.mark.parametrize("kind", SETTINGS)
def test_predictions_are_good_and_keep_the_users_table(models, kind, dal):
    model, new = models(kind), new_rows(kind)
    assert model.targets["yield"].kind == ("gaussian_process" if kind == "gp" else "network")
    model.save("m")
    new.to_csv("new.csv", index=False)
    done = dal("predict m new.csv --out p.csv")
    out = pd.read_csv("p.csv")
    pd.testing.assert_frame_equal(out[new.columns], pd.read_csv("new.csv"))
    assert "such as 'oil'" in done.err and "'hours': 1 rows lie far outside" in done.err
    assert f"Inputs used: {NASTY}, hours, dose, solvent." in done.out
    in_memory = model.predict(new)
    np.testing.assert_allclose(
        numbers_of(out[in_memory.columns]), numbers_of(in_memory), 1e-4, 1e-6
    )
    assert model.scores["expected_error"] < model.scores["guess_error"] / 2
    if kind == "classes":
        assert (out["prediction"] == new["yield"]).mean() > 0.85
        np.testing.assert_allclose(out.filter(like="probability").sum(axis=1), 1, atol=1e-5)
    else:
        errors = (out["prediction"] - new["yield"]).abs()[3:]
        assert errors.mean() < new["yield"].std() / 5
        assert 0.8 < (errors <= out["uncertainty"][3:]).mean() < 1
        assert 0.5 < model.scores["expected_error"] / np.sqrt(np.mean(errors**2)) < 2


@pytest.mark.parametrize("kind", SETTINGS)
def test_exports_predict_the_same(models, kind):
    assert_exports_match(models(kind), new_rows(kind), 1e-8 if kind == "gp" else 1e-4)


@pytest.mark.parametrize("kind", ["gp", "skewed"])
def test_exports_see_empty_cells_and_missing_codes_under_fast_maths(models, kind):
    rows = new_rows(kind)[:20]
    rows.loc[3:5, "dose"], rows.loc[5:7, NASTY], rows.loc[8, "hours"] = -200, -9.5, np.nan
    model = replace(models(kind), reading={"missing": ["-200", "-9,5", "lost"]})
    emptied = rows.replace({-200: np.nan, -9.5: np.nan})
    pd.testing.assert_frame_equal(model.predict(rows), models(kind).predict(emptied))
    assert_exports_match(model, rows, 1e-4, "-Ofast")


@needs_gcc
def test_with_a_short_double_a_network_is_right_and_a_gaussian_process_does_not_compile(
    models, capfd
):
    flags, rows = "-Ddouble=float -w", new_rows("skewed")[:20]
    models("skewed").export("network.c")
    found = run_c(compile_c("network.c", flags=flags), models("skewed"), rows, double=np.float32)
    np.testing.assert_allclose(found[0], models("skewed").predict(rows), 1e-3)
    models("gp").export("gp.c")
    with pytest.raises(subprocess.CalledProcessError):
        compile_c("gp.c", flags=flags)
    assert "needs_8_byte_double" in capfd.readouterr().err


def test_exports_read_a_category_however_predict_lets_it_be_spelt():
    levels = ["linseed oil", "CO", "Co", "crème", "12", "0.5", "a.b"]
    table = pd.DataFrame({"binder": levels * 2, "y": np.arange(14) % 7 * 10 + np.arange(14) / 9})
    model = Campaign(table, target="y", categorical="binder").fit()
    same = {"Linseed Oil": 0, " linseed \u00a0oil\t": 0, "Co ": 2, "CRE\u0300ME": 3}
    same |= {"12.0": 4, "0,50": 5}
    others = ["co", "linseedoil", "linseed", "LinSeed oil", "120", "012", "+12", ".5", "axb", "NA"]
    rows = pd.DataFrame({"binder": [*same, *others]})
    predicted = model.predict(rows)["prediction"]
    np.testing.assert_allclose(predicted[: len(same)], 10 * np.array([*same.values()]), atol=2)
    assert_exports_match(model, rows, 1e-8)


def along(**results):
    """Rows on a line from 0 to 1, with `y` as a function of it. New rows reach past both ends."""
    return pd.DataFrame({"x": np.linspace(0, 1, 25)}).assign(**results)


BEYOND = pd.DataFrame({"x": np.linspace(-1, 2, 301)})


@pytest.mark.parametrize("sign", [1, -1])
def test_exports_agree_on_a_result_that_spans_orders_of_magnitude(sign, random):
    table = along(y=lambda t: sign * np.exp(12 * t["x"] + random.normal(0, 0.1, 25)))
    model = Campaign(table, target="y").fit()
    assert model.targets["y"].readout.transform.power != 1
    np.testing.assert_allclose(model.predict(table)["prediction"], table["y"], rtol=0.4)
    assert_exports_match(model, BEYOND, 1e-7)


@pytest.mark.parametrize("kind", ["gp", "number"])
def test_a_saved_model_and_its_exports_keep_to_stated_bounds(kind, random):
    table = along(y=lambda t: (110 * t["x"] - 5 + random.normal(0, 3, 25)).clip(0, 100))
    settings = {} if kind == "gp" else SMALL
    Campaign(table, target="y", bounds={"y": (0, 100)}, settings=settings).fit().save("m")
    centres, half_widths = load("m").predict(BEYOND).to_numpy().T
    assert (centres - half_widths).min() == pytest.approx(0, abs=1e-9)
    assert (centres + half_widths).max() == pytest.approx(100, abs=1e-9)
    assert centres[150] == pytest.approx(50, abs=8) and half_widths[150] > 1
    assert_exports_match(load("m"), BEYOND, 1e-7 if kind == "gp" else 1e-3)


def test_exports_widen_the_interval_near_an_outlier(random):
    table = along(side=["left"] * 12 + ["right"] * 13)
    table["y"] = np.sin(3 * table["x"]) + random.normal(0, 0.01, 25) + 9 * (table.index == 6)
    Campaign(table, target="y").fit().save("m")
    rows = pd.concat([table, BEYOND.assign(side="left"), BEYOND.assign(side="right")])
    half_widths = load("m").predict(table)["uncertainty"]
    assert half_widths[6] > 8 and half_widths.drop(6).max() < 1
    assert_exports_match(load("m"), rows[["x", "side"]], 1e-7)


def test_a_gaussian_process_of_format_2_predicts_and_exports_as_it_did():
    model = load(ROOT / "tests/fixtures/model-2")
    then = pd.read_csv(ROOT / "tests/fixtures/predictions-2.csv")
    np.testing.assert_allclose(model.predict(then), then[["prediction", "uncertainty"]], 1e-6)
    assert_exports_match(model, then, 1e-8)


def test_a_model_that_holds_its_rows_says_so_and_the_advice_gives_one_that_does_not(dal):
    table = pd.DataFrame({"load": [1.13, 2.71, 3.37, 4.93, 6.19, 7.57]}).eval("sag = 3 + load / 2")
    table.to_csv("t.csv", index=False)

    def inner_rows_in(folder):
        stored = b"".join(path.read_bytes() for path in Path(folder).iterdir())
        forms = (
            lambda v: str(v).encode(),
            lambda v: v.tobytes(),
            lambda v: v.astype("f").tobytes(),
        )
        return sum(any(form(v) in stored for form in forms) for v in table["load"].to_numpy()[1:-1])

    said = dal("fit t.csv --target sag --out gp").out
    assert "holds the rows" in said and inner_rows_in("gp") == 4
    for suffix in ("c", "onnx"):
        assert "holds the rows" in dal(f"export gp --out gp.{suffix}").err
    advice = said.split(" add ")[1].split()[0]
    quick = "tutor.effort=0.05 sampler.rows=1000 train.steps=100 model.hidden=[32]"
    said = dal(f"fit t.csv --target sag --out net {advice} {quick}").out
    assert "holds the rows" not in said + dal("export net --out net.c").err
    assert inner_rows_in("net") == 0
    np.testing.assert_allclose(load("net").predict(table)["prediction"], table["sag"], atol=0.6)


def smooth(rows, seed):
    x = pd.DataFrame(np.random.default_rng(seed).random((rows, 4)), columns=list("abcd"))
    return x.eval("y = sin(3 * a) + b * c + exp(d)")


def test_a_saved_gaussian_process_is_the_surrogate_and_a_simulators_exports_keep_its_digits():
    campaign, new = Campaign(smooth(80, 0), target="y"), smooth(300, 1)
    campaign.fit().save("m")
    model = load("m")
    predicted = model.predict(new)
    pd.testing.assert_frame_equal(predicted, campaign.predict(new), rtol=1e-4)
    assert np.sqrt(np.mean((predicted["prediction"] - new["y"]) ** 2)) < 0.005 * new["y"].std()
    assert_exports_match(model, new, 1e-5)


@pytest.mark.parametrize("inputs", [["solvent"], [NASTY]])
def test_a_gaussian_process_of_one_kind_of_column_exports(inputs):
    table = table_of("gp", 20)[[*inputs, "yield"]]
    assert_exports_match(Campaign(table, target="yield").fit(), new_rows("gp"), 1e-8)


def test_several_targets_with_gaps(dal):
    table = designs(40).assign(cost=lambda t: 2.0 * t["hours"], fixed=7.5)
    table.loc[:9, "cost"] = np.nan
    table.loc[30:, "yield"] = np.nan
    table.to_csv("t.csv", index=False)
    done = dal("fit t.csv --target yield --minimize cost --target fixed --out m")
    assert "'fixed': a constant" in done.out and done.out.count("process, from 30 labels") == 2
    model, new = load("m"), designs(30, seed=1)
    predicted = model.predict(new)
    assert set(predicted) == {
        f"{word}_{name}" for word in ("prediction", "uncertainty") for name in model.targets
    }
    np.testing.assert_allclose(predicted["prediction_cost"], 2 * new["hours"], atol=0.5)
    np.testing.assert_allclose(predicted["prediction_yield"], new["yield"], atol=2)
    assert set(predicted["prediction_fixed"]) == {7.5} and not predicted["uncertainty_fixed"].any()
    assert_exports_match(model, new, 1e-5)


@needs_gcc
def test_two_models_link_into_one_program_and_tell_what_they_did_not_see(models, dal):
    for kind in ("gp", "skewed"):
        models(kind).save(kind)
        assert f"{kind}.h" in dal(f"export {kind} --prefix {kind} --out {kind}.c").out
    Path("user.c").write_text(
        '#include "gp.h"\n#include "skewed.h"\n'
        "int sizes(void) { return GP_INPUTS + SKEWED_OUTPUTS + (gp_columns[1][0] == 'h'); }\n"
    )
    library = compile_c("user.c", "gp.c", "skewed.c")
    assert library.sizes() == 7
    assert (ctypes.c_char_p * 4).in_dll(library, "gp_columns")[0].decode() == NASTY
    rows = table_of("gp", 60).iloc[[1] * 5].reset_index(drop=True)
    rows.loc[1, "solvent"] = "oil"
    rows.loc[2, "hours"] = 49
    rows.loc[3, "dose"] = np.nan  # as some labelled rows were
    rows.loc[4, NASTY] = np.nan
    assert run_c(library, models("gp"), rows, "gp")[1].tolist() == [0, 1, 1, 0, 1]
    dal("export gp --status --out m.onnx")
    assert run_onnx("m.onnx", models("gp"), rows)["status"].tolist() == [0, 1, 1, 0, 1]
    assert "cannot begin a name" in dal("export gp --prefix 2x --out n.c", status=2).err


@needs_gcc
def test_a_capped_prediction_is_never_silent(models, dal):
    network, rows = models("skewed").targets["yield"], table_of("skewed")
    free = models("skewed").predict(rows)["prediction"]
    ceiling = float(free.median())
    SavedModel({"y": replace(network, target=replace(network.target, ceiling=ceiling))}).save("m")
    rows.to_csv("t.csv", index=False)
    assert "75 predictions are capped" in dal("predict m t.csv --out p.csv").err
    assert "capped at" in dal("export m --out plain.onnx").err
    dal("export m --status --out m.onnx")
    dal("export m --out m.c")
    expected = np.where(free > ceiling, 2, 0)
    np.testing.assert_array_equal(run_onnx("m.onnx", load("m"), rows)["status"], expected)
    np.testing.assert_array_equal(run_c(compile_c("m.c"), load("m"), rows)[1], expected)


def test_a_header_of_the_users_is_kept(models, dal):
    models("gp").save("m")
    dal("export m --out m.c")
    assert "m.h" in dal("export m --out m.c --force").out
    Path("m.h").write_text("/* mine */")
    assert "No header is written" in dal("export m --out m.c --force").err
    assert Path("m.h").read_text() == "/* mine */"


def test_exported_code_holds_only_the_active_weights(models):
    model = models("skewed")
    table = as_c(model).split("dal_weights[] = {")[1].split("}")[0]
    written = [float(value.strip(",f")) for value in table.split()]
    weight = model.targets["yield"].network.weight
    assert sorted(written) == pytest.approx(sorted(weight[weight != 0].tolist()))
    assert 0 < len(written) < weight.numel()


def test_a_limit_holds_and_its_cost_is_told(models):
    model = models("skewed")
    assert 200 < model.cost.params <= 400
    assert model.scores["expected_error"] > 1.05 * model.scores["surrogate_error"]
    assert "The limit of 400 parameters makes it less accurate" in model.describe()
    assert f"RMSE {model.scores['surrogate_error']:.3g}" in model.describe()


def test_a_student_without_a_limit_matches_its_surrogate(models):
    surrogate = Campaign(table_of("number"), target="yield", settings=SETTINGS["number"])
    new = new_rows("number")[3:]
    ours, theirs = (
        np.sqrt(np.mean((own.predict(new)["prediction"] - new["yield"]) ** 2))
        for own in (models("number"), surrogate)
    )
    assert ours < 1.25 * theirs  # at a twelfth of the usual effort


@pytest.mark.parametrize(
    ("blend_error", "most_labels", "student_loss", "saved"),
    [
        (1.0, 100, None, "gaussian_process"),
        (0.5, 100, 1.5, "network"),
        (0.5, 100, 3.0, "gaussian_process"),
        (1.0, 10, 1.0, "network"),
        (1.0, 10, 1.5, "gaussian_process"),
    ],
)
def test_of_a_blend_the_better_of_its_gaussian_process_and_a_student_is_saved(
    models, monkeypatch, blend_error, most_labels, student_loss, saved
):
    gp = Campaign(table_of("gp", 15), target="yield").surrogates["yield"]
    labels = gp.data.labels
    held_out = labels + blend_error * (gp.held_out - labels)
    blend = SimpleNamespace(gp=gp, data=gp.data, held_out=held_out, outliers=gp.outliers)
    network = models("skewed").targets["yield"]
    scores = network.scores | {"teacher_error": 1.0, "expected_error": student_loss}
    monkeypatch.setattr(student, "fit_student", lambda *_: replace(network, scores=scores))
    monkeypatch.setattr(fit, "MOST_GP_LABELS", most_labels)
    model = fit.fit_saved_model(
        {"y": lambda: blend}, {"y": gp.data}, RunSettings(), candidates=gp.data.x[:0]
    )
    assert model.targets["y"].kind == saved


def test_a_student_is_taught_on_the_rows_that_it_sees():
    data = Campaign(table_of("gp", 40), target="yield").surrogates["yield"].data
    encoder = data.domain.encoder("robust")
    decoded = student._decoded(encoder.encode(data.x), encoder, data.x)
    np.testing.assert_allclose(decoded, data.x, rtol=1e-5)


def test_a_saved_model_predicts_for_new_molecules_under_any_rdkit(dal, monkeypatch):
    pytest.importorskip("rdkit")
    chains = [(length, end) for length in range(2, 10) for end in ("O", "N", "Cl")]
    table = pd.DataFrame({"smiles": ["C" * length + end for length, end in chains]})
    table["y"] = [length + 5.0 * (end == "O") for length, end in chains]
    unseen = table["smiles"].isin(["CCCCCO", "CCCCN"])
    table.assign(y=table["y"].mask(unseen)).to_csv("t.csv", index=False)
    assert "candidates' molecules" in dal("fit t.csv --target y --smiles smiles --out m").out
    predicted = load("m").predict(pd.DataFrame({"smiles": ["NCCCC", "OCCCCC"]}))
    np.testing.assert_allclose(predicted["prediction"], [4, 10], atol=0.7)
    before, record = load("m").predict(table), Path("m/model.json")
    assert '"CCCO"' in record.read_text()
    record.write_text(record.read_text().replace('"CCCO"', '"C(O)CC"'))
    pd.testing.assert_frame_equal(load("m").predict(table), before)
    assert "cannot be exported" in dal("export m --out m.c", status=2).err
    small = changed(RunSettings(), QUICK | {"dataset": {"smiles": "smiles"}})
    small = changed(small, {"tutor": {"max_params": 200, "effort": 0.03}, "sampler": {"rows": 500}})
    Campaign("t.csv", target="y", settings=small).fit().save("small")
    assert "CCC" not in Path("small/model.json").read_text()
    assert load("small").predict(table)["prediction"].corr(table["y"]) > 0.9
    keys = fingerprints.unary_keys
    for module in ("fingerprints", "molecules"):
        monkeypatch.setattr(f"dal.features.{module}.unary_keys", lambda *given: keys(*given) + 1)
    pd.testing.assert_frame_equal(load("m").predict(table), before)
    assert "other fingerprints" in dal("predict small t.csv --out p.csv", status=2).err


def test_a_missing_column_and_damaged_folders_are_named(models, dal):
    table_of("gp").drop(columns="dose").to_csv("t.csv", index=False)
    models("gp").save("m")

    def fault():
        return dal("predict m t.csv --out p.csv", status=2).err

    assert "lacks the column 'dose'" in fault()
    record = json.loads(Path("m/model.json").read_text())
    Path("m/model.json").write_text(json.dumps(record | {"format": FORMAT + 1}))
    assert "Upgrade dal" in fault()
    Path("m/model.json").write_text("{")
    assert "damaged" in fault()
    shutil.rmtree("m")
    assert "not a model folder" in fault()


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


@pytest.mark.parametrize("kind", ["gp", "skewed", "classes"])
def test_no_damage_to_the_record_gives_a_traceback_or_another_prediction(models, kind):
    models(kind).save("m")
    text, rows = Path("m/model.json").read_text(), new_rows(kind)[3:8]
    inputs = models(kind).schema.matrix(rows)
    expected = models(kind).targets["yield"].predict(inputs).values
    for *parents, key in list(paths_in(json.loads(text)))[1:]:
        for wrong in (None, {"a": 1}, float("nan"), *[0] * (key == "scale")):
            if (key, wrong) == ("ceiling", None):
                continue  # that is a sound record of another model
            record = holder = json.loads(text)
            for parent in parents:
                holder = holder[parent]
            holder[key] = wrong
            Path("m/model.json").write_text(json.dumps(record))
            try:
                model = load("m")
            except DalError as error:
                assert "is damaged" in str(error)
            else:
                model.describe()
                found = model.targets["yield"].predict(inputs).values
                np.testing.assert_array_equal(found, expected, f"{parents} {key} {wrong}")


def test_wherever_a_save_stops_the_old_model_or_the_new_is_left(models, monkeypatch):
    old, new, seen = models("gp"), models("skewed"), []
    for stop in count():
        old.save("m")
        steps, sync = count(), os.fsync

        def stopping(file, steps=steps, stop=stop, sync=sync):
            if next(steps) == stop:
                raise KeyboardInterrupt
            sync(file)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", stopping)
            try:
                new.save("m")
                break
            except KeyboardInterrupt:
                seen.append(load("m").cost)
    assert seen[0] == old.cost and seen[-1] == new.cost and set(seen) == {old.cost, new.cost}
    assert sorted(path.name for path in Path("m").iterdir()) == ["model.json", "model.safetensors"]


def test_few_labels_give_a_model_or_say_what_is_missing(dal):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 60))).add_prefix("x")
    noise.assign(y=["a", "b"] * 14 + ["c"] * 2).to_csv("t.csv", index=False)
    quick = "tutor.effort=0.02 sampler.rows=500 tutor.shrink=none model.hidden=[4] train.lr=0.1"
    done = dal(f"fit t.csv --target y --out m {quick}")
    assert "constant guess. Label more" in done.err and "only one or two rows" in done.err
    assert "no effect on the saved model: model.hidden, train.lr.\n" in done.err
    assert load("m").targets["y"].classes == ["a", "b", "c"] and "Held-out" in done.out
    assert "--force" in dal("fit t.csv --target y --out m", status=2).err
    designs(4).to_csv("t.csv", index=False)
    assert "at least 5" in dal("fit t.csv --target yield --out n", status=2).err


def test_settings_that_a_gaussian_process_ignores_are_named(dal):
    designs(15).to_csv("t.csv", index=False)
    assert "no effect" not in dal("fit t.csv --target yield --out a surrogate=gp").err
    said = dal("fit t.csv --target yield --out b train.steps=5 tutor.pca=2").err
    assert "model: train.steps, tutor.pca. It is a Gaussian process" in said


def test_a_gaussian_process_is_saved_and_used_without_scikit_learn():
    designs(20).to_csv("t.csv", index=False)
    script = (
        "import sys; from dal.cli.main import main\n"
        "assert not main('fit t.csv --target yield --out m'.split())\n"
        "assert not main('predict m t.csv --out p.csv'.split())\n"
        "assert not {'sklearn', 'scipy.stats', 'matplotlib', 'hydra'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("verb", ["predict", "export", "run"])
def test_help_fits_a_screen_and_opens_with_an_example(dal, verb):
    lines = dal(f"{verb} --help").out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert lines[0].startswith(f"usage: dal {verb} ") and "[" not in lines[0]

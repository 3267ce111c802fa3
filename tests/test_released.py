"""What release 0.1.0 offered and wrote keeps working. It wrote everything in fixtures/released."""

import ctypes
import inspect
import json
import shutil
import subprocess
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from conftest import ROOT, without_times
from dal.cli.listing import choices
from dal.report.runs import flatten
from dal.settings import RunSettings

RELEASED = ROOT / "tests/fixtures/released"
INTERFACE = json.loads((RELEASED / "interface.json").read_text())
TABLE = "budget=smoke dataset=table dataset.target=yield repeats=1"
RUNS = {
    "active": f"run experiment=active {TABLE} dataset.path=numbers.csv model.hidden=[8] "
    "active.rounds=3",
    "tutor": f"run experiment=tutor_plus {TABLE} dataset.path=classes.csv sampler.rows=200 "
    "tutor.max_params=80",
}


@pytest.fixture(autouse=True)
def released_files(sealed):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)


def test_the_python_names_that_the_docs_show_keep_their_paths_and_arguments():
    for path, arguments in INTERFACE["names"].items():
        module, name = path.split(":")
        found = getattr(import_module(module), name)
        if arguments:
            parameters = list(inspect.signature(found).parameters.values())
            assert [own.name for own in parameters[: len(arguments)]] == arguments, path


def test_flags_config_keys_and_choices(dal):
    for verb, flags in INTERFACE["flags"].items():
        assert set(flags) <= set(dal(f"{verb} --help").out.replace(",", " ").split()), verb
    assert set(INTERFACE["keys"]) <= set(flatten(asdict(RunSettings())))
    for group, names in INTERFACE["choices"].items():
        assert set(names) <= set(choices(group))


def test_a_batch_keeps_its_columns_and_an_old_one_is_read(dal):
    old = pd.read_csv("batch.csv")
    old.assign(**{"yield": 80.5}).to_csv("batch.csv", index=False)
    done = dal("suggest candidates.csv batch.csv --target yield --count 3 --out new_batch.csv")
    new = pd.read_csv("new_batch.csv")
    assert list(new) == list(old) and not set(new["row"]) & set(old["row"])
    assert "36 rows are labelled" in done.out


@pytest.mark.parametrize("kind", ["numbers", "skewed", "classes"])
def test_models_predict_as_they_did(dal, kind):
    dal(f"predict model-{kind} new.csv --out now.csv")
    now, then = pd.read_csv("now.csv"), pd.read_csv(f"predicted-{kind}.csv")
    pd.testing.assert_frame_equal(now, then, rtol=1e-4, atol=1e-6)


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
@pytest.mark.parametrize("kind", ["numbers", "classes"])
def test_c_names(dal, kind):
    dal(f"export model-{kind} --format c --out m.c")
    outputs, count = ("dal_classes[2][0] == 'm'", 3) if kind == "classes" else ("1", 2)
    Path("alone").mkdir()
    shutil.copy("m.c", "alone")  # the one file is enough
    Path("alone/user.c").write_text(
        '#include "m.c"\n'
        f"int sizes(void) {{ return DAL_INPUTS == 4 && DAL_OUTPUTS == {count} && {outputs}"
        " && dal_columns[3][0] == 's'; }\n"
        "void second_row(double *x, double *y) {\n"
        '    x[3] = dal_category(3, "water");\n'
        "    dal_predict(x, y);\n"
        "}\n"
    )
    subprocess.run(["gcc", "-shared", "-fPIC", "alone/user.c", "-o", "user.so"], check=True)
    library = ctypes.CDLL(str(Path("user.so").resolve()))
    then = pd.read_csv(f"predicted-{kind}.csv").query("solvent == 'water'").iloc[-1]
    x, y = np.array([*then.iloc[:3], 0], dtype=float), np.zeros(count)
    library.second_row(x.ctypes, y.ctypes)
    assert library.sizes() == 1
    np.testing.assert_allclose(y, then.iloc[-count:].astype(float), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", RUNS)
def test_a_finished_run_is_reported_and_not_trained_again(dal, name):
    before = Path(f"finished-{name}/metrics.csv").read_bytes()
    assert "Nothing is trained again" in dal(f"{RUNS[name]} out=finished-{name}").err
    assert Path(f"finished-{name}/metrics.csv").read_bytes() == before
    assert {"active": "best", "tutor": "DNN 3"}[name] in dal(f"report finished-{name}").out


def test_an_interrupted_active_run_ends_as_it_would_have(dal):
    begun = pd.read_csv("interrupted-active/metrics.csv")
    dal(f"{RUNS['active']} out=interrupted-active")
    now, then = without_times("interrupted-active"), without_times("finished-active")
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-3)
    assert begun["train_seconds"][0] == pd.read_csv("interrupted-active/metrics.csv").iloc[0, 10]
    picks = [pd.read_csv(f"{state}-active/picks.csv") for state in ("interrupted", "finished")]
    pd.testing.assert_frame_equal(*picks)


def test_an_interrupted_tutor_run_keeps_its_finished_stage(dal, monkeypatch):
    monkeypatch.setattr("dal.tutor.pipeline.plain_network", None)  # DNN 1 is in the checkpoint
    dal(f"{RUNS['tutor']} out=interrupted-tutor")
    now, then = without_times("interrupted-tutor"), without_times("finished-tutor")
    assert now["model"].tolist() == then["model"].tolist()
    pd.testing.assert_series_equal(now.iloc[1][then.columns], then.iloc[1])


def test_a_run_goes_on_with_the_defaults_that_it_stored_and_refuses_a_typed_change(dal):
    config = Path("interrupted-active/config.yaml")
    config.write_text(config.read_text().replace("weight_decay: 0.2", "weight_decay: 0.125"))
    line = f"{RUNS['active']} out=interrupted-active"
    assert "was 0.125 and is now 0.2" in dal(f"{line} train.weight_decay=0.2", status=2).err
    assert "train.weight_decay=0.125" in dal(line).err
    assert "weight_decay: 0.125" in config.read_text()
    assert without_times("interrupted-active")["round"].max() == 3

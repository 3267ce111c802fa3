"""The command line: what people type, and what they are told when it is wrong."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

from conftest import ROOT, designs, graded, without_times
from dal.cli.config import composed
from dal.cli.listing import choices
from dal.settings import RunSettings

TINY = (
    "run budget=smoke surrogate=network model.hidden=[8] dataset.rows=400 active.pool=200 "
    "baselines=[random]"
)


# One experiment for each kind of report has its plots drawn.
DRAWN = ("dolan_more", "uncertainty", "best_rows", "tutor_pictures", "tutor", "active_tutor")


def small_run(name, dal):
    settings = composed([f"experiment={name}"])
    for_classes = settings.protocol in ("tutor", "pictures") and "regr" not in name
    rows = 900 if name == "auto_batch" else 300  # its largest batch must fit in the pool
    (graded if for_classes or "classes" in name else designs)(rows).to_csv("t.csv", index=False)
    sizes = "active.initial=30 active.batch=20 active.max_labels=70 tutor.labelled=60"
    if settings.protocol.startswith("best_rows"):
        sizes += " dataset.maximize=[yield] dataset.minimize=[] dataset.rows=null"
    else:
        sizes += f" active.pool={rows - 100} active.test=50 model.hidden=[16] sampler.rows=300"
    table = "dataset=table dataset.path=t.csv dataset.target=yield repeats=1 tutor.effort=0.01"
    done = dal(f"run experiment={name} budget=smoke {table} {sizes} out=a")
    record = json.loads(Path("a/run.json").read_text())
    assert (record["status"], record["data"]["t"]["shape"]) == ("done", [rows, 4])
    assert len(pd.read_csv("a/metrics.csv")) and done.out.startswith(name)
    pictures = [{own.stem for own in Path("a/plots").glob(f"*.{kind}")} for kind in ("png", "pdf")]
    assert pictures[0] == pictures[1] != set()


@pytest.mark.parametrize("name", sorted(set(choices("experiment")) - {*DRAWN, "labs"}))
def test_every_experiment_runs(name, dal):
    if "ctgan" in name and not find_spec("ctgan"):
        assert "pip install '.[ctgan]'" in dal(f"run experiment={name}", status=2).err
    else:
        small_run(name, dal)


@pytest.mark.parametrize("name", DRAWN)
def test_every_kind_of_report_is_drawn(name, dal, drawn):
    small_run(name, dal)
    assert all(path.stat().st_size > 2000 for path in Path("a/plots").iterdir())


@pytest.mark.parametrize("name", ["active", "tutor_plus"])
def test_the_schemas_defaults_are_our_best(name):
    ours, schema = asdict(composed([f"experiment={name}"])), asdict(RunSettings())
    assert {key for key in ours if ours[key] != schema[key]} <= {"protocol", "dataset"}


def test_the_papers_settings():
    paper = composed(["experiment=kegg_mcdue", "budget=paper"])
    assert (paper.model.hidden, paper.model.dropout, paper.train.l2) == ([256, 128, 64], 0.5, 1e-5)
    assert (paper.repeats, paper.strategy.passes, paper.train.steps_for(512)) == (20, 25, 20_000)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian.lr=1", "Did you mean 'train.lr'"),
        ("+typo=1", "no setting 'typo'"),
        ("+train.lrr=1", "Did you mean 'train.lr'"),
        ("train.lr=nan", "train.lr must be"),
        ("repeats=many", "repeats"),
        ("model.dropout=1.5", "below 1"),
        ("dataset=keg", "Did you mean 'kegg'"),
        ("dataset=kegg", "kegg.csv.gz"),
        ("baselines=[randum]", "Did you mean 'random'"),
        ("active.initial=9999", "the table has 400"),
        ("active.batch=300", "the pool has 200"),
        ("active.batch=1.5", "whole number"),
        ("dataset=table", "dataset.path=FILE"),
        ("dataset=table dataset.path=t.csv dataset.target=yeild", "Did you mean 'yield'"),
        ("dataset=table dataset.path=u.csv dataset.target=y", "no file u.csv"),
        ("train.lr=1e9", "diverged"),
        ("seed=0,1", "-m"),
        ("seed", "key=value"),
        ("+variants.a.trian=1", "Did you mean 'train'"),
        (f"device=cuda:{torch.cuda.device_count()}", "device=cpu"),
    ],
)
def test_a_mistake_gets_its_cause_and_cure(dal, words, message):
    designs().to_csv("t.csv", index=False)
    assert message in dal(f"{TINY} {words}", status=2).err


@pytest.mark.parametrize(
    ("path", "target"),
    [("data (1).csv", "Run1 (ms)"), ("données,'.csv", "1.10"), ("a.csv", "${oc.env:HOME}")],
)
def test_any_path_or_column_name_works_and_the_run_can_be_repeated(dal, path, target):
    designs(400).rename(columns={"yield": target}).to_csv(path, index=False)
    dal(
        f"{TINY} +experiment=active dataset=table",
        f"dataset.path={path}",
        f"dataset.target={target}",
        "out=my run",
    )
    dal("run --config-path", "my run", "out=again")
    pd.testing.assert_frame_equal(without_times("again"), without_times("my run"))


def test_a_sweep_joins_its_runs_and_lists_its_failures(dal):
    done = dal(f"{TINY} seed=0,1 -m active.batch=10,999 out=s", status=2)
    assert "2 of 4 jobs failed" in done.err and done.err.count("active.batch is 999") == 2
    assert "failed" in Path("s/report.html").read_text()
    joined = pd.read_csv("s/tables/metrics.csv")
    assert joined.groupby("seed").size().to_dict() == {0: 12, 1: 12}
    assert dal(f"{TINY} -m active.batch=10 seed=1,0,2 out=s").err.count("finished") == 2


def test_runs_with_no_out_do_not_collide(dal):
    dal(TINY), dal(TINY)
    assert len(list(Path("outputs").glob("*/report.html"))) == 2


def test_cfg_and_a_users_own_config_folder(dal):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/quick.yaml").write_text("# @package _global_\nrepeats: 7\n")
    assert (
        yaml.safe_load(dal("run --config-dir mine experiment=quick --cfg job").out)["repeats"] == 7
    )
    Path("mine/experiment/active.yaml").write_text("")
    assert "would be ignored" in dal("run --config-dir mine", status=2).err


def test_list_says_what_is_on_disk(dal, monkeypatch):
    Path("bike.csv.gz").touch()
    monkeypatch.setenv("DAL_DATA_DIR", ".")
    lines = {line.split()[0]: line for line in dal("list dataset").out.splitlines()}
    assert (
        "not on disk" in lines["kegg"]
        and " on disk" in lines["bike"]
        and "not" not in lines["bike"]
    )
    assert "Did you mean 'strategy'" in dal("list stratgy", status=2).err


def test_help_list_and_report_do_not_import_torch(dal):
    dal(f"{TINY} out=a")
    script = "import sys; from dal.cli.main import main\n"
    script += (
        "assert [main([w, *r]) for w, *r in (['--help'], ['list'], ['report', 'a'])] == [0] * 3\n"
    )
    subprocess.run([sys.executable, "-c", script + "assert 'torch' not in sys.modules"], check=True)


def test_a_wheel_works_outside_the_checkout(tmp_path, monkeypatch):
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, tmp_path / "copy" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "copy")
    build = [sys.executable, "-m", "build", "-wn", "-o", "dist", "copy"]
    subprocess.run(build, check=True, capture_output=True)
    shutil.unpack_archive(next(Path("dist").glob("*.whl")), "site", "zip")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    script = "import sys, dal.conf, dal.cli.main as m; print(dal.conf.__file__); sys.exit(m.main())"
    done = subprocess.run(
        [sys.executable, "-c", script, *TINY.split()], capture_output=True, text=True, check=True
    )
    assert (
        done.stdout.startswith(str(tmp_path / "site"))
        and Path("site/dal/models/export/model.c.jinja").is_file()
    )


def test_experiments_are_listed_by_what_they_are_for(dal):
    lines = [line.strip().split("  ")[0] for line in dal("list experiment").out.splitlines()]
    assert lines.index("a first look:") < lines.index("first_look") < lines.index("the papers:")
    assert lines.index("our own studies:") < lines.index("labs")
    assert set(choices("experiment")) <= set(lines)

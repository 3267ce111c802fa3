"""Nothing is lost: kills, other settings, two writers, a full disk, launchers and old formats."""

import errno
import json
import os
import shutil
import signal
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from conftest import ROOT, designs, graded, spawn, without_times

TABLE = "budget=smoke dataset=table dataset.path=t.csv dataset.target=yield"
ACTIVE = (
    f"run experiment=active {TABLE} surrogate=network model.hidden=[16,16] baselines=[random] "
    "active.batch=10 active.rounds=16"
)
TUTOR = f"run experiment=tutor {TABLE} tutor.labelled=100 repeats=1 sampler=kde sampler.rows=500"
FIXTURES = ROOT / "tests/fixtures"


@pytest.fixture(autouse=True)
def table():
    graded().to_csv("t.csv", index=False)


def progress_in(folder):
    """What changes whenever a checkpoint is written."""
    marks = set()
    for root, _, names in os.walk(folder):
        marks |= {(root, n) for n in names if n.endswith(".safetensors") and "draft" not in n}
    for root, name in list(marks):
        try:
            marks.add(Path(root, name).stat().st_mtime_ns)
        except FileNotFoundError:
            continue
    return marks


def interrupt(line, out, how, delay=0.0, after="config.yaml"):
    """Once there is a new checkpoint, and the file `after`.

    The run is short, so it stands still while the folder is searched, however long that takes.
    """
    before, process = progress_in(out), spawn(f"{line} out={out}")
    while progress_in(out) <= before or not any(Path(out).rglob(after)):
        assert process.poll() is None, process.stderr.read()
        process.send_signal(signal.SIGCONT)
        time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGCONT)
    time.sleep(delay)
    process.send_signal(how)
    return process.communicate()[1], process.returncode


def results(out):
    return {
        path.parent.relative_to(out): without_times(path.parent)
        for path in Path(out).rglob("run.json")
    }


def assert_same_results(first, second):
    ours, theirs = results(first), results(second)
    assert ours.keys() == theirs.keys() and ours
    for name in ours:
        pd.testing.assert_frame_equal(ours[name], theirs[name], check_exact=True)


@pytest.mark.parametrize(
    "line", [ACTIVE, TUTOR, f"{ACTIVE} -m seed=0,1"], ids=["active", "tutor", "sweep"]
)
def test_after_repeated_kills_the_metrics_are_those_of_an_undisturbed_run(dal, line):
    dal(f"{line} out=calm")
    for delay in (0.0, 0.05):
        assert interrupt(line, "killed", signal.SIGKILL, delay)[1] == -signal.SIGKILL
    assert "unfinished" in dal("report killed --out look").out
    dal(f"{line} out=killed")
    assert_same_results("killed", "calm")
    assert not list(Path("killed").rglob("checkpoints")) and not list(
        Path("killed").rglob(".draft*")
    )


def test_ctrl_c_says_how_to_resume(dal):
    said, status = interrupt(ACTIVE, "a", signal.SIGINT, after="metrics.csv")
    assert status == 130 and "out=a" in said and "Traceback" not in said, said
    first = pd.read_csv("a/metrics.csv")["train_seconds"][0]
    dal(f"{ACTIVE} out=a")
    metrics = pd.read_csv("a/metrics.csv")
    assert metrics["round"].max() == 16 and first == metrics["train_seconds"][0]


@pytest.mark.parametrize("surrogate", ["network", "committee", "gp", "blend"])
def test_a_full_disk_leaves_a_run_that_resumes(dal, monkeypatch, surrogate):
    line = f"{ACTIVE.replace('=network', f'={surrogate}')} repeats=1 active.rounds=5"
    if surrogate in ("gp", "blend"):
        designs().to_csv("t.csv", index=False)
    dal(f"{line} out=calm")
    room = iter(range(12))

    def sync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", sync)
        assert "No space left" in dal(f"{line} out=a", status=2).err
    begun = pd.read_csv("a/metrics.csv")
    dal(f"{line} out=a")
    assert_same_results("a", "calm")
    assert set(begun["train_seconds"]) < set(pd.read_csv("a/metrics.csv")["train_seconds"])


def test_no_earlier_run_is_overwritten(dal):
    dal(f"{ACTIVE} out=a")
    before = Path("a/metrics.csv").read_bytes()
    assert "Nothing is trained again" in dal(f"{ACTIVE} out=a device=cpu").err
    assert "train.lr was 0.007 and is now 0.1" in dal(f"{ACTIVE} out=a train.lr=0.1", status=2).err
    with FileLock("a/.lock"):
        other = spawn(f"{ACTIVE} out=a")
        assert "Another process" in other.communicate()[1] and other.returncode == 2
    graded(seed=1).to_csv("t.csv", index=False)
    assert "data of t changed" in dal(f"{ACTIVE} out=a", status=2).err
    assert "is not a run" in dal(f"{ACTIVE} out=.", status=2).err
    assert (
        Path("a/metrics.csv").read_bytes() == before
        and json.loads(Path("a/run.json").read_text())["status"] == "done"
    )


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """The example in the docs, laid out as pip would install it."""
    page = (ROOT / "docs/architecture.md").read_text()
    site = tmp_path / "site"
    (site / "my_strategies-1.dist-info").mkdir(parents=True)
    tutorial = (ROOT / "docs/tutorial_strategy.md").read_text()
    (site / "mine.py").write_text(tutorial.split("<<'END'\n")[1].split("END")[0])
    entry = page.split('"dal.strategies"]\n')[1].splitlines()[0].replace('"', "")
    (site / "my_strategies-1.dist-info/entry_points.txt").write_text(f"[dal.strategies]\n{entry}\n")
    (site / "my_strategies-1.dist-info/METADATA").write_text("Name: my_strategies\nVersion: 1\n")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    return entry.split()[0]


LAUNCHERS = {
    "joblib": "hydra/launcher=joblib hydra.launcher.n_jobs=2",
    "submitit": "hydra/launcher=submitit_local",
    "ray": "hydra/launcher=ray +hydra.launcher.ray.init.num_cpus=2 "
    "+hydra.launcher.ray.init.include_dashboard=false",
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_launchers_find_plug_ins_list_failures_and_equal_a_serial_sweep(
    dal, plug_in, launcher, local_ray
):
    if not find_spec(f"hydra_plugins.hydra_{launcher}_launcher"):
        pytest.skip(f"the extra {launcher} is not installed")
    designs().to_csv("t.csv", index=False)
    line = f"{ACTIVE} -m strategy={plug_in} baselines=[] active.rounds=2 active.batch=5,999"
    assert plug_in in dal("list strategy").out
    dal(f"{line} out=serial", status=2)
    sweep = spawn(f"{line} out=spread {LAUNCHERS[launcher]}")
    said = sweep.communicate()[1]
    assert sweep.returncode == 2 and "1 of 2 jobs failed" in said, said
    for out in ("serial", "spread"):
        shutil.rmtree(next(Path(out).glob("*999*")))
    assert_same_results("spread", "serial")


def test_folders_of_format_1_open(dal):
    shutil.copytree(FIXTURES, "old")
    assert "best" in dal("report old/run-1").out
    dal("predict old/model-1 old/rows.csv --out p.csv")
    now, then = pd.read_csv("p.csv"), pd.read_csv("old/predictions-1.csv")
    np.testing.assert_allclose(
        now[["prediction", "uncertainty"]], then[["prediction", "uncertainty"]], rtol=1e-4
    )

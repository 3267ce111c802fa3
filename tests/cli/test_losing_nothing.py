"""No command destroys a label, the last good model, or a file that it did not write."""

import errno
import itertools
import os
from pathlib import Path

import pandas as pd
import pytest

from conftest import designs, partly
from dal import load
from dal.campaign import Campaign

SUGGEST = "suggest t.csv --target yield --count 3"
SIZES = "active.rounds=1 active.initial=10 active.batch=5 repeats=1 dataset.rows=200"
TINY = f"run experiment=active {SIZES}"
COMMANDS = {
    "b.csv": f"{SUGGEST} --seed 1 --count 4",
    "b.xlsx": f"{SUGGEST} --count 4",
    "m": "fit t.csv --target heat",
    "p.parquet": "predict m t.csv",
    "m.c": "export m",
    "m.onnx": "export m",
}


@pytest.fixture(autouse=True)
def table(sealed):
    partly(designs(40), 12).to_csv("t.csv", index=False)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("out", COMMANDS)
def test_a_command_stopped_at_any_write_leaves_the_old_output_or_the_new(out, dal, monkeypatch):
    """Each step that touches the disk is seen as a kill would leave it, and then made to fail."""
    dal("fit t.csv --target yield --out m")
    if out != "m":
        Path(out).write_text("old")
    line, before = f"{COMMANDS[out]} --out {out} --force", contents()
    dal(f"{COMMANDS[out]} --out whole/{out}")
    size = Path("whole", out).stat().st_size

    def whole():
        if out == "m":
            return next(iter(load("m").targets))
        content = Path(out).read_bytes()
        return "old" if content == before[out] else "new" if abs(len(content) - size) < 9 else "cut"

    for failing in itertools.count():
        steps, seen = itertools.count(), []
        with monkeypatch.context() as patch:
            for name in ("replace", "rename", "fsync"):
                real = getattr(os, name)

                def step(*args, real=real, steps=steps, seen=seen, at=failing):
                    seen.append(whole())
                    if next(steps) == at:
                        raise OSError(errno.ENOSPC, "No space left on device")
                    return real(*args)

                patch.setattr(os, name, step)
            done = dal(line, status=None)
        if len(seen) <= failing:
            break
        assert done.status and "No space" in done.err and "Traceback" not in done.err
        assert {*seen, whole()} <= {"old", "new", "yield", "heat"} and not list(
            Path().rglob(".draft*")
        )
    assert failing >= 2 and not done.status and whole() in ("new", "heat")


def test_force_spares_labels_and_keeps_links_and_modes(dal):
    Path("real.csv").write_text("old"), Path("real.csv").chmod(0o600)
    Path("b.csv").symlink_to("real.csv")
    dal(f"{SUGGEST} --out b.csv --force")
    assert Path("b.csv").is_symlink() and Path("real.csv").stat().st_mode & 0o777 == 0o600
    pd.read_csv("b.csv").assign(**{"yield": 5.5}).to_csv("b.csv", index=False)
    before = contents()
    for line in (SUGGEST, "synth t.csv --target yield --rows 9"):
        assert "holds 3 labels" in dal(f"{line} --out b.csv --force", status=2).err
    assert contents() == before


def test_a_file_that_appears_during_the_work_is_kept(dal, monkeypatch):
    monkeypatch.setattr(Campaign, "describe", lambda self: Path("b.csv").write_text("mine"))
    assert "appeared" in dal(f"{SUGGEST} --out b.csv", status=2).err
    assert Path("b.csv").read_text() == "mine"


def test_an_output_that_cannot_be_written_is_found_first(dal, monkeypatch):
    monkeypatch.delattr(Campaign, "fit")
    assert "cannot be written" in dal("fit t.csv --target yield --out t.csv/m", status=2).err


def test_a_run_or_a_report_spares_the_users_own_files(dal):
    dal(f"{TINY} out=run")
    for name, line in (
        ("config.yaml", f"{TINY} out=mine"),
        ("report.html", "report run --out mine"),
    ):
        Path("mine").mkdir(exist_ok=True), Path("mine", name).write_text("mine")
        dal(line, status=2)
        assert Path("mine", name).read_text() == "mine"
        Path("mine", name).unlink()
    metrics = Path("run/metrics.csv")
    metrics.write_text("".join(metrics.read_text().splitlines(keepends=True)[:-1]))
    assert "damaged" in dal("report run --out page", status=2).err

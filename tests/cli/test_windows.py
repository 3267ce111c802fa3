"""What Windows does differently, as far as any system can show it."""

import os
from pathlib import Path

from conftest import designs, graded, partly, spawn
from dal import files
from dal.cli.sweep import job_name


def test_output_redirected_in_a_legacy_code_page():
    table = partly(designs(30), 10).rename(columns={"yield": "ΔG", "heat": "température"})
    table.to_csv("t.csv", index=False)
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = spawn(
        "suggest t.csv --minimize ΔG --count 2 --out b.csv", env=legacy, encoding="cp1252"
    )
    out, err = command.communicate()
    assert command.returncode == 0, err
    assert "température" in out and r"Fill in '\u0394G'" in out
    assert "ΔG" in Path("b.csv").read_text(encoding="utf-8")


def test_long_overrides_give_short_and_different_job_names():
    names = {job_name([f"dataset.path={'folder/' * 40}{end}.csv"], Path()) for end in "ab"}
    assert [len(name) for name in names] == [64, 64]


def test_a_sweeps_paths_leave_a_hundred_characters_for_its_folder(dal, monkeypatch):
    """Windows allows 259 in all."""
    paths, replacing = [], files.replacing

    def noted(path, **options):
        paths.append(path.resolve().relative_to(Path("s").resolve()))
        return replacing(path, **options)

    monkeypatch.setattr(files, "replacing", noted)
    graded(90).to_csv("measurements of the second pilot plant.csv", index=False)
    dal(
        "run -m experiment=tutor_plus budget=smoke repeats=1 dataset=table dataset.target=yield "
        "tutor.labelled=60 tutor.effort=0.001 teacher=forest sampler.rows=100 tutor.shrink=none",
        "dataset.path=measurements of the second pilot plant.csv",
        "out=s",
    )
    assert any("stages" in path.parts for path in paths)
    assert max(len(str(path)) for path in paths) <= 159

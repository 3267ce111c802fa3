"""The docs' commands run, their links lead somewhere, and they name every setting."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import dal
from conftest import ROOT
from dal.models.saved import SavedModel
from dal.report.runs import flatten
from dal.settings import RunSettings

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


@pytest.fixture
def follow(dal, monkeypatch):
    """Runs a page's commands as they stand, and those of dal in this process."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run(page):
        for part in re.split(r"(?m)^(dal .*)", blocks(page, "sh")):
            if part.startswith("dal "):
                dal("", *shlex.split(part)[1:])
            else:
                subprocess.run(["sh", "-ec", part], check=True)

    return run


def test_the_lab_tutorial(follow):
    follow("tutorial.md")
    recipe = pd.read_csv("recipe.csv").iloc[0]
    assert recipe["solvent"] == "ethanol" and recipe["cost"] <= 30
    assert 65 + 20 * recipe["dose"] - (recipe["heat"] - 60) ** 2 / 25 >= 88  # of 90 at most
    assert "Recipe: " in Path("page.html").read_text()


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_simulator_tutorial(follow):
    follow("tutorial_simulator.md")
    assert float(Path("middle.txt").read_text().split()[0]) == pytest.approx(-1.136, rel=0.03)
    assert pd.read_csv("fit.csv").iloc[0, :3].tolist() == pytest.approx([2.2, 1.3, 64], rel=0.003)


def test_the_strategy_tutorial(follow):
    follow("tutorial_strategy.md")
    metrics = pd.read_csv("sweep/tables/metrics.csv")
    assert metrics.groupby("strategy")["seed"].nunique().to_dict() == dict.fromkeys(
        ["mine:spread", "mcdue", "random"], 2
    )
    assert len(pd.read_csv("images/tables/pairs.csv")) == 15


def test_the_python_examples():
    exec(blocks("python.md", "python") + blocks("architecture.md", "python"), found := {})
    assert len(set(found["rows"])) == 20 and found["front"]["yield"].max() > 88
    table = pd.DataFrame({"x": np.arange(30) / 3}).eval("y = x").assign(y=lambda t: t.y[:12:2])
    campaign = dal.Campaign(table, maximize="y", strategy=found["upper_bound"])
    assert campaign.suggest(1)["x"][0] > 5


@pytest.mark.parametrize("name", [*dal.__all__, "SavedModel"])
def test_every_public_name_has_an_example_that_runs(name):
    public = SavedModel if name == "SavedModel" else getattr(dal, name)
    names = {"dal": dal, "np": np, "pd": pd, "torch": torch}
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(public, extraglobs=names):
        runner.run(test)
    assert runner.tries and not runner.failures


@pytest.mark.parametrize(
    "verb",
    [
        "suggest",
        "loop",
        "best",
        "explain",
        "fit",
        "predict",
        "export",
        "synth",
        "run",
        "report",
        "list",
    ],
)
def test_help_fits_a_screen_and_opens_with_an_example(verb, dal):
    lines = dal(f"{verb} --help").out.splitlines()
    assert f"dal {verb} " in lines[0] and "[" not in lines[0] and len(lines) <= 45


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for link, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / link if link else page
        assert target.is_file(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_is_documented():
    text = (ROOT / "docs/config.md").read_text()
    keys = [
        key for key in flatten(asdict(RunSettings())) if not key.endswith((".name", "protocol"))
    ]
    assert [
        key for key in keys if f"`{key}`" not in text and f"`.{key.split('.')[-1]}`" not in text
    ] == []


@pytest.mark.parametrize(
    ("extra", "launcher", "key", "default"),
    [
        ("submitit", "submitit_slurm", "hydra.launcher.timeout_min", "timeout_min: 60"),
        ("submitit", "submitit_slurm", "hydra.launcher.gpus_per_node", "gpus_per_node: null"),
        ("ray", "ray", "+hydra.launcher.ray.remote.num_gpus", "remote: {}"),
    ],
)
def test_a_clusters_limits_are_as_documented(dal, extra, launcher, key, default):
    pytest.importorskip(f"hydra_plugins.hydra_{extra}_launcher")
    shown = f"run --cfg hydra -p hydra.launcher hydra/launcher={launcher}"
    assert f"`{key}`" in (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert default in dal(shown).out
    assert f"{key.rpartition('.')[2]}: 7" in dal(shown, f"{key}=7").out


def test_the_results_are_written_from_the_newest_figures():
    page = Path("results.md")
    marks = [
        "<!-- table: {file: speed, rows: [b, a], columns: {work: job, seconds: s}} -->\n",
        "<!-- table: {file: speed, where: seconds > 1, transposed: true} -->\n",
        "<!-- table: {file: absent} -->\n| kept |\n",
        "<!-- plot: curve -->\n![A curve](shown.png)\n",
    ]
    page.write_text("\nWords.\n".join([marks[0] + "| old |\n| 1 |\n", *marks[1:]]))
    for age, (folder, seconds) in enumerate({"old": [9, 9], "new/tables": [0.5, 1234.6]}.items()):
        Path(folder).mkdir(parents=True)
        table = pd.DataFrame({"work": ["a", "b"], "seconds": seconds, "note": ["", "x|y"]})
        table.to_csv(f"{folder}/speed.csv", index=False)
        os.utime(f"{folder}/speed.csv", (age, age))
    Path("old/curve.png").write_bytes(b"a picture")
    script = ROOT / "scripts/results.py"
    subprocess.run([sys.executable, script, "new", "old", "--page", page], check=True)
    marks[0] += "| job | s |\n|---|---|\n| b | 1,235 |\n| a | 0.500 |\n"
    marks[1] += "| work | b |\n|---|---|\n| seconds | 1,235 |\n| note | x\\|y |\n"
    assert page.read_text() == "\nWords.\n".join(marks)
    assert Path("shown.png").read_bytes() == b"a picture"

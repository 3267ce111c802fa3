"""The docs' commands run, their links lead somewhere, and they name every setting."""

import os
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

from conftest import ROOT
from dal.report.runs import flatten
from dal.settings import RunSettings

TUTORIAL = "docs/tutorial.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def test_the_tutorial(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    script = re.sub(r"(?m)^dal (fit|synth) .*", r"\g<0> tutor.effort=0.15", blocks(TUTORIAL, "sh"))
    subprocess.run(["sh", "-ec", script], check=True)
    exec(blocks(TUTORIAL, "python"), found := {})
    assert len(set(found["rows"])) == 20 and (found["std"] > 0).all()
    predicted = pd.read_csv("predicted.csv")
    subprocess.run([sys.executable, "measure.py", "predicted.csv"], check=True)
    truth = pd.read_csv("predicted.csv")["yield"]
    assert (predicted["prediction"] - truth).std() < truth.std() / 2
    assert len(pd.read_csv("shared.csv")) == 500 and "dal_predict" in Path("model.c").read_text()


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

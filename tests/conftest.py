import gc
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

os.environ["PANDAS_FUTURE_INFER_STRING"] = "1"  # as the command sets it, for pandas 2
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run side by side
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reports to its makers from its import on

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from dal.cli.main import main
from dal.measurements.opening import open_measurements
from dal.settings import DatasetSettings

gc.set_threshold(100_000)  # torch and pandas hold millions of objects, which each full pass visits
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

DATA = os.environ.get("DAL_DATA_DIR") and Path(os.environ["DAL_DATA_DIR"]).resolve()
ROOT = Path(__file__).parent.parent


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    """Each test has its own folder and cache, and no way to a network or to real data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DAL_OFFLINE", "1")
    monkeypatch.setenv("DAL_DATA_DIR", str(tmp_path / "no-data"))
    monkeypatch.setattr("dal.datasets.download._cache", lambda: tmp_path / "cache")
    monkeypatch.setattr("dal.features.embeddings.cache_folder", lambda: tmp_path / "embeddings")


@pytest.fixture(autouse=True)
def blank_plots(request, monkeypatch):
    """Drawing takes most of a tiny run's time, so only tests that ask for `drawn` get plots."""
    if "drawn" not in request.fixturenames:
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *args, **options: None)


@pytest.fixture
def drawn():
    """Plots are really drawn."""


@pytest.fixture
def local_ray(monkeypatch):
    """A second guard beside `confine_ray`, so that a fault there still lets Ray contact nothing."""
    Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray then stays on loopback


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def real_data(monkeypatch):
    if not DATA or not (DATA / "kegg.csv.gz").is_file():
        pytest.skip("DAL_DATA_DIR does not name a folder with the prepared data sets")
    monkeypatch.setenv("DAL_DATA_DIR", str(DATA))
    return DATA


@pytest.fixture
def dal(capsys):
    """The command, in this process. Words are split at spaces, unless given one by one."""

    def call(line, *words, status=0):
        capsys.readouterr()
        try:
            code = main([*line.split(), *map(str, words)])
        except SystemExit as stop:
            code = stop.code
        done = Done(code, *capsys.readouterr())
        assert status in (None, done.status), done.err
        return done

    return call


def spawn(line, *words, **options):
    command = [sys.executable, "-m", "dal", *line.split(), *map(str, words)]
    # A background job ignores Ctrl-C, and so would its children.
    options["preexec_fn"] = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def read_measurements(sources, targets, space=None):
    sources = sources if isinstance(sources, list | tuple) else [sources]
    candidates, *more = [space, *sources] if space else sources
    return open_measurements(candidates, more, DatasetSettings(target=targets))[2]


def without_times(folder):
    return pd.read_csv(Path(folder) / "metrics.csv").filter(regex="^(?!.*seconds)")


def designs(rows=300, seed=0):
    """Numbers, a category and empty cells, with `yield` a smooth function of them."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "heat": random.uniform(20, 90, rows).round(1),
            "hours": random.integers(1, 49, rows),
            "dose": random.lognormal(0, 1, rows).round(3),
            "solvent": random.choice(["water", "ethanol", "acetone"], rows),
        }
    )
    lift = frame["solvent"].map({"water": 0, "ethanol": 8, "acetone": -5}).astype(float)
    frame["yield"] = (50 + 0.4 * frame["heat"] + 3 * np.sqrt(frame["hours"]) + lift).round(2)
    frame.loc[::17, "dose"] = np.nan
    return frame


def noisy(frame):
    """Without noise, the Gaussian process would serve alone."""
    return frame.assign(
        **{"yield": frame["yield"] + np.random.default_rng(1).normal(size=len(frame))}
    )


def partly(frame, labelled=40):
    return frame.assign(**{"yield": frame["yield"].where(frame.index < labelled)})


def graded(rows=300, seed=0):
    """The same table with three classes as its target, about equal in size.

    The limits are fixed, so a class means the same in tables of any size and seed.
    """
    frame = designs(rows, seed)
    grade = pd.cut(frame["yield"], [-np.inf, 82, 92, np.inf], labels=["low", "mid", "high"])
    return frame.assign(**{"yield": grade.astype(str)})


@pytest.fixture
def browser(drawn):
    """Opens a page in Chromium, and checks that it needs no network and fits a phone."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("neither chromium nor google-chrome is on the PATH")
    from playwright.sync_api import sync_playwright

    flags = "--disable-background-networking --disable-component-update --disable-sync"
    with sync_playwright() as playwright:
        chrome = playwright.chromium.launch(executable_path=chromium, args=flags.split())

        def show(path):
            page, asked = chrome.new_page(), []
            page.on("request", lambda request: asked.append(request.url))
            page.goto(Path(path).resolve().as_uri())
            assert [url for url in asked if not url.startswith("data:")] == [page.url]
            assert all(page.evaluate("[...document.images].map(image => image.naturalWidth)"))
            for width in (1280, 380):
                page.set_viewport_size({"width": width, "height": 700})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
            return page

        yield show

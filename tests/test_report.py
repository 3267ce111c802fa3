"""The statistics against cases worked out here, and the page in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy_stats

from conftest import designs
from dal.report import active, claims, stats
from dal.report.runs import find_runs
from dal.report.stats import Estimate

TINY = "run experiment=active budget=smoke model.hidden=[8] dataset.rows=300"


def test_dolan_more_areas():
    errors = pd.DataFrame({"a": [1, 2, 3], "b": [2, 1, 12]})
    ratios = stats.performance_ratios(errors)
    assert ratios.to_dict("list") == {"a": [1, 2, 1], "b": [2, 1, 4]}
    # From tau 1 to 2, and from 2 to 4: a solves 2/3 and then all, and b 1/3 and then 2/3.
    assert stats.profile_shares(ratios).mean().tolist() == pytest.approx([5 / 6, 1 / 2])


def test_the_ratio_against_random_is_a_paired_t_interval():
    random, ours = np.array([10.0, 200, 30, 4]), np.array([8.0, 190, 20, 3.5])
    case = {"dataset": "d", "variant": "", "seed": 0, "repeat": range(4), "round": 1, "n_train": 9}
    metrics = pd.concat(
        [
            pd.DataFrame(case | {"strategy": s, "rmse": e})
            for s, e in (("random", random), ("a", ours))
        ]
    )
    found = stats.across_repeats(active.advantage(metrics[::-1], "rmse", "a", "random"))
    assert found[1:] == pytest.approx(
        scipy_stats.ttest_rel(np.log(random), np.log(ours)).confidence_interval()
    )


def test_labels_to_reach_an_error():
    curve = pd.Series([8.0, 4.0, 2.0], index=[100, 400, 1600])
    assert [stats.labels_to_reach(curve, e) for e in (9, 4 * 2**0.5, 1)] == pytest.approx(
        [100, 200, np.inf]
    )


def test_verdicts():
    values = (
        Estimate(2, 1.5, 2.5),
        Estimate(0.5, 0.2, 0.9),
        Estimate(1.5, 0.9, 2),
        Estimate(3, np.nan, np.nan),
    )
    assert [claims.verdict(value, 1) for value in values] == [
        "reproduced",
        "not reproduced",
        *["inconclusive"] * 2,
    ]
    assert claims.verdict(values[1], 1, below=True) == "reproduced"


def test_runs_pool_only_with_their_like_and_count_once(dal):
    dal(f"{TINY} out=r/a"), dal(f"{TINY} out=r/b"), dal(f"{TINY} train.lr=0.02 out=r/c")
    Path("r/broken").mkdir()
    Path("r/broken/run.json").write_text("{")
    joint, alone = dal("report r --out j").out, dal("report r/a").out
    assert "active train.lr=0.02" in joint and "broken is damaged" in joint
    assert alone.splitlines()[3] in joint
    verdicts = (
        claims.section(find_runs([Path("r")])[0], {"dolan_more": "dal: no data"}).tables[0].rows
    )
    assert verdicts["verdict"].str.startswith("not run").all() and "not run: no data" in set(
        verdicts["verdict"]
    )
    assert "no run" in dal("report j", status=2).err


def test_a_set_that_is_left_out_is_named(dal):
    done = dal(f"{TINY} experiment=dolan_more datasets=[ct,friedman] out=a")
    assert "Left out: ct" in done.out and "Left out: ct" in Path("a/report.html").read_text()


def test_the_page_in_a_browser(dal):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("neither chromium nor google-chrome is on the PATH")
    from playwright.sync_api import sync_playwright

    name = "<img src=x onerror=alert(1)> $a_$"
    designs().assign(**{name: None}).to_csv(f"{name}.csv", index=False)
    dal(f"{TINY} dataset=table dataset.target=yield out=a", f"dataset.path={name}.csv")
    flags = (
        "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=flags.split()).new_page()
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(Path("a/report.html").resolve().as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 2 and min(widths) > 500
        assert [url for url in asked if not url.startswith("data:")] == [page.url]
        assert page.locator("td").first.inner_text() == name
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380

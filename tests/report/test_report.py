"""The statistics against cases worked out here, and the page in a real browser."""

import json
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats as scipy_stats

from conftest import ROOT, designs
from dal import files
from dal.report import active, claims, parts, stats, tutor
from dal.report.runs import find_runs, pooled
from dal.report.stats import Estimate

TINY = "run experiment=active budget=smoke model.hidden=[8] dataset.rows=300"
RELEASED = ROOT / "tests/fixtures/released"


def rounds(errors, dataset="d", **columns):
    """Metrics of three rounds. `errors` has, by strategy, each repeat's error after round 0."""
    lines = [
        {"dataset": dataset, "strategy": strategy, "seed": 0, "repeat": repeat, "round": step}
        | {"n_train": 10 * (step + 1), "rmse": error if step else 50.0, "select_seconds": 1.0}
        for strategy, by_repeat in errors.items()
        for repeat, error in enumerate(by_repeat)
        for step in range(3)
    ]
    return pd.DataFrame(lines).assign(**columns)


def write_run(folder, metrics, experiment="active", **settings):
    """A finished run folder with these metrics, whose first strategy is the one under study."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    metrics.to_csv(folder / "metrics.csv", index=False)
    config = {"protocol": "active", "experiment": experiment, "budget": "laptop", "seed": 0}
    config |= {"repeats": 3, "active": {"rounds": 2}, "strategy": {"name": metrics.iloc[0, 1]}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config | settings))
    data = {name: {"shape": [9, 2], "sha256": "0" * 64} for name in metrics["dataset"]}
    record = {"format": 1, "status": "done", "data": data, "left_out": {}, "notices": []}
    record["tables"] = {"metrics.csv": files.digest(folder / "metrics.csv")}
    (folder / "run.json").write_text(json.dumps(record))
    return folder


def section_of(folder):
    with parts.house_style():
        return active.section(pooled(find_runs([folder])[0])[0])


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


@pytest.mark.parametrize(
    ("random", "budget", "measured", "verdict"),
    [
        ([1.9, 2, 2.1], "laptop", "2.00", "reproduced"),
        ([0.49, 0.5, 0.51], "laptop", "0.50", "not reproduced"),
        ([0.5, 2, 8], "laptop", "2.00", "inconclusive"),
        ([1.9, 2, 2.1], "smoke", "2.00", "inconclusive: budget=smoke trains next to nothing"),
    ],
)
def test_a_claim_goes_from_runs_to_its_verdict(random, budget, measured, verdict):
    metrics = rounds({"mcdue": [1, 1, 1], "random": random, "maxmin": [3, 3.1, 2.9]})
    metrics["maxae"] = 1 / metrics["rmse"]  # so that a claim which reads the wrong column fails
    folder = write_run("r", metrics, "kegg_mcdue", budget=budget)
    table = claims.section(find_runs([folder])[0], {}).tables[0].rows.set_index("claim")
    line = table[table["from"] == "MCDUE"].loc["lower RMSE than random"]
    assert (line["measured"].split()[0], line["verdict"]) == (measured, verdict)
    if budget == "laptop":
        assert table.loc["lower RMSE than max-min", "verdict"] == "reproduced"
        assert table.loc["lower MaxAE than max-min", "verdict"] == "not reproduced"


def write_tutor_run(experiment, accuracy, datasets="d"):
    """`accuracy` has, by model, that of each repeat. Each table is a tenth of a point harder."""
    lines = [
        {"dataset": dataset, "model": model, "seed": 0, "repeat": repeat}
        | {"test_accuracy": value - 0.001 * place}
        | {"params": 100 if model == "dnn3" else 500, "flops": 250 if model == "dnn3" else 1000}
        for place, dataset in enumerate(datasets)
        for model, values in accuracy.items()
        for repeat, value in enumerate(values)
    ]
    metrics = pd.DataFrame(lines)
    folder = write_run(f"r/{experiment}", metrics, experiment, protocol="tutor")
    details = metrics.query("model == 'dnn1'").assign(shared=lambda own: own["test_accuracy"])
    columns = ["dataset", "seed", "repeat", "shared"]
    details[columns].assign(labelled=1000).to_csv(folder / "details.csv", index=False)


ACCURACY = {"dnn1": [0.80, 0.70, 0.90], "dnn2": [0.83, 0.731, 0.929], "dnn3": [0.83, 0.73, 0.93]}


def claims_of(folder):
    section = claims.section(find_runs([Path(folder)])[0], {}, claims.PAPERS + claims.OURS)
    return section.tables[0].rows.set_index("claim")


def test_a_claim_of_points_is_held_to_its_own_bar_and_a_set_size_is_not_judged():
    write_tutor_run("tutor_table", ACCURACY), write_tutor_run("plus_table", ACCURACY)
    table = claims_of("r")
    verdicts = table["verdict"]
    assert verdicts["DNN 2 gains 2.6 points"] == "reproduced"
    assert verdicts["DNN 3 gains 3.4 points"] == "not reproduced"
    assert verdicts["with 10 times fewer parameters"] == "not reproduced"
    for claim, value in {
        "4.7 times fewer parameters": "5.00",
        "4.3 times fewer FLOPs": "4.00",
    }.items():
        assert verdicts[claim] == "not tested: growth.keep sets it"
        assert table.loc[claim, "measured"].startswith(value)


def test_convergence_compares_the_same_repeat_of_two_runs():
    write_tutor_run("tutor_longer", {"dnn1": [0.802], "dnn2": [0.86], "dnn3": [0.83]}, "abc")
    assert (
        "no run of experiment=tutor_table" in claims_of("r").loc["DNN 1 has converged", "verdict"]
    )
    write_tutor_run("tutor_table", ACCURACY, "abcd")
    table = claims_of("r")
    lines = table.loc[[f"DNN {n} has converged" for n in (1, 2)]]
    assert lines["measured"].str[:4].tolist() == ["0.20", "3.00"]
    assert lines["verdict"].tolist() == ["reproduced", "not reproduced"]
    assert table.loc["DNN 2 gains 2.6 points, trained longer", "measured"].startswith("5.80")


@pytest.mark.parametrize(("worth", "found"), [(0.2, 0.2), (1, 1), (3, 3), (12, 12), (40, 16)])
def test_the_need_for_data_comes_out_on_either_side_of_one(worth, found):
    """Errors fall as a power of the labels, and one of the model's is worth several of DNN 1's."""
    labels = 4000 // 2 ** np.arange(5)
    metrics = pd.concat(
        pd.DataFrame({"labelled": labels, "test_accuracy": 1 - (factor * labels) ** -0.3}).assign(
            dataset="d", model=model
        )
        for model, factor in {"dnn1": 1, "dnn3": worth}.items()
    )
    assert tutor.data_need(metrics, "dnn3")["d"] == pytest.approx(found)


def test_a_lucky_dip_is_pooled_with_its_neighbour():
    curve = stats.never_rising(pd.Series({400: 0.1, 100: 0.2, 200: 0.4}))
    assert curve.to_dict() == pytest.approx({100: 0.3, 200: 0.3, 400: 0.1})


def test_every_baseline_is_drawn_with_its_own_marker_dash_and_readable_name():
    names = ["best", "random", "mcdue", "maxmin", "lcmd", "bait", "mine"]
    folder = write_run("r", rounds({name: [1 + i] * 3 for i, name in enumerate(names)}))
    curves, ratios = (plot.figure for plot in section_of(folder).plots)
    readable = ["dal (default)", "Random", "MCDUE", "Max-min", "LCMD", "BAIT", "mine"]
    assert [text.get_text() for text in curves.legends[0].texts] == readable
    assert [text.get_text() for text in ratios.legends[0].texts] == readable[1:]
    ends = [line.get_ydata()[-1] for line in ratios.axes[0].lines[:6]]
    assert ends == pytest.approx([2, 3, 4, 5, 6, 7])
    assert len({line.get_marker() for line in curves.axes[0].lines}) == len(names)
    assert len({style["linestyle"] for style in parts.styles(names).values()}) == len(names)


def test_plots_embed_no_type_3_font_and_leave_the_callers_settings(dal, drawn):
    write_run("r", rounds({"best": [1, 2, 3]}))
    with matplotlib.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        before = dict(matplotlib.rcParams.copy())
        dal("report r")
        assert dict(matplotlib.rcParams.copy()) == before
    pdf = Path("r/plots/learning_curves.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_the_error_estimate_and_the_coverage_are_judged():
    metrics = rounds({"best": [2, 2], "random": [4, 4]}, train_seconds=0.1, train_steps=np.nan)
    factors = np.tile([1.49, 1 / 1.51, 1 / 1.49, 1.51, 1, 1], 2)
    metrics["estimated_error"] = metrics["rmse"] * factors
    metrics["coverage"] = metrics["n_train"].map({10: 0.0, 20: 0.8, 30: 0.9})
    many = pd.concat(metrics.assign(dataset=name) for name in "abcde")
    section = section_of(write_run("r", many))
    tables = {table.name: table.rows for table in section.tables}
    assert tables["trust"].iloc[-2].tolist() == ["all", "best", "67%", "1.00", "85.0%"]
    assert "train_steps" not in tables["costs"]
    assert [len(plot.figure.axes) for plot in section.plots] == [5, 5]


@pytest.mark.parametrize("name", ["report.html", "tables/summary.csv", "plots/ratios_d.pdf"])
def test_a_report_replaces_no_file_of_the_users(dal, name):
    write_run("r", rounds({"best": [1, 2], "random": [2, 3]}))
    files.write(own := Path("out", name), "mine")
    assert f"{own} is not a file that dal wrote" in dal("report r --out out", status=2).err
    assert [path for path in Path("out").rglob("*") if path.is_file()] == [own]
    own.unlink()
    dal("report r --out out")
    write_run("r/more", rounds({"best": [5, 6], "random": [2, 3]}, "e"))
    dal("report r --out out")  # our own files give way
    assert "all," in Path("out/tables/summary.csv").read_text()
    own.write_text("edited")
    dal("report r --out out", status=2)
    assert own.read_text() == "edited"


def test_a_report_of_the_release_is_replaced(dal):
    shutil.copytree(RELEASED / "finished-active", "r")
    files.write(Path("r/report.html"), "<!doctype html>\n<head><title>dal report</title>")
    files.write(Path("r/tables/summary.csv"), "old")
    dal("report r")
    assert "1.919" in Path("r/tables/summary.csv").read_text()


@pytest.mark.parametrize("run", ["recent", "finished-active", "finished-tutor"])
def test_a_finished_run_whose_metrics_are_cut_anywhere_or_gone_is_damaged(dal, run):
    if run == "recent":
        write_run("r", rounds({"best": [1, 2]}))
    else:
        shutil.copytree(RELEASED / run, "r")
    path = Path("r/metrics.csv")
    whole = path.read_bytes()
    line_ends = [at + 1 for at, byte in enumerate(whole[:-1]) if byte == ord("\n")]
    for length in [0, len(whole) - 2, *line_ends]:
        path.write_bytes(whole[:length])
        assert "is damaged" in dal("report r", status=2).err, length
    path.unlink()
    assert "is damaged: metrics.csv is gone" in dal("report r", status=2).err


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


def test_the_page_in_a_browser(dal, browser):
    name = "<img src=x onerror=alert(1)> $a_$"
    designs().assign(**{name: None}).to_csv(f"{name}.csv", index=False)
    dal(f"{TINY} dataset=table dataset.target=yield out=a", f"dataset.path={name}.csv")
    page = browser("a/report.html")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 2 and min(widths) > 500
    assert page.locator("td").first.inner_text() == name

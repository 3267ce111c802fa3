"""Whole commands: their time beside the released commit, their memory, and busy workers."""

import json
import os
import sys

import numpy as np
import pandas as pd
from few_labels import rmse
from harness import command_cost, released, show
from networks import TRIES

import dal
from dal.datasets.loading import load_dataset
from dal.files import write
from dal.settings import DatasetSettings

SLEEPER = """\
import json, random, sys, time
row, began = json.load(sys.stdin), time.time()
time.sleep(random.Random(str(row)).uniform(5, 15))
print(began, time.time(), file=open(sys.argv[1], "a"))
print(sum((value - 0.3) ** 2 for value in row.values()))
"""


def made_up_table(rows, columns, labels, noise=0.0):
    random = np.random.default_rng(0)
    x = random.random((rows, columns)).round(4)
    table = pd.DataFrame(x).add_prefix("x").eval("y = sin(3 * x0) + x1 * x2 + exp(x3)")
    return table.assign(y=table["y"][:labels] + random.normal(0, noise, labels)), table["y"]


def beside_released(options):
    """The least of three tries, by turns."""
    options.out.mkdir(parents=True, exist_ok=True)
    path, lines = options.out / "table.csv", []
    small = made_up_table(2050, 8, 50)[0]
    exact, noisy = (made_up_table(101_000, 20, 1000, noise)[0] for noise in (0.0, 0.1))
    sgemm = load_dataset(DatasetSettings("sgemm"))
    real = sgemm.features.assign(y=sgemm.labels).sample(101_000, random_state=0)
    jobs = {
        "`suggest`, 50 labels and 2,000 candidates": ("suggest", small),
        "`fit`, the same": ("fit", small),
        "`suggest`, 1,000 exact labels and 100,000 candidates": ("suggest", exact),
        "the same, with noise on the labels": ("suggest", noisy),
        "the same, on sgemm": ("suggest", real.assign(y=real["y"].iloc[:1000])),
    }
    for work, (verb, table) in jobs.items():
        table.to_csv(path, index=False)
        seconds = {"now": [], "released": []}
        for version in list(seconds) * TRIES:
            out = options.out / f"{verb}-{version}{'.csv' * (verb == 'suggest')}"
            words = [verb, path, "--target", "y", "--out", out, "--force"]
            environment = released(options) if version == "released" else os.environ
            count = ["--count", 10] * (verb == "suggest")
            seconds[version].append(command_cost(*words, *count, environment=environment)[0])
        lines.append({"work": work} | {k: min(v) for k, v in seconds.items()})
    show(options, "commands", pd.DataFrame(lines).eval("times_faster = released / now"))
    table, truth = made_up_table(2080, 4, 80)
    predicted = dal.Campaign(table, target="y").fit().predict(table[80:])["prediction"]
    share = rmse(predicted, truth[80:]) / truth.std()
    show(options, "smooth_fit", pd.DataFrame({"RMSE over the target's deviation": [share]}))


def library(options):
    """A goal, with 2,000 labels and up to a million candidates of ten columns."""
    options.out.mkdir(parents=True, exist_ok=True)
    path, out, lines = options.out / "library.csv", options.out / "screened.csv", []
    for rows in (100_000, 1_000_000):
        made_up_table(rows, 10, 2000)[0].to_csv(path, index=False)
        words = ["suggest", path, "--maximize", "y", "--count", 96, "--out", out, "--force"]
        lines.append((rows, *command_cost(*words)))
    show(options, "library", pd.DataFrame(lines, columns=["rows", "seconds", "MB"]))


def workers(options):
    """120 runs of 5 to 15 s on eight workers, from the first start to the last."""
    space, program, times = (options.out / name for name in ("space.yaml", "sleep.py", "times"))
    write(space, json.dumps({"inputs": {name: {"min": 0, "max": 1} for name in "abcdef"}}))
    write(program, SLEEPER)
    words = ["--minimize", "y", "--budget", 120, "--jobs", 8, "--out", options.out / "loop.csv"]
    command_cost("loop", space, *words, "--command", f"{sys.executable} -S {program} {times}")
    starts, ends = np.loadtxt(times).T
    busy = (ends.clip(max=starts.max()) - starts).sum() / (8 * np.ptp(starts))
    whole = (ends - starts).sum() / (8 * (ends.max() - starts.min()))
    show(options, "workers", pd.DataFrame({"busy": [busy], "with the last runs' tail": [whole]}))

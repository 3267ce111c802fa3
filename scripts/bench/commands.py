"""Whole commands: their time, their memory, and busy workers."""

import json
import sys
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from harness import command_cost, one_thread, show
from networks import stopwatch

import dal
from dal.files import write

FORMULA, NOISE = "sin(3 * x0) + x1 * x2 + exp(x3)", 0.1
RANGES = {f"x{index}": {"min": 0, "max": 1} for index in range(10)}
SLEEPER = """\
import json, random, sys, time
row, began = json.load(sys.stdin), time.time()
time.sleep(random.Random(str(row)).uniform(5, 15))
print(began, time.time(), file=open(sys.argv[1], "a"))
print(sum((value - 0.3) ** 2 for value in row.values()))
"""


def made_up_table(rows, columns, labels):
    random = np.random.default_rng(0)
    x = random.random((rows, columns)).round(4)
    table = pd.DataFrame(x).add_prefix("x").eval(f"y = {FORMULA}")
    return table.assign(y=table["y"][:labels])


def library(options):
    """A goal, with 2,000 labels and up to a million candidates of ten columns."""
    options.out.mkdir(parents=True, exist_ok=True)
    path, out, lines = options.out / "library.csv", options.out / "screened.csv", []
    for rows in (100_000, 1_000_000):
        made_up_table(rows, 10, 2000).to_csv(path, index=False)
        words = ["suggest", path, "--maximize", "y", "--count", 96, "--out", out, "--force"]
        lines.append((rows, *command_cost(*words)))
    show(options, "library", pd.DataFrame(lines, columns=["rows", "seconds", "MB"]))


def large_batch(options):
    """5,000 picks in ten ranges, from 60 labels."""
    space, known, out = (options.out / name for name in ("space.yaml", "known.csv", "picks.csv"))
    write(space, json.dumps({"inputs": RANGES}))
    made_up_table(60, len(RANGES), 60).to_csv(known, index=False)
    words = ["suggest", space, known, "--count", 5000, "--out", out, "--force"]
    lines = [(aim, *command_cost(*words, f"--{aim}", "y")) for aim in ("maximize", "target")]
    show(options, "large_batch", pd.DataFrame(lines, columns=["aim", "seconds", "MB"]))


def loop_time(options):
    """A loop's seconds for each run, over a tenth more labels, with the fit that they take."""
    random, lines = np.random.default_rng(1), []

    def measure(row):
        return pd.eval(FORMULA, resolvers=[row]) + random.normal(0, NOISE)

    for aim, labels in product(("maximize", "target"), (50, 100, 190, 260, 500, 1000, 1800)):
        known = made_up_table(labels, len(RANGES), labels)
        known["y"] += random.normal(0, NOISE, labels)
        campaign = dal.Campaign(dal.SearchSpace(RANGES), known, **{aim: "y"})
        with one_thread():
            seconds, runs = stopwatch(partial(campaign.run, measure, labels // 10))
        lines.append((aim, labels, seconds / len(runs)))
    table = pd.DataFrame(lines, columns=["aim", "labels", "seconds"])
    show(options, "loop_time", table.pivot_table("seconds", "labels", "aim").reset_index())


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

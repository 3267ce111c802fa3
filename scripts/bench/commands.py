"""Whole commands: their time, their memory, and busy workers."""

import json
import sys

import numpy as np
import pandas as pd
from harness import command_cost, show

from dal.files import write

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
    table = pd.DataFrame(x).add_prefix("x").eval("y = sin(3 * x0) + x1 * x2 + exp(x3)")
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

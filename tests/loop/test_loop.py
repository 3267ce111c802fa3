"""`dal loop` and `Campaign.run`: budgets, failures and kills."""

import errno
import json
import os
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from conftest import spawn
from dal import Campaign, DalError, SearchSpace

ODD = "a b; touch ran $(touch ran) 'x"
SOLVER = """\
import json, os, sys, time
row = json.load(sys.stdin)
assert [str(row["x"]), row["kind"]] == sys.argv[1:]
with open("calls", "a") as calls:
    print(json.dumps([os.getpid(), row["x"]]), file=calls)
print("meshing")
{}
print((row["x"] - 3) ** 2)
"""
LINE = "loop s.yaml --minimize y --out runs.csv"
COMMAND = ("--command", f"{sys.executable} -S solver.py {{x}} {{kind}}")


def solver(body=""):
    Path("solver.py").write_text(SOLVER.format(body))
    inputs = {"x": {"min": 0, "max": 10}, "kind": [ODD, "plain"]}
    Path("s.yaml").write_text(json.dumps({"inputs": inputs}))


def calls():
    path = Path("calls")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(pid):
    state = Path(f"/proc/{pid}/stat")
    return not state.exists() or ") Z " in state.read_text()


def campaign():
    return Campaign(SearchSpace({"x": {"min": 0, "max": 10}}), minimize="y")


def test_values_stay_whole_and_a_larger_budget_goes_on(dal):
    solver()
    dal(f"{LINE} --budget 8 --jobs 2", *COMMAND)
    assert "Best so far" in dal(f"{LINE} --budget 14", *COMMAND).out
    runs = pd.read_csv("runs.csv")
    assert len(runs) == len(calls()) == 14 and set(runs["status"]) == {"done"}
    assert ODD in set(runs["kind"]) and not Path("ran").exists() and runs["y"].min() < 0.01
    assert "14 rows are labelled" in dal("suggest s.yaml runs.csv --minimize y --out b.csv").out


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("sys.exit(3)", "status 3"),
        ("time.sleep(60)", "timed out"),
        ("print('nan'); sys.exit()", "is nan"),
        ("sys.exit()", "'meshing', is neither"),
    ],
)
def test_a_program_that_always_fails_is_stopped_and_shown(dal, body, fault):
    solver(body)
    timeout = 1 if "sleep" in body else 60
    done = dal(f"{LINE} --budget 50 --jobs 6 --timeout {timeout}", *COMMAND, status=2)
    assert "all failed" in done.err and fault in done.err
    assert len(calls()) < 13 and all(is_gone(pid) for pid, _ in calls())
    assert fault in Path("runs.csv.logs/1.log").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_kills_repeat_only_the_runs_under_way(dal):
    solver("time.sleep(0.15)")
    line, moments = f"{LINE} --budget 24 --jobs 2", random.Random(0)
    for kill in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        goal, loop = len(calls()) + moments.randint(2, 5), spawn(line, *COMMAND)
        wait_for(lambda goal=goal: len(calls()) >= goal)
        if kill == signal.SIGINT:
            os.kill(loop.pid, signal.SIGSTOP)
            assert "Another loop" in dal(line, *COMMAND, status=2).err
            os.kill(loop.pid, signal.SIGCONT)
        time.sleep(moments.uniform(0, 0.3))
        loop.send_signal(kill)
        assert "Traceback" not in loop.communicate()[1]
        assert kill == signal.SIGKILL or all(is_gone(pid) for pid, _ in calls())
    dal(line, *COMMAND)
    runs = pd.read_csv("runs.csv")
    assert len(runs) == 24 and len(calls()) <= 24 + 3 * 2 and set(runs["status"]) == {"done"}
    assert runs["y"].tolist() == pytest.approx(((runs["x"] - 3) ** 2).tolist())


def test_an_output_that_cannot_be_written_loses_no_result(monkeypatch):
    seen = []

    def measure(row):
        seen.append(row["x"])
        return row["x"]

    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(DalError, match="No space"):
        patch.setattr("dal.loop.table_file.write_like", full)
        campaign().run(measure, 4, out="runs.csv")
    campaign().run(measure, 5, out="runs.csv")
    assert pd.read_csv("runs.csv")["y"].tolist() == seen and len(seen) == 5


def test_a_new_run_starts_while_another_is_under_way():
    started, last = [], threading.Event()

    def measure(row):
        started.append(row["x"])
        if len(started) == 8:
            last.set()
        return row["x"] if row["x"] != started[0] or last.wait(60) else None

    with ThreadPoolExecutor(2) as pool:
        runs = campaign().run(measure, 8, 2, executor=pool)
    assert set(runs["status"]) == {"done"} and runs["x"].is_unique


@pytest.mark.parametrize("out", [None, "runs.csv"])
def test_a_run_that_equals_an_earlier_line_counts_as_a_replicate(out):
    """Each sitting makes one run, so with `out` every one begins from the file."""
    known = pd.DataFrame({"x": [n / 2 for n in range(21)]}).eval("y = (x - 3) ** 2 / 10")
    known.loc[16, "y"], space = -40, SearchSpace({"x": {"min": 0, "max": 10, "step": 0.25}})
    learner, seen = Campaign(space, known, minimize="y"), []

    def measure(row):
        seen.append(row["x"])
        return -40 if row["x"] == 8 else (row["x"] - 3) ** 2 / 10

    for budget in range(1, 4):
        learner = Campaign(space, known, minimize="y") if out else learner
        learner.run(measure, budget if out else 1, out=out)
    assert seen.count(8) == 1 and len(learner.measurements.measured) == 24

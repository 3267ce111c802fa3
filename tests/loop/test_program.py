"""What a program is given, what is made of its output, and how it is ended."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from dal import Campaign, DalError, SearchSpace
from dal.loop.outcome import ExecutorError, Outcome, Targets
from dal.loop.program import Program, Row

PYTHON = f"{shlex.quote(sys.executable)} -S"
ECHO = """\
import sys
print(sys.argv[1:], sys.stdin.read().strip(), sep="\\t", file=open("got", "a"))
print(1)
"""


def campaign(**problem):
    space = SearchSpace({"x": {"min": 0, "max": 10}})
    return Campaign(space, strategy="random", **(problem or {"minimize": "y"}))


def script(body, timeout=None):
    Path("p.py").write_text(body)
    return Program.of(f"{PYTHON} p.py", [], timeout)(Row({}, {}))


def received(dal, source, names, budget):
    Path("echo.py").write_text(ECHO)
    command = f"{PYTHON} echo.py " + " ".join(f"{{{name}}}" for name in names)
    dal(f"loop {source} --target y --budget {budget} --out runs.csv --command", command)
    return dict(line.split("\t") for line in Path("got").read_text().splitlines())


def test_a_program_gets_a_tables_cells_as_typed(dal):
    Path("t.csv").write_text(
        "face,n,dose,mix,y\n010,4,2.50,1:10,\n210,,30,2:10,\n002,6,1e-3,3:10,\n"
    )
    assert received(dal, "t.csv", ["face", "n", "dose", "mix"], 3) == {
        "['010', '4', '2.50', '1:10']": '{"face": "010", "n": 4, "dose": 2.5, "mix": "1:10"}',
        "['210', '', '30', '2:10']": '{"face": "210", "n": null, "dose": 30, "mix": "2:10"}',
        "['002', '6', '1e-3', '3:10']": '{"face": "002", "n": 6, "dose": 0.001, "mix": "3:10"}',
    }


def test_a_number_that_no_program_could_read_is_passed_plainly(dal):
    Path("t.csv").write_text("dose;load;y\n2,5;35%;\n4;40%;\n")
    assert set(received(dal, "t.csv", ["dose", "load"], 2)) == {"['2.5', '35']", "['4', '40']"}


def test_a_program_gets_a_spaces_values_as_typed(dal):
    Path("s.yaml").write_text("inputs: {gap: [0.5, 2], face: [012], n: [7]}")
    assert received(dal, "s.yaml", ["gap", "face", "n"], 2) == {
        "['0.5', '012', '7']": '{"gap": 0.5, "face": "012", "n": 7}',
        "['2', '012', '7']": '{"gap": 2, "face": "012", "n": 7}',
    }


@pytest.mark.parametrize(
    ("value", "labels", "fault"),
    [
        ({"Y": 9, "y": 1, " y": 8}, {"y": 1}, None),
        ({"Y ": 2}, {"y": 2}, None),
        ({"Y": 1, "Y ": 2}, {}, "could be meant"),
        (-1e30, {"y": -1e30}, None),
        (-3e38, {}, "no measurement"),
        ({"y": 10**400}, {}, "no number"),
    ],
)
def test_which_output_is_the_label(value, labels, fault):
    reading = Targets(["y"], [], ["y"]).read(Outcome(value))
    assert reading.labels == labels and (fault in reading.fault if fault else not reading.fault)


def test_every_output_is_kept_and_none_is_an_input():
    def measure(row):
        clashing = {"x": row["x"], "X": -1, "status": "failed", "row": "a"}
        return clashing | {"y": 1.5, "p": np.arange(2), "field": [7] * 999, "said": "a\nb"}

    (learner := campaign()).run(measure, 2, out="runs.csv")
    assert pd.read_csv("runs.csv").iloc[1, 1:].to_dict() == {
        **{"y": 1.5, "status": "done", "X (output)": -1, "status (output)": "failed"},
        **{"row (output)": "a", "p": "[0, 1]", "field": "see 2.log", "said": '"a\\nb"'},
    }
    assert json.dumps([7] * 999) in Path("runs.csv.logs/2.log").read_text()
    for reader in (learner, Campaign("runs.csv", minimize="y")):
        assert list(reader.measurements.inputs) == ["x"] and len(reader.measurements.measured) == 2


def test_a_huge_result_fails_its_run_and_not_the_loop():
    results = iter([1.0, 5e35, 2.0])
    campaign().run(lambda row: next(results), 2, out="runs.csv")
    runs = campaign().run(lambda row: next(results), 3, out="runs.csv")
    assert runs["status"].tolist() == ["done", "failed", "done"]


def test_a_long_last_line_is_read_or_its_limit_is_named(monkeypatch):
    body = "import json; print('-' * 3_000_000); print(json.dumps({'y': 4, 'p': [0.5] * 400_000}))"
    outcome = script(body)
    assert outcome.value["y"] == 4 and json.dumps(outcome.value) in outcome.log
    monkeypatch.setattr("dal.loop.process.KEPT_BYTES", 1000)
    assert "past the limit" in script("print('0' * 2000 + '1')").fault


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_a_timeout_ends_descendants_in_other_sessions():
    body = """\
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
for orphan in (False, True):
    if not os.fork():
        os.setsid()
        if orphan and os.fork():
            os._exit(0)
        print(os.getpid(), file=open("pids", "a"), flush=True)
        break
time.sleep(60)
"""
    assert "timed out" in script(body, timeout=1).fault
    pids = list(map(int, Path("pids").read_text().split()))
    left = [own for own in psutil.process_iter(["status"]) if own.pid in pids]
    assert len(pids) == 2 and all(own.info["status"] == "zombie" for own in left)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
def test_a_crash_is_a_failure_and_a_request_to_end_is_not():
    assert "signal 9" in script("import os; os.kill(os.getpid(), 9)").fault
    with pytest.raises(ExecutorError, match="SIGTERM"):
        script("import os; os.kill(os.getpid(), 15)")


def test_windows_keeps_ctrl_c_and_shell_syntax_from_a_program(monkeypatch):
    seen = {}

    def start(self, arguments, **options):
        seen.update(options, arguments=arguments)
        raise OSError("not here")

    row = Row({"tag": "a&b", "n": 3}, {"tag": "a&b", "n": "3"})
    monkeypatch.setattr("subprocess.Popen.__init__", start)
    monkeypatch.setattr("subprocess.CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr("sys.platform", "win32")
    with pytest.raises(ExecutorError, match=r"Take \{tag\} out"):
        Program.of("run.BAT {n} {tag}", ["tag", "n"])(row)
    assert not seen
    with pytest.raises(ExecutorError, match="not here"):
        Program.of("run.BAT {n}", ["tag", "n"])(row)
    assert seen["arguments"] == ["run.BAT", "3"] and seen["creationflags"] == 512


@pytest.mark.parametrize(
    ("wrong", "advice", "followed", "arguments"),
    [
        ("{python} p.py {other}", "double them", "{python} p.py {{other}}", ["{other}"]),
        ("{python} p.py > log", "in quotes", "{python} p.py '>' log", [">", "log"]),
        ("p.py 1", "interpreter first", "{python} p.py 1", ["1"]),
    ],
)
def test_advice_on_a_command_works(wrong, advice, followed, arguments):
    Path("p.py").write_text("import json, sys; print(json.dumps({'got': sys.argv[1:]}))")
    with pytest.raises(DalError, match=advice):
        Program.of(wrong.replace("{python}", PYTHON), ["x"]).check_exists()
    program = Program.of(followed.replace("{python}", PYTHON), ["x"])
    assert program(Row({"x": 1}, {"x": "1"})).value == {"got": arguments}


def test_advice_when_all_runs_fail_works():
    with pytest.raises(DalError, match=r"(?s)set the task to classification.*delete runs.csv"):
        campaign(target="y").run(lambda row: "stable", 1, out="runs.csv")
    Path("runs.csv").unlink()
    runs = campaign(target="y", task="classification").run(lambda row: "stable", 1, out="runs.csv")
    assert runs[["y", "status"]].to_numpy().tolist() == [["stable", "done"]]
    with pytest.raises(DalError, match=r"no number\."):  # a goal cannot be a class
        campaign().run(lambda row: "stable", 1)

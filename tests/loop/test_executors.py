"""Where runs go. A run that the machinery loses is tried again, and is never a result."""

import os
import pickle
import sys
from concurrent.futures import Executor, Future
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

from conftest import spawn
from dal import Campaign, DalError, SearchSpace
from dal.loop.executors import engine
from dal.loop.outcome import ExecutorError, Outcome
from dal.loop.program import Program, Row

ROW = Row({"x": 1}, {"x": "1"})


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("dal.loop.driver.PAUSES", (0, 0))


def campaign(values=(1, 2, 3, 4)):
    return Campaign(SearchSpace({"x": list(values)}), minimize="y", strategy="random")


class Losing(Executor):
    """Loses the jobs with these numbers, in one of three ways."""

    def __init__(self, way, numbers):
        self.way, self.numbers, self.rows = way, numbers, []

    def submit(self, attempt, function, row):
        self.rows.append(row["x"])
        future = Future()
        if len(self.rows) not in self.numbers:
            future.set_result(attempt(function, row))
        elif self.way == "refused":
            raise RuntimeError("the queue is full")
        elif self.way == "cancelled":
            future.cancel()
        else:
            future.set_exception(EOFError("no reply"))
        return future


@pytest.mark.parametrize("way", ["refused", "cancelled", "died"])
def test_a_lost_run_is_tried_again_and_then_stops_the_loop(way):
    executor, learner = Losing(way, {2, 3, 5, 6, 7}), campaign()
    with pytest.raises(DalError, match="lost 3 times"):
        learner.run(lambda row: row["x"], 3, executor=executor, out="runs.csv")
    first, second, third = dict.fromkeys(executor.rows)
    assert executor.rows == [first, *[second] * 3, *[third] * 3]
    assert pd.read_csv("runs.csv")["y"].tolist() == [first, second]
    assert not len(learner.measurements.failed)
    runs = campaign().run(lambda row: row["x"], 3, out="runs.csv")
    assert runs["status"].tolist() == ["done"] * 3


def test_the_last_row_of_a_space_is_tried_again_too():
    runs = campaign([1, 2]).run(lambda row: row["x"], 5, 3, executor=Losing("died", {2, 3}))
    assert sorted(runs["y"]) == [1, 2]


def test_a_program_that_cannot_be_started_is_no_result(dal):
    Path("s.yaml").write_text("inputs: {x: [1, 2]}")
    Path("solver").write_text("#!/no/such/interpreter\n")
    Path("solver").chmod(0o755)
    done = dal("loop s.yaml --minimize y --budget 2 --out runs.csv --command ./solver", status=2)
    assert "could not be started" in done.err and not Path("runs.csv").exists()


@pytest.fixture
def slurm(monkeypatch):
    """Stand-ins for Slurm's commands. `sacct` gives the states of a file, one for each call."""
    pytest.importorskip("submitit")
    from submitit.core.core import InfoWatcher, Job

    commands = {
        "srun": "",
        "sbatch": "test -e states || { echo no such partition >&2; exit 1; }; echo job 7",
        "scancel": "echo $1 >> cancelled",
        "sacct": "state=$(head -1 states); tail -n +2 states > rest; mv rest states\n"
        'test "$state" = COMPLETED && cp result logs/slurm/7_0_result.pkl\n'
        'printf "JobID|State\\n7|${state:-FAILED}\\n"',
    }
    for name, body in commands.items():
        Path(name).write_text(f"#!/bin/sh\n{body}\n")
        Path(name).chmod(0o755)
    Path("result").write_bytes(pickle.dumps(("success", Outcome(2.5))))
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    monkeypatch.setattr("dal.loop.executors.POLL_SECONDS", 0)
    monkeypatch.setattr(Job, "_results_timeout_s", 0)
    monkeypatch.setattr(
        InfoWatcher, "update_if_long_enough", lambda self, mode: mode == "cache" or self.update()
    )

    def run(*states):
        if states:
            Path("states").write_text("\n".join(states) + "\n")
        with engine("slurm", Program.of("true", []), 1, {}, Path("logs")) as (function, _):
            return function(ROW)

    return run


def test_a_suspended_job_is_waited_for(slurm):
    assert slurm("PENDING", *["SUSPENDED"] * 4, "RUNNING", "COMPLETED").value == 2.5
    assert not Path("cancelled").exists()


@pytest.mark.parametrize("state", ["PREEMPTED", "NODE_FAIL", "CANCELLED by 0"])
def test_a_job_that_slurm_ends_is_lost(slurm, state):
    with pytest.raises(ExecutorError, match=state):
        slurm("RUNNING", *[state] * 9)
    assert Path("cancelled").read_text() == "7\n"


def test_a_job_that_slurm_refuses_is_lost(slurm):
    with pytest.raises(ExecutorError, match="no such partition"):
        slurm()


def test_a_job_of_several_tasks_runs_the_program_once():
    pytest.importorskip("submitit")
    program = Program.of("sh -c 'echo {x} >> calls; echo 4'", ["x"])
    options = {"cluster": "local", "tasks_per_node": 2}
    with engine("slurm", program, 1, options, Path("logs")) as (function, _):
        assert function(ROW).value == 4 and Path("calls").read_text() == "1\n"


@pytest.fixture
def ray_started(monkeypatch):
    """In place of `ray.init`, notes what Ray would start and ask. Nothing is started or sent."""
    ray = pytest.importorskip("ray")
    from ray._private import node, ray_constants, services
    from ray._private.accelerators import tpu

    for owner, name in [
        (node.Node, "start_api_server"),
        (tpu, "_get_tpu_metadata"),
        (ray_constants, "ENABLE_RAY_CLUSTER"),
    ]:
        monkeypatch.setattr(owner, name, getattr(owner, name))  # to be put back
    for name in ("RAY_ADDRESS", "RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"):
        monkeypatch.setenv(name, "")  # likewise
        monkeypatch.delenv(name)
    found, outside = {}, Mock(return_value=(None, None))
    monkeypatch.setattr(services, "start_api_server", outside)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", outside)
    monkeypatch.setattr("requests.get", outside)

    def init(address=None, **options):
        found["address"] = address or os.environ.get("RAY_ADDRESS")
        if found["address"] in (None, "local"):
            head = Mock(all_processes={}, get_log_file_names=lambda *args, **more: ("", ""))
            node.Node.start_api_server(head, include_dashboard=False, raise_on_failure=False)
            tpu.TPUAcceleratorManager.get_current_node_tpu_name()
            services.get_node_ip_address()
        found.update(contacts=outside.call_count, usage=os.environ["RAY_USAGE_STATS_ENABLED"])
        raise OSError("Ray is not started")

    monkeypatch.setattr(ray, "init", init)
    return found


@pytest.mark.parametrize("address", [None, "head.invalid:6379"])
@pytest.mark.parametrize(
    "line",
    [
        "loop s.yaml --minimize y --budget 1 --out runs.csv --command true --executor ray",
        "run -m seed=0,1 out=sweep hydra/launcher=ray",
    ],
)
def test_ray_contacts_only_the_address_that_was_given(dal, ray_started, line, address):
    Path("s.yaml").write_text("inputs: {x: [1, 2]}")
    os.environ.update({"RAY_ADDRESS": address} if address else {})
    assert "Ray is not started" in dal(line, status=2).err
    assert ray_started == {"address": address or "local", "contacts": 0, "usage": "0"}


def test_runs_go_to_ray(local_ray):
    pytest.importorskip("ray")
    Path("t.csv").write_text("x,y\n1.50,\n2.50,\n")
    command = f'{sys.executable} -S -c "import sys; print(len(sys.argv[1]))" {{x}}'
    line = "loop t.csv --minimize y --out runs.csv --budget 2 --jobs 2 --executor ray --command"
    errors = (loop := spawn(line, command)).communicate()[1]
    assert not loop.returncode and pd.read_csv("runs.csv")["y"].tolist() == [4, 4], errors

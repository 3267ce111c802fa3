"""Where the user's program runs: here, on a Ray cluster, or as Slurm jobs through submitit.

Each engine is a function of a row that waits for its run, so that threads can keep several going.
It raises `ExecutorError` if the run is lost. Leaving an engine's block ends the runs under way.
"""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dal.errors import MissingExtraError, SettingError
from dal.loop.outcome import ExecutorError, Outcome
from dal.loop.program import STOPPED, Program, Row

POLL_SECONDS = 0.2
SLURM_MINUTES = 60
SLURM_MARGIN = 4  # minutes: submitit ends a job up to 150 s before Slurm's limit
# The states that a job never leaves. submitit lacks PREEMPTED, and takes SUSPENDED for one.
SLURM_ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_ME"),
    *("PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT"),
)

Engine = Callable[[Row], Outcome]


@contextmanager
def _here(
    program: Program, stop: threading.Event, options: dict[str, Any], folder: Path
) -> Iterator[Engine]:
    if options:
        raise SettingError("--executor-option is for --executor ray or slurm. Remove it.")
    program.check_exists()
    yield partial(program, stop=stop)


def confine_ray(address: str | None = None) -> None:
    """Make `ray.init` join the cluster that the user named, or start one that contacts nothing.

    Even with usage statistics off, Ray's API server asks cloud providers' metadata services where
    it is, as does its search for TPUs. No setting stops either, so both are taken out.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if (address or os.environ.get("RAY_ADDRESS") or "local") != "local":
        return
    os.environ["RAY_ADDRESS"] = "local"
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: listen on loopback
    from ray._private import node, ray_constants
    from ray._private.accelerators import tpu

    ray_constants.ENABLE_RAY_CLUSTER = False
    node.Node.start_api_server = tpu._get_tpu_metadata = lambda *args, **options: None


@contextmanager
def _on_ray(
    program: Program, stop: threading.Event, options: dict[str, Any], folder: Path
) -> Iterator[Engine]:
    if not find_spec("ray"):
        raise MissingExtraError("--executor ray", "ray")
    confine_ray()
    import ray

    try:
        remote = ray.remote(**{"max_retries": 0, **options})(Program.__call__)
    except (AssertionError, TypeError, ValueError) as error:
        raise SettingError(f"Ray refuses --executor-option: {error}") from error

    def run(row: Row) -> Outcome:
        task = remote.remote(program, row)
        while not ray.wait([task], timeout=POLL_SECONDS)[0]:
            if stop.is_set():
                ray.cancel(task)
                ray.wait([task], timeout=5)
                raise ExecutorError(STOPPED)
        return ray.get(task)

    with ray.init(include_dashboard=False, log_to_driver=False, logging_level="error"):
        yield run


def _slurm_task(program: Program, row: Row) -> Outcome | None:
    """What each task of a Slurm job does. Only the first runs the program."""
    import submitit

    if submitit.JobEnvironment().global_rank:
        return None
    stop = threading.Event()  # Slurm sends SIGTERM when it preempts or cancels a job
    signal.signal(signal.SIGTERM, lambda *args: stop.set())
    return program(row, stop)


@contextmanager
def _on_slurm(
    program: Program, stop: threading.Event, options: dict[str, Any], folder: Path
) -> Iterator[Engine]:
    if not find_spec("submitit"):
        raise MissingExtraError("--executor slurm", "submitit")
    import submitit
    from submitit.slurm.slurm import SlurmInfoWatcher

    class Watcher(SlurmInfoWatcher):
        def is_done(self, job_id: str, mode: str = "standard") -> bool:
            return self.get_state(job_id, mode).upper().startswith(SLURM_ENDED)

    minutes = math.ceil(program.timeout / 60) + SLURM_MARGIN if program.timeout else SLURM_MINUTES
    try:
        cluster = submitit.AutoExecutor(folder / "slurm", cluster=options.pop("cluster", "slurm"))
        cluster.update_parameters(**{"timeout_min": minutes, **options})
    except (AssertionError, NameError, RuntimeError, ValueError) as error:
        raise SettingError(f"submitit cannot use Slurm: {error} Mend that, or run here.") from error
    submitting, watcher = threading.Lock(), Watcher()

    def run(row: Row) -> Any:
        with submitting:
            job = cluster.submit(_slurm_task, program, row)
        first = job.task(0)
        first.watcher = watcher
        try:
            while not first.done():
                if stop.wait(POLL_SECONDS):
                    raise ExecutorError(STOPPED)
            return first.result()
        except Exception:
            job.cancel(check=False)  # or Slurm might requeue it beside the next attempt
            raise

    yield run


ENGINES = {"local": _here, "ray": _on_ray, "slurm": _on_slurm}


@contextmanager
def engine(
    name: str, program: Program, jobs: int, options: Mapping[str, Any], folder: Path
) -> Iterator[tuple[Callable[[Any], Outcome], Executor]]:
    """A function that runs the program on a row, and the threads to call it in.

    `options` go to `ray.remote` or submitit's `update_parameters`. Slurm's logs go to `folder`.
    """
    stop = threading.Event()
    with (
        ENGINES[name](program, stop, dict(options), folder) as run,
        ThreadPoolExecutor(jobs) as threads,
    ):

        def function(row: Row) -> Outcome:
            try:
                return run(row)
            except ExecutorError:
                raise
            except Exception as error:  # the program's own failures are outcomes
                raise ExecutorError(f"{type(error).__name__}: {error}") from error

        try:
            yield function, threads
        finally:
            stop.set()

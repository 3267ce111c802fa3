"""Where the user's program runs: here, on a Ray cluster, or as Slurm jobs through submitit.

Each engine is a function of a row that waits for its run, so that threads can keep several going.
Leaving an engine's block ends the runs under way.
"""

import math
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dal.errors import MissingExtraError, SettingError
from dal.loop.outcome import Function, Outcome
from dal.loop.program import Program

POLL_SECONDS = 0.2
SLURM_MINUTES = 60
STOPPED = Outcome(None, "it was stopped")


@contextmanager
def _here(
    program: Program, stop: threading.Event, options: dict[str, Any], folder: Path
) -> Iterator[Function]:
    if options:
        raise SettingError("--executor-option is for --executor ray or slurm. Remove it.")
    program.check_exists()
    yield partial(program, stop=stop)


@contextmanager
def _on_ray(
    program: Program, stop: threading.Event, options: dict[str, Any], folder: Path
) -> Iterator[Function]:
    """Ray joins the cluster that RAY_ADDRESS names, or else starts one on this machine."""
    if not find_spec("ray"):
        raise MissingExtraError("--executor ray", "ray")
    import ray

    try:
        remote = ray.remote(**{"max_retries": 0, **options})(Program.__call__)
    except (AssertionError, TypeError, ValueError) as error:
        raise SettingError(f"Ray refuses --executor-option: {error}") from error

    def run(row: dict[str, Any]) -> Outcome:
        task = remote.remote(program, row)
        while not ray.wait([task], timeout=POLL_SECONDS)[0]:
            if stop.is_set():
                ray.cancel(task)
                ray.wait([task], timeout=5)
                return STOPPED
        return ray.get(task)

    with ray.init(include_dashboard=False, log_to_driver=False, logging_level="error"):
        yield run


@contextmanager
def _on_slurm(
    program: Program, stop: threading.Event, options: dict[str, Any], folder: Path
) -> Iterator[Function]:
    if not find_spec("submitit"):
        raise MissingExtraError("--executor slurm", "submitit")
    import submitit

    minutes = math.ceil(program.timeout / 60) + 2 if program.timeout else SLURM_MINUTES
    try:
        cluster = submitit.AutoExecutor(folder / "slurm", cluster=options.pop("cluster", "slurm"))
        cluster.update_parameters(**{"timeout_min": minutes, **options})
    except (AssertionError, NameError, RuntimeError, ValueError) as error:
        raise SettingError(f"submitit cannot use Slurm: {error} Mend that, or run here.") from error
    submitting = threading.Lock()

    def run(row: dict[str, Any]) -> Outcome:
        with submitting:
            job = cluster.submit(program, row)
        while not job.done():
            if stop.wait(POLL_SECONDS):
                job.cancel(check=False)
                return STOPPED
        return job.result()

    yield run


ENGINES = {"local": _here, "ray": _on_ray, "slurm": _on_slurm}


@contextmanager
def engine(
    name: str, program: Program, jobs: int, options: Mapping[str, Any], folder: Path
) -> Iterator[tuple[Function, Executor]]:
    """`options` go to `ray.remote` or submitit's `update_parameters`. Logs go to `folder`."""
    stop = threading.Event()
    with (
        ENGINES[name](program, stop, dict(options), folder) as function,
        ThreadPoolExecutor(jobs) as threads,
    ):
        try:
            yield function, threads
        finally:
            stop.set()

"""Calling a peer, running an experiment, and writing a table."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from dal.files import write
from dal.report.claims import Measured, judged
from dal.report.stats import estimate, geometric_mean
from dal.tables.writing import csv_text

SOURCE = Path(__file__).resolve().parents[2] / "src"
# A child's peak memory starts from its parent's, so a small process stands between.
WATCHER = """\
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _job(options, python, script, job, environment, given):
    """Every side gets the same device and threads."""
    environment = environment | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(source, device=options.device, **given)
        command = [python, Path(__file__).with_name(script), job, source, result]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"The job {job} failed:\n{done.stderr}")
        return dict(np.load(result))


def _importing(source):
    """The environment in which dal is imported from this folder."""
    paths = filter(None, [str(source), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def peer(options, job, **given):
    return _job(options, options.peers, "peers.py", job, _importing(SOURCE), given)


def ours(options, job, **given):
    return _job(options, sys.executable, "own.py", job, dict(os.environ), given)


def ask(options, job, **arguments):
    """Leave a task for `peer_jobs/JOB_job.py` in the cache. Equal tasks share one result."""
    text = json.dumps(arguments)
    task = options.cache / job / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}.task"
    if not task.exists():
        write(task, text)
    return task


@contextmanager
def one_thread():
    """As the peers' workers have."""
    before = torch.get_num_threads()
    with threadpool_limits(1):
        torch.set_num_threads(1)
        yield
    torch.set_num_threads(before)


def answers(options, tasks, *, fresh=False):
    """The result of each task, by its key. Peers are slow, so those in the cache are reused,
    unless they are to be timed."""
    for task in tasks.values() if fresh else ():
        task.with_suffix(".json").unlink(missing_ok=True)
    if open_tasks := [task for task in tasks.values() if not task.with_suffix(".json").exists()]:
        command = [options.peers, Path(__file__).parent / "peer_jobs/worker.py", *open_tasks]
        subprocess.run(command, env=_importing(SOURCE) | {"OMP_NUM_THREADS": "1"}, check=True)
    return {key: json.loads(task.with_suffix(".json").read_text()) for key, task in tasks.items()}


def experiment(options, name, *overrides, folder=None):
    """The run's folder. A finished run there is used as it is."""
    out = options.out / (folder or name)
    settings = [f"experiment={name}", f"device={options.device}", f"out={out}", *overrides]
    subprocess.run([sys.executable, "-m", "dal", "run", *settings], check=True, stdout=sys.stderr)
    return out


def show(options, name, table):
    write(options.out / f"{name}.csv", csv_text(table))
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)


def judge(options, part, *claims):
    """Write verdicts on our own claims, each (says, what is measured, log ratios, bar).

    The ratios are one for each repeat or try, which the interval is over.
    """
    lines = [
        judged("dal", says, Measured(what, estimate(logs).exp()), bar)
        for says, what, logs, bar in claims
    ]
    show(options, f"claims_{part}", pd.DataFrame(lines))


def command_cost(*words):
    """The seconds and the peak megabytes of one whole `dal` process."""
    began = time.perf_counter()
    command = [sys.executable, "-S", "-c", WATCHER, sys.executable, "-m", "dal", *map(str, words)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"dal {words[0]} failed.")
    return time.perf_counter() - began, int(done.stdout) / 1024


def with_means(table, groups):
    """A table with a row for each problem, and then the geometric means of each named group."""
    means = {
        name: table[table.index.isin(members)].apply(lambda own: geometric_mean(own.dropna()))
        for name, members in groups.items()
    }
    return pd.concat([table, pd.DataFrame(means).T]).rename_axis("problem").reset_index()


def tuned_and_held_out(names, held_out):
    tuned = [name for name in names if name not in held_out]
    return {"tuned on": tuned, "held out": list(held_out), "all": list(names)}

"""Calling a peer, running an experiment, and writing a table."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from dal.files import write
from dal.tables.writing import csv_text


def peer(options, job, **given):
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(source, **given)
        command = [options.peers, Path(__file__).with_name("peers.py"), job, source, result]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"The peer {job} failed:\n{done.stderr}")
        return dict(np.load(result))


def ask(options, job, **arguments):
    """Leave a task for `peer_jobs/JOB_job.py` in the cache. Equal tasks share one result."""
    text = json.dumps(arguments)
    task = options.cache / job / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}.task"
    if not task.exists():
        write(task, text)
    return task


def answers(options, tasks):
    """The result of each task, by its key. Peers are slow, so those in the cache are reused."""
    if open_tasks := [task for task in tasks.values() if not task.with_suffix(".json").exists()]:
        here = Path(__file__).parent
        environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(here / "../../src")}
        command = [options.peers, here / "peer_jobs/worker.py", *open_tasks]
        subprocess.run(command, env=environment, check=True)
    return {key: json.loads(task.with_suffix(".json").read_text()) for key, task in tasks.items()}


def experiment(options, name, *overrides):
    """The run's folder. A finished run there is used as it is."""
    out = options.out / name
    settings = [f"experiment={name}", f"device={options.device}", f"out={out}", *overrides]
    subprocess.run([sys.executable, "-m", "dal", "run", *settings], check=True, stdout=sys.stderr)
    return out


def show(options, name, table):
    write(options.out / f"{name}.csv", csv_text(table))
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)

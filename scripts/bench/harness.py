"""Calling a peer, running an experiment, and writing a table."""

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


def experiment(options, name, *overrides):
    """The run's folder. A finished run there is used as it is."""
    out = options.out / name
    settings = [f"experiment={name}", f"device={options.device}", f"out={out}", *overrides]
    subprocess.run([sys.executable, "-m", "dal", "run", *settings], check=True, stdout=sys.stderr)
    return out


def show(options, name, table):
    write(options.out / f"{name}.csv", csv_text(table))
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)

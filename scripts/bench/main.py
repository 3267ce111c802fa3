"""`make bench`: dal beside its peers, in one run."""

import argparse
from datetime import datetime
from pathlib import Path

import baselines
import best_rows
import classes
import commands
import few_labels
import fidelity
import gpu
import labels
import labs
import many_labels
import small
import solvers
import spaces
import speed
import studies
import torch
import transfer

from dal.nets.device import pick_device

PARTS = {
    "few_labels": few_labels.main,
    "few_peers": few_labels.beside_peers,
    "many_labels": many_labels.beside_plain,
    "best_rows": best_rows.main,
    "round_time": best_rows.round_time,
    "published": best_rows.beside_published,
    "labs": labs.main,
    "shared": labs.shared,
    "transfer": transfer.main,
    "classes": classes.main,
    "text": classes.text,
    "baselines": baselines.main,
    "curves": solvers.curves,
    "calibration": solvers.calibration,
    "fidelity": fidelity.main,
    "spaces": spaces.main,
    "choice_time": spaces.choice_time,
    "design": spaces.beside_latin_hypercube,
    "library": commands.library,
    "large_batch": commands.large_batch,
    "loop_time": commands.loop_time,
    "workers": commands.workers,
    "mcdue": speed.mcdue,
    "maxmin": speed.maxmin,
    "lcmd": speed.lcmd,
    "training": speed.training,
    "scaling": speed.scaling,
    "whole": speed.whole_run,
    "labels": labels.main,
    "small": small.main,
    "fit_time": small.fit_time,
    "synth": small.sharing,
    **studies.PARTS,
    "gpu": gpu.main,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--peers", default=".venv-bench/bin/python", help="the peers' Python")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--repeats", type=int, default=5, help="the most that a peer is given")
    parser.add_argument("--seeds", type=int, default=10, help="for best_rows, labs and spaces")
    parser.add_argument("--out", type=Path, default=f"outputs/bench-{datetime.now():%F_%H-%M-%S}")
    parser.add_argument("--cache", type=Path, default="outputs/peer-cache", help="peers' results")
    options = parser.parse_args()
    options.device = str(pick_device(options.device))
    torch.set_flush_denormal(True)
    for part in options.parts or [p for p in PARTS if p != "gpu" or "cuda" in options.device]:
        PARTS[part](options)

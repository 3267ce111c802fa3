"""`make reproduce`: every study, and one report with a verdict on each claim.

Each study is a run of its own under one folder, so giving the command again carries on.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import torch

from dal.cli.config import composed
from dal.datasets.loading import load_dataset
from dal.datasets.splits import count_rows, default_batch, split_for_active
from dal.errors import MissingDataError
from dal.features.targets import RegressionTarget
from dal.nets.device import pick_device
from dal.nets.ensemble import TrainingJob, train_ensembles
from dal.report import claims
from dal.report.page import write_report
from dal.report.runs import find_runs

# Ours come before the papers'. "bench NAME" is a part of the benchmark, which needs peers.
STUDIES = (
    *("bench few_labels", "bench labels", "bench best_rows", "label_savings", "strategies"),
    *("active_classes", "auto_batch", "intervals", "plus_regression", "plus_ingredients"),
    *("active_tutor", "ablation", "best_rows", "best_rows_library", "labs"),
    *("bench labs", "bench shared", "bench transfer", "bench classes", "bench fidelity"),
    *("plus_table", "plus_data_need"),
    *("dolan_more", "uncertainty", "kegg_mcdue", "kegg_longer", "tutor_pca", "tutor_ctgan"),
    *("tutor_pictures", "tutor_table", "tutor_many_labels", "tutor_longer"),
)
TIMINGS = ("bench mcdue", "bench round_time")  # these run first, and alone
TUTOR_FIT_SECONDS = 30  # on one core; its stages do not grow with the budget


def _step_seconds(settings, device):
    x, y = torch.randn(2000, 32, device=device), torch.randn(2000).numpy()
    jobs = [TrainingJob(x, y, RegressionTarget.fit(y), seed, 100) for seed in range(12)]
    began = time.perf_counter()
    train_ensembles(jobs, settings.model, settings.train)
    return (time.perf_counter() - began) / 1200


def _steps(settings, rows):
    """The optimiser steps of one repeat, with every round at its full batch."""
    sizes = settings.active
    initial = len(split_for_active(rows, sizes, 0).initial)
    batch = count_rows(None if sizes.batch == "auto" else sizes.batch, rows, default_batch(rows))
    counts = range(initial + batch, (sizes.max_labels or initial + batch * sizes.rounds) + 1, batch)
    later = sum(map(settings.train.steps_for, counts)) * len(settings.strategies)
    return settings.train.steps_for(initial, initial=True) + later


def estimated_hours(name, overrides, device):
    settings, seconds = composed([f"experiment={name}", *overrides]), 0.0
    for dataset in settings.datasets or [settings.dataset.name]:
        for variant in settings.expanded().values():
            if variant.protocol.startswith(("best_rows", "labs")):
                continue  # minutes at any budget
            if "tutor" in variant.protocol or variant.protocol == "pictures":
                seconds += TUTOR_FIT_SECONDS * variant.repeats
                continue
            try:
                rows = len(load_dataset(replace(variant.dataset, name=dataset)))
            except MissingDataError:
                continue
            seconds += variant.repeats * _steps(variant, rows) * _step_seconds(variant, device)
    return seconds / 3600


def smaller(name):
    """For budget=smoke: one table of a study, or two where that is quick, and few of their rows."""
    settings = composed([f"experiment={name}"])
    slow = settings.variants or "tutor" in settings.protocol or len(settings.strategies) > 3
    tables = ",".join(settings.datasets[-1 if slow else -2 :])
    if settings.protocol.startswith(("best_rows", "labs")):
        return [f"datasets=[{tables}]", "repeats=2"]
    sizes = (
        "active.pool=1000 active.test=500 active.initial=200 active.batch=100 tutor.labelled=200"
    )
    return [f"datasets=[{tables}]", "dataset.rows=2000", "repeats=1", *sizes.split()]


def claims_file(name, out):
    return out / f"claims_{name.removeprefix('bench ')}.csv"


def run_study(name, overrides, out, workers):
    """Its last words if it failed, or None. Progress goes to a log, since several run at once."""
    words = ["-m", "dal", "run", f"experiment={name}", f"out={out / name}", *overrides]
    if name.startswith("bench "):
        if claims_file(name, out).exists():
            return None
        device = dict(word.split("=") for word in overrides)["device"]
        words = [Path(__file__).parent / "bench/main.py", name.split()[1], "--device", device]
        words += ["--out", out, "--cache", out / "peers"]
    log, began = out / "logs" / f"{name.replace(' ', '_')}.log", time.monotonic()
    print(f"{name}: running, with its progress in {log}", file=sys.stderr)
    with log.open("w") as file:
        environment = {"OMP_NUM_THREADS": str(max(1, os.cpu_count() // workers)), **os.environ}
        done = subprocess.run(
            [sys.executable, *words], stdout=file, stderr=file, env=environment, check=False
        )
    print(f"{name}: ended after {time.monotonic() - began:.0f} s", file=sys.stderr)
    return log.read_text().splitlines()[-1] if done.returncode else None


def benchmark_claims(names, out, failed):
    lines = []
    for name in names:
        if name in failed:
            lines.append(claims.not_run("dal", name, failed[name]))
        else:
            lines += pd.read_csv(claims_file(name, out), keep_default_na=False).to_dict("records")
    return lines


def has_no_data(name, overrides):
    """Whether none of the study's data sets can be had. That alone excuses a failure."""
    settings = composed([f"experiment={name}", *overrides])
    for dataset in settings.datasets or [settings.dataset.name]:
        with suppress(MissingDataError):
            load_dataset(replace(settings.dataset, name=dataset))
            return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help="by default all")
    parser.add_argument("--budget", default="laptop", choices=["smoke", "laptop", "paper"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--out", type=Path, help="by default outputs/reproduce-BUDGET")
    args = parser.parse_args()
    out = args.out or Path(f"outputs/reproduce-{args.budget}")
    if args.budget == "smoke":  # a check must not pass on the runs of older code
        out.mkdir(parents=True, exist_ok=True)
        out = Path(tempfile.mkdtemp(prefix="run-", dir=out))
    studies = args.studies or [
        name for name in (*TIMINGS, *STUDIES) if "ctgan" not in name or find_spec("ctgan")
    ]
    if args.budget == "smoke":  # the benchmark has one size
        studies = [name for name in studies if not name.startswith("bench ")]
    parts = [name for name in studies if name.startswith("bench ")]
    overrides, device = [f"budget={args.budget}", f"device={args.device}"], pick_device(args.device)
    workers = min(4, os.cpu_count()) if device.type == "cpu" else 1
    if args.budget == "paper":
        hours = sum(
            estimated_hours(name, overrides, device) for name in studies if name not in parts
        )
        print(
            f"budget=paper needs roughly {hours:,.0f} hours on {device}. Ctrl-C loses nothing.",
            flush=True,
        )
    (out / "logs").mkdir(parents=True, exist_ok=True)
    own = {name: smaller(name) if args.budget == "smoke" else [] for name in studies}
    with ThreadPoolExecutor(workers) as pool:
        try:
            ends = {n: run_study(n, overrides, out, 1) for n in studies if n in TIMINGS}
            rest = [name for name in studies if name not in ends]
            ended = pool.map(lambda n: run_study(n, overrides + own[n], out, workers), rest)
            ends.update(zip(rest, ended, strict=True))
        except KeyboardInterrupt:
            pool.shutdown(cancel_futures=True)
            sys.exit("Interrupted. Give the same command to carry on.")
    failed = {name: end for name, end in ends.items() if end}
    runs, faults = find_runs([out])
    verdicts = claims.section(runs, failed, benchmark_claims(parts, out, failed))
    write_report(runs, out, faults, lead=[verdicts])
    print(verdicts.tables[0].rows.to_string(index=False))
    for name, message in failed.items():
        print(f"{name} did not run: {message}")
    print(f"Report: {out / 'report.html'}")
    sys.exit(not all(name not in parts and has_no_data(name, own[name]) for name in failed))


if __name__ == "__main__":
    main()

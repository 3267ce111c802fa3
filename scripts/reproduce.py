"""`make reproduce`: the two papers' studies, and one report with a verdict on each claim.

Each study is a run of its own under one folder, so giving the command again carries on.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import torch

from dal.cli.config import composed
from dal.datasets.loading import load_dataset
from dal.datasets.splits import count_rows, default_batch, split_for_active
from dal.errors import MissingDataError, MissingExtraError
from dal.features.targets import RegressionTarget
from dal.nets.device import pick_device
from dal.nets.ensemble import TrainingJob, train_ensembles
from dal.report import claims
from dal.report.page import write_report
from dal.report.runs import find_runs
from dal.settings import DatasetSettings

STUDIES = (
    *("kegg_mcdue", "kegg_longer", "dolan_more", "uncertainty"),
    *("tutor_table", "tutor_many_labels", "tutor_longer", "tutor_pca", "tutor_ctgan"),
    "tutor_pictures",
)
TUTOR_STEPS = 35_000  # a TUTOR fit takes about as long as so many steps of MCDUE's network
TIMED_INPUTS, TIMED_STEPS, TIMED_MEMBERS = 32, 200, 5
DOUBLING_INPUTS = 250  # so many more inputs double the time of a step


@cache
def shape_of(table):
    """Its rows and columns, or why it cannot be had. It is downloaded now, if need be."""
    try:
        return load_dataset(DatasetSettings(table)).features.shape
    except MissingDataError as error:
        return error


def tables_of(settings):
    return settings.datasets or [settings.dataset.name]


def missing_tables(settings):
    return [own for own in tables_of(settings) if isinstance(shape_of(own), MissingDataError)]


def step_seconds(device):
    """Of MCDUE's network, for each member of a stack, on one thread."""
    torch.set_num_threads(1)
    settings = composed(["experiment=mcdue"])
    x, y = torch.randn(2000, TIMED_INPUTS, device=device), torch.randn(2000).numpy()
    job = TrainingJob(x, y, RegressionTarget.fit(y), 0, TIMED_STEPS)
    jobs = [replace(job, seed=seed) for seed in range(TIMED_MEMBERS)]
    return train_ensembles(jobs, settings.model, settings.train)[0].seconds / TIMED_STEPS


def _repeat_steps(settings, rows, columns):
    """The work of one repeat on a table of this shape, in steps of the timed network."""
    if settings.protocol in ("tutor", "pictures"):
        return TUTOR_STEPS * settings.tutor.effort
    sizes = settings.active
    initial = len(split_for_active(rows, sizes, 0).initial)
    batch = count_rows(None if sizes.batch == "auto" else sizes.batch, rows, default_batch(rows))
    counts = range(initial + batch, initial + batch * sizes.rounds + 1, batch)
    later = sum(map(settings.train.steps_for, counts)) * len(settings.strategies)
    steps = settings.train.steps_for(initial, initial=True) + later
    return steps * (1 + (columns - TIMED_INPUTS) / DOUBLING_INPUTS)


def work_of(settings):
    return sum(
        variant.repeats * _repeat_steps(variant, *shape_of(table))
        for table in tables_of(settings)
        if table not in missing_tables(settings)
        for variant in settings.expanded().values()
    )


def duration(seconds):
    if seconds > 3 * 3600:
        return f"{seconds / 3600:,.0f} hours"
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"


def smaller(settings):
    """For budget=smoke: one table of a study, or two where that is quick, and few of their rows."""
    present = [own for own in settings.datasets if own not in missing_tables(settings)]
    tables = ",".join(present[-1 if settings.variants or "tutor" in settings.protocol else -2 :])
    sizes = (
        "active.pool=1000 active.test=500 active.initial=200 active.batch=100 tutor.labelled=200"
    )
    return [f"datasets=[{tables}]", "dataset.rows=2000", "repeats=1", *sizes.split()]


def obstacle(name, settings):
    """Why the study cannot be run here, if it cannot. Tables that it lacks are named now."""
    missing = missing_tables(settings)
    for table in missing:
        print(f"{name} goes without {table}. {shape_of(table)}")
    if missing == tables_of(settings):
        return f"no copy of {', '.join(missing)}"
    if "ctgan" in name and not find_spec("ctgan"):
        return str(MissingExtraError(name, "ctgan"))
    return None


def run_study(name, overrides, out, workers):
    """Its last words if it failed, or None. Progress goes to a log, since several run at once."""
    words = ["-m", "dal", "run", f"experiment={name}", f"out={out / name}", *overrides]
    log, began = out / "logs" / f"{name}.log", time.monotonic()
    sys.stdout.write(f"{name}: running, with its progress in {log}\n")  # `print` would interleave
    with log.open("w") as file:
        environment = {"OMP_NUM_THREADS": str(max(1, os.cpu_count() // workers)), **os.environ}
        done = subprocess.run(
            [sys.executable, *words], stdout=file, stderr=file, env=environment, check=False
        )
    print(f"{name}: ended after {duration(time.monotonic() - began)}")
    return log.read_text().splitlines()[-1] if done.returncode else None


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(STUDIES)}; by default all")
    parser.add_argument("--budget", default="laptop", choices=["smoke", "laptop", "paper"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--out", type=Path, help="by default outputs/reproduce-BUDGET")
    args = parser.parse_args()
    if unknown := set(args.studies) - set(STUDIES):
        parser.error(f"{min(unknown)} is none of {', '.join(STUDIES)}. Our own are in make bench.")
    return args


def main():
    args, began = arguments(), time.monotonic()
    sys.stdout.reconfigure(line_buffering=True)
    out = args.out or Path(f"outputs/reproduce-{args.budget}")
    if args.budget == "smoke":  # a check must not pass on the runs of older code
        out.mkdir(parents=True, exist_ok=True)
        out = Path(tempfile.mkdtemp(prefix="run-", dir=out))
    (out / "logs").mkdir(parents=True, exist_ok=True)
    overrides, device = [f"budget={args.budget}", f"device={args.device}"], pick_device(args.device)
    studies = {k: composed([f"experiment={k}", *overrides]) for k in args.studies or STUDIES}
    skipped = {name: why for name, own in studies.items() if (why := obstacle(name, own))}
    work = {name: work_of(own) for name, own in studies.items() if name not in skipped}
    workers = max(1, min(4, os.cpu_count(), len(work))) if device.type == "cpu" else 1
    longest = max([sum(work.values()) / workers, *work.values()])
    print(
        f"From the start, expect about {duration(longest * step_seconds(device))} on {device}, "
        f"with {workers} at a time. Ctrl-C loses nothing."
    )

    def run(name):
        own = smaller(studies[name]) if args.budget == "smoke" else []
        return name, run_study(name, overrides + own, out, workers)

    with ThreadPoolExecutor(workers) as pool:
        try:
            ends = dict(pool.map(run, sorted(work, key=work.get, reverse=True)))
        except KeyboardInterrupt:
            pool.shutdown(cancel_futures=True)
            sys.exit("Interrupted. Give the same command to carry on.")
    failed = {name: end for name, end in ends.items() if end}
    runs, faults = find_runs([out])
    verdicts = claims.section(runs, skipped | failed)
    write_report(runs, out, faults, lead=[verdicts])
    print(verdicts.tables[0].rows.to_string(index=False))
    for name, message in (skipped | failed).items():
        print(f"{name} did not run: {message}")
    print(f"That took {duration(time.monotonic() - began)}. Report: {out / 'report.html'}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()

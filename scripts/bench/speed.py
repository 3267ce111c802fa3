"""Selection and training at KEGG's size: beside the peers, and beside their products alone."""

import multiprocessing
import resource
import shutil
import time
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from harness import experiment, peer, show
from networks import paper_network, timed

import dal
from dal.cli.config import composed
from dal.datasets.loading import load_dataset
from dal.datasets.splits import split_for_active
from dal.features.encoder import Encoder
from dal.features.targets import RegressionTarget
from dal.nets.device import fast_products
from dal.nets.ensemble import TrainingJob, train_ensembles
from dal.settings import changed

COUNT = 1000
STEPS = 1000


def kegg():
    settings = composed(["experiment=kegg_mcdue"])
    data = load_dataset(settings.dataset)
    x, split = (
        Encoder.fit(data.features).transform(data.features),
        split_for_active(len(data), settings.active, 0),
    )
    return settings, x[split.pool], x[split.initial], data.labels[split.initial]


def flops_per_second(device):
    """The rate of large, well-shaped float32 products: the best that any code could reach."""
    a = torch.randn(16, 512, 512, device=device)
    with fast_products():
        return 2 * 16 * 512**3 / timed(lambda: torch.bmm(a, a), 30)[0]


def products(*widths):
    return sum(2 * a * b for a, b in pairwise(widths))


def plain_step_seconds(x, y, device, steps=STEPS):
    """One network in a plain torch loop over tensors, with the faster of torch's two Adams."""
    x = torch.from_numpy(x).to(device)
    y = torch.from_numpy(RegressionTarget.fit(y).encode(y)).to(device)

    def loop(fused):
        network = paper_network(x.shape[1]).to(device)
        optimiser = torch.optim.Adam(network.parameters(), 2e-3, weight_decay=2e-5, fused=fused)
        for rows in torch.randint(len(x), (steps, 256), device=device):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(x[rows]), y[rows]).backward()
            optimiser.step()

    return min(timed(lambda f=f: loop(f), 2)[0] for f in (True, False)) / steps


def _stack_step_seconds(settings, x, y, device, members, graph=False):
    rows = torch.from_numpy(x).to(device)
    jobs = [TrainingJob(rows, y, RegressionTarget.fit(y), seed, STEPS) for seed in range(members)]
    train = changed(settings.train, {"cuda_graph": graph})
    return timed(lambda: train_ensembles(jobs, settings.model, train), 2)[0] / STEPS / members


def _agreement(ours, theirs, pool):
    """The share of picks that are the same point: copies of a row are ties."""
    return len({pool[i].tobytes() for i in ours} & {pool[i].tobytes() for i in theirs}) / len(ours)


def _large_pool(strategy, device, results):
    torch.set_flush_denormal(True)
    pool, labelled = torch.randn(500_000, 90), torch.randn(9765, 90)
    network = paper_network(90).to(device)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    tenth = timed(lambda: dal.select(network, pool[:50_000], labelled, COUNT, strategy), 2)[0]
    whole = timed(lambda: dal.select(network, pool, labelled, COUNT, strategy), 1)[0]
    peak = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    results.put(
        {"strategy": strategy, "50,000 rows, s": tenth, "500,000 rows, s": whole}
        | {"times": whole / tenth, "MB beyond the data": peak}
    )


def scaling(options):
    context, lines = multiprocessing.get_context("spawn"), []
    for strategy in ("mcdue", "maxmin", "mcdue_diverse", "best"):
        results = context.SimpleQueue()
        process = context.Process(target=_large_pool, args=(strategy, options.device, results))
        process.start()
        process.join()
        if not process.exitcode:
            lines.append(results.get())
    show(options, "scaling", pd.DataFrame(lines))


class _Race:
    """KEGG's pool and labelled rows, the paper's network, and a table of results."""

    def __init__(self, options):
        self.settings, self.pool, self.labelled, self.y = kegg()
        self.options, self.lines = options, []
        self.rows, self.width = self.pool.shape
        self.pairs = 2 * self.rows * (len(self.labelled) + COUNT)
        self.network = paper_network(self.width).to(options.device)
        self.rate = flops_per_second(options.device)

    def ours(self, strategy):
        given = self.network, self.pool, self.labelled, COUNT, strategy
        return timed(lambda: dal.select(*given, sketch=512), 5)

    def theirs(self, job):
        given = {"pool": self.pool, "labelled": self.labelled, "count": COUNT}
        return peer(self.options, job, device=self.options.device, **given)

    def note(self, work, ours, name, theirs, flops, **more):
        found = {"work": work, "dal, s": ours, "peer": name, "peer, s": float(theirs)}
        found |= {"times faster": theirs / ours, "over products": ours * self.rate / flops}
        self.lines.append(found | more)

    def end(self, name):
        show(self.options, name, pd.DataFrame(self.lines))


THIN_PASS = products(128, 64, 32, 1)


def mcdue(options):
    race = _Race(options)
    flops = race.rows * (products(race.width, 256) + 25 * THIN_PASS)
    race.note("mcdue", race.ours("mcdue")[0], "baal", race.theirs("baal_mcdue")["seconds"], flops)
    race.end("mcdue")


def maxmin(options):
    race = _Race(options)
    seconds, picks = race.ours("maxmin")
    for name in ("bmdal_maxmin", "coreset"):
        found = race.theirs(name)
        same = _agreement(picks, found["picks"], race.pool)
        race.note("maxmin", seconds, name, found["seconds"], race.width * race.pairs, same=same)
    race.end("maxmin")


def lcmd(options):
    race = _Race(options)
    theirs, width = race.theirs("bmdal_lcmd")["seconds"], race.width
    every = race.rows + len(race.labelled)
    passes = every * (products(width, 256) + 64 * THIN_PASS) + 64 * race.pairs
    sketch = (
        every * (2 * products(width, 256, 128, 64, 1) + 1024 * (width + 897)) + 512 * race.pairs
    )
    for name, flops in {"mcdue_diverse": passes, "lcmd": sketch, "best": np.nan}.items():
        race.note(name, race.ours(name)[0], "bmdal_lcmd", theirs, flops)
    race.end("lcmd")


def training(options):
    race, device = _Race(options), options.device
    plain = plain_step_seconds(race.labelled, race.y, device)
    flops = 256 * (3 * products(race.width, 256, 128, 64, 1) - products(race.width, 256))
    for members, graph in [(12, False), *([] if device == "cpu" else [(60, False), (60, True)])]:
        ours = _stack_step_seconds(race.settings, race.labelled, race.y, device, members, graph)
        race.note(
            f"a step, stack of {members}{', graph' * graph}", ours, "plain loop", plain, flops
        )
    race.end("training")


def whole_run(options):
    """The plain loop's time is that of one of its steps, measured before and after, times the
    steps of the run, in which the shared first training counts once."""
    _, _, labelled, y = kegg()
    shutil.rmtree(options.out / "kegg_mcdue", ignore_errors=True)
    before, began = plain_step_seconds(labelled, y, options.device), time.perf_counter()
    out = experiment(options, "kegg_mcdue")
    wall = time.perf_counter() - began
    step = min(before, plain_step_seconds(labelled, y, options.device))
    metrics = pd.read_csv(out / "metrics.csv")
    steps = metrics.query("round > 0 or strategy == 'random'")["train_steps"].sum()
    line = {"dal, s": wall, "steps": steps, "plain loop, s": step * steps}
    show(options, "whole_run", pd.DataFrame([line | {"times faster": step * steps / wall}]))

"""Selection and training at KEGG's size: beside the peers, and beside their products alone."""

import multiprocessing
import resource
import shutil
import time
from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from harness import experiment, judge, ours, peer, show
from networks import paper_network, stopwatch, timed

import dal
from dal.cli.config import composed
from dal.datasets.loading import load_dataset
from dal.datasets.splits import split_for_active
from dal.features.encoder import Encoder
from dal.features.targets import RegressionTarget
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
    return 2 * 16 * 512**3 / min(stopwatch(lambda: torch.bmm(a, a))[0] for _ in range(30))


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

    ways = [partial(loop, fused) for fused in (True, False)]
    return min(timed(*ways)[0]) / steps


def stack_step_seconds(settings, x, y, device, members, graph=False, steps=STEPS):
    rows = torch.from_numpy(x).to(device)
    jobs = [TrainingJob(rows, y, RegressionTarget.fit(y), seed, steps) for seed in range(members)]
    train = changed(settings.train, {"cuda_graph": graph})
    return min(timed(lambda: train_ensembles(jobs, settings.model, train))[0]) / steps / members


def same_points(own, theirs, pool):
    """The share of picks that are the same point: copies of a row are ties."""
    first, second = (Counter(pool[i].tobytes() for i in picks) for picks in (own, theirs))
    return (first & second).total() / len(own)


def _large_pool(strategy, device, results):
    torch.set_flush_denormal(True)
    pool, labelled = torch.randn(500_000, 90), torch.randn(9765, 90)
    network = paper_network(90).to(device)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    tenth, whole = (
        min(timed(partial(dal.select, network, rows, labelled, COUNT, strategy))[0])
        for rows in (pool[:50_000], pool)
    )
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
        self.rate = flops_per_second(options.device)
        self.given = {"pool": self.pool, "labelled": self.labelled, "count": COUNT}

    def ours(self, strategy):
        return ours(self.options, "select", strategy=strategy, **self.given)

    def theirs(self, job):
        return peer(self.options, job, **self.given)

    def note(self, work, own, name, theirs, flops, **more):
        """`own` and `theirs` are the seconds of each try."""
        own, theirs = np.min(own), np.min(theirs)
        found = {"work": work, "dal, s": own, "peer": name, "peer, s": theirs}
        found |= {"times faster": theirs / own, "over products": own * self.rate / flops}
        self.lines.append(found | more)

    def end(self, name):
        show(self.options, name, pd.DataFrame(self.lines))


def mcdue(options):
    race = _Race(options)
    distinct = len(np.unique(race.pool, axis=0))
    flops = distinct * (products(race.width, 256) + 25 * products(128, 64, 32, 1))
    own, theirs = race.ours("mcdue")["seconds"], race.theirs("baal_mcdue")["seconds"]
    race.note("mcdue", own, "baal", theirs, flops)
    race.end("mcdue")
    claim = "MCDUE selection is 25 times faster than baal's", "baal's time over ours"
    judge(options, "mcdue", (*claim, np.log(theirs / own), 25))


def maxmin(options):
    race = _Race(options)
    own, flops = race.ours("maxmin"), race.width * race.pairs
    for name, job in {"bmdal-reg": "bmdal_maxmin", "scikit-activeml": "coreset"}.items():
        found = race.theirs(job)
        same = same_points(own["picks"], found["picks"], race.pool)
        race.note("maxmin", own["seconds"], name, found["seconds"], flops, same=same)
    race.end("maxmin")


def lcmd(options):
    """The same algorithm on both sides, on a sketch of 512 features."""
    race = _Race(options)
    every, width = race.rows + len(race.labelled), race.width
    flops = every * (2 * products(width, 256, 128, 64, 1) + 1024 * (width + 897)) + 512 * race.pairs
    own, theirs = race.ours("lcmd")["seconds"], race.theirs("bmdal_lcmd")["seconds"]
    race.note("lcmd", own, "bmdal-reg", theirs, flops)
    race.end("lcmd")


def training(options):
    race, device = _Race(options), options.device
    plain = plain_step_seconds(race.labelled, race.y, device)
    flops = 256 * (3 * products(race.width, 256, 128, 64, 1) - products(race.width, 256))
    for members, graph in [(12, False), *([] if device == "cpu" else [(60, False), (60, True)])]:
        own = stack_step_seconds(race.settings, race.labelled, race.y, device, members, graph)
        race.note(f"a step, stack of {members}{', graph' * graph}", own, "plain loop", plain, flops)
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

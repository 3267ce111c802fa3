"""A GPU beside the same machine's CPU, on made-up rows, so that it needs no data and no peer."""

from functools import partial

import numpy as np
import pandas as pd
import torch
from commands import made_up_table
from harness import show
from networks import paper_network, stopwatch, timed
from speed import COUNT, plain_step_seconds, same_points, stack_step_seconds

import dal
from dal.cli.config import composed

POOL, LABELLED, COLUMNS = 29_296, 9765, 20  # KEGG's size


def _selection(devices, pool, labelled):
    for strategy in ("mcdue", "maxmin", "lcmd", "best"):
        found = []
        for device in devices:
            rows = (torch.from_numpy(own).to(device) for own in (pool, labelled))
            network = paper_network(COLUMNS).to(device)
            found.append(timed(partial(dal.select, network, *rows, COUNT, strategy, sketch=512)))
        seconds, picks = zip(*found, strict=True)
        yield f"`{strategy}` selection", *map(min, seconds), same_points(*picks, pool)


def _training(devices, x):
    settings, y = composed(["experiment=kegg_mcdue"]), np.sin(x[:, 0])
    yield "1,000 steps of a plain loop", *(1000 * plain_step_seconds(x, y, d, 200) for d in devices)
    step = partial(stack_step_seconds, settings, x, y, members=12, steps=200)
    cpu = 1000 * step(devices[0])
    for graph in (False, True):
        work = f"1,000 steps of each of a stack of 12, cuda_graph={str(graph).lower()}"
        yield work, cpu, 1000 * step(devices[1], graph=graph, steps=1000)


def _campaigns(devices):
    """Each is timed once, after a smaller one on the same device."""

    def suggest(rows, labels, device):
        table = made_up_table(rows, COLUMNS, labels, noise=0.1)[0]
        campaign = dal.Campaign(table, target="y", settings={"device": device})
        return stopwatch(lambda: campaign.suggest(10))[0]

    def fit(labels, device, effort=1.0):
        table, y = made_up_table(labels, COLUMNS, labels)
        model = dal.TutorClassifier(device=device, effort=effort)
        return stopwatch(lambda: model.fit(table.drop(columns="y"), y > y.median()))[0]

    for device in devices:
        suggest(500, 30, device), suggest(500, 210, device), fit(100, device, 0.02)
    for rows, labels in ((2050, 50), (101_000, 1000)):
        work = f"suggest, {labels:,} labels and {rows - labels:,} candidates"
        yield work, *(suggest(rows, labels, device) for device in devices)
    yield "a small network from 1,000 labels", *(fit(1000, device) for device in devices)


def main(options):
    devices, random = ("cpu", options.device), np.random.default_rng(0)
    pool, labelled = (random.standard_normal((n, COLUMNS), np.float32) for n in (POOL, LABELLED))
    lines = [
        *_selection(devices, pool, labelled),
        *_training(devices, labelled),
        *_campaigns(devices),
    ]
    table = pd.DataFrame(lines, columns=["work", "CPU, s", "GPU, s", "same picks"])
    table.insert(3, "times faster", table["CPU, s"] / table["GPU, s"])
    show(options, "gpu", table)
    machine = {"GPU": torch.cuda.get_device_name(options.device), "torch": torch.__version__}
    show(options, "gpu_machine", pd.DataFrame([machine | {"CPU threads": torch.get_num_threads()}]))

"""Our side of the benchmark, in a process of its own as the peers' is.

Usage: own.py JOB IN.npz OUT.npz
"""

import io

import pandas as pd
import torch
from networks import paper_network, serve, stopwatch, timed

import dal
import dal.tutor.pipeline  # so that no import is timed


def select(given):
    device, strategy = str(given["device"]), str(given["strategy"])
    pool, labelled = (torch.from_numpy(given[name]).to(device) for name in ("pool", "labelled"))
    network, count = paper_network(pool.shape[1]).to(device), int(given["count"])
    seconds, picks = timed(lambda: dal.select(network, pool, labelled, count, strategy, sketch=512))
    return {"seconds": seconds, "picks": picks}


def fit(given):
    train, test = (pd.read_csv(io.StringIO(str(given[name]))) for name in ("train", "test"))
    model = dal.TutorClassifier(device=str(given["device"]))
    seconds, _ = stopwatch(lambda: model.fit(train, given["labels"]))
    return {"fit_seconds": seconds, "predicted": model.predict(test)}


if __name__ == "__main__":
    serve(globals())

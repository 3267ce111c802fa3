"""What both sides of the benchmark share: the paper's network, and one way to time work."""

import io
import sys
import time
from contextlib import redirect_stdout

import numpy as np
import torch
from torch import nn

TRIES = 3


def paper_network(inputs):
    torch.manual_seed(0)
    layers = []
    for width in (256, 128, 64):
        layers += [nn.Linear(inputs, width), nn.LeakyReLU(0.01), nn.Dropout(0.5)]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, 1))


def stopwatch(work):
    """The seconds of one call, and its result."""
    began = time.perf_counter()
    result = work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - began, result


def timed(*ways):
    """Each way to do the work warms up once, and the quickest is then timed `TRIES` times.

    Returns the seconds of each try, and the result.
    """
    quickest = min(ways, key=lambda way: stopwatch(way)[0])
    seconds, results = zip(*(stopwatch(quickest) for _ in range(TRIES)), strict=True)
    return seconds, results[-1]


def serve(jobs):
    """Run the job that the command line names, from one .npz file to another."""
    job, source, result = sys.argv[1:]
    torch.set_flush_denormal(True)  # as the dal command does
    with redirect_stdout(io.StringIO()):
        np.savez(result, **jobs[job](np.load(source)))

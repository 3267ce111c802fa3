"""What both sides of the benchmark share: the paper's network, and a stopwatch."""

import time

import torch
from torch import nn


def paper_network(inputs):
    torch.manual_seed(0)
    layers = []
    for width in (256, 128, 64):
        layers += [nn.Linear(inputs, width), nn.LeakyReLU(0.01), nn.Dropout(0.5)]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, 1))


def timed(work, times):
    """The least seconds of several tries, and the result."""
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        result = work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result

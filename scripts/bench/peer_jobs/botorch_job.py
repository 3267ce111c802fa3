"""BoTorch's default GP with log expected improvement, on a test problem.

It starts from ten Sobol points. Steps and pairs of levels are relaxed to ranges, and rounded.
"""

import time

import numpy as np
import torch
from botorch.acquisition.analytic import LogConstrainedExpectedImprovement, LogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood

from dal.datasets.objectives import PROBLEMS

START = 10


def fitted(x, y):
    model = SingleTaskGP(x, y)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def _snapped(share, spec):
    """The input's value for a share of its range, and the share that this value has."""
    if isinstance(spec, list):
        level = round(share * (len(spec) - 1))
        return spec[level], level / (len(spec) - 1)
    span = spec["max"] - spec["min"]
    if "step" in spec:
        share = round(share * span / spec["step"]) * spec["step"] / span
    return spec["min"] + share * span, share


def _next(x, y):
    """`y` has the negated value, then the limits."""
    model, feasible = fitted(x, y), (y[:, 1:] <= 0).all(1)
    means = model.posterior(x).mean[:, 0].detach()
    best = means[feasible].max() if feasible.any() else means.min()
    if y.shape[1] > 1:
        limits = dict.fromkeys(range(1, y.shape[1]), (None, 0.0))
        acquisition = LogConstrainedExpectedImprovement(model, best, 0, limits)
    else:
        acquisition = LogExpectedImprovement(model, best)
    bounds = torch.stack([torch.zeros_like(x[0]), torch.ones_like(x[0])])
    return optimize_acqf(acquisition, bounds, q=1, num_restarts=10, raw_samples=512)[0][0]


def run(problem, budget, seed):
    """Returns the rows in the order measured, and the CPU time that choosing each took."""
    problem, random = PROBLEMS[problem], np.random.default_rng(seed)
    torch.manual_seed(seed)
    start = torch.quasirandom.SobolEngine(len(problem.inputs), True, seed).draw(START)
    rows, x, y, seconds = [], [], [], []
    for index in range(budget):
        began = time.process_time()
        given = (torch.tensor(own, dtype=torch.float64) for own in (x, y))
        point = start[index] if index < START else _next(*given)
        seconds.append(time.process_time() - began)
        values, shares = zip(*map(_snapped, point.tolist(), problem.inputs), strict=True)
        rows.append(dict(zip(problem.space, values, strict=True)))
        value, *limits = problem.measure(rows[-1], random).values()
        x.append(shares)
        y.append([-value, *limits])
    return {"rows": rows, "seconds": seconds}

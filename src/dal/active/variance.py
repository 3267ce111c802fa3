"""Integrated variance reduction (Cohn, 1996), greedily for a batch.

Measuring row j lowers the posterior variance at row r by cov(j, r)^2 / (var(j) + noise(j)). A
pick's value is the mean of that over a sample of the domain, as a share of the labels' variance,
summed over the targets. No result is needed to update the covariance, so pending rows count too.
"""

import numpy as np
import torch
from torch import Tensor

from dal import progress
from dal.active.query import Picks, Query
from dal.surrogates.protocol import Surrogate

REFERENCE_ROWS = 1000
CANDIDATES = 2000  # of a larger pool, a sample and the most uncertain rows are weighed
SCREENED = 20_000
JITTER = 1e-7  # of the largest variance: the least noise, which keeps the updates stable


class _Conditioned:
    """One target's covariance among [options, reference rows], given the picks so far.

    The picks' part of it is `factor.T @ factor`, a Cholesky factor that grows by a row each time.
    """

    def __init__(self, surrogate: Surrogate, x: np.ndarray, options: int, room: int) -> None:
        self.posterior = surrogate.posterior(x)
        variance = self.posterior.variance
        self.every, self.options = torch.arange(len(x), device=variance.device), options
        self.cross = self.posterior.covariance(self.every[:options], self.every[options:]).clone()
        self.variance = variance[:options].clone()
        self.noise = self.posterior.noise[:options] + JITTER * variance.max() + 1e-300
        self.weight = 1 / (float(np.var(surrogate.data.labels)) or 1.0) / (len(x) - options)
        self.factor, self.taken = variance.new_zeros(room, len(x)), 0

    def gains(self) -> Tensor:
        reduction = torch.linalg.vector_norm(self.cross, dim=1).square()
        return self.weight * reduction / (self.variance + self.noise)

    def condition_on(self, row: Tensor) -> None:
        """`row` has shape (1,)."""
        row, earlier = row.to(self.every.device), self.factor[: self.taken]
        covariance = self.posterior.covariance(self.every, row)[:, 0]
        covariance = covariance - earlier[:, row][:, 0] @ earlier
        step = covariance / (self.variance[row] + self.noise[row]).sqrt()
        self.factor[self.taken] = step
        self.taken += 1
        self.cross.addr_(step[: self.options], step[self.options :], alpha=-1)
        self.variance.sub_(step[: self.options].square()).clamp_min_(0)


def _shortlist(query: Query, pool: np.ndarray, size: int) -> np.ndarray:
    if len(pool) <= size:
        return np.arange(len(pool))
    screened = np.random.default_rng(query.seed).permutation(len(pool))[: max(SCREENED, size)]
    uncertainty = np.zeros(len(screened))
    for surrogate in query.surrogates.values():
        chunks = np.split(pool[screened], range(4096, len(screened), 4096))
        variance = torch.cat([surrogate.posterior(chunk).variance for chunk in chunks])
        uncertainty += variance.cpu().numpy() / (np.var(surrogate.data.labels) or 1.0)
    uncertainty[: size // 2] = np.inf  # half of the shortlist is random
    return screened[np.argsort(-uncertainty, kind="stable")[:size]]


def greedy_variance_reduction(query: Query, pool: Tensor, count: int) -> Picks:
    """`pool` is `x`. Picks keep away from failed rows as they do from pending ones."""
    x, surrogates = pool.numpy(), list(query.surrogates.values())
    shortlist = _shortlist(query, x, max(CANDIDATES, 2 * count))
    underway = [rows.numpy() for rows in (query.pending, query.failed) if rows is not None]
    options = np.concatenate([x[shortlist], *underway])
    domain = surrogates[0].data.domain.x
    sample = np.random.default_rng(query.seed).permutation(len(domain))[:REFERENCE_ROWS]
    every, room = np.concatenate([options, domain[sample]]), len(options) - len(shortlist) + count
    targets = [_Conditioned(own, every, len(options), room) for own in surrogates]
    for row in range(len(shortlist), len(options)):
        for target in targets:
            target.condition_on(torch.tensor([row], device="cpu"))
    closed = torch.zeros_like(targets[0].variance[: len(shortlist)])
    rows, values = [], []
    for _ in progress.track(range(count), "rows picked"):
        gains = torch.stack([target.gains()[: len(shortlist)] for target in targets]).sum(0)
        value, row = (gains + closed).max(0, keepdim=True)
        closed.index_fill_(0, row, -torch.inf)
        for target in targets:
            target.condition_on(row)
        rows.append(row)
        values.append(value)
    return Picks(torch.from_numpy(shortlist)[torch.cat(rows).cpu()], torch.cat(values))

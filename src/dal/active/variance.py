"""Integrated variance reduction (Cohn, 1996), greedily for a batch.

Measuring row j lowers the posterior variance at row r by cov(j, r)^2 / (var(j) + noise(j)). A
pick's value is the mean of that over a sample of the domain, as a share of the labels' variance,
summed over the targets, for each unit of its cost. A curve's components count as one target.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch

from dal import progress
from dal.acquisition.round import Round
from dal.active.query import Picks
from dal.surrogates.conditioning import Conditioned
from dal.surrogates.failures import log_success_weight
from dal.surrogates.fitting import approximated
from dal.surrogates.protocol import Surrogate

REFERENCE_ROWS = 600
CANDIDATES = 1500  # of a larger pool, a sample and the most uncertain rows are weighed
SCREENED = 20_000
WAVE = 1024  # picks from one shortlist, and the most pending rows that they are conditioned on
LEADING = 6  # of a curve's components


class _Target:
    """`cross` is the covariance of the options with the reference rows, given the picks."""

    def __init__(self, weight: float, belief: Conditioned, options: int) -> None:
        self.belief, self.options = belief, options
        self.cross = belief.covariance(slice(options), slice(options, belief.rows.stop))
        self.weight = weight / self.cross.shape[1]

    def gains(self) -> np.ndarray:
        reduction = torch.linalg.vector_norm(self.cross, dim=1).square()
        total = self.belief.variance[: self.options] + self.belief.noise[: self.options]
        return self.weight * (reduction / total).cpu().numpy()

    def condition_on(self, row: int) -> None:
        step = self.belief.condition_on(row)
        self.cross.addr_(step[: self.options], step[self.options :], alpha=-1)


def _weighted(round_: Round) -> list[tuple[Surrogate, float]]:
    groups = [[own] for own in round_.surrogates.values()]
    groups += [list(own.components[:LEADING]) for own in round_.curves.values()]
    totals = [sum(float(np.var(own.data.labels)) for own in group) or 1.0 for group in groups]
    return [(own, 1 / total) for group, total in zip(groups, totals, strict=True) for own in group]


def _shortlist(round_: Round, size: int) -> np.ndarray:
    pool = round_.candidates
    if len(pool) <= size:
        return np.arange(len(pool))
    screened = np.random.default_rng(round_.seed).permutation(len(pool))[: max(SCREENED, size)]
    uncertainty = np.zeros(len(screened))
    for surrogate, weight in _weighted(round_):
        chunks = np.split(pool[screened], range(1024, len(screened), 1024))
        variance = torch.cat(
            [own.variance for own in map(approximated(surrogate).posterior, chunks)]
        )
        uncertainty += weight * variance.cpu().numpy()
    uncertainty[: size // 2] = np.inf  # half of the shortlist is random
    return screened[np.argsort(-uncertainty, kind="stable")[:size]]


def greedy_variance_reduction(round_: Round, count: int) -> Picks:
    """Failed rows count as pending, and rows that are likely to fail are worth less.

    A large batch comes in waves, so that memory does not grow with it.
    """
    success = log_success_weight(round_.domain, round_.succeeded, round_.failed, round_.seed)
    rows, values = np.zeros(0, dtype=np.int64), np.zeros(0)
    with progress.task("rows picked", count) as advance:
        while len(rows) < count:
            free = np.delete(np.arange(len(round_.candidates)), rows)
            wave = round_.with_pending(round_.candidates[rows], WAVE)
            wave = replace(wave, candidates=round_.candidates[free])
            for row, value in _wave(wave, min(WAVE, count - len(rows)), success):
                rows, values = np.r_[rows, free[row]], np.r_[values, value]
                advance(1)
    return Picks.of(rows, values)


def _wave(
    round_: Round, count: int, success: Callable[[np.ndarray], np.ndarray]
) -> Iterator[tuple[int, float]]:
    """Positions among the candidates, with their values."""
    shortlist = _shortlist(round_, max(CANDIDATES, 2 * count))
    options, reference = round_.candidates[shortlist], round_.typical(REFERENCE_ROWS)
    rows, underway = np.r_[options, reference], np.r_[round_.pending, round_.failed]
    targets = [
        _Target(weight, Conditioned(surrogate.posterior, rows, underway, count), len(options))
        for surrogate, weight in _weighted(round_)
    ]
    costs = round_.cost(options)
    weights = np.exp(success(options)) * (costs <= round_.allowance) / costs
    picks: list[int] = []
    for _ in range(count):
        gains = weights * sum(target.gains() for target in targets)
        gains[picks] = -np.inf
        picks.append(int(gains.argmax()))
        yield shortlist[picks[-1]], gains[picks[-1]]
        for target in targets:
            target.condition_on(picks[-1])

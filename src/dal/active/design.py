"""MaxDet and BAIT: greedy designs for a Bayesian linear model on the rows' features."""

import torch
from torch import Tensor

from dal import progress
from dal.active.query import Picks
from dal.nets.distances import precise

NOISE = 1e-6  # the variance of a label, for features of mean squared norm 1
_REFRESH = 64  # picks between exact recomputations, since rank-one updates lose digits
_TRUSTED = 1e-3  # and picks are redone once the variances have fallen this far since the last


def greedy_design(pool: Tensor, labelled: Tensor, count: int, *, averaged: bool) -> Picks:
    """Pick the row of largest posterior variance or, if `averaged`, the one that most lowers
    the variance summed over all rows."""
    pool, labelled = precise(pool), precise(labelled)
    scale = float((labelled if len(labelled) else pool).square().sum(1).mean().sqrt()) or 1.0
    pool, labelled = pool / scale, labelled / scale
    gram = labelled.T @ labelled
    total_gram = gram + pool.T @ pool if averaged else None
    rows, values = pool.new_zeros(0, dtype=torch.int64), pool.new_zeros(0)
    with progress.task("rows picked", count) as advance:
        while len(rows) < count:
            more = _pick_some(pool, gram, total_gram, rows, min(_REFRESH, count - len(rows)))
            gram = gram + pool[more.rows].T @ pool[more.rows]
            rows, values = torch.cat([rows, more.rows]), torch.cat([values, more.values])
            advance(len(more.rows))
    return Picks(rows, values)


def _quadratic(rows: Tensor, matrix: Tensor) -> Tensor:
    return torch.cat([((part @ matrix) * part).sum(1) for part in rows.split(4096)])


def _pick_some(
    pool: Tensor, gram: Tensor, total_gram: Tensor | None, taken: Tensor, count: int
) -> Picks:
    eigenvalues, basis = torch.linalg.eigh(gram)
    covariance = (basis * (NOISE / (eigenvalues.clamp_min(0) + NOISE))) @ basis.T
    variance = _quadratic(pool, covariance)
    gain = (
        variance if total_gram is None else _quadratic(pool, covariance @ total_gram @ covariance)
    )
    excluded = torch.zeros_like(variance).index_fill_(0, taken, -torch.inf)
    rows, values, largest = [], [], []
    for _ in range(count):
        score = variance if total_gram is None else gain / (variance.relu() + NOISE)
        largest.append((variance + excluded).max())
        value, row = (score + excluded).max(0, keepdim=True)
        step = covariance @ pool[row][0] / (variance[row].relu() + NOISE).sqrt()
        along = pool @ step
        if total_gram is not None:
            direction = total_gram @ step
            gain = (
                gain - 2 * along * (pool @ (covariance @ direction)) + along**2 * (step @ direction)
            )
        variance = variance - along**2
        covariance = covariance - step.outer(step)
        excluded.index_fill_(0, row, -torch.inf)
        rows.append(row)
        values.append(value)
    trusted = max(1, int((torch.stack(largest) >= _TRUSTED * largest[0]).sum()))
    return Picks(torch.cat(rows[:trusted]), torch.cat(values[:trusted]))

"""Selectors: from the rows' features to a batch."""

import torch

from dal.active import baselines
from dal.active.classes import diverse_margins
from dal.active.design import greedy_design
from dal.active.lcmd import largest_cluster
from dal.active.maxmin import greedy_maxmin
from dal.active.medoids import greedy_medoids
from dal.active.query import Picks, Space
from dal.active.variance import greedy_variance_reduction
from dal.nets.distances import distinct_rows


def top(space: Space, count: int) -> Picks:
    """The rows whose one feature, a score, is largest."""
    values, rows = space.pool[:, 0].sort(descending=True, stable=True)
    return Picks(rows[:count], values[:count])


def uniform(space: Space, count: int) -> Picks:
    """Rows at random."""
    random = torch.Generator().manual_seed(space.query.seed)
    return Picks(torch.randperm(len(space.query.pool), generator=random)[:count], torch.ones(count))


def maxmin(space: Space, count: int) -> Picks:
    """The row farthest from all labelled and picked rows, again and again."""
    return greedy_maxmin(space.pool, space.labelled, count)


def batch_maxmin(space: Space, count: int) -> Picks:
    """As `maxmin`, but the `strategy.k` farthest rows at each step."""
    return greedy_maxmin(space.pool, space.labelled, count, at_once=space.query.settings.k)


def _distinct(space: Space) -> torch.Tensor:
    """One of each set of equal labelled rows. Their features can differ by rounding."""
    return distinct_rows(space.query.labelled)[0]


def lcmd(space: Space, count: int) -> Picks:
    """The farthest row of the largest cluster around a labelled or picked row."""
    pool, labelled = space.centred()
    return largest_cluster(pool, labelled[_distinct(space)], count)


def medoids(space: Space, count: int) -> Picks:
    """The row that most shortens the pool's distances to the labelled and picked rows."""
    pool, labelled = space.centred()
    return greedy_medoids(pool, labelled[_distinct(space)], count, space.query.seed)


def maxdet(space: Space, count: int) -> Picks:
    """The row of largest posterior variance, given the labelled and picked rows."""
    return greedy_design(space.pool, space.labelled[_distinct(space)], count, averaged=False)


def bait(space: Space, count: int) -> Picks:
    """The row that most lowers the posterior variance summed over all rows."""
    return greedy_design(space.pool, space.labelled[_distinct(space)], count, averaged=True)


def integrated_variance(space: Space, count: int) -> Picks:
    """The row that most lowers the surrogates' posterior variance, averaged over the domain."""
    assert space.query.round
    return greedy_variance_reduction(space.query.round, count)


def diverse_margin(space: Space, count: int) -> Picks:
    """For classes: one row from each cluster of those that the surrogate is least sure of."""
    assert space.query.round
    return diverse_margins(space.query.round, count)


def badge(space: Space, count: int) -> Picks:
    """k-means++ on the outer products of `features.last_gradient`'s two factors."""
    classes = max(2, space.query.committee[0].predict(space.query.pool[:1]).shape[1])
    return baselines.badge(
        space.pool[:, :classes], space.pool[:, classes:], count, space.query.seed
    )


def batch_bald(space: Space, count: int) -> Picks:
    """The row that most raises the batch's mutual information with the dropout passes."""
    return baselines.batch_bald(space.pool, count, space.query.seed)


def typiclust(space: Space, count: int) -> Picks:
    """The densest row of each of the largest clusters that have the fewest labels."""
    return baselines.typiclust(
        space.pool, space.labelled[_distinct(space)], count, space.query.seed
    )

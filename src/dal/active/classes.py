"""A batch for classes: uncertain rows that differ from each other, and a search for new classes."""

import numpy as np

from dal.acquisition.round import Round
from dal.active.kmeans import by_turns, kmeans
from dal.active.medoids import greedy_medoids
from dal.active.query import Picks

SCORED = 20_000  # of a larger pool, a sample is weighed
SHORTLIST = 5  # times the batch, by the narrowest margins
EXPLORED = 0.5  # of the batch, times the share of rows that unseen classes are thought to have
LEAST_EXPLORED = 0.05  # a class too rare for any label yet shows in no estimate


def unseen_share(labels: np.ndarray) -> float:
    """Good and Turing's estimate of the share of rows whose class has no label yet."""
    return float((np.unique(labels, return_counts=True)[1] == 1).sum() / len(labels))


def diverse_margins(round_: Round, count: int) -> Picks:
    """The centres of k-means among the rows of narrowest margin (Zhdanov, 2019).

    A part of the batch looks for unseen classes, at the medoids of the regions that no label is
    near. Values are one less the margin.
    """
    (surrogate,) = round_.surrogates.values()
    random = np.random.default_rng(round_.seed)
    pool = np.sort(random.permutation(len(round_.candidates))[: max(SCORED, SHORTLIST * count)])
    chances = np.sort(np.pad(surrogate.predict(round_.candidates[pool]), ((0, 0), (1, 0))), 1)
    values = 1 - chances[:, -1] + chances[:, -2]
    share = max(LEAST_EXPLORED, EXPLORED * unseen_share(surrogate.data.labels))
    uncertain = count - min(count, int(share * count + random.random()))
    picks = np.zeros(0, dtype=np.int64)
    if uncertain:
        waiting = np.concatenate([round_.pending, round_.failed])[-SHORTLIST * count :]
        short = np.argsort(-values, kind="stable")[: SHORTLIST * (uncertain + len(waiting))]
        x = surrogate.encode(np.concatenate([round_.candidates[pool[short]], waiting]))
        clusters, gaps = (
            own.cpu().numpy() for own in kmeans(x, uncertain + len(waiting), round_.seed)
        )
        is_taken = np.isin(clusters, clusters[len(short) :])[: len(short)]
        order = np.lexsort([gaps[: len(short)], is_taken])
        free = by_turns(clusters, order[~is_taken[order]])
        picks = short[np.r_[free, order[is_taken[order]]][:uncertain]]
        picks = picks[np.argsort(-values[picks], kind="stable")]
    if count > uncertain:
        rest = np.setdiff1d(np.arange(len(pool)), picks)
        x = surrogate.encode(round_.candidates[pool[rest]])
        known = surrogate.encode(np.concatenate([round_.known, round_.candidates[pool[picks]]]))
        centre = x.mean(0)
        far = greedy_medoids(x - centre, known - centre, count - uncertain, round_.seed).rows
        picks = np.r_[picks, rest[far.cpu().numpy()]]
    return Picks.of(pool[picks], values[picks])

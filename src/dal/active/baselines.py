"""BADGE, BatchBALD and TypiClust, as their papers give them."""

import numpy as np
import torch
from torch import Tensor

from dal import progress
from dal.active.kmeans import kmeans, squared_seeding
from dal.active.query import Picks
from dal.nets.device import chunk_rows

OUTCOMES = 1024  # of the batch's labels that BatchBALD sums over. Of more, it takes a sample
MOST_CLUSTERS = 500
LEAST_CLUSTER = 5
NEIGHBOURS = 20


def badge(errors: Tensor, hidden: Tensor, count: int, seed: int) -> Picks:
    """The gradients are never formed, since (a x h) . (b x g) = (a . b)(h . g).

    The first pick has the longest, as in the authors' code.
    """
    norms = errors.square().sum(1) * hidden.square().sum(1)

    def squares_to(row: int) -> Tensor:
        return norms + norms[row] - 2 * (errors @ errors[row]) * (hidden @ hidden[row])

    return Picks.of(*map(np.array, squared_seeding(int(norms.argmax()), squares_to, count, seed)))


def _joint_entropies(probabilities: Tensor, joint: Tensor, weights: Tensor) -> Tensor:
    """Of the batch's labels with each row's, (rows,), less that of the batch's alone.

    `joint` is the posterior over passes given each of the batch's outcomes, (passes, outcomes),
    and `weights` are the outcomes' probabilities.
    """
    _, passes, classes = probabilities.shape
    parts = []
    for chunk in probabilities.split(chunk_rows(classes * len(weights), joint.device)):
        given = (chunk.mT.reshape(-1, passes) @ joint).clamp_min_(1e-12)
        parts.append(-(given.log().mul_(given) @ weights).view(-1, classes).sum(1))
    return torch.cat(parts)


def batch_bald(probabilities: Tensor, count: int, seed: int) -> Picks:
    """`probabilities` is (rows, passes, classes)."""
    passes, random = probabilities.shape[1], np.random.default_rng(seed)
    expected = torch.special.entr(probabilities).sum(2).mean(1)
    joint, weights = np.full((passes, 1), 1 / passes), np.ones(1)
    rows, values = list[int](), []
    for _ in progress.track(range(count), "rows picked"):
        tensors = (torch.from_numpy(own).float().to(expected.device) for own in (joint, weights))
        gains = (_joint_entropies(probabilities, *tensors) - expected).cpu().numpy()
        gains[rows] = -np.inf
        rows.append(int(gains.argmax()))
        values.append(gains[rows[-1]])
        picked = probabilities[rows[-1]].cpu().double().numpy() + 1e-30
        joint = (joint[:, :, None] * picked[:, None]).reshape(passes, -1)
        chances = joint.sum(0)
        joint, weights = joint / chances, np.repeat(weights, picked.shape[1]) * chances
        if len(weights) > OUTCOMES:  # systematic sampling, in which an outcome may be drawn twice
            marks = (np.arange(OUTCOMES) + random.random()) / OUTCOMES * weights.sum()
            drawn, times = np.unique(
                np.searchsorted(weights.cumsum()[:-1], marks), return_counts=True
            )
            joint, weights = joint[:, drawn], times / OUTCOMES
    return Picks.of(np.array(rows), np.array(values))


def _typicality(rows: Tensor) -> np.ndarray:
    """One over each row's mean distance to its nearest neighbours."""
    rows, nearest = rows - rows.mean(0), min(NEIGHBOURS, len(rows) - 1) + 1
    gaps = [
        torch.cdist(own, rows).topk(nearest, largest=False).values.sum(1)
        for own in rows.split(1024)
    ]
    return (nearest - 1) / (torch.cat(gaps).cpu().numpy() + 1e-7)


def typiclust(pool: Tensor, labelled: Tensor, count: int, seed: int) -> Picks:
    """There are as many clusters as there will be labels, up to 500. Tiny ones come last."""
    x = torch.cat([pool, labelled])
    clusters = kmeans(x, min(len(labelled) + count, MOST_CLUSTERS), seed)[0].cpu().numpy()
    sizes = np.bincount(clusters)
    labels = np.bincount(clusters[len(pool) :], minlength=len(sizes))
    left, ranked = sizes - labels, dict[int, list[int]]()
    rows, values = [], []
    for _ in range(count):
        best = int(np.lexsort([-sizes, labels, sizes < LEAST_CLUSTER, left == 0])[0])
        if best not in ranked:
            members = np.flatnonzero(clusters == best)
            order = members[np.argsort(_typicality(x[torch.from_numpy(members)]), kind="stable")]
            ranked[best] = order[order < len(pool)].tolist()
        rows.append(ranked[best].pop())
        labels[best], left[best] = labels[best] + 1, left[best] - 1
        values.append(sizes[best] / labels[best])
    return Picks.of(np.array(rows), np.array(values))

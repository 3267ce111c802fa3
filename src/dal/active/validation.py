"""What the labelled rows alone can tell of a learner's errors, by cross-validation."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from dal.active.features import gradient_sketch
from dal.active.query import Query
from dal.nets.distances import nearest_centre
from dal.nets.ensemble import Ensemble, TrainingJob, train_ensembles
from dal.seeds import derive
from dal.settings import ModelSettings, StrategySettings, TrainSettings

MANY_LABELS = 500  # from here on, half the folds are enough
POOL_SAMPLE = 20_000


@dataclass(frozen=True)
class Folds:
    """`learners[k]` saw no row of `held[k]`, and `predicted` is from those learners alone."""

    learners: list[Ensemble]
    held: list[np.ndarray]
    predicted: np.ndarray


def cross_validate(
    job: TrainingJob,
    model: ModelSettings,
    settings: TrainSettings,
    *,
    share: float = 1.0,
    folds: int = 10,
) -> Folds:
    """Each fold learns from rows outside it, at most `share` of all. It needs two rows or more."""
    order = np.random.default_rng(derive(job.seed, "folds")).permutation(len(job.labels))
    held = np.array_split(order, min(folds if len(order) < MANY_LABELS else folds // 2, len(order)))
    jobs = []
    for fold, out in enumerate(held):
        rest = order[~np.isin(order, out)][
            : min(int(share * len(order)), len(order) - len(held[0]))
        ]
        own = replace(job, x=job.x[rest], labels=job.labels[rest], start=None)
        jobs.append(replace(own, seed=derive(job.seed, "fold", fold)))
    learners = train_ensembles(jobs, replace(model, members=1), settings, job.seed)
    parts = [learner.predict(job.x[out]) for learner, out in zip(learners, held, strict=True)]
    return Folds(learners, held, np.concatenate(parts)[np.argsort(order)])


def sketch(learner: Ensemble, rows: Tensor) -> Tensor:
    """Coordinates in which near rows are those that the learner's first member takes as alike."""
    task = "classification" if learner.target.loss == "classification" else "regression"
    query = Query(learner.networks()[:1], rows, rows[:0], StrategySettings(sketch=64), 0, task)
    with torch.no_grad():
        return gradient_sketch(query, rows)


def standing(learner: Ensemble, labelled: Tensor, pool: Tensor) -> np.ndarray:
    """How many rows of the whole table each labelled row stands for, as the nearest to them.

    Actively chosen rows are harder than most, and these weights undo that bias.
    """
    if not len(pool):
        return np.ones(len(labelled))
    centres, sample = sketch(learner, labelled), pool[:: -(-len(pool) // POOL_SAMPLE)]
    _, owners = nearest_centre(sketch(learner, sample), centres, centres.square().sum(1))
    return 1 + np.bincount(owners.cpu(), minlength=len(labelled)) * len(pool) / len(sample)

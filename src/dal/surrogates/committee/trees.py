"""Extremely randomised trees, and scikit-learn's estimators as scorers."""

import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch

from dal.surrogates.committee.blending import Member, Sample, Scorer

T = TypeVar("T")

CHUNK = 8192  # rows that a thread predicts at once
MOST_FEATURES = 64  # that a split of classes tries


def fitted(estimator: Any, data: Sample, rows: np.ndarray) -> Scorer:
    """A scikit-learn estimator, as a function to probabilities or to the encoded target."""
    if not data.has_classes:
        estimator.fit(data.x[rows], data.y[rows, 0])
        return lambda x: estimator.predict(x)[:, None]
    estimator.fit(data.x[rows], data.y[rows].argmax(1))

    def probabilities(x: np.ndarray) -> np.ndarray:
        every = np.zeros((len(x), data.y.shape[1]))
        every[:, estimator.classes_] = estimator.predict_proba(x)[:, : len(estimator.classes_)]
        return every

    return probabilities


def _on_threads(work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """`map` on as many threads as torch has. A forest's own `n_jobs` would sum its trees in an
    order that varies from run to run."""
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        return list(threads.map(work, *arguments))


def trees(data: Sample, each_fold: int, final: int) -> Member:
    """Forests of these sizes for each fold, and for all rows."""
    from sklearn import ensemble

    width = data.x.shape[1]
    tried = max(1, int(width**0.5), min(MOST_FEATURES, width // 3)) if data.has_classes else 0.7
    kind = partial(
        ensemble.ExtraTreesClassifier if data.has_classes else ensemble.ExtraTreesRegressor,
        max_features=tried,
        max_leaf_nodes=None if len(data.x) <= 5000 else 5000,
        random_state=data.seed,
    )
    sets = [*(fold.train for fold in data.folds), np.arange(len(data.x))]
    sizes = [each_fold] * len(data.folds) + [final]
    with warnings.catch_warnings():  # few labels of many classes are no mistake here
        warnings.filterwarnings("ignore", "The number of unique classes")
        forests = _on_threads(lambda size, rows: fitted(kind(size), data, rows), sizes, sets)

    def score(forest: Scorer, x: np.ndarray) -> np.ndarray:
        chunks = np.array_split(x, 1 + len(x) // CHUNK)
        return data.as_scores(np.concatenate(_on_threads(forest, chunks)))

    *folds, whole = (partial(score, forest) for forest in forests)
    return Member.of_folds("trees", data, folds, whole)

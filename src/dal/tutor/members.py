"""The learners that a blended teacher is made of."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import torch
from sklearn import ensemble

from dal.features.encoder import Encoder
from dal.features.targets import ClassificationTarget
from dal.nets.ensemble import Ensemble, TrainingJob, train_ensembles
from dal.seeds import derive
from dal.settings import ModelSettings, TrainSettings
from dal.tutor.data import TrainingData
from dal.tutor.fitting import scaled
from dal.tutor.kernel import KernelModel, fit_kernel

T = TypeVar("T")

Scorer = Callable[[np.ndarray], np.ndarray]
"""Rows to scores, (rows, outputs): logits up to a factor, or the encoded target."""

Member = Callable[[TrainingData, list[np.ndarray], float], list[Scorer]]
"""Fits a scorer to each set of rows, with this much effort. The last set holds all rows."""

_FLOOR = 0.01  # added to a probability before its logarithm, so that no member has a veto
_CHUNK = 8192  # rows that a thread predicts at once


def fitted(estimator: Any, data: TrainingData, rows: np.ndarray) -> Scorer:
    """A scikit-learn estimator, as a function to probabilities or to the encoded target."""
    if not isinstance(data.target, ClassificationTarget):
        estimator.fit(data.x[rows], data.y[rows, 0])
        return lambda x: estimator.predict(x)[:, None]
    estimator.fit(data.x[rows], data.y[rows].argmax(1))

    def probabilities(x: np.ndarray) -> np.ndarray:
        every = np.zeros((len(x), data.target.outputs))
        every[:, estimator.classes_] = estimator.predict_proba(x)[:, : len(estimator.classes_)]
        return every

    return probabilities


def _as_scores(predict: Scorer, data: TrainingData) -> Scorer:
    if isinstance(data.target, ClassificationTarget):
        return lambda x: np.log(predict(x) + _FLOOR)
    return predict


def _on_threads(work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """`map` on as many threads as torch has. A forest's own `n_jobs` would sum its trees in an
    order that varies from run to run."""
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        return list(threads.map(work, *arguments))


def _trees(data: TrainingData, sets: list[np.ndarray], effort: float) -> list[Scorer]:
    classes = isinstance(data.target, ClassificationTarget)
    width = data.x.shape[1]
    kind = partial(
        ensemble.ExtraTreesClassifier if classes else ensemble.ExtraTreesRegressor,
        max_features=max(1, int(width**0.5), width // 3) if classes else 0.7,
        max_leaf_nodes=None if len(data.x) <= 5000 else 5000,
        random_state=data.seed,
    )
    sizes = [scaled(200 if rows is sets[-1] else 60, effort) for rows in sets]
    forests = _on_threads(lambda size, rows: fitted(kind(size), data, rows), sizes, sets)

    def predict(forest: Scorer, x: np.ndarray) -> np.ndarray:
        return np.concatenate(_on_threads(forest, np.array_split(x, 1 + len(x) // _CHUNK)))

    return [_as_scores(partial(predict, forest), data) for forest in forests]


def _boosting(data: TrainingData, sets: list[np.ndarray], effort: float) -> list[Scorer]:
    rounds = scaled(int(np.clip(600 // data.target.outputs, 5, 300)), effort)
    kind = partial(
        ensemble.HistGradientBoostingClassifier
        if isinstance(data.target, ClassificationTarget)
        else ensemble.HistGradientBoostingRegressor,
        max_iter=rounds,
        learning_rate=min(0.25, 12 / rounds),
        max_leaf_nodes=int(np.clip(len(data.x) // 120, 8, 63)),
        min_samples_leaf=5,
        max_features=0.3,
        max_bins=127,
        l2_regularization=1.0,
        early_stopping=False,
        random_state=data.seed,
    )
    return [_as_scores(fitted(kind(), data, rows), data) for rows in sets]


def _kernel(data: TrainingData, sets: list[np.ndarray], effort: float) -> list[Scorer]:
    # A least-squares fit to one-hot labels, times 5, is about on the scale of logits.
    gain = 5 if isinstance(data.target, ClassificationTarget) else 1

    def scores(model: KernelModel, x: np.ndarray) -> np.ndarray:
        return gain * model(torch.from_numpy(x)).numpy()

    shuffled = [np.random.default_rng(data.seed).permutation(rows) for rows in sets]
    x, y = torch.from_numpy(data.x), torch.from_numpy(data.y)
    models = [fit_kernel(x[rows], y[rows]) for rows in shuffled]
    return [partial(scores, model) for model in models]


def _networks(data: TrainingData, sets: list[np.ndarray], effort: float) -> list[Scorer]:
    classes = isinstance(data.target, ClassificationTarget)
    model = ModelSettings(hidden=[256, 128], dropout=0.15 if classes else 0.05, members=1)
    settings = TrainSettings(steps=800 if classes else 1600, lr=5e-3, weight_decay=0.3)
    steps = scaled(settings.steps_for(len(data.x)), effort)
    jobs = [
        TrainingJob(
            data.tensor(data.x[rows]), data.labels[rows], data.target, derive(data.seed, i), steps
        )
        for i, rows in enumerate([*sets, sets[-1], sets[-1]])
    ]
    folds = train_ensembles(jobs[:-3], model, settings, data.seed)

    @cache
    def finals() -> list[Ensemble]:
        """Trained when they are first needed: the blend often drops this member."""
        return train_ensembles(jobs[-3:], model, settings, data.seed)

    def mean(own: list[Ensemble], x: np.ndarray) -> np.ndarray:
        predicted = np.mean([network.predict(data.tensor(x)) for network in own], axis=0)
        return predicted if classes else data.target.encode(predicted)

    scorers: list[Scorer] = [partial(mean, [network]) for network in folds]
    return [_as_scores(scorer, data) for scorer in (*scorers, lambda x: mean(finals(), x))]


def _stepped(data: TrainingData, sets: list[np.ndarray], effort: float) -> list[Scorer]:
    """The networks again, on inputs as active learning has them: binned, and whitened."""

    def framed(x: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(x).rename(columns=str)

    def scores(scorer: Scorer, x: np.ndarray) -> np.ndarray:
        return scorer(encoder.transform(framed(x)))

    encoder = Encoder.fit(framed(data.x), ModelSettings.scaling, ModelSettings.bins)
    scorers = _networks(replace(data, x=encoder.transform(framed(data.x))), sets, effort)
    return [partial(scores, scorer) for scorer in scorers]


MEMBERS: dict[str, Member] = {
    "trees": _trees,
    "boosting": _boosting,
    "kernel": _kernel,
    "networks": _networks,
    "stepped": _stepped,
}

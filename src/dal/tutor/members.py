"""The learners that a blended teacher is made of, by the names in `teacher.members`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble

from dal.features.encoder import Encoder
from dal.settings import ModelSettings
from dal.surrogates.committee.blending import Member, Scorer
from dal.surrogates.committee.machines import kernel_machines
from dal.surrogates.committee.networks import networks
from dal.surrogates.committee.trees import fitted, trees
from dal.tutor.data import TrainingData
from dal.tutor.fitting import scaled


def _trees(data: TrainingData, effort: float) -> list[Member]:
    return [trees(data.sample, scaled(40, effort), scaled(120, effort))]


def _boosting(data: TrainingData, effort: float) -> list[Member]:
    """The folds only set its weight, so they take a third of the rounds, at a higher rate."""
    sample, rounds = data.sample, scaled(int(np.clip(600 // data.target.outputs, 5, 300)), effort)
    if sample.has_classes:
        rounds = min(rounds, scaled(120, effort))
    kind = partial(
        ensemble.HistGradientBoostingClassifier
        if sample.has_classes
        else ensemble.HistGradientBoostingRegressor,
        max_leaf_nodes=int(np.clip(len(data.x) // 120, 8, 63)),
        min_samples_leaf=5,
        max_features=0.3,
        max_bins=127,
        l2_regularization=1.0,
        early_stopping=False,
        random_state=data.seed,
    )

    def scorer(rows: np.ndarray, rounds: int) -> Scorer:
        predict = fitted(kind(max_iter=rounds, learning_rate=min(0.25, 12 / rounds)), sample, rows)
        return lambda x: sample.as_scores(predict(x))

    folds = [scorer(fold.train, max(min(rounds, 8), rounds // 3)) for fold in sample.folds]
    return [Member.of_folds("boosting", sample, folds, scorer(np.arange(len(data.x)), rounds))]


def _networks(data: TrainingData, effort: float) -> list[Member]:
    steps = partial(scaled, effort=effort)
    return [
        networks(data.sample, data.labels, data.target, data.device, finals=3, scale_steps=steps)
    ]


def _stepped(data: TrainingData, effort: float) -> list[Member]:
    """The networks again, on inputs as active learning has them: binned, and whitened."""

    def framed(x: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(x).rename(columns=str)

    encoder = Encoder.fit(framed(data.x), ModelSettings.scaling, ModelSettings.bins)
    (own,) = _networks(replace(data, x=encoder.transform(framed(data.x))), effort)
    return [Member("stepped", lambda x: own.score(encoder.transform(framed(x))), own.held_out)]


MEMBERS: dict[str, Callable[[TrainingData, float], list[Member]]] = {
    "trees": _trees,
    "boosting": _boosting,
    "kernel": lambda data, _: kernel_machines(data.sample, with_metric=True),
    "networks": _networks,
    "stepped": _stepped,
}

"""Dropout networks as a member of a committee."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import torch

from dal.features.targets import Target
from dal.nets.ensemble import Ensemble, TrainingJob, train_ensembles
from dal.seeds import derive
from dal.settings import ModelSettings, TrainSettings
from dal.surrogates.committee.blending import Member, Sample


def networks(
    data: Sample,
    labels: np.ndarray,
    target: Target,
    device: torch.device,
    *,
    finals: int,
    scale_steps: Callable[[int], int] = int,
) -> Member:
    """One network for each fold. The member is the mean of `finals` more, or else of those."""
    model = ModelSettings(hidden=[256, 128], dropout=0.15 if data.has_classes else 0.05, members=1)
    settings = TrainSettings(steps=800 if data.has_classes else 1600, lr=5e-3, weight_decay=0.3)
    steps, tensor = (
        scale_steps(settings.steps_for(len(labels))),
        partial(torch.as_tensor, device=device),
    )
    sets = [*(fold.train for fold in data.folds), *[np.arange(len(labels))] * finals]
    jobs = [
        TrainingJob(tensor(data.x[rows]), labels[rows], target, derive(data.seed, index), steps)
        for index, rows in enumerate(sets)
    ]
    folds = train_ensembles(jobs[: len(data.folds)], model, settings, data.seed)

    @cache
    def whole() -> list[Ensemble]:
        """Trained when they are first needed: the blend often drops this member."""
        return train_ensembles(jobs[len(folds) :], model, settings, data.seed) or folds

    def score(own: Sequence[Ensemble], x: np.ndarray) -> np.ndarray:
        predicted = np.mean([network.predict(tensor(x).float()) for network in own], axis=0)
        return data.as_scores(predicted if data.has_classes else target.encode(predicted))

    scorers = [partial(score, [network]) for network in folds]
    return Member.of_folds("networks", data, scorers, lambda x: score(whole(), x))

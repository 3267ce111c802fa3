"""Our default learner on a labelled data frame, with its held-out errors and intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from dal.active.intervals import Intervals
from dal.active.validation import Folds, cross_validate
from dal.features.encoder import Encoder
from dal.features.targets import fit_target
from dal.nets.ensemble import Ensemble, TrainingJob, train_ensembles
from dal.seeds import derive
from dal.settings import RunSettings


@dataclass
class Predictor:
    encoder: Encoder
    job: TrainingJob
    learner: Ensemble
    settings: RunSettings

    @classmethod
    def fit(
        cls,
        encoder: Encoder,
        features: pd.DataFrame,
        labels: np.ndarray,
        task: str,
        settings: RunSettings,
        device: torch.device,
    ) -> "Predictor":
        x = torch.from_numpy(encoder.transform(features)).to(device)
        target, seed = fit_target(labels, task, settings.model.link), derive(settings.seed, "fit")
        job = TrainingJob(x, labels, target, seed, settings.train.steps_for(len(labels)))
        return cls(
            encoder, job, train_ensembles([job], settings.model, settings.train, seed)[0], settings
        )

    def encode(self, features: pd.DataFrame) -> Tensor:
        return torch.from_numpy(self.encoder.transform(features)).to(self.job.x.device)

    @cached_property
    def folds(self) -> Folds:
        return cross_validate(self.job, self.settings.model, self.settings.train)

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals.fit(self.job, self.learner, self.folds)

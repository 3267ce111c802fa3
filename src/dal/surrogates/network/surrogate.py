"""A dropout network as a surrogate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dal.features.arrays import Array
from dal.features.targets import Target, continued, fit_target
from dal.nets.distances import nearest_centre
from dal.nets.ensemble import Ensemble, TrainingJob, train_ensembles
from dal.nets.modules import Network
from dal.nets.sketch import sketch_gradients
from dal.seeds import derive
from dal.settings import ModelSettings, TrainSettings
from dal.surrogates.network.intervals import NetworkIntervals
from dal.surrogates.network.posterior import WIDTH, LinearisedNetwork
from dal.surrogates.outliers import Outliers
from dal.surrogates.protocol import LEVEL, Interval, Posterior, TrainingSet, held_out_rmse
from dal.surrogates.transform import Transform
from dal.surrogates.validation import CrossValidation, cross_validate

MANY_LABELS = 500  # cross-validation has ten folds below this many labels, and then five
WEIGHTED_ROWS = 20_000  # the candidates that importance weights are counted on


@dataclass(eq=False)
class NetworkSurrogate:
    data: TrainingSet
    ensemble: Ensemble
    model: ModelSettings
    train: TrainSettings

    @property
    def target(self) -> Target:
        return self.ensemble.target

    @property
    def transform(self) -> Transform:
        return Transform.within(self.data.bounds)

    @property
    def outliers(self) -> Outliers:
        return Outliers()

    def encode(self, x: np.ndarray) -> Tensor:
        return self.data.domain.encode(x, self.model.scaling, self.model.bins)

    def chunks(self, x: np.ndarray) -> list[np.ndarray]:
        return self.data.domain.encoder(self.model.scaling, self.model.bins).chunks(x)

    def networks(self) -> Sequence[Network]:
        return self.ensemble.networks()

    def predict(self, x: np.ndarray) -> np.ndarray:
        parts = [self.ensemble.predict(self.encode(own)) for own in self.chunks(x)]
        return self.transform.inverse(np.concatenate(parts))

    def sketch(self, x: np.ndarray, width: int = 64) -> Tensor:
        """Coordinates in which near rows are those that the first member takes as alike."""
        first = self.networks()[:1]
        task, inputs = self.data.task, map(self.encode, self.chunks(x))
        return torch.cat(
            [sketch_gradients(first, own, width=width, seed=0, task=task) for own in inputs]
        )

    def refit(self, subsets: Sequence[np.ndarray]) -> list["NetworkSurrogate"]:
        """One member for each subset, trained afresh with this target coding and step count."""
        steps = self.train.steps_for(len(self.data))
        return fit_subsets(self.data, subsets, self.target, self.model, self.train, steps)

    @cached_property
    def validation(self) -> CrossValidation:
        return cross_validate(self, 10 if len(self.data) < MANY_LABELS else 5)

    @property
    def held_out(self) -> np.ndarray:
        return self.validation.predicted

    def importance_weights(self, x: np.ndarray) -> np.ndarray:
        """For each labelled row, 1 plus the number of rows of `x` that are nearest to it.

        Actively chosen rows are harder than most, and these weights undo that bias.
        """
        weights = np.ones(len(self.data))
        if len(x):
            centres, sample = self.sketch(self.data.x), x[:: -(-len(x) // WEIGHTED_ROWS)]
            _, nearest = nearest_centre(self.sketch(sample), centres, centres.square().sum(1))
            weights += np.bincount(nearest.cpu(), minlength=len(weights)) * len(x) / len(sample)
        return weights

    def expected_error(self, x: np.ndarray) -> float:
        losses = self.target.row_losses(self.held_out, self.data.labels)
        return self.target.error(losses, self.importance_weights(x))

    @cached_property
    def _intervals(self) -> NetworkIntervals:
        return NetworkIntervals.fit(self, self.held_out)

    def interval(self, x: np.ndarray, level: float = LEVEL) -> Interval:
        half_widths = self._intervals.half_width(self, x, level)
        return Interval(*self.transform.interval(self.predict(x), half_widths, level))

    def held_out_half_width(self, level: float = LEVEL) -> np.ndarray:
        return self._intervals.held_out_half_width(level)

    @cached_property
    def _linearised(self) -> LinearisedNetwork:
        return LinearisedNetwork.fit(self.sketch(self.data.x, WIDTH), held_out_rmse(self) ** 2)

    def posterior(self, x: np.ndarray) -> Posterior:
        return self._linearised.posterior(self.sketch(x, WIDTH), self.predict(x))

    latent = posterior


def row_shape(data: TrainingSet, model: ModelSettings) -> tuple[int, ...]:
    """An array's own, or else that of the encoded inputs."""
    encoder = data.domain.encoder(model.scaling, model.bins)
    first = encoder.columns[0]
    return tuple(first.shape) if isinstance(first, Array) else (encoder.width,)


def fit_subsets(
    data: TrainingSet,
    subsets: Sequence[np.ndarray],
    target: Target,
    model: ModelSettings,
    train: TrainSettings,
    steps: int,
) -> list[NetworkSurrogate]:
    """One member for each subset of the labelled rows, in one stack."""
    model, inputs = replace(model, members=1), data.domain.encode(data.x, model.scaling, model.bins)
    sets = [data.subset(rows, derive(data.seed, "fold", k)) for k, rows in enumerate(subsets)]
    jobs = [
        TrainingJob(inputs[rows], own.labels, target, own.seed, steps, None, row_shape(data, model))
        for rows, own in zip(subsets, sets, strict=True)
    ]
    ensembles = train_ensembles(jobs, model, train, data.seed)
    return [
        NetworkSurrogate(own, ensemble, model, train)
        for own, ensemble in zip(sets, ensembles, strict=True)
    ]


def fit_networks(
    sets: Sequence[TrainingSet],
    model: ModelSettings,
    train: TrainSettings,
    *,
    mask_seed: int,
    previous: Sequence[NetworkSurrogate | None],
) -> list[NetworkSurrogate]:
    """With `train.warm_start`, each goes on from its `previous` while its target coding holds."""
    jobs = []
    for data, before in zip(sets, previous, strict=True):
        target, start = fit_target(data.labels, data.task, model.link), None
        if before and train.warm_start and (kept := continued(before.target, target)):
            target, start = kept, before.ensemble.stack
        inputs = data.domain.encode(data.x, model.scaling, model.bins)
        steps = train.steps_for(len(data), initial=before is None)
        jobs.append(
            TrainingJob(
                inputs, data.labels, target, data.seed, steps, start, row_shape(data, model)
            )
        )
    ensembles = train_ensembles(jobs, model, train, mask_seed)
    return [
        NetworkSurrogate(data, ensemble, model, train)
        for data, ensemble in zip(sets, ensembles, strict=True)
    ]

"""The rows of a user's table to label next, and how good the labels so far have made the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from dal.active import stopping
from dal.active.predictor import Predictor
from dal.active.query import Query
from dal.active.strategies import SPREAD, Strategy, find_strategy
from dal.active.validation import cross_validate, standing
from dal.campaign.measurements import Labelling
from dal.errors import DataError
from dal.features.encoder import Encoder
from dal.features.targets import ClassificationTarget
from dal.nets.mlp import MLP
from dal.progress import notice
from dal.seeds import derive
from dal.settings import RunSettings

FEWEST_LABELS = 5


@dataclass(frozen=True)
class Standing:
    """Cross-validated errors: the model's, a constant guess's, and the model's on half the labels.

    `helping` is None where the labels are too few or too noisy to tell.
    """

    error: float
    guess: float
    half: float
    helping: bool | None


@dataclass(frozen=True)
class Suggestion:
    """Positions in the table, best first. With too few labels for a model, the rest is None."""

    rows: np.ndarray
    prediction: np.ndarray | None = None
    uncertainty: np.ndarray | None = None
    standing: Standing | None = None


def _pick(
    strategy: Strategy,
    networks: list[MLP],
    x: Tensor,
    state: Labelling,
    count: int | None,
    settings: RunSettings,
) -> np.ndarray:
    """Pending and failed rows count as labelled here, so that new picks keep away from them."""
    pool, known = state.candidates, np.r_[state.labelled, state.taken]
    seed = derive(settings.seed, len(known))
    query = Query(networks, x[pool], x[known], settings.strategy, seed, state.task)
    rows, values = strategy.choose(query, count or stopping.look_ahead(len(known)))
    if not count and networks:
        rows = rows[: stopping.worth_taking(values.numpy(), settings.active.falloff)]
    return pool[rows.numpy()]


def _standing(model: Predictor, pool: Tensor) -> Standing:
    job, settings, target = model.job, model.settings, model.job.target
    weights = standing(model.learner, job.x, pool)
    halved = cross_validate(job, settings.model, settings.train, share=0.5, folds=4)
    guess = target.restore(np.average(target.encode(job.labels), 0, weights)[None]).repeat(
        len(weights), 0
    )
    losses = [
        target.row_losses(p, job.labels) for p in (model.folds.predicted, guess, halved.predicted)
    ]
    errors = [target.error(own, weights) for own in losses]
    gain = np.sqrt(losses[2]) - np.sqrt(losses[0])  # absolute errors: a few huge ones do not rule
    margin = 1.645 * gain.std() / np.sqrt(len(gain))
    flat = gain.mean() + margin <= 0.1 * np.sqrt(losses[0]).mean()
    return Standing(
        errors[0], errors[1], errors[2], True if gain.mean() > margin else False if flat else None
    )


def suggest(
    state: Labelling, count: int | None, settings: RunSettings, device: torch.device
) -> Suggestion:
    """`count` None chooses how many rows to take."""
    strategy, labels, left = (
        find_strategy(settings.strategy.name),
        state.labels,
        len(state.candidates),
    )
    if not left:
        raise DataError(
            f"No candidates are left: no row has an empty {state.target.name!r}, other than "
            f"{len(state.taken):,} that are pending or failed. Add rows with an empty "
            f"{state.target.name!r}, or go on to dal fit."
        )
    if count and count > left:
        notice(f"Only {left:,} candidates are left, and all are suggested.")
    if len(labels) < FEWEST_LABELS or len(pd.unique(labels)) == 1:
        x = torch.from_numpy(Encoder.fit(state.features).transform(state.features)).to(device)
        return Suggestion(_pick(SPREAD, [], x, state, count, settings))
    encoder = Encoder.fit(state.features, settings.model.scaling, settings.model.bins)
    known = state.features.iloc[state.labelled]
    model = Predictor.fit(encoder, known, labels, state.task, settings, device)
    x, target = model.encode(state.features), model.job.target
    rows = _pick(strategy, model.learner.networks(), x, state, count, settings)
    predicted, judged = model.learner.predict(x[rows]), _standing(model, x[state.candidates])
    if isinstance(target, ClassificationTarget):
        return Suggestion(
            rows, np.array(target.names)[predicted.argmax(1)], 1 - predicted.max(1), judged
        )
    return Suggestion(rows, predicted, model.intervals.half_width(x[rows]), judged)

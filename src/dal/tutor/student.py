"""A small network for a campaign's target: a student of its surrogate, or of TUTOR's teacher."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dal.features.column import Column
from dal.features.encoder import Encoder
from dal.features.schema import Schema
from dal.models.network import NetworkModel
from dal.settings import RunSettings
from dal.surrogates.protocol import Surrogate, TrainingSet
from dal.surrogates.transform import Transform
from dal.tutor.data import MOST_POOL, TrainingData, check_labels, prepare_matrix
from dal.tutor.small_network import fit_small_network
from dal.tutor.teachers import Teacher


def _decoded(encoded: np.ndarray, encoder: Encoder, real: np.ndarray) -> np.ndarray:
    """The inverse of `encoder.encode`."""
    return np.column_stack(
        [
            column.decode(encoded[:, start : start + column.width], values)
            for (start, column), values in zip(encoder.places(), real.T, strict=True)
        ]
    )


def _as_teacher(
    surrogate: Surrogate, encoder: Encoder, data: TrainingData, real: np.ndarray
) -> Teacher:
    def coded(predicted: np.ndarray) -> np.ndarray:
        y = data.target.encode(predicted)
        return y.clip(0) if data.target.loss == "poisson" else y

    def predict(encoded: np.ndarray) -> np.ndarray:
        return coded(surrogate.predict(_decoded(encoded, encoder, real)))

    rows = np.arange(len(data.x))
    return Teacher(predict, rows, rows, coded(surrogate.held_out), "the surrogate")


def _prepare(
    labelled: TrainingSet, columns: Sequence[Column], pool: np.ndarray, settings: RunSettings
) -> tuple[Encoder, TrainingData]:
    return prepare_matrix(
        Schema(list(columns)),
        labelled.x,
        labelled.labels,
        labelled.task,
        settings,
        seed=labelled.seed,
        device=labelled.domain.device,
        pool=pool,
    )


def _sample(candidates: np.ndarray, seed: int) -> np.ndarray:
    return candidates[np.random.default_rng(seed).permutation(len(candidates))[:MOST_POOL]]


def fit_student(
    surrogate: Surrogate, columns: Sequence[Column], candidates: np.ndarray, settings: RunSettings
) -> NetworkModel:
    """A network that learns the surrogate's predictions near the labelled rows and the candidates,
    and keeps its bounds."""
    labelled = surrogate.data
    pool = _sample(candidates, labelled.seed)
    encoder, data = _prepare(labelled, columns, pool, settings)
    teacher = _as_teacher(surrogate, encoder, data, np.concatenate([labelled.x, pool]))
    teacher = replace(teacher, expected_error=surrogate.expected_error(pool[:2000]))
    bounds = Transform.within((surrogate.transform.low, surrogate.transform.high))
    return replace(fit_small_network(encoder, data, settings, teacher), transform=bounds)


def fit_classifier(
    labelled: TrainingSet, columns: Sequence[Column], candidates: np.ndarray, settings: RunSettings
) -> NetworkModel:
    check_labels(labelled.labels, labelled.task)
    pool = _sample(candidates, labelled.seed) if settings.tutor.pool else candidates[:0]
    return fit_small_network(*_prepare(labelled, columns, pool, settings), settings)

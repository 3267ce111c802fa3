"""The one cross-validation: which rows each fold holds out, and what the folds predict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dal.seeds import derive
from dal.surrogates.protocol import Surrogate


@dataclass(frozen=True)
class Fold:
    """Positions among the labelled rows."""

    train: np.ndarray
    held_out: np.ndarray


def replicate_groups(x: np.ndarray) -> np.ndarray:
    """For each row, the position of the first row with the same inputs."""
    rows = np.ascontiguousarray(x + 0.0)  # adding zero turns -0.0 into 0.0
    keys = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def make_folds(
    x: np.ndarray, count: int, seed: int, classes: np.ndarray | None = None
) -> list[Fold]:
    """Up to `count` folds of two rows or more, stratified by any `classes`.

    Replicates stay in one fold, since new rows will have none, unless all rows are replicates.
    """
    groups = replicate_groups(x)
    if not groups.any():
        groups = np.arange(len(x))
    leaders = np.random.default_rng(derive(seed, "folds")).permutation(np.unique(groups))
    if classes is not None:
        leaders = leaders[np.argsort(classes[leaders], kind="stable")]
    count = min(count, len(leaders))
    fold_of = np.zeros(len(x), dtype=int)
    fold_of[leaders] = np.arange(len(leaders)) % count
    masks = [fold_of[groups] == fold for fold in range(count)]
    return [Fold(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def in_row_order(folds: Sequence[Fold], parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join what was computed for each fold's held-out rows."""
    order = np.concatenate([fold.held_out for fold in folds])
    return np.concatenate(parts)[np.argsort(order)]


@dataclass(frozen=True)
class CrossValidation:
    """`models[k]` saw only `folds[k].train`. `predicted` has each row's held-out prediction."""

    folds: list[Fold]
    models: Sequence[Surrogate]
    predicted: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, folds: list[Fold], models: Sequence[Surrogate]) -> "CrossValidation":
        parts = [own.predict(x[fold.held_out]) for own, fold in zip(models, folds, strict=True)]
        return cls(folds, models, in_row_order(folds, parts))


def cross_validate(surrogate: Surrogate, folds: int, *, share: float = 1.0) -> CrossValidation:
    """Refit on each fold. With a `share` below 1, a fold trains on that share of all labels."""
    data = surrogate.data
    split = make_folds(data.x, folds, data.seed)
    if share < 1:
        random, size = np.random.default_rng(data.seed), max(1, int(share * len(data)))
        split = [Fold(random.permutation(fold.train)[:size], fold.held_out) for fold in split]
    return CrossValidation.of(data.x, split, surrogate.refit([fold.train for fold in split]))

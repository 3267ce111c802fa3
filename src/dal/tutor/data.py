"""The labelled rows as every stage sees them. No test row ever gets in here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from dal.datasets.splits import FEWEST_LABELS
from dal.errors import DataError
from dal.features.encoder import Encoder
from dal.features.layout import Layout
from dal.features.schema import Schema
from dal.features.targets import Target, fit_target
from dal.nets.costs import Cost, network_cost
from dal.nets.sparse import SparseNetwork
from dal.progress import notice
from dal.seeds import derive
from dal.settings import RunSettings
from dal.surrogates.committee.blending import Sample

MOST_POOL = 10_000


@dataclass(frozen=True)
class TrainingData:
    """`x` is encoded, (rows, inputs). `pool` holds any unlabelled rows that samplers may use."""

    x: np.ndarray
    labels: np.ndarray
    target: Target
    train: np.ndarray
    validation: np.ndarray
    layout: Layout
    squashed: np.ndarray
    pool: np.ndarray
    seed: int
    device: torch.device

    @cached_property
    def y(self) -> np.ndarray:
        return self.target.encode(self.labels)

    @cached_property
    def sample(self) -> Sample:
        """As a committee takes the rows."""
        has_classes = self.target.loss == "classification"
        return Sample(self.x, self.y, has_classes, self.layout.numbers, self.pool, self.seed)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.device)

    def guess(self, count: int) -> np.ndarray:
        """The same prediction for every row: the mean, or the classes' shares."""
        return self.target.restore(np.tile(self.y.mean(0), (count, 1)))

    def cost(self, network: SparseNetwork) -> Cost:
        return network_cost(network.arrays(), self.squashed)

    def error(self, predicted: np.ndarray, rows: np.ndarray) -> float:
        """The share of wrong classes, or the RMSE, of predictions for these rows."""
        return self.target.error(self.target.row_losses(predicted, self.labels[rows]))

    def beats_a_guess(self, predicted: np.ndarray, rows: np.ndarray) -> bool:
        losses = self.target.row_losses(predicted, self.labels[rows])
        guess_losses = self.target.row_losses(self.guess(len(rows)), self.labels[rows])
        return beats_a_guess(losses, guess_losses)


def beats_a_guess(losses: np.ndarray, guess_losses: np.ndarray) -> bool:
    """A one-sided paired test, at the 5% level, on each held-out row's loss."""
    gain = guess_losses - losses
    return bool(gain.mean() * np.sqrt(len(gain)) > 1.645 * gain.std())


def check_labels(labels: np.ndarray, task: str, fewest: int = FEWEST_LABELS) -> None:
    if task == "classification" and len(labels):
        names, counts = np.unique(labels, return_counts=True)
        if len(names) == 1:
            raise DataError(
                f"The labels hold only one class, {names.tolist()[0]!r}. Label rows of another."
            )
        if rare := names[counts <= 2].tolist():
            notice(f"Classes with only one or two rows will be predicted badly: {rare[:10]}.")
    if len(labels) < fewest:
        raise DataError(
            f"A model needs at least {fewest} labelled rows, and has {len(labels)} sample(s). "
            "Label more."
        )


def _stratified_order(labels: np.ndarray, task: str, seed: int) -> np.ndarray:
    """A shuffle with each class in one run, so that every n-th row is a stratified sample."""
    order = np.random.default_rng(seed).permutation(len(labels))
    return order if task == "regression" else order[np.argsort(labels[order], kind="stable")]


def hold_out(
    labels: np.ndarray, task: str, share: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on and rows held out, stratified. Every class keeps a row to train on."""
    order = _stratified_order(labels, task, seed)
    spare = np.ones(len(order), dtype=bool)
    if task == "classification":
        spare[np.unique(labels[order], return_index=True)[1]] = False
    if not spare.any():
        raise DataError("Every labelled row has a class of its own. Check the target and the task.")
    count = int(np.clip(round(share * len(order)), 1, min(spare.sum(), len(order) - 2)))
    held = order[spare][((np.arange(count) + 0.5) * spare.sum() / count).astype(int)]
    return np.setdiff1d(order, held), np.sort(held)


def prepare_matrix(
    schema: Schema,
    x: np.ndarray,
    labels: np.ndarray,
    task: str,
    settings: RunSettings,
    *,
    seed: int,
    device: torch.device,
    pool: np.ndarray,
) -> tuple[Encoder, TrainingData]:
    """`x` and `pool` are the schema's matrices of the labelled rows and of any others."""
    train, held = hold_out(labels, task, settings.tutor.validation, derive(seed, "validation"))
    encoder = Encoder.of(schema, x, settings.tutor.scaling)
    encoded, encoded_pool = encoder.encode(x), encoder.encode(pool)
    data = TrainingData(
        x=encoded,
        labels=labels,
        target=fit_target(labels, task, settings.model.link),
        train=train,
        validation=held,
        layout=Layout.of(encoder, np.concatenate([encoded, encoded_pool])),
        squashed=encoder.squashed(),
        pool=encoded_pool,
        seed=seed,
        device=device,
    )
    return encoder, data


def prepare(
    features: pd.DataFrame,
    labels: np.ndarray,
    task: str,
    settings: RunSettings,
    seed: int,
    device: torch.device,
    pool: pd.DataFrame | None = None,
) -> tuple[Encoder, TrainingData]:
    """From a data frame. `pool` holds unlabelled rows, which are used if `tutor.pool` is set."""
    check_labels(labels, task)
    schema = Schema.fit(features)
    if pool is None or not settings.tutor.pool:
        pool = features.iloc[:0]
    sample = schema.matrix(pool.sample(min(len(pool), MOST_POOL), random_state=seed))
    x = schema.matrix(features)
    return prepare_matrix(schema, x, labels, task, settings, seed=seed, device=device, pool=sample)

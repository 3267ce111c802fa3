"""Training that keeps the best weights on validation rows, and DNN 1 from its fixed grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from dal.nets.losses import LOSSES
from dal.nets.sparse import SparseNetwork
from dal.nets.stack import Stack
from dal.nets.trainer import Examples, train
from dal.seeds import derive
from dal.settings import TrainSettings
from dal.tutor.data import TrainingData

GRID = ([64], [100, 100], [128, 64], [256, 128])
PLAIN = TrainSettings(steps=2000, batch_size=64, lr=3e-3, weight_decay=0.01)
VALIDATIONS = 40  # in one training


@dataclass(frozen=True)
class SyntheticRows:
    """Synthetic rows with the teacher's encoded labels."""

    x: np.ndarray
    y: np.ndarray


def real_examples(data: TrainingData, members: int = 1) -> Examples:
    return Examples(
        data.tensor(data.x), data.tensor(data.y), [data.train] * members, data.target.loss
    )


def synthetic_examples(data: TrainingData, sets: Sequence[SyntheticRows]) -> Examples:
    """One member for each set."""
    ends = np.cumsum([len(own.x) for own in sets])
    x = torch.cat([data.tensor(own.x) for own in sets])
    y = torch.cat([data.tensor(own.y) for own in sets])
    return Examples(x, y, np.split(np.arange(ends[-1]), ends[:-1]), data.target.loss)


def new_stack(data: TrainingData, hidden: Sequence[int], members: int, purpose: str) -> Stack:
    seeds = [derive(data.seed, purpose)] * members
    inputs = [data.x.shape[1]] * members
    return Stack.new(
        inputs, hidden, data.target.outputs, seeds=seeds, activation="relu", device=data.device
    )


def predictions(network: SparseNetwork, data: TrainingData, x: np.ndarray) -> np.ndarray:
    return data.target.decode(network.predict(data.tensor(x))[0].cpu().numpy())


def validation_error(network: SparseNetwork, data: TrainingData) -> float:
    return data.error(predictions(network, data, data.x[data.validation]), data.validation)


def train_keeping_best(
    network: Stack | SparseNetwork,
    examples: Examples,
    data: TrainingData,
    settings: TrainSettings,
    steps: int,
) -> None:
    """Each member ends with its weights of least validation error, ties going to the lower loss."""
    x, y = data.tensor(data.x[data.validation]), data.tensor(data.y[data.validation])
    parts = [*network.weights, *network.biases]
    best = [part.clone() for part in parts]
    least = x.new_full((len(examples.rows),), torch.inf)

    def validate(step: int) -> None:
        if step % -(-steps // VALIDATIONS) and step < steps:
            return
        outputs = network.predict(x)
        score = LOSSES[examples.loss].value(outputs, y)
        if examples.loss == "classification":
            score = (outputs.argmax(2) != y.argmax(1)).sum(1) + score / (1 + score)
        better = score < least
        torch.minimum(least, score, out=least)
        for kept, part in zip(best, parts, strict=True):
            torch.where(better.view(-1, *[1] * (part.ndim - 1)), part, kept, out=kept)

    seeds = [derive(data.seed, "order", steps)] * len(examples.rows)
    train(network, examples, settings, steps=steps, seeds=seeds, after_step=validate)
    for kept, part in zip(best, parts, strict=True):
        part.copy_(kept)


def plain_network(data: TrainingData, effort: float) -> SparseNetwork:
    """DNN 1: the grid's best on validation, ties going to the smaller."""
    steps = scaled(PLAIN.steps_for(len(data.train)), effort)
    fits = []
    for hidden in GRID:
        stack = new_stack(data, hidden, 1, "dnn1")
        train_keeping_best(stack, real_examples(data), data, PLAIN, steps)
        fits.append(SparseNetwork.from_stack(stack))
    return min(fits, key=lambda fit: (validation_error(fit, data), fit.connections))


def refitted(plain: SparseNetwork, data: TrainingData, effort: float) -> SparseNetwork:
    """DNN 1's shape, trained on all labels to the end of its schedule.

    That is more accurate, on most tables, than stopping at the step that validated best.
    """
    stack = new_stack(data, plain.hidden_widths, 1, "dnn1")
    examples = replace(real_examples(data), rows=[np.arange(len(data.x))])
    steps = scaled(PLAIN.steps_for(len(data.x)), effort)
    train(stack, examples, PLAIN, steps=steps, seeds=[derive(data.seed, "order", steps)])
    return SparseNetwork.from_stack(stack)


def scaled(steps: int, effort: float) -> int:
    """A count of steps or trees, times `tutor.effort`."""
    return max(2, round(steps * effort))

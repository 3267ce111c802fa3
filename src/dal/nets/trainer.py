"""The one trainer: fused Adam on minibatches cut from tensors that stay on the device."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from dal import progress
from dal.errors import DivergedError
from dal.nets.capture import replayed
from dal.nets.losses import LOSSES, Loss
from dal.settings import TrainSettings

BLOCK = 250  # steps whose minibatches are drawn at once; the device is consulted only between
WARM_UP = 0.05


@dataclass(frozen=True)
class Gradients:
    weights: list[Tensor]
    biases: list[Tensor]


class Trainable(Protocol):
    @property
    def weights(self) -> list[Tensor]: ...

    @property
    def biases(self) -> list[Tensor]: ...

    def backpropagation(
        self, rows: int, loss: Loss, into: Gradients, seed: int
    ) -> Callable[[Tensor, Tensor], Tensor]:
        """A function from x and y, (members, rows, ...), to the outputs. It fills `into`."""


@dataclass(frozen=True)
class Examples:
    """Member i learns from `x[rows[i]]` and `y[rows[i]]`, and sees nothing else."""

    x: Tensor
    y: Tensor
    rows: Sequence[np.ndarray]
    loss: str


class _Adam:
    """torch's fused kernel, without the per-step bookkeeping and slow import of torch.optim."""

    def __init__(self, parts: list[Tensor], grads: list[Tensor], l2: float, decay: float) -> None:
        self.parts, self.grads, self.l2, self.decay = parts, grads, l2, decay
        self.moments = [[torch.zeros_like(part) for part in parts] for _ in range(2)]

    def step(self, lr: Any, count: Tensor) -> None:
        """`lr` is a number, or a tensor where the step is to be captured."""
        if not self.parts:
            return
        if self.l2 and self.decay:
            torch._foreach_mul_(self.parts, 1 - lr * self.decay)
        kernel = torch._fused_adam_ if self.l2 else torch._fused_adamw_
        kernel(
            self.parts,
            self.grads,
            self.moments[0],
            self.moments[1],
            [],
            [count] * len(self.parts),
            lr=lr,
            beta1=0.9,
            beta2=0.99,
            weight_decay=2 * self.l2 or self.decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


def learning_rate(step: int, steps: int, peak: float) -> float:
    """A linear warm-up, then half a cosine down to zero."""
    warm = min(1.0, (step + 1) / (WARM_UP * steps))
    return peak * warm * (1 + math.cos(math.pi * step / steps)) / 2


def shuffled_batches(rows: np.ndarray, size: int, seed: int) -> Iterator[np.ndarray]:
    """Blocks of minibatches, (BLOCK, size), cut from one shuffled epoch after another."""
    random = np.random.default_rng(seed)
    left = rows[:0]
    while True:
        epochs = max(0, math.ceil((BLOCK * size - len(left)) / len(rows)))
        fresh = random.permuted(np.tile(rows, (epochs, 1)), axis=1).ravel()
        block, left = np.split(np.concatenate([left, fresh]), [BLOCK * size])
        yield block.reshape(BLOCK, size)


def train(
    network: Trainable,
    examples: Examples,
    settings: TrainSettings,
    *,
    steps: int,
    seeds: Sequence[int],
    mask_seed: int = 0,
    after_step: Callable[[int], None] | None = None,
) -> None:
    """Train in place, with a fresh optimiser. `seeds` order each member's rows."""
    x, y = examples.x, examples.y
    loss = LOSSES[examples.loss]
    members = len(examples.rows)
    size = min(settings.batch_size, max(map(len, examples.rows)))
    streams = [shuffled_batches(r, size, s) for r, s in zip(examples.rows, seeds, strict=True)]
    grads = Gradients(
        [torch.zeros_like(w) for w in network.weights],
        [torch.zeros_like(b) for b in network.biases],
    )
    optimisers = (
        _Adam(network.weights, grads.weights, settings.l2, settings.weight_decay),
        _Adam(network.biases, grads.biases, 0.0, 0.0),
    )
    run = network.backpropagation(size, loss, grads, mask_seed)
    count = x.new_zeros(())
    batch = x.new_zeros(members * size, dtype=torch.int64)  # the fixed inputs of a replayed step
    rate = x.new_zeros(())

    def step(rows: Tensor = batch, lr: float | Tensor = rate) -> Tensor:
        targets = y.index_select(0, rows).view(members, size, -1)
        outputs = run(x.index_select(0, rows).view(members, size, -1), targets)
        count.add_(1)
        for optimiser in optimisers:
            optimiser.step(lr, count)
        return outputs

    replay = replayed(step, x.device) if settings.cuda_graph and x.is_cuda else None
    with (
        torch.cuda.device(x.device) if x.is_cuda else nullcontext(),
        progress.task("training steps", steps) as advance,
    ):
        for start in range(0, steps, BLOCK):
            block = np.concatenate([next(stream) for stream in streams], axis=1)[: steps - start]
            for index, rows in enumerate(torch.from_numpy(block).to(x.device), start):
                lr = learning_rate(index, steps, settings.lr)
                if replay:
                    batch.copy_(rows)
                    rate.fill_(lr)
                outputs = replay() if replay else step(rows, lr)
                if after_step:
                    after_step(index + 1)
            _check(loss, outputs, y[rows].view(members, size, -1), settings)
            advance(len(block))


def _check(loss: Loss, outputs: Tensor, targets: Tensor, settings: TrainSettings) -> None:
    """Refuse a loss that is not a number, or far above that of predicting zero."""
    value = loss.value(outputs, targets)
    if not (value < 1e4 * (1 + loss.value(torch.zeros_like(outputs), targets))).all():
        raise DivergedError(
            f"Training diverged: the loss reached {float(value.max()):.3g}. "
            f"Lower train.lr (now {settings.lr:g}), or look for extreme values in the table."
        )

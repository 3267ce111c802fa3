"""Learned input scales, which let a network shut out useless columns within a few steps."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from dal.nets.losses import Loss
from dal.nets.stack import Stack
from dal.nets.trainer import Gradients


class Scaled:
    """A stack whose first weights train as W * (1 + gain * s), with one s for each input.

    The scales train as biases, `gain` times as fast. They leave no trace once they are folded in.
    """

    def __init__(self, stack: Stack, gain: float) -> None:
        self.stack, self.gain = stack, gain
        self.weights = stack.weights
        self.biases = [*stack.biases, torch.zeros_like(stack.weights[0][:, :, :1])]

    def _scales(self) -> Tensor:
        return 1 + self.gain * self.biases[-1]

    def fold(self) -> None:
        self.weights[0].mul_(self._scales())
        self.biases[-1].zero_()

    def backpropagation(
        self, rows: int, loss: Loss, into: Gradients, seed: int
    ) -> Callable[[Tensor, Tensor], Tensor]:
        first, effective = self.weights[0], self.weights[0].clone()
        inner = replace(self.stack, weights=[effective, *self.weights[1:]])
        run_inner = inner.backpropagation(rows, loss, into, seed)

        def run(x: Tensor, y: Tensor) -> Tensor:
            scales = self._scales()
            torch.mul(first, scales, out=effective)
            outputs = run_inner(x, y)
            # Adam is blind to a constant factor, so the gain is left out of this gradient.
            torch.sum(into.weights[0] * first, 2, keepdim=True, out=into.biases[-1])
            into.weights[0].mul_(scales)
            return outputs

        return run

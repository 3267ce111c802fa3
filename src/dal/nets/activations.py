"""Activations with their derivatives, written into the caller's buffers."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

LEAK = 0.01

_aten = torch.ops.aten


@dataclass(frozen=True)
class Activation:
    """`forward(z, out)`, and `backward(gradient, z)` in place on the gradient.

    Where `in_place`, the output has the sign of z and may overwrite it.
    """

    forward: Callable[[Tensor, Tensor], Tensor]
    backward: Callable[[Tensor, Tensor], Tensor]
    in_place: bool

    def __call__(self, z: Tensor) -> Tensor:
        """Overwrites z."""
        return self.forward(z, z)


ACTIVATIONS = {
    "relu": Activation(
        lambda z, out: torch.clamp_min(z, 0, out=out),
        lambda g, z: _aten.threshold_backward.grad_input(g, z, 0, grad_input=g),
        in_place=True,
    ),
    "leaky_relu": Activation(
        lambda z, out: _aten.leaky_relu.out(z, LEAK, out=out),
        lambda g, z: _aten.leaky_relu_backward.grad_input(g, z, LEAK, False, grad_input=g),
        in_place=True,
    ),
    "silu": Activation(
        lambda z, out: _aten.silu.out(z, out=out),
        lambda g, z: _aten.silu_backward.grad_input(g, z, grad_input=g),
        in_place=False,
    ),
}

"""Losses, each averaged over a member's rows. Shapes are (members, rows, outputs)."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Loss:
    """`value` gives one number for each member; `gradient` is with respect to the outputs."""

    value: Callable[[Tensor, Tensor], Tensor]
    gradient: Callable[[Tensor, Tensor], Tensor]


LOSSES = {
    "regression": Loss(
        lambda out, y: (out - y).square().sum(2).mean(1),
        lambda out, y: (out - y).mul_(2 / out.shape[1]),
    ),
    # Poisson deviance: the output is the logarithm of the mean, so predictions are unbiased.
    "poisson": Loss(
        lambda out, y: (out.exp() - y - y * out + y.xlogy(y)).sum(2).mean(1).mul(2),
        lambda out, y: out.clamp_max(12).exp_().sub_(y).mul_(2 / out.shape[1]),
    ),
    # The targets are probabilities, so hard and soft labels are the same case.
    "classification": Loss(
        lambda out, y: -(out.log_softmax(2) * y).sum(2).mean(1),
        lambda out, y: out.softmax(2).sub_(y).div_(out.shape[1]),
    ),
}

"""The members of the mixture, and the priors of their hyperparameters.

Each hyperparameter is a function of mean + deviation * theta, where theta is standard normal. Those
of the columns share a common part, so that what one column shows of smoothness informs the others.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dal.surrogates.gp.kernel import MATERN_32, MATERN_52, RBF, Kernel
from dal.surrogates.gp.likelihood import Gradient, Hyperparameters
from dal.surrogates.gp.tasks import PRIORS, Coupling

MOST_DEGREES = 16
MOST_TERMS = 320  # in the additive part: wide tables get lower degrees
LEAST_NOISE = math.exp(-20)
_OFF_ZERO = 1e-4 * math.pi  # the warp's formula divides by w


class Member(NamedTuple):
    """A kernel's shape, and the prior means of some logarithms, relative to the usual ones."""

    shape: tuple[float, float, float]
    length: float = 0.0
    signal: float = 0.0
    additive: float = 0.0
    noise: float = 0.0
    apart: float = 0.0  # of what parts one task from another


@dataclass(frozen=True)
class Recipe:
    """Priors are (mean, deviation of the common part, deviation of a column's own part)."""

    members: tuple[Member, ...] = (
        Member(MATERN_52),
        Member(RBF, length=-0.8, signal=-1.0, additive=0.5, noise=-2.0),
        Member(MATERN_32, length=-0.5, additive=-1.0, noise=1.0),
    )
    steps: int = 30
    length: tuple[float, float, float] = (-0.7, 0.5, 1.15)  # log(length scale / sqrt(columns))
    level_length: float = 0.7  # added to that for a channel
    additive: tuple[float, float, float] = (-1.2, 1.2, 1.2)  # log(variance * columns)
    smoothness: tuple[float, float, float] = (-1.2, 0.3, 0.5)  # log(the fall of the spectrum)
    signal: tuple[float, float] = (-0.7, 1.5)
    noise: tuple[float, float] = (-4.0, 2.5)
    input_warp: float = 1.2
    label_warp: float = 1.0
    temperature: float = 3.0
    first_step: float = 0.25


FOR_ACCURACY = Recipe()
# Rows chosen for a goal crowd its best region, and say little of the rest. Narrower priors, longer
# length scales and nearly straight warps then choose better, and need fewer steps.
FOR_GOALS = Recipe(
    members=(
        Member(MATERN_52),  # a noisy lab result
        Member(RBF, length=-1.7, additive=-3.0, noise=-3.0),  # smooth, with several hills
        Member(RBF, length=-0.3, signal=3.0, noise=-6.0),  # nearly a polynomial
        Member(MATERN_52, length=-1.6, signal=-4.0, additive=1.0, noise=-6.0),  # additive
    ),
    steps=14,
    length=(0.6, 0.4, 0.6),
    additive=(-0.7, 0.7, 0.7),
    signal=(0.3, 1.5),
    noise=(-2.5, 1.2),
    input_warp=0.3,
    label_warp=0.1,
    first_step=0.35,
)


class Prior:
    """From theta, (sets, members, size), to hyperparameters, and back for their gradient.

    theta begins with the three common parts. Its other entries follow the fields of `Gradient`,
    where a column's spectrum is given by a variance and a rate of decay.
    """

    def __init__(
        self,
        recipe: Recipe,
        members: Sequence[Sequence[Member]],
        numbers: int,
        channels: int,
        device: torch.device,
        *,
        coupled: bool = False,
    ) -> None:
        """`members` lists each set's own. If `coupled`, the sets have several tasks."""
        coupling = PRIORS if coupled else ()
        log_columns = math.log(max(1, numbers + channels))

        def means(member: Member) -> list[float]:
            length = recipe.length[0] + member.length + log_columns / 2
            additive = recipe.additive[0] + member.additive - log_columns
            return [
                recipe.signal[0] + member.signal,
                recipe.noise[0] + member.noise,
                -length,
                -2 * (length + recipe.level_length),
                additive,
                additive + math.log(2),  # T_k^2 is a half on average
                2 * recipe.smoothness[0],
                *(mean + member.apart * (at > 1) for at, (mean, _) in enumerate(coupling)),
                _OFF_ZERO,
                _OFF_ZERO,
            ]

        length, additive, smoothness = recipe.length, recipe.additive, recipe.smoothness
        groups = [  # the count, the own deviation, and those of the three common parts
            (1, recipe.signal[1], 0, 0, 0),
            (1, recipe.noise[1], 0, 0, 0),
            (numbers, length[2], length[1], 0, 0),
            (channels, 2 * length[2], 2 * length[1], 0, 0),
            (channels, additive[2], 0, additive[1], 0),
            (numbers, additive[2], 0, additive[1], 0),
            (numbers, 2 * smoothness[2], 0, 0, 2 * smoothness[1]),
            *((1, deviation, 0, 0, 0) for _, deviation in coupling),
            (numbers, recipe.input_warp, 0, 0, 0),
            (1, recipe.label_warp, 0, 0, 0),
        ]
        self.sizes = [group[0] for group in groups]
        degrees = np.arange(1, 1 + max(1, min(MOST_DEGREES, MOST_TERMS // max(1, numbers))))
        deviations = np.repeat(np.array(groups, dtype=float)[:, 1:], self.sizes, axis=0).T
        arrays = (
            np.repeat([[means(member) for member in own] for own in members], self.sizes, axis=-1),
            deviations[0],
            deviations[1:],
            np.array([[member.shape for member in own] for own in members]),
            -(degrees**2) / 2,
        )
        tensors = (torch.from_numpy(array).to(device) for array in arrays)
        self.mean, self.deviation, self.common, self.shape, self.decay = tensors

    def zeros(self) -> Tensor:
        """The theta of the prior's mode."""
        return self.mean.new_zeros(*self.mean.shape[:2], len(self.common) + sum(self.sizes))

    def __call__(self, theta: Tensor) -> tuple[Hyperparameters, Callable[[Gradient], Tensor]]:
        """The hyperparameters, and a function from a gradient by them to one by theta."""
        common, own = theta.split([len(self.common), sum(self.sizes)], -1)
        values = self.mean + self.deviation * own + common @ self.common
        warps, label_warp = values.split(self.sizes, -1)[-2:]
        positive = values.exp().split(self.sizes, -1)[:-2]
        signal, noise, rates, penalties, effects, variances, falls, *tied = positive
        coupling = Coupling(torch.cat(tied, -1)) if tied else None
        exponents = (falls[..., None] * self.decay).clamp_min(-100)
        shares = exponents.softmax(-1)
        amplitudes = (shares * variances[..., None]).sqrt()
        kernel = Kernel(self.shape, signal, warps, rates, penalties, amplitudes, effects)

        def pull_back(gradient: Gradient) -> Tensor:
            spectrum = gradient.spectrum
            by_falls = spectrum * (exponents - (shares * exponents).sum(-1, keepdim=True))
            parts = [gradient.signal, gradient.noise * noise / (noise + LEAST_NOISE)]
            parts += [gradient.rates, gradient.penalties, gradient.effects]
            parts += [spectrum.sum(-1), by_falls.sum(-1), gradient.coupling]
            parts += [gradient.warps, gradient.label_warp]
            by_values = torch.cat(parts, -1)
            return torch.cat([by_values @ self.common.T, by_values * self.deviation], -1)

        return Hyperparameters(kernel, noise + LEAST_NOISE, label_warp, coupling), pull_back

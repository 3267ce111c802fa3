"""Fitting the hyperparameters of many training sets at once, by Rprop on their posterior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dal import progress
from dal.surrogates.gp.kernel import Kernel
from dal.surrogates.gp.likelihood import Batch, Likelihood
from dal.surrogates.gp.mixture import LabelWarp, Mixture
from dal.surrogates.gp.priors import MOST_TERMS, Member, Prior, Recipe
from dal.surrogates.gp.tasks import Coupling, Tasks
from dal.surrogates.kernel_inputs import KernelInputs

LEAST_WEIGHT = 0.03
TUNING_ROWS = 300  # the hyperparameters of a larger set are fitted to a sample of it


@dataclass(frozen=True)
class Labelled:
    """The training data of one fit. Labels are transformed, and many are in random order.

    Attributes:
        known_noise: Each label's variance beside the noise that is learned, if any is known.
        usual_noise: The same for a new measurement.
    """

    inputs: KernelInputs
    x: np.ndarray
    labels: np.ndarray
    members: Sequence[Member]
    tasks: Tasks | None = None
    known_noise: np.ndarray | None = None
    usual_noise: float = 0.0

    @property
    def label_range(self) -> tuple[float, float]:
        """The least label, and the span."""
        return float(self.labels.min()), float(np.ptp(self.labels))

    @property
    def warp_bound(self) -> float:
        """Tied labels would reward a warp without limit, by piling up density at their value.
        Known variances and the tasks' spreads hold only without one."""
        if self.tasks or self.known_noise is not None:
            return 0.0
        commonest = np.unique(self.labels, return_counts=True)[1].max()
        return max(0.5, 6 * (1 - (commonest - 1) / len(self.labels)) ** 4)


class Fitted(NamedTuple):
    """`loss` is the best member's negative log posterior density of the labels."""

    mixture: Mixture
    loss: float


def _batch(sets: Sequence[Labelled], most: int, device: torch.device) -> Batch:
    size, inputs = min(most, max(len(own.x) for own in sets)), sets[0].inputs
    units = np.zeros((len(sets), 1, size, len(inputs.numbers)))
    similarity = np.zeros((len(sets), len(inputs.channels), size, size))
    labels, present, noise = np.zeros((3, len(sets), 1, size))
    tasks = np.zeros((len(sets), 1, size, 3))
    for index, own in enumerate(sets):
        x, (low, span) = own.x[:size], own.label_range
        units[index, 0, : len(x)] = own.inputs.units(x).clip(0, 1)
        similarity[index, :, : len(x), : len(x)] = own.inputs.similarity(x, x)
        labels[index, 0, : len(x)] = (own.labels[:size] - low) / (span or 1.0)
        present[index, 0, : len(x)] = 1
        if own.known_noise is not None:
            noise[index, 0, : len(x)] = own.known_noise[:size] / (span or 1.0) ** 2
        if own.tasks:
            tasks[index, 0, : len(x)] = own.tasks.describe(x)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    optional = (tensor(own) if own.any() else None for own in (noise, tasks))
    return Batch(tensor(units), tensor(similarity), tensor(labels), tensor(present), *optional)


def _optimise(prior: Prior, batch: Batch, recipe: Recipe, bound: Tensor) -> tuple[Tensor, Tensor]:
    """Each member's best theta within +- `bound`, and its negative log posterior."""
    best = theta = prior.zeros()
    step, last_sign = torch.full_like(theta, recipe.first_step), torch.zeros_like(theta)
    least = torch.full_like(theta[..., :1], torch.inf)
    for _ in progress.track(range(recipe.steps), "Gaussian process"):
        hyper, pull_back = prior(theta)
        likelihood = Likelihood(hyper, batch)
        loss = likelihood.loss[..., None] + theta.square().sum(-1, keepdim=True) / 2
        best, least = theta.where(loss < least, best), torch.minimum(least, loss)

        sign = (pull_back(likelihood.gradient()) + theta).sign()
        agreement = sign * last_sign  # a step grows by a quarter while its sign holds, or halves
        step = (step * (1 + 0.25 * agreement + 0.25 * agreement.clamp_max(0))).clamp_max(1.0)
        last_sign = sign * (agreement >= 0)
        moved = (theta - step * last_sign).clamp(-bound, bound)
        theta = moved.where(loss.isfinite(), (theta + best) / 2)
    return best, least[..., 0]


def _fit_stack(sets: Sequence[Labelled], recipe: Recipe, device: torch.device) -> list[Fitted]:
    inputs, batch = sets[0].inputs, _batch(sets, TUNING_ROWS, device)
    members = [own.members for own in sets]
    sizes = len(inputs.numbers), len(inputs.channels)
    prior = Prior(recipe, members, *sizes, device, coupled=bool(sets[0].tasks))
    bound = prior.zeros() + 8
    bound[..., -1] = bound.new_tensor([[own.warp_bound / recipe.label_warp] for own in sets])
    theta, losses = _optimise(prior, batch, recipe, bound)
    if (size := max(len(own.x) for own in sets)) > TUNING_ROWS:
        batch = _batch(sets, size, device)
    hyper = prior(theta)[0]
    found = Likelihood(hyper, batch)
    weights = (-losses.where(found.loss.isfinite(), torch.inf) / recipe.temperature).softmax(-1)

    least_losses = (found.loss + theta.square().sum(-1) / 2).amin(-1).tolist()

    mixtures = []
    for index, own in enumerate(sets):
        kept, rows = (index, weights[index] >= LEAST_WEIGHT), len(own.x)
        label_warp = LabelWarp(
            *own.label_range, hyper.label_warp[kept], found.centre[kept], found.scale[kept]
        )
        span = own.label_range[1] or 1.0
        mixture = Mixture(
            inputs=own.inputs,
            x=own.x,
            kernel=Kernel(**{name: value[kept] for name, value in vars(hyper.kernel).items()}),
            label_warp=label_warp,
            noise=hyper.noise[kept] + own.usual_noise / (span * found.scale[kept]).square(),
            weights=weights[kept] / weights[kept].sum(),
            alpha=found.alpha[kept][:, :rows],
            root=found.root[kept][:, :rows, :rows],
            members=list(compress(own.members, kept[1].tolist())),
            tasks=own.tasks,
            coupling=hyper.coupling and Coupling(hyper.coupling.parameters[kept]),
        )
        mixtures.append(Fitted(mixture, least_losses[index] + rows * math.log(span)))
    return mixtures


def fit_mixtures(sets: Sequence[Labelled], recipe: Recipe, device: torch.device) -> list[Fitted]:
    """Sets of like shape share a stack, which changes none of them beyond rounding."""
    shapes: dict[tuple[int, ...], list[int]] = {}
    for index, own in enumerate(sets):
        shape = -(-len(own.x) // 16) * 16, len(own.inputs.numbers), len(own.inputs.channels)
        shapes.setdefault((*shape, len(own.members), bool(own.tasks)), []).append(index)
    fitted: dict[int, Fitted] = {}
    for (rows, numbers, _, members, _), alike in shapes.items():
        floats = members * rows * (rows + min(16 * numbers, MOST_TERMS) + numbers)
        room = max(1, (1 << 18 if device.type == "cpu" else 1 << 25) // floats)
        for part in np.array_split(alike, -(-len(alike) // room)):
            with torch.inference_mode():
                stack = _fit_stack([sets[index] for index in part], recipe, device)
            fitted.update(zip(part.tolist(), stack, strict=True))
    return [fitted[index] for index in range(len(sets))]

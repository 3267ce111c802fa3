"""Networks fitted to labelled rows. Any number of such jobs train together, in stacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dal.features.targets import Target
from dal.nets.device import clock, stack_limit
from dal.nets.mlp import MLP
from dal.nets.modules import Network
from dal.nets.own_modules import InTraining, OwnModules, seeded
from dal.nets.scales import Scaled
from dal.nets.stack import Stack
from dal.nets.trainer import Examples, train
from dal.seeds import derive
from dal.settings import ModelSettings, TrainSettings

# With a log link, a strategy sees the prediction to this power. At 1 it would pick only
# the largest values, and at 0 it would mind relative errors and not those in the target's units.
EMPHASIS = 0.7


@dataclass(frozen=True)
class Ensemble:
    """The members that share one set of labels, and what training them cost."""

    stack: Stack | OwnModules
    target: Target
    steps: int = 0
    seconds: float = 0.0

    def predict(self, x: Tensor) -> np.ndarray:
        """The members' mean: (rows,) in the target's units, or (rows, classes)."""
        return self.target.decode(self.stack.predict(x).cpu().numpy()).mean(0)

    def networks(self) -> list[Network]:
        """The members as strategies see them."""
        networks: list[Network] = [self.stack.member(index) for index in range(len(self.stack))]
        for own in networks:
            if self.target.loss == "poisson" and isinstance(own, MLP):
                own.layers[-1] = replace(own.layers[-1], activation=_emphasised)
        return networks


def _emphasised(z: Tensor) -> Tensor:
    return (EMPHASIS * z.clamp(max=10)).exp()


@dataclass(frozen=True)
class TrainingJob:
    """Labelled rows, and nothing else, to learn from. `start` gives weights to go on from, and
    `shape` is that of a row for a module of the user's."""

    x: Tensor
    labels: np.ndarray
    target: Target
    seed: int
    steps: int
    start: Stack | OwnModules | None = None
    shape: tuple[int, ...] = ()


def train_ensembles(
    jobs: Sequence[TrainingJob], model: ModelSettings, settings: TrainSettings, mask_seed: int = 0
) -> list[Ensemble]:
    """Jobs share a stack wherever that changes nothing of how each is trained."""
    if model.module:
        return [_fit_own(job, model.module, model.members, settings) for job in jobs]
    kinds: dict[object, list[int]] = {}
    for index, job in enumerate(jobs):
        size = min(settings.batch_size, len(job.labels))
        kinds.setdefault((job.steps, size, job.target.loss, job.target.outputs), []).append(index)
    ensembles: dict[int, Ensemble] = {}
    for alike in kinds.values():
        widths = [max(jobs[i].x.shape[1] for i in alike), *model.hidden]
        floats = sum(5 * a * b + 3 * settings.batch_size * b for a, b in pairwise(widths))
        room = max(1, stack_limit(floats, jobs[0].x.device) // model.members)
        for part in np.array_split(alike, -(-len(alike) // room)):
            together = _fit([jobs[i] for i in part], model, settings, mask_seed)
            ensembles.update(zip(part.tolist(), together, strict=True))
    return [ensembles[index] for index in range(len(jobs))]


def _fit_own(job: TrainingJob, name: str, members: int, settings: TrainSettings) -> Ensemble:
    device, began = job.x.device, clock(job.x.device)
    seeds, y = (
        [derive(job.seed, member) for member in range(members)],
        job.target.encode(job.labels),
    )
    if isinstance(job.start, OwnModules):
        own = job.start.copy()
    else:
        own = OwnModules.new(name, job.x[:2], job.shape, job.target.outputs, seeds)
    examples = Examples(job.x, torch.from_numpy(y).to(device), [np.arange(len(y))], job.target.loss)
    settings = replace(settings, cuda_graph=False)
    for module, seed in zip(own.modules, seeds, strict=True):
        with seeded(seed, device):
            train(InTraining(module), examples, settings, steps=job.steps, seeds=[seed])
    return Ensemble(own, job.target, job.steps, clock(device) - began)


def _fit(
    jobs: list[TrainingJob], model: ModelSettings, settings: TrainSettings, mask_seed: int
) -> list[Ensemble]:
    device = jobs[0].x.device
    target = jobs[0].target
    each = model.members
    began = clock(device)
    seeds = [derive(job.seed, member) for job in jobs for member in range(each)]
    stack = Stack.new(
        [job.x.shape[1] for job in jobs for _ in range(each)],
        model.hidden,
        target.outputs,
        seeds=seeds,
        activation=model.activation,
        dropout=model.dropout,
        device=device,
    )
    members = [range(i * each, (i + 1) * each) for i in range(len(jobs))]
    for job, own in zip(jobs, members, strict=True):
        if isinstance(job.start, Stack):
            stack.put(own, job.start)
    width = stack.weights[0].shape[1]
    ends = np.cumsum([0, *(len(job.labels) for job in jobs)])
    y = np.concatenate([job.target.encode(job.labels) for job in jobs])
    examples = Examples(
        torch.cat([functional.pad(job.x, (0, width - job.x.shape[1])) for job in jobs]),
        torch.from_numpy(y).to(device),
        [np.arange(start, end) for start, end in pairwise(ends) for _ in range(each)],
        target.loss,
    )
    scaled = Scaled(stack, settings.scale_gain) if settings.scale_gain else None
    steps = jobs[0].steps
    train(scaled or stack, examples, settings, steps=steps, seeds=seeds, mask_seed=mask_seed)
    if scaled:
        scaled.fold()
    seconds = (clock(device) - began) / len(jobs)
    return [
        Ensemble(stack.take(own, inputs=job.x.shape[1]), job.target, steps, seconds)
        for job, own in zip(jobs, members, strict=True)
    ]

"""A student of the teacher's soft labels, and its gradual pruning on the same labels."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch

from dal import progress
from dal.features.targets import ClassificationTarget
from dal.nets import surgery
from dal.nets.losses import LOSSES
from dal.nets.scales import Scaled
from dal.nets.sparse import SparseNetwork
from dal.nets.stack import Stack
from dal.nets.trainer import Examples, train
from dal.seeds import derive
from dal.settings import TrainSettings, TutorSettings
from dal.tutor.data import TrainingData
from dal.tutor.fitting import SyntheticRows, predictions, scaled

HIDDEN = [128, 64]
STUDY = TrainSettings(steps=4000, batch_size=256, lr=1e-2, weight_decay=0.02, scale_gain=10)
PHASE_STEPS = 1500
REAL_SHARE = 0.05  # of the rows that a student sees
KEPT = 0.55  # the share of connections that a phase of pruning leaves
FIRST_CONNECTIONS = 8000
CUTS = 10  # prunings in the first half of each phase
REGROWTH = 90  # the percentile of the gradient above which connections wake before each phase


class Distillation:
    """Examples for a student, and synthetic rows that are kept back to judge it."""

    def __init__(
        self,
        data: TrainingData,
        synthetic: SyntheticRows,
        real: SyntheticRows,
        teacher_error: float,
    ) -> None:
        back = min(10_000, len(synthetic.x) // 5 + 1)
        self.data, self.real, self.teacher_error = data, real, teacher_error
        self.exam = SyntheticRows(synthetic.x[:back], synthetic.y[:back])
        self.synthetic = SyntheticRows(synthetic.x[back:], synthetic.y[back:])

    @cached_property
    def examples(self) -> Examples:
        data, real, made = self.data, self.real, self.synthetic
        x, y = (data.tensor(np.concatenate(both)) for both in ((real.x, made.x), (real.y, made.y)))
        repeats = max(1, round(REAL_SHARE * len(made.x) / len(real.x)))
        rows = np.r_[np.tile(np.arange(len(real.x)), repeats), np.arange(len(real.x), len(x))]
        return Examples(x, y, [rows], data.target.loss)

    def expected_error(self, student: SparseNetwork) -> float:
        """The teacher's held-out error, with what the student loses of it on the exam."""
        predicted, y = predictions(student, self.data, self.exam.x), self.exam.y
        if isinstance(self.data.target, ClassificationTarget):
            lost = np.mean(y.max(1) - y[np.arange(len(y)), predicted.argmax(1)])
            return min(1.0, self.teacher_error + float(lost))
        lost = np.mean((predicted - self.data.target.restore(y)) ** 2)
        return float(np.sqrt(self.teacher_error**2 + lost))

    def badness(self, student: SparseNetwork) -> float:
        """On a scale where 0.001 is a tenth of a point of accuracy, or 0.5% of the RMSE."""
        error = self.expected_error(student)
        return (
            error
            if isinstance(self.data.target, ClassificationTarget)
            else math.log(error + 1e-30) / 5
        )


def student(distillation: Distillation, effort: float) -> SparseNetwork:
    data, examples = distillation.data, distillation.examples
    seeds = [derive(data.seed, "student")]
    shape = [data.x.shape[1]], HIDDEN, examples.y.shape[1]
    stack = Stack.new(*shape, seeds=seeds, activation="relu", device=data.device)
    network = Scaled(stack, STUDY.scale_gain)
    train(network, examples, STUDY, steps=scaled(STUDY.steps, effort), seeds=seeds)
    network.fold()
    return SparseNetwork.from_stack(stack)


def _cutter(
    network: SparseNetwork, distillation: Distillation, goal: int, steps: int, seed: int
) -> Callable[[int], None]:
    """Prunes towards `goal`, fast at first. A link is saliency what the loss would miss of it, and
    leaves its mean contribution to the bias."""
    examples, start = distillation.examples, network.connections
    random, every = np.random.default_rng(seed), max(1, steps // (2 * CUTS))
    last = every * min(CUTS, steps // every)

    def after_step(step: int) -> None:
        network.weight.mul_(network.mask)  # Adam's momentum would move a pruned weight
        if step % every or step > last:
            return
        rows = torch.from_numpy(random.choice(examples.rows[0], 2048)).to(network.weight.device)
        values, deltas = network.activations_and_deltas(
            examples.x[rows], examples.y[rows], LOSSES[examples.loss]
        )
        means, before = values.mean(1), network.weight.clone()
        saliency = before.square() * (deltas.square() @ (values - means[:, None]).square().T)
        surgery.prune(network, round(goal + (start - goal) * (1 - step / last) ** 2), saliency)
        network.bias.add_((before - network.weight) @ means)

    return after_step


def pruned_to(
    network: SparseNetwork, connections: int, distillation: Distillation, effort: float
) -> SparseNetwork:
    examples, seed = distillation.examples, derive(distillation.data.seed, "pruning", connections)
    sample = examples.x[-4096:], examples.y[-4096:]
    network = surgery.grow_by_gradient(network, *sample, LOSSES[examples.loss], REGROWTH)
    steps = scaled(PHASE_STEPS, effort)
    cutter = _cutter(network, distillation, connections, steps, seed)
    train(network, examples, STUDY, steps=steps, seeds=[seed], after_step=cutter)
    return network.compacted()


def _priced(network: SparseNetwork, distillation: Distillation, settings: TutorSettings) -> float:
    return distillation.badness(network) + settings.price * math.log2(
        distillation.data.cost(network).params
    )


def shrink(
    dense: SparseNetwork, distillation: Distillation, settings: TutorSettings
) -> dict[str, SparseNetwork]:
    """Ever smaller students, down to `tutor.max_params`, or until they are plainly too small."""
    path, scores, budget = [dense.compacted()], [], settings.max_params
    phases = math.ceil(
        math.log(min(dense.connections + 1, FIRST_CONNECTIONS) / 10) / -math.log(KEPT)
    )
    with progress.task("prunings", max(1, phases)) as advance:
        while path[-1].connections:
            network, params = path[-1], distillation.data.cost(path[-1]).params
            scores.append(_priced(network, distillation, settings))
            if params <= budget if budget else (scores[-1] > min(scores) + 0.01 or params < 30):
                break
            connections = min(FIRST_CONNECTIONS, int(KEPT * network.connections))
            if budget and (fitting := network.connections - (params - budget)) > connections:
                connections = fitting
            path.append(pruned_to(network, connections, distillation, settings.effort))
            advance(1)
    return {str(step): network for step, network in enumerate(path)}


def choose(
    path: list[SparseNetwork], distillation: Distillation, settings: TutorSettings
) -> SparseNetwork:
    """Within a budget, the best. Otherwise each halving may cost `tutor.price` in badness."""
    if settings.max_params:
        return path[-1]
    return min(path, key=lambda network: _priced(network, distillation, settings))

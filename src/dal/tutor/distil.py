"""Knowledge distillation: a student of the teacher's soft labels, and its gradual pruning."""

import math
from collections.abc import Callable
from dataclasses import replace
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
TRAINING = TrainSettings(steps=1500, batch_size=256, lr=1.5e-2, weight_decay=0.02, scale_gain=10)
WIDE, WIDE_RATE = 256, 1e-2
PHASE_STEPS = 300
FINAL_STEPS = 2000  # for the student that is chosen
REAL_SHARE = 0.05  # of the rows that a student sees
KEPT = 0.55  # the share of connections that a phase of pruning leaves
FIRST_CONNECTIONS = 8000  # the first phase leaves at most this many
PRUNINGS = 5  # in the first half of each phase
REGROWTH = 90  # before each phase, connections above this percentile of the gradient are grown
MATCHING = 1.02  # a student matches if its error is within this factor of the best student's


class Distillation:
    """A student's training examples, and the synthetic validation rows on which it is judged."""

    def __init__(
        self,
        data: TrainingData,
        synthetic: SyntheticRows,
        real: SyntheticRows,
        teacher_error: float,
    ) -> None:
        self.data = data
        self.real = real
        self.teacher_error = teacher_error
        held_out = min(10_000, len(synthetic.x) // 5 + 1)
        self.validation = SyntheticRows(synthetic.x[:held_out], synthetic.y[:held_out])
        self.synthetic = SyntheticRows(synthetic.x[held_out:], synthetic.y[held_out:])

    @cached_property
    def examples(self) -> Examples:
        """The real rows are repeated until they make up `REAL_SHARE`."""
        real, synthetic = self.real, self.synthetic
        x = self.data.tensor(np.concatenate([real.x, synthetic.x]))
        y = self.data.tensor(np.concatenate([real.y, synthetic.y]))
        repeats = max(1, round(REAL_SHARE * len(synthetic.x) / len(real.x)))
        rows = np.r_[np.tile(np.arange(len(real.x)), repeats), np.arange(len(real.x), len(x))]
        return Examples(x, y, [rows], self.data.target.loss)

    @property
    def training(self) -> TrainSettings:
        """Adam moves a neuron further the more inputs it has, so a wide table gets a lower rate."""
        return replace(TRAINING, lr=WIDE_RATE) if self.data.x.shape[1] > WIDE else TRAINING

    def steps(self, usual: int, effort: float) -> int:
        """A number gets twice the steps, since it must be matched more closely than a class."""
        return scaled(
            usual, effort * (1 if isinstance(self.data.target, ClassificationTarget) else 2)
        )

    def residuals(self, student: SparseNetwork) -> np.ndarray:
        """For a number: the student's predictions less the teacher's, on the validation rows."""
        predicted = predictions(student, self.data, self.validation.x)
        return predicted - self.data.target.restore(self.validation.y)

    def expected_error(self, student: SparseNetwork) -> float:
        """The teacher's held-out error, plus what the student loses on the validation rows."""
        if not isinstance(self.data.target, ClassificationTarget):
            return float(np.sqrt(self.teacher_error**2 + np.mean(self.residuals(student) ** 2)))
        chosen = predictions(student, self.data, self.validation.x).argmax(1)
        probabilities = self.validation.y
        regret = probabilities.max(1) - probabilities[np.arange(len(chosen)), chosen]
        return min(1.0, self.teacher_error + float(regret.mean()))

    def penalised_error(self, student: SparseNetwork, price: float) -> float:
        """error + price * log2(parameters), where a number's error counts as log(RMSE) / 5.

        So 0.001 is a tenth of a point of accuracy, or 0.5% of the RMSE.
        """
        error = self.expected_error(student)
        if not isinstance(self.data.target, ClassificationTarget):
            error = math.log(error + 1e-30) / 5
        return error + price * math.log2(self.data.cost(student).params)


def student(distillation: Distillation, effort: float) -> SparseNetwork:
    """The dense student."""
    data, examples = distillation.data, distillation.examples
    seeds = [derive(data.seed, "student")]
    stack = Stack.new(
        [data.x.shape[1]],
        HIDDEN,
        examples.y.shape[1],
        seeds=seeds,
        activation="relu",
        device=data.device,
    )
    network = Scaled(stack, TRAINING.scale_gain)
    train(
        network,
        examples,
        distillation.training,
        steps=distillation.steps(TRAINING.steps, effort),
        seeds=seeds,
    )
    network.fold()
    return SparseNetwork.from_stack(stack)


def _pruning_schedule(
    network: SparseNetwork, examples: Examples, goal: int, steps: int, seed: int
) -> Callable[[int], None]:
    """A training callback that prunes down to `goal` connections, on a quadratic schedule.

    A weight's saliency, weight^2 * sum(delta^2 * (input - mean input)^2), estimates how much its
    removal would raise the loss. Its mean contribution moves into the bias.
    """
    start = network.connections
    random = np.random.default_rng(seed)
    interval = max(1, steps // (2 * PRUNINGS))
    last_step = interval * min(PRUNINGS, steps // interval)
    loss = LOSSES[examples.loss]

    def after_step(step: int) -> None:
        network.weight.mul_(network.mask)  # Adam's momentum would move a pruned weight
        if step % interval or step > last_step:
            return
        rows = torch.from_numpy(random.choice(examples.rows[0], 2048)).to(network.weight.device)
        values, deltas = network.activations_and_deltas(examples.x[rows], examples.y[rows], loss)
        means = values.mean(1)
        before = network.weight.clone()
        saliency = before.square() * (deltas.square() @ (values - means[:, None]).square().T)
        surgery.prune(network, round(goal + (start - goal) * (1 - step / last_step) ** 2), saliency)
        network.bias.add_((before - network.weight) @ means)

    return after_step


def pruned_to(
    network: SparseNetwork, connections: int, distillation: Distillation, effort: float
) -> SparseNetwork:
    """One phase: regrow by the gradient, then prune while training."""
    examples = distillation.examples
    seed = derive(distillation.data.seed, "pruning", connections)
    network = surgery.grow_by_gradient(
        network, examples.x[-4096:], examples.y[-4096:], LOSSES[examples.loss], REGROWTH
    )
    steps = distillation.steps(PHASE_STEPS, effort)
    schedule = _pruning_schedule(network, examples, connections, steps, seed)
    train(network, examples, distillation.training, steps=steps, seeds=[seed], after_step=schedule)
    return network.compacted()


def trained_on(network: SparseNetwork, distillation: Distillation, effort: float) -> SparseNetwork:
    """A copy that has learned for longer, with the same connections."""
    network, seed = network.copy(), derive(distillation.data.seed, "final")
    train(
        network,
        distillation.examples,
        distillation.training,
        steps=distillation.steps(FINAL_STEPS, effort),
        seeds=[seed],
    )
    return network.compacted()


def pruning_path(
    dense: SparseNetwork, distillation: Distillation, settings: TutorSettings
) -> list[SparseNetwork]:
    """Ever smaller students, down to `tutor.max_params`, or until they are plainly too small."""
    path = [dense.compacted()]
    least_error = math.inf
    phases = math.ceil(math.log(min(dense.connections + 1, FIRST_CONNECTIONS) / 10, 1 / KEPT))
    with progress.task("prunings", max(1, phases)) as advance:
        while path[-1].connections:
            network = path[-1]
            params = distillation.data.cost(network).params
            connections = min(FIRST_CONNECTIONS, int(KEPT * network.connections))
            if settings.max_params:
                excess = params - settings.max_params
                if excess <= 0:
                    break
                connections = max(connections, network.connections - excess)
            else:
                error = distillation.penalised_error(network, settings.price)
                least_error = min(least_error, error)
                if error > least_error + 0.01 or params < 30:
                    break
            path.append(pruned_to(network, connections, distillation, settings.effort))
            advance(1)
    return path


def choose(
    path: list[SparseNetwork],
    distillation: Distillation,
    settings: TutorSettings,
    *,
    must_match: bool = False,
) -> SparseNetwork:
    """The largest within `tutor.max_params`, or else the one of least penalised error.

    With `must_match`, only students that are about as accurate as the best are considered.
    """
    if settings.max_params:
        return path[-1]
    if must_match:
        errors = [distillation.expected_error(network) for network in path]
        limit = MATCHING * min(errors)
        path = [network for network, error in zip(path, errors, strict=True) if error <= limit]
    return min(path, key=lambda network: distillation.penalised_error(network, settings.price))

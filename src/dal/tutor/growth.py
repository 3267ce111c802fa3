"""DNN 3 as the paper has it: grow, train, prune and train, and keep what validates best."""

import math

import numpy as np
import torch

from dal.nets import surgery
from dal.nets.losses import LOSSES
from dal.nets.sparse import SparseNetwork
from dal.nets.trainer import Examples, train
from dal.progress import track
from dal.seeds import derive
from dal.settings import GrowthSettings, TrainSettings
from dal.tutor.data import TrainingData
from dal.tutor.fitting import SyntheticRows, scaled, validation_error

TRAINING = TrainSettings(batch_size=128, lr=2e-2, l2=2e-4, weight_decay=0.05)
PRUNINGS = ((3.0, 0.15), (1.7, 0.15), (1.0, 0.7))  # (multiple of the budget, share of the epochs)
NEW_NEURONS = 0.1  # as a share of those there are


def _mixed(
    data: TrainingData, synthetic: SyntheticRows, random: np.random.Generator, epochs: int
) -> Examples:
    """Each epoch holds the training rows six times over, and a sixth as many synthetic ones."""
    drawn = random.integers(len(synthetic.x), size=epochs * len(data.train))
    x = data.tensor(np.concatenate([data.x[data.train], synthetic.x[drawn]]))
    y = data.tensor(np.concatenate([data.y[data.train], synthetic.y[drawn]]))
    real = np.tile(np.arange(len(data.train)), 6 * epochs)
    return Examples(x, y, [np.r_[real, len(data.train) + np.arange(len(drawn))]], data.target.loss)


def growths(ways: list[str], iteration: int) -> list[str]:
    """Every iteration grows neurons and then connections, whose ways take turns."""
    turns = [way for way in ways if way != "neuron"]
    connections = [turns[iteration % len(turns)]] if turns else []
    return ["neuron", *connections] if "neuron" in ways else connections


def _grown(
    network: SparseNetwork, way: str, epoch: Examples, settings: GrowthSettings, seed: int
) -> SparseNetwork:
    loss = LOSSES[epoch.loss]
    if way == "gradient":
        return surgery.grow_by_gradient(network, epoch.x, epoch.y, loss, settings.percentile)
    if way == "neuron":
        count = max(1, round(NEW_NEURONS * network.hidden))
        return surgery.grow_neurons(network, epoch.x, epoch.y, loss, count, seed)
    return surgery.grow_all(network)


def grow_and_prune(
    start: SparseNetwork,
    data: TrainingData,
    synthetic: SyntheticRows,
    params: int,
    settings: GrowthSettings,
    effort: float,
) -> SparseNetwork:
    """The best, on validation, of the pruned networks. None has more than `params` parameters."""
    random = np.random.default_rng(derive(data.seed, "growth"))
    pruned = []

    def learn(network: SparseNetwork, epochs: int) -> None:
        examples = _mixed(data, synthetic, random, epochs)
        steps = scaled(max(20 * epochs, len(examples.rows[0]) // TRAINING.batch_size), effort)
        train(network, examples, TRAINING, steps=steps, seeds=[int(random.integers(1 << 31))])

    network = surgery.staged(start, settings.stage_width)
    for iteration in track(range(settings.iterations), "grow and prune"):
        for way in growths(settings.ways, iteration):
            epoch = _mixed(data, synthetic, random, 1)
            network = _grown(network, way, epoch, settings, data.seed + iteration)
            learn(network, settings.epochs)
        for slack, share in PRUNINGS:
            network = _pruned_to_budget(network, int(slack * params), data)
            learn(network, math.ceil(share * settings.epochs))
        pruned.append(network.compacted())
    return min(pruned, key=lambda own: (validation_error(own, data), own.connections))


def _pruned_to_budget(network: SparseNetwork, params: int, data: TrainingData) -> SparseNetwork:
    """Magnitude pruning to at most `params` weights and biases, by bisection."""
    low, high = 0, min(params, network.connections)
    best = network.keeping(torch.zeros(0, dtype=torch.int64, device=data.device))
    surgery.prune(best, 0)
    while low <= high:
        connections = (low + high) // 2
        trial = network.copy()
        surgery.prune(trial, connections)
        trial = trial.compacted()
        if data.cost(trial).params <= params:
            best, low = trial, connections + 1
        else:
            high = connections - 1
    return best

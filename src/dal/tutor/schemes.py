"""DNN 2: the ways to bring synthetic and real rows together in a fully connected network."""

from collections.abc import Mapping

import numpy as np

from dal.nets.sparse import SparseNetwork
from dal.nets.stack import Stack
from dal.nets.surgery import joined
from dal.nets.trainer import train
from dal.seeds import derive
from dal.settings import TrainSettings
from dal.tutor.data import TrainingData
from dal.tutor.fitting import (
    SyntheticRows,
    new_stack,
    predictions,
    real_examples,
    scaled,
    synthetic_examples,
    train_keeping_best,
)

PRETRAINING = TrainSettings(steps=4000, batch_size=256, lr=5e-3, weight_decay=0.05)
FINE_TUNING = TrainSettings(steps=600, batch_size=64, lr=1e-3, weight_decay=0.01)


def _pretrained(
    data: TrainingData, hidden: list[int], sets: list[SyntheticRows], effort: float
) -> Stack:
    stack = new_stack(data, hidden, len(sets), "pretraining")
    seeds = [derive(data.seed, "pretraining")] * len(sets)
    steps = scaled(PRETRAINING.steps, effort)
    train(stack, synthetic_examples(data, sets), PRETRAINING, steps=steps, seeds=seeds)
    return stack


def shared_network(
    labeller: SparseNetwork, data: TrainingData, x: np.ndarray, effort: float
) -> SparseNetwork:
    """What someone else gets from synthetic rows alone, labelled by our best network: 100-100."""
    predicted = predictions(labeller, data, x)
    if predicted.ndim == 2:
        y = np.eye(predicted.shape[1])[predicted.argmax(1)]
    else:
        y = data.target.encode(predicted)
    return SparseNetwork.from_stack(_pretrained(data, [100, 100], [SyntheticRows(x, y)], effort))


def paper_schemes(
    data: TrainingData,
    synthetic: Mapping[str, SyntheticRows],
    plain: SparseNetwork,
    names: str,
    effort: float,
) -> dict[str, SparseNetwork]:
    """The networks of the schemes in `names` ("a", "b" or "ab"), named like "a kde".

    A trains DNN 1's architecture on synthetic rows and then on real ones. B joins that
    pretrained network with DNN 1 under a head, and trains the whole on real rows.
    """
    stack = _pretrained(data, plain.hidden_widths, list(synthetic.values()), effort)
    steps = scaled(max(FINE_TUNING.steps, 20 * len(data.train) // FINE_TUNING.batch_size), effort)
    networks = {}
    if "b" in names:
        for member, sampler in enumerate(synthetic):
            both = joined(SparseNetwork.from_stack(stack, member), plain)
            train_keeping_best(both, real_examples(data), data, FINE_TUNING, steps)
            networks[f"b {sampler}"] = both
    if "a" in names:
        train_keeping_best(stack, real_examples(data, len(synthetic)), data, FINE_TUNING, steps)
        networks |= {
            f"a {name}": SparseNetwork.from_stack(stack, i) for i, name in enumerate(synthetic)
        }
    return networks

"""An ensemble that is warm-started from its own cross-validation, and so costs little more."""

from dataclasses import replace

import numpy as np

from dal.features.targets import fit_target
from dal.nets.ensemble import TrainingJob, train_ensembles
from dal.nets.stack import Stack
from dal.settings import ModelSettings, TrainSettings
from dal.surrogates.network.surrogate import NetworkSurrogate, fit_subsets
from dal.surrogates.protocol import TrainingSet
from dal.surrogates.validation import CrossValidation, make_folds

FOLDS = 4
FOLD_STEPS, FINAL_STEPS = 0.5, 0.3  # as shares of a lone network's
FASTER = 1.5  # times its learning rate, which suits shorter training


def _share(size: int, data: TrainingSet) -> int:
    """Half of a width or minibatch up to 1,000 labels, and all of it from 2,000."""
    return max(1, size * int(np.clip(len(data) // 250, 4, 8)) // 8)


def fit_from_folds(
    data: TrainingSet, model: ModelSettings, train: TrainSettings
) -> NetworkSurrogate:
    """Each fold's network predicts its held-out rows, and then learns on from all rows.

    They have at most half of the model's widths.
    """
    target, steps = fit_target(data.labels, data.task, model.link), train.steps_for(len(data))
    model = replace(model, hidden=[_share(-(-width // 2), data) for width in model.hidden])
    fast = replace(train, lr=FASTER * train.lr, batch_size=_share(train.batch_size, data))
    folds = make_folds(data.x, FOLDS, data.seed)
    subsets = [fold.train for fold in folds]
    models = fit_subsets(data, subsets, target, model, fast, max(1, round(FOLD_STEPS * steps)))
    members = range(max(len(models), model.members))
    start = Stack.joined([models[at % len(models)].ensemble.stack for at in members])
    inputs, model = models[0].encode(data.x), replace(model, members=len(start))
    job = TrainingJob(
        inputs, data.labels, target, data.seed, max(1, round(FINAL_STEPS * steps)), start
    )
    (ensemble,) = train_ensembles([job], model, fast, data.seed)
    ensemble = replace(ensemble, steps=ensemble.steps + models[0].ensemble.steps)
    network = NetworkSurrogate(data, ensemble, model, train)
    network.validation = CrossValidation.of(data.x, folds, models)
    return network

"""From a labelled data frame to a small model, for the experiments, commands and estimators."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from dal import progress
from dal.features.encoder import Encoder
from dal.features.targets import ClassificationTarget
from dal.models.saved import SavedModel
from dal.seeds import derive
from dal.settings import RunSettings, changed
from dal.tutor import widths
from dal.tutor.data import FEWEST_LABELS, TrainingData, check_labels, hold_out, prepare
from dal.tutor.fitting import plain_network, predictions
from dal.tutor.pipeline import Outcome, Tutor


def for_dnn1(settings: RunSettings) -> RunSettings:
    """DNN 1 is the same everywhere: standard scaling, and the target as it is."""
    return changed(settings, {"tutor": {"scaling": "standard"}, "model": {"link": "identity"}})


def as_model(encoder: Encoder, data: TrainingData, outcome: Outcome) -> SavedModel:
    final, teacher = outcome.final, outcome.teacher
    network = final.network
    if not isinstance(data.target, ClassificationTarget):
        growth = final.error / teacher["error"] if teacher["error"] else 1.0
        network = widths.finished(network, data, teacher.get("width"), growth)
    scores = {
        "labels": len(data.x),
        "teacher_error": teacher["error"],
        "expected_error": final.error,
    }
    scores["beats_a_guess"] = teacher["beats_a_guess"]
    return SavedModel(encoder, data.target, network, scores=scores)


def fit_model(
    features: pd.DataFrame,
    labels: np.ndarray,
    task: str,
    settings: RunSettings,
    device: torch.device,
    pool: pd.DataFrame | None = None,
    *,
    quiet: bool = False,
) -> SavedModel:
    """`pool` holds unlabelled rows, which the sampler draws on if `tutor.pool` is set."""
    encoder, data = prepare(features, labels, task, settings, settings.seed, device, pool)
    outcome = Tutor(data, settings).run()
    if not (quiet or outcome.teacher["beats_a_guess"]):
        progress.notice(
            "Cross-validation cannot tell this model from a constant guess. Label more rows, or "
            "add columns that bear on the target."
        )
    return as_model(encoder, data, outcome)


def fit_and_check(
    features: pd.DataFrame,
    labels: np.ndarray,
    task: str,
    settings: RunSettings,
    device: torch.device,
    pool: pd.DataFrame | None = None,
) -> SavedModel:
    """The model of all labels, with held-out scores from the same recipe on four fifths."""
    check_labels(labels, task, FEWEST_LABELS + 2)
    rest, held = hold_out(labels, task, 0.2, derive(settings.seed, "check"))
    given, unseen = (features.iloc[rest], labels[rest], task), features.iloc[held]
    with progress.task("fits", 2) as advance:
        trial = fit_model(*given, settings, device, pool, quiet=True)
        encoder, data = prepare(*given, for_dnn1(settings), settings.seed, device)
        plain = plain_network(data, settings.tutor.effort)
        advance(1)
        model = fit_model(features, labels, task, settings, device, pool)
    predicted = {
        "held_out": trial.predict(unseen).values,
        "baseline": predictions(plain, data, encoder.transform(unseen)),
        "guess": data.guess(len(held)),
    }
    target = data.target
    scores = {
        f"{k}_error": target.error(target.row_losses(p, labels[held])) for k, p in predicted.items()
    }
    counts = {"held_out": len(held), "baseline_params": data.cost(plain).params}
    return replace(model, scores=model.scores | scores | counts)

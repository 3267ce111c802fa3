"""From a labelled data frame to a small model, for the experiments, commands and estimators."""

import numpy as np
import pandas as pd
import torch

from dal.data.encoding import Encoder
from dal.data.targets import Classes
from dal.nets.model import Model
from dal.progress import notice
from dal.settings import RunSettings
from dal.tutor import widths
from dal.tutor.material import Material, prepare
from dal.tutor.pipeline import Outcome, Tutor


def as_model(encoder: Encoder, data: Material, outcome: Outcome) -> Model:
    final, teacher = outcome.final, outcome.teacher
    network = final.network
    if not isinstance(data.target, Classes):
        growth = final.error / teacher["error"] if teacher["error"] else 1.0
        network = widths.finished(network, data, teacher.get("width"), growth)
    scores = {
        "labels": len(data.x),
        "teacher_error": teacher["error"],
        "expected_error": final.error,
    }
    scores["beats_a_guess"] = teacher["beats_a_guess"]
    return Model(encoder, data.target, network, scores=scores)


def fit_model(
    features: pd.DataFrame,
    labels: np.ndarray,
    task: str,
    settings: RunSettings,
    device: torch.device,
    pool: pd.DataFrame | None = None,
    *,
    quiet: bool = False,
) -> Model:
    """`pool` holds unlabelled rows, which the sampler draws on if `tutor.pool` is set."""
    encoder, data = prepare(features, labels, task, settings, settings.seed, device, pool)
    outcome = Tutor(data, settings).run()
    if not (quiet or outcome.teacher["beats_a_guess"]):
        notice(
            "Cross-validation cannot tell this model from a constant guess. Label more rows, or "
            "add columns that bear on the target."
        )
    return as_model(encoder, data, outcome)

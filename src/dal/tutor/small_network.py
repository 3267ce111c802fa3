"""From labelled rows to a small network that can be saved."""

import numpy as np

from dal.features.encoder import Encoder
from dal.features.targets import ClassificationTarget
from dal.models.network import NetworkModel
from dal.nets.sparse import SparseNetwork
from dal.settings import RunSettings, changed
from dal.surrogates.intervals import conformal_quantile
from dal.surrogates.protocol import LEVEL
from dal.tutor.data import TrainingData
from dal.tutor.fitting import predictions
from dal.tutor.pipeline import Outcome, Tutor
from dal.tutor.teachers import Teacher
from dal.tutor.widths import with_half_width

FAR_WORSE = 1.5  # a student's error over its teacher's, above which its own errors dominate


def for_dnn1(settings: RunSettings) -> RunSettings:
    """DNN 1 is the same everywhere: standard scaling, and the target as it is."""
    return changed(settings, {"tutor": {"scaling": "standard"}, "model": {"link": "identity"}})


def _with_intervals(data: TrainingData, outcome: Outcome) -> SparseNetwork:
    """The teacher's widths, enlarged by the student's loss, where they say anything of its errors.

    Otherwise the width is a constant.
    """
    network, teacher_error = outcome.final.network, outcome.teacher["error"]
    if "width" not in outcome.teacher:
        rows = data.validation
        residuals = predictions(network, data, data.x[rows]) - data.labels[rows]
        return with_half_width(network, 0.0, conformal_quantile(np.abs(residuals), LEVEL))
    if outcome.final.error > FAR_WORSE * teacher_error:
        residuals = outcome.distillation.residuals(network)
        residuals += np.random.default_rng(data.seed).normal(0, teacher_error, len(residuals))
        return with_half_width(network, 0.0, conformal_quantile(np.abs(residuals), LEVEL))
    gain, factor = outcome.teacher["width"]
    return with_half_width(network, gain, factor * outcome.final.error / (teacher_error or 1.0))


def as_model(encoder: Encoder, data: TrainingData, outcome: Outcome) -> NetworkModel:
    """The outcome's final network, on the CPU."""
    if isinstance(data.target, ClassificationTarget):
        network = outcome.final.network
    elif data.target.scale == 0:
        return NetworkModel.constant(encoder, data.target.centre, len(data.x))
    else:
        network = _with_intervals(data, outcome)
    scores = {
        "labels": len(data.x),
        "expected_error": outcome.final.error,
        "held_out_error": outcome.final.error,
        "teacher_error": outcome.teacher["error"],
        "guess_error": data.error(data.guess(len(data.x)), np.arange(len(data.x))),
        "beats_a_guess": outcome.teacher["beats_a_guess"],
    }
    return NetworkModel(encoder, data.target, network.cpu(), scores)


def fit_small_network(
    encoder: Encoder, data: TrainingData, settings: RunSettings, teacher: Teacher | None = None
) -> NetworkModel:
    """`encoder` and `data` come from `dal.tutor.data.prepare`."""
    return as_model(encoder, data, Tutor(data, settings, teacher=teacher).run())

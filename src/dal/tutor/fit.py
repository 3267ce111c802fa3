"""Which model `dal fit` saves for each target: the Gaussian process itself, or a small network."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dal import progress
from dal.errors import DataError
from dal.features.column import Column
from dal.features.encoder import Encoder
from dal.features.schema import Schema
from dal.models.bundle import SavedCurve
from dal.models.gaussian_process import GaussianProcessModel
from dal.models.network import NetworkModel
from dal.models.saved import SavedModel, TargetModel
from dal.models.summary import MATCH
from dal.nets.device import neutral_torch
from dal.settings import RunSettings
from dal.surrogates.curves import CurveModel
from dal.surrogates.gp.surrogate import GaussianProcess
from dal.surrogates.protocol import FEWEST_LABELS, Surrogate, TrainingSet, held_out_rmse
from dal.surrogates.score import score
from dal.tutor.unused import keys_used, warn_of_unused

MOST_GP_LABELS = 1100  # its size grows as their square: 1,000 labels take up to 12 MB


@neutral_torch()
def fit_saved_model(
    surrogates: Mapping[str, Callable[[], Surrogate]],
    sets: Mapping[str, TrainingSet],
    settings: RunSettings,
    *,
    candidates: np.ndarray,
    curves: Mapping[str, CurveModel] | None = None,
) -> SavedModel:
    """A model of each target in `sets`. Classes and constants never call for their surrogate.

    `candidates` are unlabelled rows of the same schema, (rows, columns), and may be none.
    """
    for name, data in sets.items():
        if len(data) < FEWEST_LABELS:
            raise DataError(
                f"A model needs at least {FEWEST_LABELS} labelled rows, and {name!r} has "
                f"{len(data)}. Label more: dal suggest chooses them."
            )
    curves = curves or {}
    columns = _with_labelled_ranges([*sets.values(), *(own.data for own in curves.values())])
    models: dict[str, TargetModel] = {}
    used: set[str] = set()
    for name, data in sets.items():
        surrogate = None
        if data.task == "classification":
            from dal.tutor.student import fit_classifier

            model: TargetModel = fit_classifier(data, columns, candidates, settings)
        elif np.ptp(data.labels) == 0:
            model = NetworkModel.constant(Encoder(columns), float(data.labels[0]), len(data))
        else:
            surrogate = surrogates[name]()
            model = _fit_number(surrogate, columns, candidates, settings)
        if model.scores["guess_error"] and not model.scores["beats_a_guess"]:
            progress.notice(
                f"Cross-validation cannot tell the model of {name!r} from a constant guess. Label "
                "more rows, or add columns that bear on the target."
            )
        models[name] = model
        used |= keys_used(model, surrogate, settings)
    saved = {}
    for name, curve in curves.items():
        parts = [_fit_number(own, columns, candidates, settings) for own in curve.validated]
        scores = {"labels": len(curve.data), "guess_error": curve.guess_error(candidates)}
        scores["expected_error"] = curve.basis.error(own.scores["expected_error"] for own in parts)
        saved[name] = SavedCurve(curve.basis, parts, scores)
        used |= keys_used(parts[0], curve.components[0], settings)
    warn_of_unused(settings, used)
    reading = {"missing": settings.dataset.missing, "dates": settings.dataset.dates}
    return SavedModel(models, reading, saved)


def _with_labelled_ranges(sets: Sequence[TrainingSet]) -> list[Column]:
    """A schema's ranges are those of all rows. A model has seen only the labelled ones."""
    x = np.concatenate([data.x for data in sets])
    columns = sets[0].domain.schema.columns
    return [column.fitted_to(values) for column, values in zip(columns, x.T, strict=True)]


def as_saved_gp(
    gp: GaussianProcess, columns: Sequence[Column], candidates: np.ndarray
) -> GaussianProcessModel:
    found = score(gp, candidates)
    scores = {
        "labels": len(gp.data),
        "expected_error": found.error,
        "held_out_error": held_out_rmse(gp),
        "guess_error": found.guess,
        "beats_a_guess": found.learned,
        "unreached": found.unreached,
    }
    return GaussianProcessModel.of(gp.mixture, Schema(list(columns)), gp.readout(), scores)


def _fit_number(
    surrogate: Surrogate, columns: Sequence[Column], candidates: np.ndarray, settings: RunSettings
) -> TargetModel:
    """The Gaussian process if it is as accurate as the surrogate, and of a fair size. Otherwise a
    student, unless that turns out less accurate still."""
    limit = settings.tutor.max_params
    gp = surrogate if isinstance(surrogate, GaussianProcess) else getattr(surrogate, "gp", None)
    saved_gp = None if gp is None else as_saved_gp(gp, columns, candidates)
    if saved_gp is not None and limit and saved_gp.cost.params > limit:
        saved_gp = None
    gp_loss = np.inf  # its error over the surrogate's
    if saved_gp is not None:
        if gp is surrogate:
            return saved_gp
        gp_loss = saved_gp.scores["held_out_error"] / held_out_rmse(surrogate)
        if gp_loss <= MATCH and len(surrogate.data) <= MOST_GP_LABELS:
            return saved_gp

    from dal.tutor.student import fit_student

    student = fit_student(surrogate, columns, candidates, settings)
    surrogate_error = student.scores["teacher_error"]
    if saved_gp is not None and student.scores["expected_error"] > surrogate_error * max(
        MATCH, gp_loss
    ):
        error = saved_gp.scores["expected_error"]
        return replace(saved_gp, scores=saved_gp.scores | {"surrogate_error": error / gp_loss})
    scores = {"surrogate_error": surrogate_error} | ({"max_params": limit} if limit else {})
    return replace(student, scores=student.scores | scores)

"""The TUTOR protocol: each repeat's networks beside DNN 1, scored on rows that none of them saw."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dal import files
from dal.datasets.splits import split_for_tutor
from dal.experiments.study import Study, Tables, each_repeat
from dal.features.targets import ClassificationTarget
from dal.models.folder import WEIGHTS
from dal.models.network import NetworkModel
from dal.models.saved import SavedModel
from dal.nets.costs import Cost, depth
from dal.nets.sparse import SparseNetwork
from dal.seeds import derive
from dal.tutor.data import TrainingData, prepare
from dal.tutor.fitting import predictions
from dal.tutor.pca import Projection
from dal.tutor.pipeline import Checkpoint, Outcome, ScoredNetwork, Tutor
from dal.tutor.schemes import shared_network
from dal.tutor.small_network import as_model, for_dnn1

METRICS = (
    *("dataset", "seed", "repeat", "model", "n_train"),
    *("val_accuracy", "test_accuracy", "params", "flops"),
)
_NO_COST = Cost(0, 0)


@dataclass(frozen=True)
class _TestSet:
    """The only holder of test labels. `extra` is the cost of any projection of the inputs."""

    data: TrainingData
    x: np.ndarray
    labels: np.ndarray
    extra: Cost = _NO_COST

    def scores(self, predicted: np.ndarray, error: float | None = None) -> dict[str, float]:
        scores = self.data.target.score(predicted, self.labels)
        if isinstance(self.data.target, ClassificationTarget):
            judged = {} if error is None else {"val_accuracy": 1 - error}
            return judged | {"test_accuracy": scores["accuracy"]}
        return scores | ({} if error is None else {"val_rmse": error})

    def network(self, network: SparseNetwork, error: float | None = None) -> dict[str, Any]:
        cost = self.data.cost(network)
        scores = self.scores(predictions(network, self.data, self.x), error)
        return scores | {
            "params": cost.params + self.extra.params,
            "flops": cost.flops + self.extra.flops,
        }

    def line(self, name: str, model: ScoredNetwork) -> dict[str, Any]:
        return {"model": name, "n_train": model.rows, **self.network(model.network, model.error)}


def _repeat(study: Study, repeat: int) -> Tables:
    table, settings = study.data, study.settings
    seed = derive(settings.seed, repeat, "tutor")
    labelled, test = split_for_tutor(
        len(table), settings.tutor, derive(settings.seed, repeat, "split")
    )
    features, labels = table.features.iloc[labelled], table.labels[labelled]
    unseen, truth = table.features.iloc[test], table.labels[test]

    def tutor_of(data: TrainingData, name: str) -> Tutor:
        def cache(stage: str, compute: Callable[[], Checkpoint]) -> Checkpoint:
            return study.folder.keep(f"{study.part} {repeat} {name} {stage}", compute, stage=True)

        return Tutor(data, settings, cache=cache)

    encoder, data = prepare(features, labels, table.task, for_dnn1(settings), seed, study.device)
    plain = tutor_of(data, "plain")
    dnn1 = _TestSet(data, encoder.transform(unseen), truth).line("dnn1", plain.baseline())

    began = time.monotonic()
    if settings != for_dnn1(settings):
        encoder, data = prepare(features, labels, table.task, settings, seed, study.device)
    test_set = _TestSet(data, encoder.transform(unseen), truth)
    if settings.tutor.pca > 1:
        projection = Projection.fit(data, settings.tutor.pca)
        data = projection.applied(data)
        test_set = _TestSet(data, projection(test_set.x), truth, projection.cost)
    tutor = plain if data is plain.data else tutor_of(data, "tutored")
    outcome = tutor.run(test_set.x)

    details = outcome.details | {
        "labelled": len(labelled),
        "seconds": time.monotonic() - began,
        "neurons": outcome.final.network.hidden,
        "depth": depth(outcome.final.network.arrays()),
    }
    if settings.tutor.pca == 1:
        details |= _save_model(study, repeat, as_model(encoder, data, outcome), unseen, truth)
    if settings.tutor.sharing:
        details["shared"] = _shared(outcome, test_set, settings.tutor.effort)
    teacher = {"model": "teacher", "n_train": outcome.teacher["rows"]}
    teacher |= test_set.scores(outcome.probed, outcome.teacher["error"])
    return {
        "metrics": [teacher, dnn1, *(test_set.line(*item) for item in outcome.models.items())],
        "details": [details],
        "sizes": [{"step": step, **test_set.network(own)} for step, own in enumerate(outcome.path)],
    }


def _save_model(
    study: Study, repeat: int, model: NetworkModel, unseen: pd.DataFrame, truth: np.ndarray
) -> dict[str, float]:
    folder = study.folder.path / "models" / f"{files.slug(study.part)}-{repeat}"
    SavedModel({study.settings.dataset.target or "target": model}).save(folder)
    found: dict[str, float] = {"bytes": (folder / WEIGHTS).stat().st_size}
    values, half_widths = model.predict(model.encoder.schema.matrix(unseen))
    if half_widths is not None:
        found["coverage"] = float(np.mean(np.abs(values - truth) <= half_widths))
    return found


def _shared(outcome: Outcome, test_set: _TestSet, effort: float) -> float:
    best = min(outcome.models.values(), key=lambda model: model.error).network
    scores = test_set.network(shared_network(best, test_set.data, outcome.synthetic.x, effort))
    return scores["test_accuracy" if "test_accuracy" in scores else "rmse"]


def repeats(study: Study) -> None:
    each_repeat(study, lambda repeat: _repeat(study, repeat), {"metrics": METRICS})

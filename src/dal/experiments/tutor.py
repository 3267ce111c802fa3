"""The TUTOR protocol: each repeat's networks beside DNN 1, scored on rows that none of them saw."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dal import files, progress
from dal.arrays import Arrays
from dal.datasets.splits import split_for_tutor
from dal.experiments.study import Study
from dal.features.targets import ClassificationTarget
from dal.models.saved import FILES, SavedModel
from dal.nets.costs import Cost, depth
from dal.nets.sparse import SparseNetwork
from dal.seeds import derive
from dal.tutor.data import TrainingData, prepare
from dal.tutor.fit import as_model, for_dnn1
from dal.tutor.fitting import predictions
from dal.tutor.pca import Projection
from dal.tutor.pipeline import Outcome, ScoredNetwork, Tutor
from dal.tutor.schemes import shared_network

METRICS = (
    *("dataset", "seed", "repeat", "model", "n_train"),
    *("val_accuracy", "test_accuracy", "params", "flops"),
)
Tables = dict[str, list[dict[str, Any]]]


def each_repeat(study: Study, work: Callable[[int], Tables], first: dict[str, Any]) -> None:
    """Publish what `work` gives for each repeat, which a resumed run does not do again."""

    def product(repeat: int) -> tuple[Tables, Arrays]:
        return work(repeat), {}

    for repeat in progress.track(range(study.settings.repeats), f"{study.part}: repeats"):
        part = f"{study.part} repeat {repeat}"
        tables, _ = study.folder.keep(part, partial(product, repeat))
        who = {"seed": study.settings.seed, "repeat": repeat}
        frames = {
            name: study.tagged(pd.DataFrame(rows).assign(**who), first.get(name, METRICS[:3]))
            for name, rows in tables.items()
            if rows
        }
        study.folder.publish(part, **frames)


class _TestSet:
    """The only holder of test labels."""

    def __init__(self, data: TrainingData, x: np.ndarray, labels: np.ndarray, extra: Cost) -> None:
        self.data, self.x, self.labels, self.extra = data, x, labels, extra

    def scores(self, predicted: np.ndarray, error: float | None = None) -> dict[str, float]:
        scores = self.data.target.score(predicted, self.labels)
        if isinstance(self.data.target, ClassificationTarget):
            judged = {} if error is None else {"val_accuracy": 1 - error}
            return judged | {"test_accuracy": scores["accuracy"]}
        return scores | ({} if error is None else {"val_rmse": error})

    def network(self, network: SparseNetwork, error: float | None = None) -> dict[str, Any]:
        params, flops = map(sum, zip(self.data.cost(network), self.extra, strict=True))
        scores = self.scores(predictions(network, self.data, self.x), error)
        return scores | {"params": params, "flops": flops}

    def line(self, name: str, model: ScoredNetwork) -> dict[str, Any]:
        return {"model": name, "n_train": model.rows, **self.network(model.network, model.error)}


def _repeat(study: Study, repeat: int) -> Tables:
    table, settings = study.data, study.settings
    seed = derive(settings.seed, repeat, "tutor")
    labelled, test = split_for_tutor(
        len(table), settings.tutor, derive(settings.seed, repeat, "split")
    )
    given = table.features.iloc[labelled], table.labels[labelled], table.task
    unseen, truth = table.features.iloc[test], table.labels[test]

    def tutor_of(data: TrainingData, name: str) -> Tutor:
        where = f"{study.part} {repeat} {name}"
        return Tutor(
            data,
            settings,
            lambda stage, make: study.folder.keep(f"{where} {stage}", make, stage=True),
        )

    encoder, data = prepare(*given, for_dnn1(settings), seed, study.device)
    baseline = tutor_of(data, "plain")
    dnn1 = _TestSet(data, encoder.transform(unseen), truth, Cost(0, 0)).line(
        "dnn1", baseline.plain()
    )
    began = time.monotonic()
    if settings != for_dnn1(settings):
        encoder, data = prepare(*given, settings, seed, study.device)
    x, extra = encoder.transform(unseen), Cost(0, 0)
    if settings.tutor.pca > 1:
        projection = Projection.fit(data, settings.tutor.pca)
        data, x, extra = projection.applied(data), projection(x), projection.cost
    outcome = (baseline if data is baseline.data else tutor_of(data, "tutored")).run(x)
    details = outcome.details | {"labelled": len(labelled), "seconds": time.monotonic() - began}
    test_set, saved = _TestSet(data, x, truth, extra), outcome.final.network.arrays()
    details |= {"neurons": outcome.final.network.hidden, "depth": depth(saved)}
    if settings.tutor.pca == 1:
        details |= _keep_model(study, repeat, as_model(encoder, data, outcome), unseen, truth)
    if settings.tutor.sharing:
        details["shared"] = _shared(outcome, test_set, settings.tutor.effort)
    teacher = {"model": "teacher", "n_train": outcome.teacher["rows"]}
    teacher |= test_set.scores(outcome.probed, outcome.teacher["error"])
    return {
        "metrics": [teacher, dnn1, *(test_set.line(*item) for item in outcome.models.items())],
        "details": [details],
        "sizes": [
            {"step": i, **test_set.network(network)} for i, network in enumerate(outcome.path)
        ],
    }


def _keep_model(
    study: Study, repeat: int, model: SavedModel, unseen: pd.DataFrame, truth: np.ndarray
) -> dict[str, float]:
    folder = study.folder.path / "models" / f"{files.slug(study.part)}-{repeat}"
    replace(model, target_name=study.settings.dataset.target or "target").save(folder)
    found: dict[str, float] = {"bytes": (folder / FILES[1]).stat().st_size}
    values, half_widths = model.predict(unseen)
    if half_widths is not None:
        found["coverage"] = float(np.mean(np.abs(values - truth) <= half_widths))
    return found


def _shared(outcome: Outcome, test_set: _TestSet, effort: float) -> float:
    best = min(outcome.models.values(), key=lambda model: model.error).network
    scores = test_set.network(shared_network(best, test_set.data, outcome.synthetic.x, effort))
    return scores["test_accuracy" if "test_accuracy" in scores else "rmse"]


def repeats(study: Study) -> None:
    each_repeat(study, lambda repeat: _repeat(study, repeat), {"metrics": METRICS})

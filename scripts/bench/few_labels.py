"""Errors from 20 to 200 labels, beside scikit-learn's GP, CatBoost and BoTorch's GP."""

import numpy as np
from harness import ask

from dal.cli.config import composed
from dal.datasets.loading import load_dataset
from dal.datasets.splits import split_for_active
from dal.seeds import derive
from dal.settings import DatasetSettings

SIZES = (20, 60, 200)


def problems():
    """Each table and repeat of the experiment, with its rows in their random order."""
    settings = composed(["experiment=few_labels"])
    for name in settings.datasets:
        data = load_dataset(DatasetSettings(name))
        for repeat in range(settings.repeats):
            split = split_for_active(len(data), settings.active, derive(0, repeat, "split"))
            yield data, repeat, np.r_[split.initial, split.pool], split.test


def peer_tasks(options):
    tasks = {}
    for data, repeat, rows, test in problems():
        given = {
            "rows": data.features.iloc[rows[: max(SIZES)]].to_dict("list"),
            "labels": data.labels[rows[: max(SIZES)]].tolist(),
            "test": data.features.iloc[test].to_dict("list"),
            "truth": data.labels[test].tolist(),
            "sizes": [size for size in SIZES if size <= len(rows)],
        }
        for model in ("catboost", "botorch"):
            task = ask(options, "regression", model=model, **given, seed=repeat)
            tasks[model, data.name, repeat] = task
    return tasks

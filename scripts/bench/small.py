"""Small models beside CatBoost and RealMLP with the same labels, and the audit of `dal synth`."""

import math
from functools import partial

import pandas as pd
import torch
from harness import experiment, ours, peer, show, with_means
from networks import TRIES, timed

from dal.cli.config import composed
from dal.datasets.loading import load_dataset
from dal.datasets.splits import split_for_tutor
from dal.models.saved import load
from dal.report.stats import geometric_mean
from dal.seeds import derive
from dal.settings import DatasetSettings
from dal.tutor.sharing import audit_of


def _score(predicted, truth, task):
    if task == "classification":
        return 100 * (predicted == truth).mean()
    return ((predicted - truth) ** 2).mean() ** 0.5


def _compare(options, name, peers):
    settings = composed([f"experiment={name}"])
    repeats = min(options.repeats, settings.repeats)
    out = experiment(options, name, f"repeats={repeats}")
    metrics = pd.read_csv(out / "metrics.csv").set_index(["dataset", "repeat", "model"])
    details, lines = pd.read_csv(out / "details.csv").set_index(["dataset", "repeat"]), []
    for table in settings.datasets:
        data = load_dataset(DatasetSettings(table))
        classes = data.task == "classification"
        labels = pd.factorize(data.labels)[0] if classes else data.labels
        scores = 100 * metrics["test_accuracy"] if classes else metrics["rmse"]
        for repeat in range(repeats):
            seed = derive(settings.seed, repeat, "split")
            rows, test = split_for_tutor(len(data), settings.tutor, seed)
            unseen = data.features.iloc[test]
            model = load(out / f"models/{table}-{repeat}")
            line = {
                "score": scores[table, repeat, "dnn3"],
                "bytes": details["bytes"][table, repeat],
            }
            line["predict_seconds"] = min(timed(partial(model.predict_inputs, unseen))[0])
            found = {"dal": line, "DNN 1": {"score": scores[table, repeat, "dnn1"]}}
            given = {"train": data.features.iloc[rows].to_csv(index=False), "labels": labels[rows]}
            for job in peers:
                own = peer(options, job, test=unseen.to_csv(index=False), task=data.task, **given)
                score = _score(own.pop("predicted"), labels[test], data.task)
                found[job] = {"score": score} | {key: float(value) for key, value in own.items()}
            lines += [{"dataset": table, "method": job} | own for job, own in found.items()]
    rows = pd.DataFrame(lines)
    table = rows.pivot_table("score", "method", "dataset")
    table["all"] = table.mean(axis=1) if classes else table.apply(geometric_mean, axis=1)
    costs = rows.groupby("method")[["predict_seconds", "bytes"]].agg(geometric_mean)
    show(options, f"{name}_peers", table.join(costs).reset_index())


def main(options):
    _compare(options, "plus_table", ["catboost", "realmlp"])
    _compare(options, "plus_regression", ["catboost"])


def fit_time(options):
    """Each side fits 1,000 labels in fresh processes, by turns, with its imports done."""
    settings, lines = composed(["experiment=plus_table"]), {}
    sides = {
        "dal": partial(ours, options, "fit"),
        "CatBoost": partial(peer, options, "catboost"),
    }
    for table in ("adult", "covertype", "letter"):
        data = load_dataset(DatasetSettings(table))
        rows, test = split_for_tutor(len(data), settings.tutor, derive(settings.seed, 0, "split"))
        labels = pd.factorize(data.labels)[0]
        train, unseen = (data.features.iloc[own].to_csv(index=False) for own in (rows, test))
        lines[table] = {}
        for side, fit in [*sides.items()] * TRIES:
            found = fit(train=train, test=unseen, labels=labels[rows], task=data.task)
            least = lines[table].get(f"{side}, s", math.inf)
            lines[table][f"{side}, s"] = min(least, float(found["fit_seconds"]))
            lines[table][f"{side}, %"] = _score(found["predicted"], labels[test], data.task)
    table = pd.DataFrame(lines).T
    table["over CatBoost's time"] = table["dal, s"] / table["CatBoost, s"]
    show(options, "fit_time", with_means(table, {"all": table.index}))


def sharing(options):
    """2,000 rows of each table: 1,600 to learn from, and 400 held out for the audit."""
    settings, lines = composed(["experiment=plus_table", "sampler=local"]), []
    for name in settings.datasets:
        data = load_dataset(DatasetSettings(name, rows=2000))
        given = data.features, data.labels, data.task
        audit = audit_of(*given, 20_000, settings, torch.device(options.device))
        lines.append({"dataset": name} | audit._asdict())
    table = pd.DataFrame(lines).set_index("dataset")
    table.loc["mean"] = table.mean()
    show(options, "synth", table.reset_index())

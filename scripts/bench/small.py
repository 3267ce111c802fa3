"""Small models beside CatBoost and RealMLP with the same labels, and the audit of `dal synth`."""

import pandas as pd
import torch
from harness import experiment, peer, show
from networks import timed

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
            ours = {
                "score": scores[table, repeat, "dnn3"],
                "bytes": details["bytes"][table, repeat],
            }
            ours["fit_seconds"] = details["seconds"][table, repeat]
            ours["predict_seconds"] = timed(lambda m=model, x=unseen: m.predict_inputs(x), 2)[0]
            found = {"dal": ours, "DNN 1": {"score": scores[table, repeat, "dnn1"]}}
            given = {"train": data.features.iloc[rows].to_csv(index=False), "labels": labels[rows]}
            for job in peers:
                own = peer(options, job, test=unseen.to_csv(index=False), task=data.task, **given)
                score = _score(own.pop("predicted"), labels[test], data.task)
                found[job] = {"score": score} | {key: float(value) for key, value in own.items()}
            lines += [{"dataset": table, "method": job} | own for job, own in found.items()]
    rows = pd.DataFrame(lines)
    table = rows.pivot_table("score", "method", "dataset")
    table["all"] = table.mean(axis=1) if classes else table.apply(geometric_mean, axis=1)
    costs = rows.groupby("method")[["fit_seconds", "predict_seconds", "bytes"]].agg(geometric_mean)
    show(options, f"{name}_peers", table.join(costs).reset_index())


def main(options):
    _compare(options, "plus_table", ["catboost", "realmlp"])
    _compare(options, "plus_regression", ["catboost"])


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

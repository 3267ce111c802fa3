"""Errors from 20 to 200 labels, beside scikit-learn's GP, CatBoost and BoTorch's GP."""

import warnings

import numpy as np
import pandas as pd
import torch
from harness import answers, ask, experiment, judge, show, tuned_and_held_out, with_means
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from dal.cli.config import composed
from dal.datasets.functions import FUNCTIONS
from dal.datasets.loading import HELD_OUT, load_dataset
from dal.datasets.splits import split_for_active
from dal.features.schema import Schema
from dal.report.stats import geometric_mean
from dal.seeds import derive
from dal.settings import DatasetSettings, RunSettings
from dal.surrogates.fitting import fit_surrogates
from dal.surrogates.protocol import Domain, TrainingSet

SIZES = (20, 60, 200)


def problems(most=None):
    """Each table and repeat of the experiment, with its rows in their random order."""
    settings = composed(["experiment=few_labels"])
    for name in settings.datasets:
        data = load_dataset(DatasetSettings(name))
        for repeat in range(min(most or settings.repeats, settings.repeats)):
            split = split_for_active(len(data), settings.active, derive(0, repeat, "split"))
            yield data, repeat, np.r_[split.initial, split.pool], split.test


def peer_tasks(options):
    tasks = {}
    for data, repeat, rows, test in problems(options.repeats):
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


def rmse(predicted, truth):
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


def _scikit_learn(data, rows, test):
    """Matern 5/2 with a length scale for each column, and noise, on 60 random rows."""
    x = pd.get_dummies(data.features).to_numpy(float)
    x = (x - x[rows].min(0)) / np.ptp(x[rows], axis=0).clip(1e-300)
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(x.shape[1]), nu=2.5)
    model = GaussianProcessRegressor(
        kernel + kernels.WhiteKernel(0.01, (1e-10, 10)), normalize_y=True, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(x[rows[:60]], data.labels[rows[:60]])
    return rmse(model.predict(x[test]), data.labels[test])


def _groups(names):
    labs = [name for name in names if name not in FUNCTIONS]
    kinds = {"simulators": [name for name in names if name in FUNCTIONS], "lab tables": labs}
    held = {f"{k}, held out": [n for n in own if n in HELD_OUT] for k, own in kinds.items()}
    return kinds | held | tuned_and_held_out(names, HELD_OUT)


def main(options):
    """Our loop beside scikit-learn's GP, and how true the printed error and the intervals are."""
    metrics = pd.read_csv(experiment(options, "few_labels") / "metrics.csv")
    last = metrics[metrics["n_train"] == 60]
    each = last.pivot_table("rmse", ["dataset", "repeat"], "strategy")
    each["scikit-learn"] = pd.Series(
        {(data.name, k): _scikit_learn(data, rows, test) for data, k, rows, test in problems()}
    )
    errors = each.groupby("dataset").agg(geometric_mean)
    ratios = errors.drop(columns="best").div(errors["best"], axis=0).add_suffix(" over ours")
    show(options, "few_labels", with_means(ratios, _groups(errors.index)))

    ours = metrics[metrics["strategy"] == "best"]
    near = np.abs(np.log(ours["estimated_error"] / ours["rmse"])) <= np.log(1.5)
    truth = pd.DataFrame({"within 1.5": near, "coverage": ours["coverage"][ours["n_train"] >= 20]})
    lines = {k: truth[ours["dataset"].isin(v)].mean() for k, v in _groups(errors.index).items()}
    lines |= {f"{count} labels": own.mean() for count, own in truth.groupby(ours["n_train"])}
    show(options, "few_labels_truth", pd.DataFrame(lines).T.reset_index())

    leads = np.log(each["scikit-learn"] / each["best"]).unstack()
    claims = [
        (
            f"at 60 labels, scikit-learn's GP has {bar} times our error on {kind}",
            "its RMSE over ours",
            leads.loc[_groups(errors.index)[kind]].mean(),
            bar,
        )
        for kind, bar in {"simulators": 2.5, "lab tables": 1.35}.items()
    ]
    judge(options, "few_labels", *claims)


def fitted(data, rows, count, settings, device="cpu"):
    """A surrogate of the first `count` rows. The others' inputs are its candidates."""
    schema = Schema.fit(data.features.iloc[rows], data.molecules)
    domain = Domain(schema, schema.matrix(data.features.iloc[rows]), torch.device(device))
    labelled = TrainingSet(domain, domain.x[:count], data.labels[rows[:count]])
    return fit_surrogates([labelled], settings)[0]


def error_on(surrogate, data, test):
    x = surrogate.data.domain.schema.matrix(data.features.iloc[test])
    return rmse(surrogate.predict(x), data.labels[test])


def beside_peers(options):
    """All learn from the same random rows."""
    theirs, lines = answers(options, peer_tasks(options)), []
    for data, repeat, rows, test in problems(options.repeats):
        for place, size in enumerate(size for size in SIZES if size <= len(rows)):
            ours = error_on(fitted(data, rows, size, RunSettings(), options.device), data, test)
            for model in ("catboost", "botorch"):
                ratio = theirs[model, data.name, repeat]["rmse"][place] / ours
                lines.append({"table": data.name, "peer": f"{model} {size}", "ratio": ratio})
    table = pd.DataFrame(lines).pivot_table("ratio", "table", "peer", geometric_mean, sort=False)
    show(options, "few_peers", with_means(table, _groups(table.index)))

"""Errors for the same labels, with our network or bmdal-reg's, and our selector or its LCMD."""

from itertools import product

import numpy as np
import pandas as pd
from harness import experiment, judge, peer, show
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV

from dal.cli.config import composed
from dal.datasets.loading import load_dataset
from dal.datasets.splits import split_for_active
from dal.features.encoder import Encoder
from dal.files import write
from dal.report.stats import estimate, geometric_mean
from dal.seeds import derive
from dal.settings import DatasetSettings
from dal.tables.writing import csv_text


def _boosting(x, labels, test, counts):
    """Its loss and tree size are tuned by cross-validation on the labels of the middle round."""
    model = HistGradientBoostingRegressor(max_iter=300, min_samples_leaf=5, random_state=0)
    losses = ["squared_error", "poisson"] if labels.min() >= 0 else ["squared_error"]
    search = GridSearchCV(model, {"loss": losses, "max_leaf_nodes": [8, 31]}, cv=3, refit=False)
    middle = counts[len(counts) // 2]
    model.set_params(**search.fit(x[:middle], labels[:middle]).best_params_)
    return np.array([model.fit(x[:n], labels[:n]).predict(test) for n in counts])


def _peers_errors(options, settings, name, repeat):
    """By network and selector, the RMSE of each round."""
    data, sizes = load_dataset(DatasetSettings(name)), settings.active
    split = split_for_active(len(data), sizes, derive(settings.seed, repeat, "split"))
    rows = np.r_[split.initial, split.pool]
    encoder = Encoder.fit(data.features.iloc[rows])
    x, test = (encoder.transform(data.features.iloc[own]) for own in (rows, split.test))
    given = {"initial": sizes.initial, "batch": sizes.batch, "rounds": sizes.rounds, "seed": repeat}
    theirs = peer(options, "bmdal_rounds", x=x, test=test, labels=data.labels[rows], **given)
    found = {("bmdal-reg", strategy): predicted for strategy, predicted in theirs.items()}
    counts = sizes.initial + sizes.batch * np.arange(1, sizes.rounds + 1)
    found["boosting", "random"] = _boosting(x, data.labels[rows], test, counts)
    return pd.DataFrame(
        {"dataset": name, "repeat": repeat, "network": network, "strategy": strategy, "rmse": rmse}
        for (network, strategy), predicted in found.items()
        for rmse in np.sqrt(((predicted - data.labels[split.test]) ** 2).mean(1))
    )


def main(options):
    """On our network, LCMD is our own code for it. On theirs, it is theirs."""
    settings = composed(["experiment=selectors"])
    out = experiment(options, "selectors", f"repeats={options.repeats}")
    parts = [pd.read_csv(out / "metrics.csv").query("round > 0").assign(network="dal")]
    for name, repeat in product(settings.datasets, range(options.repeats)):
        kept = options.cache / "bmdal" / f"{name}-{repeat}.csv"
        if not kept.exists():
            write(kept, csv_text(_peers_errors(options, settings, name, repeat)))
        parts.append(pd.read_csv(kept))
    errors = pd.concat(parts).assign(log=lambda rows: np.log(rows["rmse"]))
    logs = errors.pivot_table("log", "repeat", ["network", "strategy"])
    table = errors.pivot_table("rmse", ["network", "strategy"], "dataset", geometric_mean)
    table["over ours"] = [
        f"{estimate(logs[k] - logs['dal', 'best']).exp():.2f}" for k in table.index
    ]
    show(options, "labels", table.reset_index())
    selector = logs.xs("lcmd", level=1, axis=1) - logs.xs("best", level=1, axis=1)
    network = logs["bmdal-reg", "lcmd"] - logs["dal", "lcmd"]
    judge(
        options,
        "labels",
        ("our selector beats LCMD, on our network", "LCMD's RMSE over ours", selector["dal"], 1),
        ("and on bmdal-reg's", "LCMD's RMSE over ours", selector["bmdal-reg"], 1),
        ("our network beats bmdal-reg's, both with LCMD", "its RMSE over ours", network, 1),
    )

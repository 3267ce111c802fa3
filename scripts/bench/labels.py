"""Errors for the same labels: dal, bmdal-reg's LCMD, and gradient boosting on random rows."""

import numpy as np
import pandas as pd
from harness import experiment, peer, show
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV

from dal.cli.config import composed
from dal.datasets.loading import load_dataset
from dal.datasets.splits import split_for_active
from dal.features.encoder import Encoder
from dal.report.stats import geometric_mean
from dal.seeds import derive
from dal.settings import DatasetSettings


def _boosting(x, labels, test, counts):
    """Its loss and tree size are tuned by cross-validation on the labels of the middle round."""
    model = HistGradientBoostingRegressor(max_iter=300, min_samples_leaf=5, random_state=0)
    losses = ["squared_error", "poisson"] if labels.min() >= 0 else ["squared_error"]
    search = GridSearchCV(model, {"loss": losses, "max_leaf_nodes": [8, 31]}, cv=3, refit=False)
    middle = counts[len(counts) // 2]
    model.set_params(**search.fit(x[:middle], labels[:middle]).best_params_)
    return np.array([model.fit(x[:n], labels[:n]).predict(test) for n in counts])


def main(options):
    settings = composed(["experiment=label_savings"])
    sizes, repeats = settings.active, min(options.repeats, settings.repeats)
    metrics = pd.read_csv(experiment(options, "label_savings") / "metrics.csv")
    parts = [metrics[metrics["round"].between(1, sizes.rounds) & (metrics["repeat"] < repeats)]]
    for name in settings.datasets:
        data = load_dataset(DatasetSettings(name))
        for repeat in range(repeats):
            split = split_for_active(len(data), sizes, derive(settings.seed, repeat, "split"))
            rows = np.r_[split.initial, split.pool]
            encoder = Encoder.fit(data.features.iloc[rows])
            x, test = (encoder.transform(data.features.iloc[r]) for r in (rows, split.test))
            given = {"initial": sizes.initial, "batch": sizes.batch, "rounds": sizes.rounds}
            lcmd = peer(options, "bmdal_rounds", x=x, test=test, labels=data.labels[rows], **given)
            counts = sizes.initial + sizes.batch * np.arange(1, sizes.rounds + 1)
            found = {
                "bmdal-reg LCMD": lcmd["predictions"][1:],
                "boosting, random rows": _boosting(x, data.labels[rows], test, counts),
            }
            for method, predictions in found.items():
                rmse = np.sqrt(((predictions - data.labels[split.test]) ** 2).mean(1))
                parts.append(pd.DataFrame({"dataset": name, "strategy": method, "rmse": rmse}))
    table = pd.concat(parts).pivot_table("rmse", "strategy", "dataset", aggfunc=geometric_mean)
    overall = table.apply(geometric_mean, axis=1)
    show(options, "labels", table.assign(**{"over ours": overall / overall["best"]}).reset_index())

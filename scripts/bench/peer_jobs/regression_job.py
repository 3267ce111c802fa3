"""CatBoost, and BoTorch's default GP, as models of a few labelled rows."""

import numpy as np
import pandas as pd
import torch
from botorch_job import fitted
from catboost import CatBoostRegressor


def _catboost(rows, labels, test, seed):
    categories = list(rows.select_dtypes(exclude="number"))
    model = CatBoostRegressor(
        random_seed=seed, verbose=False, thread_count=1, allow_writing_files=False
    )
    return model.fit(rows, labels, cat_features=categories).predict(test)


def _botorch(rows, labels, test, seed):
    """Categories are one-hot, and numbers are scaled to [0, 1]."""
    torch.manual_seed(seed)
    x = pd.get_dummies(pd.concat([rows, test])).to_numpy(float)
    x = torch.from_numpy((x - x.min(0)) / np.ptp(x, axis=0).clip(1e-300))
    model = fitted(x[: len(rows)], torch.tensor(labels, dtype=torch.float64)[:, None])
    return model.posterior(x[len(rows) :]).mean[:, 0].detach().numpy()


def run(model, rows, labels, test, truth, sizes, seed):
    """The test RMSE after learning from the first rows, for each of `sizes`."""
    predict = {"catboost": _catboost, "botorch": _botorch}[model]
    rows, test = pd.DataFrame(rows), pd.DataFrame(test)
    errors = [predict(rows[:size], labels[:size], test, seed) - truth for size in sizes]
    return {"rmse": [float(np.sqrt(np.mean(own**2))) for own in errors]}

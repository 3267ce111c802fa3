"""Plain classifiers that label the rows of narrowest margin."""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from margins import by_margins
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression


def classifier(name, seed):
    if name == "forest":
        return RandomForestClassifier(200, random_state=seed)
    if name == "CatBoost":
        quiet = {"verbose": False, "thread_count": 1, "allow_writing_files": False}
        return CatBoostClassifier(200, 0.1, 4, border_count=32, random_seed=seed, **quiet)
    return LogisticRegression(C=float(name.split()[-1]), max_iter=300)


def run(model, rows, labels, test, truth, sizes, seed):
    """Numbers are standardised on the pool, and categories are one-hot."""
    both = pd.concat([pd.DataFrame(rows), pd.DataFrame(test)], ignore_index=True)
    numbers = both.select_dtypes("number")
    pool = numbers[: len(labels)]
    both[list(numbers)] = ((numbers - pool.mean()) / pool.std().replace(0, 1)).fillna(0)
    x, test = np.split(pd.get_dummies(both).to_numpy(float), [len(labels)])
    return by_margins(classifier(model, seed), x, np.array(labels), test, np.array(truth), sizes)

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import dal
from conftest import designs, graded
from dal.active.strategies import SPREAD

SMALL = {"model": {"hidden": [32, 32]}}
LIGHT = {"effort": 0.02, "settings": {"teacher": {"members": ["kernel"]}}, "max_params": 3000}


@parametrize_with_checks(
    [
        dal.DropoutRegressor(steps=60, settings=SMALL),
        dal.TutorClassifier(**LIGHT),
        dal.TutorRegressor(**LIGHT),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (dal.DropoutRegressor(steps=300, settings=SMALL), designs),
        (dal.TutorRegressor(effort=0.08), designs),
        (dal.TutorClassifier(effort=0.08), graded),
    ],
)
def test_data_frames_with_categories_and_gaps_in_a_pipeline(model, table):
    frame = table().astype({"solvent": "category"}).set_axis(np.zeros(300, int))
    pipeline = make_pipeline(FunctionTransformer(), model)
    assert cross_val_score(pipeline, frame.drop(columns="yield"), frame["yield"], cv=2).min() > 0.8


@pytest.mark.parametrize("chosen", [False, True])
def test_intervals_cover_nine_in_ten_and_widen_with_the_errors(chosen):
    random = np.random.default_rng(0)
    x = random.normal(size=(8000, 3))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + random.normal(size=8000) * (0.1 + 0.3 * x[:, 2] ** 2)
    rows = dal.select(None, x[:4000], None, 700, SPREAD) if chosen else np.arange(700)
    model = dal.DropoutRegressor(steps=400, settings=SMALL).fit(x[rows], y[rows])
    low, high = model.predict_interval(x[4000:])
    assert 0.87 <= np.mean((low <= y[4000:]) & (y[4000:] <= high)) <= 0.93
    mean, std = model.predict(x[4000:], return_std=True)
    errors, wide = np.abs(mean - y[4000:]), std > np.median(std)
    assert errors[wide].mean() > 2 * errors[~wide].mean()
    np.testing.assert_allclose(high - mean, 1.645 * std, rtol=1e-3)
    assert (model.predict(x[4000:]) == mean).all()  # dropout is off again after the passes


def test_a_mistyped_setting_is_named():
    with pytest.raises(dal.DalError, match="Did you mean 'dropout'"):
        dal.DropoutRegressor(settings={"model": {"droput": 0}}).fit(np.eye(4), np.arange(4))

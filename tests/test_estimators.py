import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from test_strategy_contract import POOL, network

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
    with pytest.raises(dal.DalError, match=r"Did you mean 'model\.dropout'"):
        dal.DropoutRegressor(settings={"model": {"droput": 0}}).fit(np.eye(4), np.arange(4))


def test_numpy_integers_mean_what_pythons_do():
    x = np.random.default_rng(0).normal(size=(30, 2))

    def results(whole):
        settings = {"model": {"hidden": [whole(16)]}, "train": {"steps": whole(10)}}
        table = pd.DataFrame(x, columns=["a", "b"]).assign(y=pd.Series(x[:10, 0]))
        campaign = dal.Campaign(
            table, target="y", seed=whole(3), settings=settings | {"surrogate": "network"}
        )
        models = (
            dal.DropoutRegressor(steps=whole(10), random_state=whole(3), settings=settings),
            dal.TutorRegressor(**LIGHT | {"max_params": whole(3000)}, random_state=whole(3)),
        )
        return [
            *(model.fit(x, x[:, 0]).predict(x).tolist() for model in models),
            campaign.suggest(whole(3)).drop(columns="y").to_numpy().tolist(),
            dal.select(
                network(),
                POOL,
                None,
                whole(3),
                "mcdue_diverse",
                whole(3),
                passes=whole(9),
                sketch=whole(8),
            ).tolist(),
            dal.SearchSpace({"a": {"min": whole(0), "max": whole(99)}})
            .sample(whole(3), whole(3))["a"]
            .tolist(),
        ]

    assert results(np.int64) == results(int)


def test_a_student_for_numbers_can_be_grown_and_pruned():
    settings = LIGHT["settings"] | {"tutor": {"shrink": "grow_and_prune"}}
    model = dal.TutorRegressor(effort=0.02, settings=settings).fit(POOL[:80], POOL[:80, 0])
    low, high = model.predict_interval(POOL[80:])
    assert model.score(POOL[80:], POOL[80:, 0]) > 0.7 and (low < high).all()

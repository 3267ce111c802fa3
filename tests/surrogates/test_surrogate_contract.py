"""What every kind of surrogate promises, and what is told of its error."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from conftest import designs
from dal.configs import with_overrides
from dal.features.schema import Schema
from dal.report.summary import ModelSummary, model_lines, verdict_on_more_labels
from dal.settings import RunSettings
from dal.surrogates.blend import blend_weights
from dal.surrogates.fitting import fit_surrogates
from dal.surrogates.intervals import conformal_quantile
from dal.surrogates.protocol import Domain, TrainingSet
from dal.surrogates.score import score
from dal.surrogates.validation import cross_validate, make_folds

KINDS = {
    "GaussianProcess": ("auto", 60),
    "NetworkSurrogate": ("network", 150),
    "Blend": ("auto", 210),
}
TABLE = designs(1200)
TRUTH = TABLE.pop("yield").to_numpy()
LABELS = TRUTH + 2 * np.random.default_rng(1).standard_normal(1200)
SCHEMA = Schema.fit(TABLE)
DOMAIN = Domain(SCHEMA, SCHEMA.matrix(TABLE), torch.device("cpu"))
NEW = DOMAIN.x[300:]


def fit(kind, labels=LABELS):
    name, count = KINDS[kind]
    quick = {"surrogate": name, "train.steps": 150, "model.hidden": [32, 32]}
    data = TrainingSet(DOMAIN, DOMAIN.x[:count], labels[:count])
    return fit_surrogates([data], with_overrides(RunSettings(), quick))[0]


@pytest.fixture(params=KINDS)
def surrogate(request, fitted=cache(fit)):  # noqa: B008
    assert type(fitted(request.param)).__name__ == request.param
    return fitted(request.param)


def test_it_learns_and_its_error_and_intervals_are_near_the_truth(surrogate):
    misses = np.abs(surrogate.predict(NEW) - LABELS[300:])
    error, found = np.sqrt(np.mean(misses**2)), score(surrogate, NEW)
    assert error < LABELS.std() / 2.5 and 1 / 1.5 < found.error / error < 1.5
    assert found.learned and found.guess == pytest.approx(LABELS.std(), rel=0.15)
    assert 0.82 < np.mean(misses < surrogate.interval(NEW).half_widths) < 0.97
    assert (surrogate.interval(NEW, 0.5).half_widths < surrogate.interval(NEW).half_widths).all()


def test_the_posterior_is_a_joint_normal_around_the_prediction(surrogate):
    posterior, rows = surrogate.posterior(NEW[:40]), torch.arange(40)
    covariance = posterior.covariance(rows, rows)
    np.testing.assert_allclose(posterior.mean, surrogate.predict(NEW)[:40], rtol=1e-5)
    np.testing.assert_allclose(covariance.diagonal(), posterior.variance, rtol=1e-4)
    np.testing.assert_allclose(posterior.covariance(rows[5:9], rows[:3]), covariance[5:9, :3], 1e-4)
    assert torch.linalg.eigvalsh(covariance).min() > -1e-6 and (posterior.noise > 0).all()


def test_the_same_labels_give_the_same_model_in_any_unit(surrogate):
    kind = type(surrogate).__name__
    scaled = fit(kind, LABELS * 1024).predict(NEW) / 1024
    np.testing.assert_allclose(scaled, surrogate.predict(NEW), rtol=1e-3)


def test_a_fold_never_sees_its_own_labels(surrogate):
    found = cross_validate(surrogate, 3)
    held, data = found.folds[0].held_out, surrogate.data
    wrong = replace(data, labels=data.labels + 5 * np.isin(np.arange(len(data)), held))
    twin = replace(surrogate, data=wrong)
    if hasattr(twin, "nets"):
        twin.nets, twin.gp = (
            [replace(n, data=wrong) for n in twin.nets],
            replace(twin.gp, data=wrong),
        )
    moved = ~np.isclose(cross_validate(twin, 3).predicted, found.predicted, rtol=1e-6)
    assert not moved[held].any() and moved.mean() > 0.6


def test_folds_hold_out_each_row_once_and_keep_replicates_together():
    x = np.tile(np.arange(7.0), 3)[:, None]
    folds = make_folds(x, 5, 0)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(21))
    assert not any(np.isin(x[fold.held_out], x[fold.train]).any() for fold in folds)


def test_the_conformal_quantile_and_the_blends_weights():
    assert conformal_quantile(np.arange(19.0, 0, -1), 0.9) == 18
    errors = np.random.default_rng(0).standard_normal((3, 20_000)) * [[1], [2], [30]]
    np.testing.assert_allclose(blend_weights(errors, np.zeros(20_000)), [0.8, 0.2, 0], atol=0.01)


def test_noise_is_not_passed_off_as_knowledge():
    surrogate = fit("GaussianProcess", LABELS - TRUTH)
    text = " ".join(
        model_lines("y", ModelSummary("regression", **vars(score(surrogate, NEW)), outliers=[]))
    )
    assert "knows nothing yet" in text and "helping" not in text


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((1.5, 1.2, 1.9), "still helping"),
        ((1, 0.95, 1.05), "stopped"),
        ((1.3, 0.9, 2), "too early"),
    ],
)
def test_a_verdict_on_more_labels_needs_evidence(interval, verdict):
    assert verdict in verdict_on_more_labels(*interval)


def test_only_labels_that_a_gaussian_process_fits_nearly_exactly_go_without_networks():
    sets = [TrainingSet(DOMAIN, DOMAIN.x[:210], labels[:210]) for labels in (TRUTH, LABELS)]
    quick = with_overrides(RunSettings(), {"train.steps": 150, "model.hidden": [32, 32]})
    exact, noisy = fit_surrogates(sets, quick)
    assert [type(own).__name__ for own in (exact, noisy)] == ["GaussianProcess", "Blend"]
    assert np.std(exact.predict(NEW) - TRUTH[300:]) < 0.003 * TRUTH.std()
    assert noisy.data is sets[1] and noisy.gp.data is sets[1]

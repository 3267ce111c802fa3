"""The Gaussian process's mathematics, against scikit-learn, autograd and direct formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import dal
from dal.features.schema import Schema
from dal.surrogates.gp import kernel as shapes
from dal.surrogates.gp.censoring import site
from dal.surrogates.gp.likelihood import Batch, Hyperparameters, Likelihood
from dal.surrogates.gp.mixture import LabelWarp, Mixture, MixturePosterior
from dal.surrogates.gp.priors import Prior, Recipe
from dal.surrogates.gp.surrogate import fit_gps
from dal.surrogates.kernel_inputs import KernelInputs
from dal.surrogates.protocol import Domain, TrainingSet

CPU = torch.device("cpu")


def domain_of(frame):
    schema = Schema.fit(frame)
    return Domain(schema, schema.matrix(frame), CPU)


def cube(rows=400, columns=3):
    x = np.random.default_rng(0).random((rows, columns))
    x[-2:] = [[0], [1]]
    return domain_of(pd.DataFrame(x).add_prefix("x"))


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


@pytest.mark.parametrize(
    ("shape", "nu"), [(shapes.RBF, np.inf), (shapes.MATERN_52, 2.5), (shapes.MATERN_32, 1.5)]
)
def test_likelihood_and_posterior_equal_scikit_learns(shape, nu):
    domain, lengths, straight = cube(), [0.4, 0.9, 2.0], 1e-7
    x, new = domain.x[:30], domain.x[30:50]
    y = np.sin(5 * x[:, 0]) + x[:, 1]
    y = (y - y.min()) / np.ptp(y)
    theirs = kernels.ConstantKernel(1.7) * kernels.Matern(lengths, nu=nu) + shapes.CONSTANT
    reference = GaussianProcessRegressor(theirs, alpha=0.01, optimizer=None, normalize_y=True)
    reference.fit(x, y)

    none, flat = torch.zeros(1, 0).double(), torch.zeros(1, 3, 2).double()
    warps, rates = tensor([straight] * 3), 1 / tensor(lengths)
    kernel = shapes.Kernel(tensor(shape), tensor([1.7]), warps, rates, none, flat, none)
    hyper = Hyperparameters(kernel, tensor([0.01]), tensor([straight]))
    rows, labels = torch.from_numpy(x)[None, None], torch.from_numpy(y)[None, None]
    found = Likelihood(hyper, Batch(rows, flat.new_zeros(1, 0, 30, 30), labels, labels * 0 + 1))
    log_density = reference.log_marginal_likelihood_value_ - len(y) * np.log(y.std())
    assert -found.loss.item() == pytest.approx(log_density, rel=1e-5)

    warp = LabelWarp(0.0, 1.0, hyper.label_warp, found.centre[0], found.scale[0])
    inputs = KernelInputs.of(domain.schema, domain.x)
    mixture = Mixture(
        inputs, x, kernel, warp, hyper.noise, tensor(1), found.alpha[0], found.root[0]
    )
    posterior, every = MixturePosterior(mixture, new), torch.arange(20)
    mean, covariance = reference.predict(new, return_cov=True)
    np.testing.assert_allclose(posterior.mean, mean, atol=1e-5)
    np.testing.assert_allclose(posterior.covariance(every, every), covariance, atol=1e-6)

    without = reference.fit(x[3:], y[3:]).predict(x[:3])  # it also centres them afresh
    np.testing.assert_allclose(mixture.held_out(y, np.arange(3)).mean, without, atol=0.01)


@pytest.mark.parametrize("coupled", [False, True])
def test_the_gradient_equals_finite_differences(coupled):
    random = torch.Generator().manual_seed(0)
    units, labels = (torch.rand(1, 1, 12, *own, generator=random).double() for own in ([2], []))
    levels, present = torch.arange(12) % 3, (torch.arange(12) < 10).double()[None, None]
    batch = Batch(
        units, (levels == levels[:, None]).double()[None, None], labels * present, present
    )
    if coupled:
        tasks = torch.arange(12.0).double() // 4
        batch = replace(batch, tasks=torch.stack([tasks, 0.5 + tasks, tasks > 0], -1)[None, None])
    prior = Prior(Recipe(), [Recipe().members], 2, 1, CPU, coupled=coupled)
    theta = 0.4 * torch.randn(prior.zeros().shape, generator=random).double()
    hyper, pull_back = prior(theta)
    gradient = pull_back(Likelihood(hyper, batch).gradient())
    for index, step in enumerate(1e-4 * torch.eye(theta.shape[-1]).double()):
        ahead, behind = (Likelihood(prior(theta + s)[0], batch).loss for s in (step, -step))
        np.testing.assert_allclose(gradient[..., index], (ahead - behind) / 2e-4, 1e-3, 1e-3)


@pytest.mark.parametrize(("bound", "side"), [(0.5, 1), (4.0, 1), (0.5, -1), (-3.0, -1)])
def test_a_censored_label_gives_the_moments_of_a_truncated_normal(bound, side):
    (label,), (added,) = site(*(np.array([own]) for own in (1.0, 4.0, bound, side)))
    ends = sorted([(bound - 1) / 2, side * np.inf])
    mean, variance = stats.truncnorm.stats(*ends, loc=1, scale=2)
    assert 1 + 4 / (4 + added) * (label - 1) == pytest.approx(mean)
    assert 4 - 16 / (4 + added) == pytest.approx(variance)


def relative_error(domain, truth, labels):
    (model,) = fit_gps([TrainingSet(domain, domain.x[: len(labels)], labels)])
    return np.sqrt(np.mean((model.predict(domain.x) - truth) ** 2)) / truth.std(), model


def test_a_noiseless_function_is_learned_closely_and_one_outlier_does_no_harm():
    domain = cube(columns=4)
    a, b, c, d = domain.x.T
    truth = np.sin(3 * a) + b * c + np.exp(d)
    assert relative_error(domain, truth, truth[:80])[0] < 0.005
    error, model = relative_error(domain, truth, truth[:80] + 6 * (np.arange(80) == 11))
    assert (
        error < 0.005
        and model.outliers.rows.tolist() == [11]
        and len(model.used) == len(model.data)
    )


def test_tied_labels_and_a_sharp_turn_in_one_input_of_eight():
    domain = cube(columns=8)
    hinge, sharp = np.maximum(0, domain.x[:, 0] - 0.6), np.tanh(15 * (domain.x[:, 2] - 0.5))
    assert relative_error(domain, hinge, hinge[:60])[0] < 0.1
    assert relative_error(domain, sharp, sharp[:60])[0] < 0.1


def test_replicates_show_the_noise_and_an_empty_cell_is_a_value_of_its_own():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": np.tile(random.random(20), 4), "b": [0.1, 0.5, 0.9, np.nan] * 20})
    domain, truth = domain_of(frame), (3 * frame["a"] + 2 * frame["b"].isna()).to_numpy()
    error, model = relative_error(domain, truth, truth + 0.2 * random.standard_normal(80))
    assert error < 0.1
    assert model.posterior(domain.x).noise.mean().sqrt() == pytest.approx(0.2, rel=0.25)


def test_a_stack_changes_no_fit():
    domain = cube()
    data = TrainingSet(domain, domain.x[:30], np.cos(4 * domain.x[:30].sum(1)))
    other = replace(data.subset(np.arange(20), 1), labels=domain.x[:20, 0])
    alone, stacked = fit_gps([data])[0], fit_gps([other, data])[1]
    np.testing.assert_allclose(alone.predict(domain.x), stacked.predict(domain.x), atol=1e-5)


def test_an_outlier_joins_as_a_label_with_its_own_noise():
    domain = cube()
    x, labels = domain.x[:21], np.sin(3 * domain.x[:21]).sum(1) + np.cos(9.0 * np.arange(21)) / 20
    (model,) = fit_gps([TrainingSet(domain, x[:20], labels[:20])])
    mixture = model.mixture.with_label(x[20:], labels[20:] + 5, is_outlier=True)
    covariance = torch.linalg.inv(mixture.root.mT @ mixture.root)
    noise = covariance - mixture.cross(x, mixture.embed(x))
    np.testing.assert_allclose(noise, noise.diagonal(0, 1, 2).diag_embed(), atol=1e-6)
    np.testing.assert_allclose(noise[:, 0, 0], mixture.noise[:, 0], rtol=1e-3)
    latent = mixture._latent(np.r_[model.transform(labels[:20]), labels[20] + 5])
    np.testing.assert_allclose((covariance @ mixture.alpha[..., None])[..., 0], latent, atol=1e-6)


def test_the_error_told_of_a_fully_labelled_table_is_that_on_new_rows(random):
    rows = pd.DataFrame(random.uniform(size=(440, 4))).add_prefix("x")
    table = rows.eval("y = sin(9 * x0 + 3 * x1) * exp(x2 - x3)")
    model = dal.Campaign(table[:40], target="y").fit()
    error = np.sqrt(np.mean((model.predict(rows[40:])["prediction"] - table["y"][40:]) ** 2))
    assert 0.5 < model.scores["expected_error"] / error < 2

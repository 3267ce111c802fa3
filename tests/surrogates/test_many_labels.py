"""The short cuts for many labels, against the plain linear algebra that they stand for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import dal
from dal.settings import ModelSettings, TrainSettings
from dal.surrogates.gp.triangular import invert_lower_, times_transposed
from dal.surrogates.network.from_folds import fit_from_folds

X = np.random.default_rng(0).random((400, 3))
Y = np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2] + np.random.default_rng(1).normal(0, 0.05, len(X))


def state_of(labels):
    table = pd.DataFrame(X, columns=list("abc")).assign(y=pd.Series(Y[:labels]))
    return dal.Campaign(table, maximize="y").state


def prior(mixture, first, second):
    return mixture.prior(first, mixture.embed(first), second, mixture.embed(second)).numpy()


@pytest.mark.parametrize("size", [1, 96, 97, 256, 257, 600])
def test_triangular_blocks_equal_whole_matrices(size, random):
    lower = np.tril(random.normal(size=(2, size, size))) / size + np.eye(size)
    rows = random.normal(size=(2, 5, size))
    inverse = invert_lower_(torch.tensor(lower))
    np.testing.assert_allclose(inverse, np.linalg.inv(lower), atol=1e-12)
    product = times_transposed(torch.from_numpy(rows), torch.from_numpy(lower))
    np.testing.assert_allclose(product, rows @ lower.transpose(0, 2, 1), atol=1e-12)


def test_conditioning_equals_solving_for_all_rows_in_any_order():
    gp, data = state_of(40).fitted().surrogates["y"], state_of(45).training["y"]
    order = np.random.default_rng(0).permutation(45)
    found = gp.conditioned(data.subset(order, 0), np.argsort(order)[:40])
    mixture = found.mixture
    np.testing.assert_array_equal(mixture.x, found.data.x[found.used])
    covariance = prior(mixture, mixture.x, mixture.x) + mixture.noise[..., None].numpy() * np.eye(
        45
    )
    latent = mixture._latent(gp.transform(found.data.labels[found.used])).numpy()
    alpha = np.linalg.solve(covariance, latent[..., None])[..., 0]
    np.testing.assert_allclose(mixture.alpha, alpha, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(
        mixture.root.mT @ mixture.root, np.linalg.inv(covariance), rtol=1e-5, atol=1e-5
    )


def test_a_wild_label_or_a_bound_calls_for_a_new_fit():
    gp, data = state_of(40).fitted().surrogates["y"], state_of(41).training["y"]
    is_last = np.arange(41) == 40
    assert gp.conditioned(data, np.arange(40))
    assert not gp.conditioned(replace(data, labels=data.labels + 3 * is_last), np.arange(40))
    assert not gp.conditioned(replace(data, sides=1 * is_last), np.arange(40))


def test_the_sparse_approximation_is_the_prior_given_the_posterior_at_its_rows():
    exact = state_of(60).fitted().surrogates["y"].mixture
    inducing, x = X[:12], X[100:130]
    weights = np.linalg.solve(prior(exact, inducing, inducing), prior(exact, inducing, x))
    cross = prior(exact, exact.x, inducing) @ weights
    sparse = exact.sparse(inducing)
    own = prior(exact, inducing, x)
    np.testing.assert_allclose(
        sparse.alpha[:, None].numpy() @ own, exact.alpha[:, None].numpy() @ cross, atol=0.01
    )
    np.testing.assert_allclose(
        np.square(sparse.root.numpy() @ own).sum(1),
        np.square(exact.root.numpy() @ cross).sum(1),
        rtol=1e-3,
    )
    assert sparse.root.triu(1).abs().max() == 0


def test_an_ensemble_from_folds_holds_out_labels_and_then_learns_them():
    data = state_of(80).training["y"]
    model, train = ModelSettings(hidden=[128, 128], link="identity"), TrainSettings(steps=300)
    clean = fit_from_folds(data, model, train)
    assert np.sqrt(np.mean((clean.predict(X[80:]) - Y[80:]) ** 2)) < 0.25 * Y.std()
    fold = clean.validation.folds[0].held_out
    labels = data.labels.copy()
    labels[fold] = labels[fold[::-1]]  # which leaves the target's scaling as it is
    swapped = fit_from_folds(replace(data, labels=labels), model, train)
    np.testing.assert_allclose(swapped.held_out[fold], clean.held_out[fold], atol=1e-3)
    assert np.abs(swapped.predict(X[fold]) - clean.predict(X[fold])).max() > 0.1


@pytest.mark.parametrize("name", ["gp", "blend"])
def test_surrogates_for_numbers_refuse_classes(name):
    table = pd.DataFrame(X).add_prefix("x").assign(y=pd.Series(np.where(Y > 1, "hi", "lo")[:30]))
    with pytest.raises(dal.DalError, match=f"surrogate={name} is for numbers"):
        dal.Campaign(table, target="y", settings={"surrogate": name}).suggest(2)

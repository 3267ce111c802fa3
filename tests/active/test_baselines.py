"""BADGE, BatchBALD and TypiClust against their definitions, computed the slow way."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist

from dal.active import baselines
from dal.active.classes import unseen_share
from dal.active.kmeans import kmeans, squared_seeding


def test_badge_seeds_k_means_on_the_gradients_of_the_last_layer():
    torch.manual_seed(0)
    errors, hidden = torch.randn(60, 3).double(), torch.randn(60, 5).double()
    gradients = torch.einsum("rc,rh->rch", errors, hidden).flatten(1)
    first = int(gradients.norm(dim=1).argmax())
    rows, _ = squared_seeding(first, lambda at: (gradients - gradients[at]).square().sum(1), 12, 4)
    assert baselines.badge(errors, hidden, 12, 4).rows.tolist() == rows


def test_seeding_draws_by_squared_distance():
    x = torch.tensor([0.0, 1, 2, 3])
    drawn = [squared_seeding(0, lambda at: (x - x[at]) ** 2, 2, k)[0][1] for k in range(2000)]
    np.testing.assert_allclose(np.bincount(drawn) / 2000, np.array([0, 1, 4, 9]) / 14, atol=0.03)


def test_k_means_ends_with_every_row_at_its_nearest_mean(random):
    x = random.normal(size=(90, 2)) + 4 * random.integers(2, size=(90, 2))
    clusters, squares = (own.numpy() for own in kmeans(torch.tensor(x), 4, 0))
    expected = cdist(x, [x[clusters == k].mean(0) for k in range(4)], "sqeuclidean")
    assert clusters.tolist() == expected.argmin(1).tolist()
    np.testing.assert_allclose(squares, expected.min(1), atol=1e-6)


def information(chances, rows):
    """Between the rows' labels and the pass, by a sum over all outcomes."""
    joint = [
        np.prod([chances[row, :, k] for row, k in zip(rows, outcome, strict=True)], 0).mean()
        for outcome in product(range(chances.shape[2]), repeat=len(rows))
    ]
    return stats.entropy(joint) - stats.entropy(chances[rows], axis=2).mean(1).sum()


def test_batchbald_is_greedy_on_the_joint_information(random):
    chances, rows = random.dirichlet([0.3] * 3, (15, 12)), []
    for _ in range(4):
        rows.append(max({*range(15)} - {*rows}, key=lambda k: information(chances, [*rows, k])))
    picks = baselines.batch_bald(torch.tensor(chances).float(), 4, 0)
    assert picks.rows.tolist() == rows
    assert float(picks.values.sum()) == pytest.approx(information(chances, rows), abs=1e-4)


def test_batchbald_on_a_sample_of_outcomes_is_close(random, monkeypatch):
    monkeypatch.setattr(baselines, "OUTCOMES", 100)
    chances = random.dirichlet([0.5] * 3, (15, 30))
    picks = baselines.batch_bald(torch.tensor(chances).float(), 7, 0)
    expected = information(chances, picks.rows.tolist())
    assert float(picks.values.sum()) == pytest.approx(expected, rel=0.03)


def test_typiclust_takes_the_densest_row_of_the_largest_clusters_without_labels(random):
    groups = np.repeat([0, 1, 2], [40, 25, 30])
    x = 100 * np.eye(3)[groups] + random.normal(size=(95, 3))
    gaps = np.sort(cdist(x, x), 1)[:, 1:21].mean(1)
    expected = [np.where(groups == k, gaps, np.inf).argmin() for k in (2, 1)]
    picks = baselines.typiclust(torch.tensor(x), torch.tensor(x[:1]), 2, 0)
    assert picks.rows.tolist() == expected


def test_the_share_of_unseen_classes_is_estimated_without_bias(random):
    shares = random.dirichlet(np.full(77, 0.5))
    samples = [random.choice(77, 60, p=shares) for _ in range(300)]
    truth = np.mean([1 - shares[np.unique(own)].sum() for own in samples])
    assert np.mean(list(map(unseen_share, samples))) == pytest.approx(truth, abs=0.015)

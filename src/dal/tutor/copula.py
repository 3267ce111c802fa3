"""Rows that are fit to share: a smoothed mixture on the columns' ranks, no finer than is safe."""

import numpy as np
from scipy import special, stats
from sklearn.cluster import KMeans
from sklearn.tree import DecisionTreeClassifier

from dal.data.layout import Layout
from dal.tutor.audit import membership_auc
from dal.tutor.densities import Mixture
from dal.tutor.material import Material

SIZES = (20, 40, 80, 160, 320, 640)  # rows for each component, from fine to coarse
SAFE_AUC = 0.56
_LEAF = 15


def _mixture(z: np.ndarray, y: np.ndarray, size: int, seed: int) -> Mixture:
    """Components are clusters of like rows with like labels. Each one's covariance leans on the
    pooled one, and that on its diagonal, the more so the fewer the rows."""
    rows, width = z.shape
    placed = np.column_stack([z, np.sqrt(width) * y / (y.std(0).sum() or 1.0)])
    count = int(np.clip(rows // size, 1, min(200, len(np.unique(placed, axis=0)))))
    owners = KMeans(count, n_init=1, random_state=seed).fit_predict(placed)
    kept = [k for k in range(count) if (owners == k).sum() >= size / 4] or [-1]
    groups = [z[owners == k] if k >= 0 else z for k in kept]
    centred = [group - group.mean(0) for group in groups]
    pooled = np.sum([part.T @ part for part in centred], axis=0) / sum(map(len, centred))
    lean = width / (width + 4 * rows / np.sqrt(size / SIZES[0]))
    pooled = (1 - lean) * pooled + np.diag(lean * pooled.diagonal() + 1e-3)
    prior = size / 2 + width
    covariances = [(part.T @ part + prior * pooled) / (len(part) + prior) for part in centred]
    shares = np.array([len(group) for group in groups], dtype=float)
    means = np.array([group.mean(0) for group in groups])
    return Mixture(shares / shares.sum(), means, np.linalg.cholesky(covariances))


def _draw(
    x: np.ndarray, y: np.ndarray, layout: Layout, size: int, count: int, random: np.random.Generator
) -> np.ndarray:
    rows, seed = np.zeros((count, x.shape[1]), dtype=np.float32), int(random.integers(1 << 31))
    if len(layout.numbers):
        numbers = x[:, layout.numbers]
        z = special.ndtri((stats.rankdata(numbers, axis=0) - 0.5) / len(x))
        drawn = _mixture(z, y, size, seed).sample(count, random)
        levels = np.linspace(0, 1, min(len(x), 200))
        for place, real, own in zip(layout.numbers, numbers.T, drawn.T, strict=True):
            ranks = (stats.rankdata(own, "ordinal") - 0.5) / count
            rows[:, place] = np.interp(ranks, levels, np.quantile(real, levels))
    known = list(layout.numbers)
    for block, codes in zip(layout.blocks, layout.codes(x).T, strict=True):
        given = known or [block[0]]  # with nothing known yet, a constant stands in
        tree = DecisionTreeClassifier(min_samples_leaf=max(_LEAF, size // 2), random_state=seed)
        shares = tree.fit(x[:, given] * bool(known), codes).predict_proba(rows[:, given])
        drawn = (shares.cumsum(1) < random.random((count, 1))).sum(1).clip(max=shares.shape[1] - 1)
        rows[:, block] = tree.classes_[drawn, None] == np.arange(len(block))
        known += list(block)
    return layout.tidy(rows)


def copula_rows(data: Material, count: int, random: np.random.Generator) -> np.ndarray:
    """Numbers come from the mixture, and each category from a tree on the columns before it.

    The components are the finest for which the membership test, on validation rows, is safe.
    """
    train, others = data.x[data.train], data.x[data.validation]
    for size in SIZES:
        trial = _draw(train, data.y[data.train], data.layout, size, 10_000, random)
        if size >= len(train) or membership_auc(trial, train, others) <= SAFE_AUC:
            break
    return _draw(data.x, data.y, data.layout, size, count, random)

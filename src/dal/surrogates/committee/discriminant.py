"""A kernel machine on inputs that are weighted by how well each one parts the classes."""

import numpy as np
import torch
from scipy import special

from dal.surrogates.committee.blending import Member, Sample, Scorer
from dal.surrogates.committee.ridge import CHUNK, MOST_ROWS, distances

QUANTILES = 17
RIDGE = 0.03
LEAST_RATIO = 0.05  # added to each input's variance between classes over that within them
PRIOR_ROWS = 3  # with the total variance, added to those within classes
MOST_WHITENING = 0.5


class Ranks:
    """Numbers as normal scores of their ranks, so that heavy tails do not rule distances."""

    def __init__(self, data: Sample) -> None:
        rows, levels = np.r_[data.x, data.unlabelled], np.linspace(0.02, 0.98, QUANTILES)
        self.knots = {}
        for column, values in zip(
            data.numbers, np.quantile(rows[:, data.numbers], levels, 0).T, strict=True
        ):
            distinct, groups = np.unique(values, return_inverse=True)
            if len(distinct) > 2:
                self.knots[column] = (
                    distinct,
                    np.bincount(groups, special.ndtri(levels)) / np.bincount(groups),
                )

    def __call__(self, x: np.ndarray) -> torch.Tensor:
        ranked = np.array(x, order="F")
        for column, knots in self.knots.items():
            ranked[:, column] = np.interp(ranked[:, column], *knots)
        return torch.from_numpy(ranked)


def _projection(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Each input is scaled by its signal-to-noise ratio, and the classes' own scatter is then
    partly whitened, as in shrunk linear discriminant analysis."""
    sizes = y.sum(0)
    within = x - y @ (y.T @ x / sizes.clamp_min(1)[:, None])
    classes, total = int((sizes > 0).sum()), x.var(0) + 1e-12
    freedom = len(x) - classes
    noise = (within.square().sum(0) + PRIOR_ROWS * total) / (freedom + PRIOR_ROWS)
    weights = ((total / noise - 1).relu() + LEAST_RATIO).sqrt()
    scatter = (within * weights).T @ (within * weights) / max(1, freedom)
    share = MOST_WHITENING * freedom / (freedom + x.shape[1])
    values, basis = torch.linalg.eigh(scatter)
    return (
        weights[:, None]
        * basis
        / (share * values.relu() + (1 - share) * values.mean() + 1e-12).sqrt()
    )


def discriminant(data: Sample) -> Member:
    ranks = Ranks(data)
    x, y = ranks(data.x), torch.from_numpy(data.y)

    def scorer(rows: np.ndarray) -> Scorer:
        rows = np.random.default_rng(data.seed).permutation(rows)[:MOST_ROWS]
        projection = _projection(x[rows], y[rows])
        projection /= 2 * float((x[rows] @ projection).var(0).sum().mul(2).sqrt()) or 1.0
        centres = x[rows] @ projection
        kernel = distances(centres, centres).neg_().exp_() + RIDGE * torch.eye(len(rows))
        weights = torch.linalg.solve(kernel, y[rows] - y[rows].mean(0))

        def score(new: np.ndarray) -> np.ndarray:
            chunks = (ranks(new) @ projection).split(CHUNK)
            return torch.cat(
                [distances(own, centres).neg_().exp_() @ weights for own in chunks]
            ).numpy()

        return score

    folds = [scorer(fold.train) for fold in data.folds]
    return Member.of_folds("discriminant", data, folds, scorer(np.arange(len(x)))).tempered(data.y)

"""Joint samples of the posterior, which can be extended to more rows at any time.

The samples are fixed at some rows, the anchors: f = mean + L z, with L the Cholesky factor of their
covariance. Any other row is then sampled given the anchors' values in each sample, with one more
random number that all such rows share. So a sample is a smooth function of the row, which local
search can climb, and each row is jointly distributed with the anchors.
"""

from collections.abc import Iterable

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

from dal.acquisition.round import Round
from dal.seeds import derive
from dal.surrogates.protocol import Posterior, Surrogate

SAMPLES = 256
JITTER = 1e-6  # of an anchor's variance
# Hyperparameters are uncertain too, so a new row's sample has the heavy tails of Student's t.
DEGREES_OF_FREEDOM = 5

Samples = dict[str, np.ndarray]  # by column, (rows, samples), in the column's own units


def _covariance(first: Posterior, second: Posterior, start: int = 0) -> np.ndarray:
    """Of the `first` one's rows from `start` on with all of the `second` one's."""
    return first.covariance(slice(start, None), slice(None), second).cpu().numpy()


def _cholesky(covariance: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    """Rounding can leave a covariance slightly indefinite, and the jitter then grows."""
    while True:
        try:
            return np.linalg.cholesky(covariance + np.diag(jitter))
        except np.linalg.LinAlgError:
            jitter = 100 * jitter


class _Target:
    """One target at the anchors. `factor` is L, and `normals` is z, (anchors, samples)."""

    def __init__(self, surrogate: Surrogate, seed: int, freedom: float, count: int) -> None:
        self.surrogate, self.random = surrogate, np.random.default_rng(seed)
        self.strata = (np.arange(count) + 0.5) / count
        self.innovation = self.random.permutation(special.stdtrit(freedom, self.strata))
        self.label_variance = np.var(surrogate.transform(surrogate.data.labels)) or 1.0
        self.factor, self.normals = np.zeros((0, 0)), np.zeros((0, count))
        self.posterior: Posterior

    def extend(self, anchors: np.ndarray) -> np.ndarray:
        """The samples at those of the `anchors` that are new."""
        old = len(self.factor)
        self.posterior = self.surrogate.latent(anchors)
        across, among = np.hsplit(_covariance(self.posterior, self.posterior, old), [old])
        known = solve_triangular(self.factor, across.T, lower=True).T if old else across
        jitter = JITTER * among.diagonal().clip(0) + 1e-14 * self.label_variance
        rows = np.c_[known, _cholesky(among - known @ known.T, jitter)]
        self.factor = np.r_[np.pad(self.factor, ((0, 0), (0, len(rows)))), rows]
        normals = np.tile(special.ndtri(self.strata), (len(rows), 1))
        self.normals = np.r_[self.normals, self.random.permuted(normals, axis=1)]
        latent = self.posterior.mean[old:, None].cpu().numpy() + rows @ self.normals
        return self.surrogate.transform.inverse(latent)


class _Conditional:
    """One target at some other rows, given the anchors. It follows them as they grow."""

    def __init__(self, target: _Target, x: np.ndarray) -> None:
        self.target, self.posterior = target, target.surrogate.latent(x)
        self.centres = self.posterior.mean[:, None].cpu().numpy()
        self.variance = self.posterior.variance.cpu().numpy()
        self.loadings = np.zeros((0, len(x)))

    def samples(self) -> np.ndarray:
        target, old = self.target, len(self.loadings)
        if old < len(target.factor):
            earlier, own = np.hsplit(target.factor[old:], [old])
            rest = _covariance(target.posterior, self.posterior, old) - earlier @ self.loadings
            loadings = solve_triangular(own, rest, lower=True, check_finite=False)
            self.loadings = np.r_[self.loadings, loadings]
            self.centres = self.centres + loadings.T @ target.normals[old:]
            self.variance = (self.variance - np.square(loadings).sum(0)).clip(0)
        latent = np.outer(np.sqrt(self.variance), target.innovation)
        latent += self.centres
        return target.surrogate.transform.inverse(latent)


class Draws:
    """Samples of the noise-free results `names`, which are independent of each other."""

    def __init__(
        self, round_: Round, names: Iterable[str], count: int = SAMPLES, *, heavy_tails: bool = True
    ) -> None:
        self.round, self.count, self.anchors = round_, count, round_.measured[:0]
        freedom = DEGREES_OF_FREEDOM if heavy_tails else np.inf
        self.targets = {
            name: _Target(
                round_.surrogates[name], derive(round_.seed, "draws", index), freedom, count
            )
            for index, name in enumerate(names)
        }

    def _inputs(self, x: np.ndarray) -> Samples:
        return {name: own[:, None] for name, own in self.round.inputs_at(x).items()}

    def anchor(self, x: np.ndarray) -> Samples:
        """Fix the samples at these rows too, and return them."""
        if not len(x):
            return dict.fromkeys(self.targets, np.zeros((0, self.count))) | self._inputs(x)
        self.anchors = np.concatenate([self.anchors, x])
        return {k: own.extend(self.anchors) for k, own in self.targets.items()} | self._inputs(x)

    def at(self, x: np.ndarray) -> "DrawsAt":
        return DrawsAt(
            {k: _Conditional(own, x) for k, own in self.targets.items()}, self._inputs(x)
        )


class DrawsAt:
    """Samples at rows that are no anchors. After a new anchor they cost a rank-one update."""

    def __init__(self, targets: dict[str, _Conditional], inputs: Samples) -> None:
        self.targets, self.inputs = targets, inputs

    def samples(self) -> Samples:
        return {name: own.samples() for name, own in self.targets.items()} | self.inputs

    def unexplained(self) -> np.ndarray:
        """The variance that the anchors leave, over the labels', summed over targets. (rows,)"""
        return np.sum(
            [own.variance / own.target.label_variance for own in self.targets.values()], 0
        )

"""The paper's three densities, each tuned by the log-likelihood of validation rows. float64."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

RIDGES = (1e-4, 1e-3, 1e-2, 1e-1, 0.5)  # added to the diagonal, so that any table has a density
COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
BANDWIDTHS = np.geomspace(0.02, 2.0, 21)
_PATIENCE = 3


@dataclass(frozen=True)
class Mixture:
    """Full-covariance Gaussians. `factors` are their lower Cholesky factors, (components, d, d)."""

    shares: np.ndarray
    means: np.ndarray
    factors: np.ndarray

    def log_density(self, x: np.ndarray) -> np.ndarray:
        parts = []
        for share, mean, factor in zip(self.shares, self.means, self.factors, strict=True):
            white = linalg.solve_triangular(factor, (x - mean).T, lower=True)
            parts.append(np.log(share) - np.log(factor.diagonal()).sum() - (white**2).sum(0) / 2)
        return special.logsumexp(parts, axis=0) - x.shape[1] * np.log(2 * np.pi) / 2

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        components = random.choice(len(self.shares), count, p=self.shares)
        rows = random.standard_normal((count, self.means.shape[1]), dtype=np.float32)
        for index, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            rows[components == index] = rows[components == index] @ factor.T + mean
        return rows

    def aic(self, x: np.ndarray) -> float:
        count, width = self.means.shape
        free = count * (1 + width + width * (width + 1) / 2) - 1
        return float(2 * free - 2 * self.log_density(x).sum())


def normal_of(x: np.ndarray, ridge: float) -> Mixture:
    mean = x.mean(0, dtype=float)
    covariance = (x - mean).T @ (x - mean) / len(x) + ridge * np.eye(x.shape[1])
    return Mixture(np.ones(1), mean[None], np.linalg.cholesky(covariance)[None])


def mixture_of(x: np.ndarray, components: int, ridge: float, seed: int) -> Mixture:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    fitted = GaussianMixture(components, reg_covar=ridge, max_iter=30, tol=1e-2, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted.fit(x.astype(float))
    shares = fitted.weights_ / fitted.weights_.sum()
    return Mixture(shares, fitted.means_, np.linalg.cholesky(fitted.covariances_))


def tuned_normal(train: np.ndarray, validation: np.ndarray) -> Mixture:
    fits = [normal_of(train, ridge) for ridge in RIDGES]
    return max(fits, key=lambda fit: fit.log_density(validation).mean())


def tuned_mixture(train: np.ndarray, validation: np.ndarray, seed: int) -> Mixture:
    """More components are tried until three counts in a row have brought no gain."""
    fits = [tuned_normal(train, validation)]
    scores = [fits[0].log_density(validation).mean()]
    for components in COMPONENTS[1:]:
        if 2 * components > len(train) or len(scores) - np.argmax(scores) > _PATIENCE:
            break
        tried = [mixture_of(train, components, ridge, seed) for ridge in RIDGES[1:4]]
        own = [fit.log_density(validation).mean() for fit in tried]
        fits.append(tried[np.argmax(own)])
        scores.append(max(own))
    return fits[np.argmax(scores)]


@dataclass(frozen=True)
class Kernels:
    """A Gaussian kernel density estimate, scored by an exact log-sum-exp."""

    centres: np.ndarray
    bandwidth: float

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return _kernel_scores(self.centres, x, np.array([self.bandwidth]))[0]

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        noise = random.standard_normal((count, self.centres.shape[1]), dtype=np.float32)
        return random.choice(self.centres, count) + np.float32(self.bandwidth) * noise


def _kernel_scores(centres: np.ndarray, x: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
    """Shape (bandwidths, rows)."""
    centres, parts = centres.astype(float), []
    for chunk in np.array_split(x.astype(float), -(-len(x) // 256)):
        squares = (chunk**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * chunk @ centres.T
        parts.append([special.logsumexp(-squares / (2 * h**2), axis=1) for h in bandwidths])
    volume = np.log(len(centres)) + x.shape[1] * np.log(bandwidths * np.sqrt(2 * np.pi))
    return np.concatenate(parts, axis=1) - volume[:, None]


def tuned_kernels(train: np.ndarray, validation: np.ndarray) -> Kernels:
    scores = _kernel_scores(train, validation[:1000], BANDWIDTHS).mean(1)
    return Kernels(train, float(BANDWIDTHS[scores.argmax()]))

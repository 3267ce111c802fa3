"""How far the model trusts earlier campaigns, and cheap runs."""

import numpy as np
import torch

from dal.surrogates.gp.surrogate import GaussianProcess
from dal.surrogates.protocol import Surrogate

ROWS = 128
LITTLE = 0.3  # a correlation
FAIR_TRIAL = 20  # cheap runs


def correlation_with_earlier(surrogate: Surrogate) -> float:
    """The prior correlation between how the target varies now, and how an earlier row's reading
    varies, as the fitted kernel has it. It is NaN for any surrogate but a Gaussian process."""
    if not isinstance(surrogate, GaussianProcess) or surrogate.data.is_current.all():
        return np.nan
    data, mixture, given = surrogate.data, surrogate.mixture, surrogate.data.given
    now = given.typical(data.domain.x, ROWS, data.seed)
    columns, found = list(given.columns), []
    tasks, sizes = np.unique(
        np.fmax(data.x[~data.is_current][:, columns], -1e300), axis=0, return_counts=True
    )
    largest = np.argsort(-sizes, kind="stable")[:8]

    def covariance(first: np.ndarray, second: np.ndarray) -> torch.Tensor:
        """Of the deviations from each campaign's own mean, for each member."""
        prior = mixture.prior(first, mixture.embed(first), second, mixture.embed(second))
        return prior.diagonal(0, 1, 2).mean(1) - prior.mean((1, 2))

    for values in tasks[largest]:
        then = now.copy()
        then[:, columns] = np.where(values > -1e300, values, np.nan)
        noise = mixture.variances(then, mixture.embed(then))[1].mean(1)
        spreads = covariance(now, now) * (covariance(then, then) + noise)
        found.append(
            float(mixture.weights @ (covariance(now, then) / spreads.clamp_min(1e-30).sqrt()))
        )
    return float(np.average(found, weights=sizes[largest]))


def cheap_runs_tell_nothing(surrogate: Surrogate) -> bool:
    """Whether they have had a fair trial, and hardly correlate with the true result."""
    data = surrogate.data
    is_tried = data.given.is_cheap(data.x).sum() >= FAIR_TRIAL
    return bool(is_tried and correlation_with_earlier(surrogate) <= LITTLE)

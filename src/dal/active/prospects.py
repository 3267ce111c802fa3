"""What is still to be had: a row's chance to beat the best, and the gain left in the candidates.

These are told to users, so they take the surrogates' calibrated deviations.
"""

from dataclasses import replace

import numpy as np
import torch

from dal.active.improvement import Improvement, free_boxes, modelled_goals
from dal.active.normal import Normal, log_feasibility, over_boxes
from dal.active.query import Round
from dal.surrogates.protocol import SIGMAS, Surrogate

CONTENDERS = 300
DRAWS = 256


def _incumbents(state: Round) -> np.ndarray:
    """The utilities of the measured rows that keep the limits, at the model's estimates."""
    goals = modelled_goals(state)
    estimates = {name: state.surrogates[name].predict(state.measured) for name in goals.targets}
    return goals.utilities(estimates)[goals.feasible(estimates)]


def chance_to_beat(state: Round, x: np.ndarray) -> np.ndarray:
    """That a measurement keeps the limits, and that no measured row is as good in every goal."""
    goals = modelled_goals(state)
    surrogates = {name: state.surrogates[name] for name in goals.targets}
    beliefs = {
        k: Normal(own.predict(x), own.half_width(x) / SIGMAS) for k, own in surrogates.items()
    }
    boxes = free_boxes(np.full(len(goals.objectives), -1e100), _incumbents(state))
    chance = over_boxes(goals, beliefs, boxes, chance=True)
    return (chance * np.exp(log_feasibility(goals, beliefs))).clip(0, 1)


def natural_range(labels: np.ndarray) -> tuple[float, float]:
    """Results that were never negative are taken to stay so, and shares and percentages too."""
    if labels.min() < 0:
        return -np.inf, np.inf
    return 0.0, next(top for top in (1.0, 100.0, np.inf) if labels.max() <= top)


def _draws(surrogate: Surrogate, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Joint draws of the noise-free target within its natural range, (DRAWS * rows,)."""
    posterior = surrogate.posterior(x)
    rows = torch.arange(len(x), device=posterior.mean.device)
    covariance = posterior.covariance(rows, rows).cpu().numpy()
    jitter = 1e-6 * covariance.diagonal().max() + 1e-12 * np.var(surrogate.data.labels)
    root = np.linalg.cholesky(covariance + jitter * np.eye(len(x)))
    draws = posterior.mean.cpu().numpy() + random.standard_normal((DRAWS, len(x))) @ root.T
    return draws.ravel().clip(*natural_range(surrogate.data.labels))


def expected_gain(state: Round) -> float:
    """How much the best candidate is expected to beat the best measured row by, in the first
    objective. It is NaN while there is no model of that, or no row that keeps the limits."""
    goals = modelled_goals(state)
    if not goals.objectives or not len(incumbents := _incumbents(state)):
        return np.nan
    if not len(rows := np.concatenate([state.candidates, state.pending])):
        return 0.0
    random = np.random.default_rng(state.seed)
    if len(rows) > CONTENDERS:
        unpicked = replace(state, pending=state.pending[:0])
        rows = rows[np.argsort(-Improvement(unpicked).values(rows))[:CONTENDERS]]
    draws = {name: _draws(state.surrogates[name], rows, random) for name in goals.targets}
    gains = (goals.utilities(draws)[:, 0] - incumbents[:, 0].max()) * goals.feasible(draws)
    return float(gains.reshape(DRAWS, -1).max(1).clip(0).mean())

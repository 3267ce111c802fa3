"""The upper confidence bound, for batches (Desautels, Krause and Burdick, 2014)."""

from collections.abc import Callable

import numpy as np

from dal.acquisition.round import Round
from dal.errors import SettingError
from dal.surrogates.conditioning import Conditioned
from dal.surrogates.failures import log_success_weight

BETA = 2.7
INCUMBENTS = 5
_NEEDS = "strategy=ucb needs one --maximize or --minimize, and no --require on a result."


class UpperBound:
    """mean + BETA * deviation, less the best measured row's mean, in deviations of the labels.

    A pending or failed row shrinks the deviation around it, and leaves the mean as it is.
    """

    def __init__(self, round_: Round) -> None:
        goals = round_.modelled_goals
        if len(goals.objectives) != 1 or goals.on([]).limits != goals.limits:
            raise SettingError(_NEEDS)
        if not goals.sense(goals.targets[0]):
            raise SettingError(_NEEDS)
        (name,) = goals.targets
        self.surrogate, self.direction = round_.surrogates[name], goals.sense(name)
        self.success = log_success_weight(
            round_.domain, round_.measured, round_.failed, round_.seed
        )
        self.under_way = np.concatenate([round_.pending, round_.failed])
        self.unit = self.surrogate.transform(self.surrogate.data.labels).std()
        means = self.direction * self.surrogate.latent(round_.measured).mean.cpu().numpy()
        self.incumbents = round_.measured[np.argsort(-means)[:INCUMBENTS]]
        self.best = means.max() if len(means) else 0.0

    def to_confirm(self, value: float) -> np.ndarray:
        return self.incumbents[:0]

    def add_pending(self, x: np.ndarray) -> None:
        self.under_way = np.concatenate([self.under_way, x])

    def scorer(self, x: np.ndarray) -> Callable[[], np.ndarray]:
        success = self.success(x)

        def values() -> np.ndarray:
            belief = Conditioned(self.surrogate.latent, x, self.under_way)
            bound = self.direction * belief.mean + BETA * belief.variance.sqrt()
            return (bound.cpu().numpy() - self.best) / self.unit + success

        return values

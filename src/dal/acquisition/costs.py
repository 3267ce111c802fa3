"""Runs that differ in cost, and cheap runs that approximate the true result.

A row's value is that of its twin at the true fidelity, times (what it tells / what it costs) to
the power `THRIFT`. What it tells is the squared posterior correlation of its reading with the
twin's true result (Huang and others, 2006). That falls to 0 once the cheap run has been made, and
wherever the cheap measure has proved to be noise.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dal.acquisition.protocol import Acquisition
from dal.acquisition.round import Round
from dal.surrogates.protocol import Surrogate

THRIFT = 0.5  # below 1, since a budget is better spent on good rows than on cheap ones
_LOG_UNAFFORDABLE = -2000.0


def _told(surrogate: Surrogate, x: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """The variance of each twin's true result that a reading of `x` removes, over what its own
    reading would. (rows,)"""
    cheap, true = surrogate.latent(x), surrogate.latent(twins)
    rows = slice(None)
    removed = cheap.covariance(rows, rows, true).diagonal() ** 2 / (cheap.variance + cheap.noise)
    most = true.variance**2 / (true.variance + true.noise)
    return (removed / most.clamp_min(1e-300)).clamp(1e-12, 1).cpu().numpy()


class PerCost:
    """Any acquisition function, for a round in which runs have costs."""

    def __init__(self, make: Callable[[Round], Acquisition], round_: Round) -> None:
        self.round, self.twins = round_, round_.given.at_true_fidelity
        self.inner = make(replace(round_, pending=self.twins(round_.pending)))
        curves = [own.components[0] for own in round_.curves.values()]
        self.surrogates = [round_.surrogates[k] for k in round_.modelled_goals.targets] or curves

    @property
    def incumbents(self) -> np.ndarray:
        return self.inner.incumbents

    def scorer(self, x: np.ndarray) -> Callable[[], np.ndarray]:
        twins, costs, is_cheap = self.twins(x), self.round.cost(x), ~self.round.given.is_current(x)
        shares, inner = np.ones(len(x)), self.inner.scorer(twins)
        if is_cheap.any():
            told = [_told(own, x[is_cheap], twins[is_cheap]) for own in self.surrogates]
            shares[is_cheap] = np.mean(told, axis=0)
        # A cheap run is of no use unless the true one can still be paid for.
        needed = costs + is_cheap * self.round.cost(twins)
        useless = needed > self.round.allowance
        offsets = THRIFT * np.log(shares / costs) + _LOG_UNAFFORDABLE * useless
        return lambda: inner() + offsets

    def to_confirm(self, value: float) -> np.ndarray:
        return self.incumbents[:0]

    def add_pending(self, x: np.ndarray) -> None:
        self.inner.add_pending(self.twins(x))

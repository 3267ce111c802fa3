"""Choosing a loop's rows without a new fit for every run.

From `FEW_LABELS` on, the surrogates are fitted again only when the labels have grown by a tenth.
In between, a search for a goal conditions its Gaussian processes on each new result. Any other loop
takes its rows from a batch that was chosen ahead, since where a model is unsure depends on which
rows were run far more than on their results.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dal.campaign_state import CampaignState
from dal.measurements.measurements import Measurements
from dal.surrogates.fitting import FEW_LABELS
from dal.surrogates.gp.surrogate import GaussianProcess

GROWTH = 0.1


class Pick(NamedTuple):
    """`row` holds one position in the table, or one row of the space."""

    row: np.ndarray | pd.DataFrame
    cost: float


def _conditioned(before: CampaignState, known: Measurements) -> CampaignState | None:
    """The next state, with the hyperparameters of `before`. None if they will not serve."""
    state = before.with_measurements(known, rescale=False)
    surrogates = dict(state.surrogates)
    for name in before.surrogates.keys() - surrogates.keys():
        gp, data = before.surrogates[name], state.training[name]
        places = pd.Index(state.rows.labels[name].rows).get_indexer(before.rows.labels[name].rows)
        if not isinstance(gp, GaussianProcess) or (places < 0).any():
            return None
        if not gp.data.equals(data.subset(places, data.seed)):
            return None
        if not (conditioned := gp.conditioned(data, places)):
            return None
        surrogates[name] = conditioned
    return replace(state, surrogates={k: surrogates[k] for k in before.surrogates}).fitted()


class Planner:
    """`state` is the last one that chose rows. `due` is the count of results for the next fit."""

    def __init__(self, state: CampaignState) -> None:
        self.state, self.due = state, 0
        self.planned: list[Pick] = []

    def _update(self, known: Measurements) -> None:
        labels = len(known.measured)
        if labels < self.due and (state := _conditioned(self.state, known)):
            self.state = state
            return
        self.state = self.state.with_measurements(known).fitted()
        self.due = int((1 + GROWTH) * labels) if labels >= FEW_LABELS else 0

    @property
    def _plans_ahead(self) -> bool:
        problem, surrogates = self.state.problem, self.state.surrogates.values()
        conditions = all(isinstance(own, GaussianProcess) for own in surrogates)
        return not (problem.shared or problem.curves.measured or (problem.goals and conditions))

    def take(self, known: Measurements, count: int, allowance: float) -> list[Pick]:
        """Up to `count` rows to start, given what is `known` and what is left to spend."""
        self.planned = [pick for pick in self.planned if pick.cost <= allowance]
        if not self.planned:
            self._update(known)
            ahead = self.due - len(known.measured) if self._plans_ahead else 0
            if not self.state.problem.run_cost:
                ahead = min(ahead, int(allowance))
            rows, x, _ = replace(self.state, allowance=allowance).next_batch(max(count, ahead))
            self.planned = [
                Pick(rows[index : index + 1], cost) for index, cost in enumerate(self.state.cost(x))
            ]
        taken, self.planned = self.planned[:count], self.planned[count:]
        return taken

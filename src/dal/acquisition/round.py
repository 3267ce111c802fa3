"""`Round`: all that one choice of rows may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from dal.problem.goals import Goals, Results
from dal.surrogates.protocol import Domain, Surrogate


@dataclass(frozen=True)
class Round:
    """Rows are `x`, the matrix of `dal.features.schema`. No unrevealed label is in here.

    Attributes:
        candidates: The rows to choose from. For a search space, a sample of it.
        surrogates: By target. A target with too few labels has none.
        readings: Each target's results at the `measured` rows, with NaN where there is none.
    """

    domain: Domain
    candidates: np.ndarray
    measured: np.ndarray
    pending: np.ndarray
    failed: np.ndarray
    surrogates: Mapping[str, Surrogate]
    seed: int
    goals: Goals = field(default_factory=Goals)
    readings: Results = field(default_factory=dict)

    @property
    def known(self) -> np.ndarray:
        """The rows that new picks keep away from."""
        return np.concatenate([self.measured, self.pending, self.failed])

    @property
    def modelled_goals(self) -> Goals:
        """The goals whose results all have a surrogate."""
        return self.goals.given(self.surrogates)

    @property
    def surprising_hits(self) -> np.ndarray:
        """The rows of outliers that would be the best if they were real, and that may be."""
        hits = [self.measured[:0]]
        for objective in self.modelled_goals.objectives:
            if surrogate := self.surrogates.get(objective.target):
                utilities = objective.utility(surrogate.data.labels)
                best = np.delete(utilities, surrogate.outliers.rows).max()
                rows = surrogate.outliers.open_to_doubt.rows
                hits.append(surrogate.data.x[rows[utilities[rows] > best]])
        return np.concatenate(hits)

    def inputs_at(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The inputs that the goals' formulas name, each (rows,)."""
        return {name: x[:, self.domain.schema.names.index(name)] for name in self.goals.inputs}

    def predict(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that the modelled goals need, each (rows,)."""
        predicted = {name: self.surrogates[name].predict(x) for name in self.modelled_goals.targets}
        return predicted | self.inputs_at(x)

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
        """Which measured rows hold an outlier that may be real, and would then be the best."""
        hits = np.zeros(len(self.measured), dtype=bool)
        for objective in self.modelled_goals.objectives:
            if surrogate := self.surrogates.get(objective.target):
                utilities = objective.utility(surrogate.data.labels)
                best = np.delete(utilities, surrogate.outliers.rows).max()
                rows = surrogate.outliers.open_to_doubt.rows
                better = surrogate.data.labels[rows[utilities[rows] > best]]
                hits |= np.isin(self.readings[objective.target], better)
        return hits & ~self.goals.breaks_a_limit(self.measured_columns)

    @property
    def measured_columns(self) -> dict[str, np.ndarray]:
        """The readings, and the inputs that formulas name, at the measured rows."""
        return {**self.readings, **self.inputs_at(self.measured)}

    def inputs_at(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The inputs that the goals' formulas name, each (rows,)."""
        return {name: x[:, self.domain.schema.names.index(name)] for name in self.goals.inputs}

    def predict(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that the modelled goals need, each (rows,)."""
        predicted = {name: self.surrogates[name].predict(x) for name in self.modelled_goals.targets}
        return predicted | self.inputs_at(x)

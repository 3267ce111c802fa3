"""`Round`: all that one choice of rows may see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from dal.problem.given import Given
from dal.problem.goals import Goals, Results
from dal.seeds import derive
from dal.surrogates.curves import CurveModel
from dal.surrogates.protocol import Domain, Surrogate


@dataclass(frozen=True)
class Round:
    """Rows are `x`, the matrix of `dal.features.schema`. No unrevealed label is in here.

    Attributes:
        candidates: The rows to choose from. For a search space, a sample of it.
        measured, pending, failed: The rows of the current campaign, which `given` tells apart.
        surrogates: By target. A target with too few labels has none.
        readings: Each target's results at the `measured` rows, with NaN where there is none.
        curves: The models of the curves that are to be learned or fitted.
        cheaply_measured: Rows at other fidelities, which `pending` and `failed` hold too.
        cost: What a run of each row costs, and `allowance` what is left to spend.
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
    given: Given = field(default_factory=Given)
    curves: Mapping[str, CurveModel] = field(default_factory=dict)
    cheaply_measured: np.ndarray | None = None
    cost: Callable[[np.ndarray], np.ndarray] = lambda x: np.ones(len(x))
    allowance: float = np.inf

    @property
    def succeeded(self) -> np.ndarray:
        cheap = self.cheaply_measured
        return self.measured if cheap is None else np.concatenate([self.measured, cheap])

    def with_pending(self, x: np.ndarray, most: int) -> "Round":
        """With these rows under way too. Of more than `most` in all, a random sample stands in."""
        pending, seed = np.concatenate([self.pending, x]), derive(self.seed, len(x))
        if len(pending) > most:
            pending = np.random.default_rng(seed).choice(pending, most, replace=False)
        return replace(self, pending=pending, seed=seed if len(x) else self.seed)

    def typical(self, most: int) -> np.ndarray:
        """An even sample of the current campaign's rows, tried or not."""
        return self.given.typical(self.domain.x, most, self.seed)

    @property
    def known(self) -> np.ndarray:
        """The rows that new picks keep away from."""
        return np.concatenate([self.succeeded, self.pending, self.failed])

    @property
    def modelled_goals(self) -> Goals:
        """The goals whose results all have a surrogate, or none while no result has one."""
        goals = self.goals.on(self.surrogates)
        return goals if goals.targets else Goals()

    @property
    def surprising_hits(self) -> np.ndarray:
        """Which measured rows hold an outlier that may be real, and would then be the best."""
        hits = np.zeros(len(self.measured), dtype=bool)
        for objective in self.modelled_goals.objectives:
            if surrogate := self.surrogates.get(objective.target):
                data = surrogate.data
                utilities = np.where(data.is_current, objective.utility(data.labels), -np.inf)
                best = np.delete(utilities, surrogate.outliers.rows).max()
                rows = surrogate.outliers.open_to_doubt.rows
                better = data.labels[rows[utilities[rows] > best]]
                hits |= np.isin(self.readings[objective.target], better)
        return hits & ~self.goals.breaks_a_limit(self.measured_columns) if hits.any() else hits

    @property
    def measured_columns(self) -> dict[str, np.ndarray]:
        """The readings, and the known columns that the goals name, at the measured rows."""
        return {**self.readings, **self.inputs_at(self.measured)}

    def inputs_at(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The known columns that the goals name, each (rows,)."""
        return self.domain.known(self.goals.inputs, x)

    def predict(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that the modelled goals need, each (rows,)."""
        predicted = {name: self.surrogates[name].predict(x) for name in self.modelled_goals.targets}
        return predicted | self.inputs_at(x)

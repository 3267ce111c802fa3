"""Why a loop ends before its budget: it has the result that was asked for, or it has stalled."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from dal.campaign_state import CampaignState
from dal.errors import SettingError, hint
from dal.problem.goals import Goals
from dal.problem.problem import Problem
from dal.settings import DatasetSettings

MISFIT = "misfit"


@dataclass(frozen=True)
class Stopping:
    """Both rules go by the readings, and count only rows that keep the campaign's limits."""

    until: Goals
    patience: int | None

    @classmethod
    def of(
        cls, state: CampaignState, until: str | Sequence[str] | None, patience: int | None
    ) -> "Stopping":
        if patience is not None and (not isinstance(patience, Integral) or patience < 1):
            raise SettingError(f"patience must be a whole number from 1, not {patience!r}.")
        if patience and not state.problem.goals.objectives:
            raise SettingError("--patience needs a goal to gain in, such as --minimize COLUMN.")
        results = [*state.problem.targets, *[MISFIT] * len(state.problem.curves.measured)]
        numbers = [own.name for own in state.domain.schema.columns if own.ordered]
        columns = dict.fromkeys([*numbers, *state.domain.computed], True) | dict.fromkeys(
            results, False
        )
        stated = DatasetSettings().stating({"require": until, "target": list(results)})
        problem = Problem.parse(stated, lambda: columns).spelt_like(columns)
        for name in problem.targets:
            if name not in results:
                raise SettingError(f"--until names {name!r}, no result. {hint(name, columns)}")
        return cls(problem.goals or problem.known_limits, patience)

    def __bool__(self) -> bool:
        return bool(self.until or self.patience)

    def reason(self, state: CampaignState, runs: int) -> str | None:
        """A sentence, if the loop should stop. The last `runs` rows to arrive were the loop's."""
        known, goals = state.measurements, state.problem.goals
        rows = np.r_[state.rows.measured, state.rows.failed]
        rows = rows[np.lexsort([known.lines[rows], known.sources[rows]])]
        names = [*goals.inputs, *self.until.inputs]
        results = self.until.with_tests(goals.with_tests(known.results))
        if state.problem.curves.measured:
            results = results.assign(**{MISFIT: state.misfits})
        columns = results.iloc[rows].assign(**state.domain.known(names, state.rows.x[rows]))
        in_spec = goals.feasible(columns) if goals else np.ones(len(rows), dtype=bool)
        if self.until and (met := in_spec & self.until.feasible(columns)).any():
            limits = " and ".join(map(str, self.until.limits))
            return f"The row on {known.place(rows[met.argmax()])} has {limits}."
        if not self.patience or runs < self.patience:
            return None
        utilities = goals.utilities(columns)
        counts = in_spec & ~np.isnan(utilities).any(1)
        earlier, last = utilities[: -self.patience], utilities[-self.patience :]
        earlier, last = earlier[counts[: -self.patience]], last[counts[-self.patience :]]
        if (earlier[:, None] >= last).all(2).any(0).all():
            return f"The last {self.patience:,} brought no gain."
        return None

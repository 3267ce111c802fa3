"""`State`, and the one way from measurements to a choice: `fit`, and then `choose`.

Campaigns, loops and experiments all come here. Both functions take a list of states, so that the
surrogates of many seeds and strategies are fitted in one stack.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from dal.acquisition.pool import Pool
from dal.acquisition.protocol import Candidates, greedy_batch
from dal.acquisition.round import Round
from dal.active import stopping
from dal.active.first_batch import first_batch
from dal.active.selection import select_rows
from dal.active.strategies import ACQUISITIONS, Strategy, needs, resolved
from dal.errors import SettingError
from dal.problem.problem import Problem
from dal.seeds import derive
from dal.settings import RunSettings
from dal.surrogates.fitting import fit_surrogates
from dal.surrogates.protocol import Domain, Surrogate, TrainingSet, can_learn_from

_NONE = np.zeros(0, dtype=np.int64)


class Labels(NamedTuple):
    """One target's labels, with their rows' positions."""

    rows: np.ndarray
    values: np.ndarray
    task: str = "regression"


@dataclass(frozen=True, eq=False)
class Rows:
    """Every known row, as `x`, and the positions of those in each condition."""

    x: np.ndarray
    labels: Mapping[str, Labels]
    measured: np.ndarray
    untried: np.ndarray
    pending: np.ndarray = field(default_factory=_NONE.copy)
    failed: np.ndarray = field(default_factory=_NONE.copy)

    @classmethod
    def revealed(
        cls, x: np.ndarray, measured: np.ndarray, results: Mapping[str, np.ndarray], task: str
    ) -> "Rows":
        """A replayed table. `results` are those of the `measured` rows alone."""
        labels = {name: Labels(measured, values, task) for name, values in results.items()}
        return cls(x, labels, measured, np.setdiff1d(np.arange(len(x)), measured))


class Seeds(NamedTuple):
    """Of the surrogates' weights and folds, of a stack's dropout masks, and of the choice."""

    fit: int
    masks: int
    choice: int

    @classmethod
    def of(cls, seed: int, rows: Rows) -> "Seeds":
        """They follow from the user's seed and files, so the same files give the same batch."""
        known = len(rows.measured) + len(rows.pending) + len(rows.failed)
        return cls(derive(seed, "fit"), derive(seed, "fit"), derive(seed, known))


@dataclass(frozen=True, eq=False)
class State:
    """A problem, its measurements so far, and the surrogates that have been fitted to them.

    Attributes:
        surrogates: By target. `fit` adds those that are missing.
        warm_starts: Surrogates of earlier measurements, whose weights a network may start from.
    """

    problem: Problem
    settings: RunSettings
    strategy: str | Strategy
    domain: Domain
    rows: Rows
    seeds: Seeds
    surrogates: Mapping[str, Surrogate] = field(default_factory=dict)
    warm_starts: Mapping[str, Surrogate] = field(default_factory=dict)

    @cached_property
    def training(self) -> dict[str, TrainingSet]:
        """The training data of each target."""
        return {
            name: TrainingSet(
                self.domain,
                self.rows.x[labels.rows],
                labels.values,
                labels.task,
                self.seeds.fit,
                self.problem.goals.sense(name),
                self.problem.bounds_of(name),
            )
            for name, labels in self.rows.labels.items()
        }

    @property
    def untried(self) -> np.ndarray:
        """The candidates as `x`."""
        return self.rows.x[self.rows.untried]

    def candidates(self) -> Candidates:
        """A fresh set to choose one batch from."""
        return Pool(self.domain, self.rows.x, self.rows.untried)

    def round(self) -> Round:
        rows, goals = self.rows, self.problem.goals
        readings = {
            name: pd.Series(rows.labels[name].values, rows.labels[name].rows, float)
            .reindex(rows.measured)
            .to_numpy()
            for name in goals.targets
        }
        known = rows.x[rows.measured], rows.x[rows.pending], rows.x[rows.failed]
        seed = self.seeds.choice
        return Round(self.domain, self.untried, *known, self.surrogates, seed, goals, readings)

    def fitted(self) -> Self:
        return fit([self])[0]


S = TypeVar("S", bound=State)


def fit(states: Sequence[S], *, needs_network: bool = False, however_few: bool = False) -> list[S]:
    """The states with a surrogate for every target that has labels enough, or `however_few`.

    They share the first one's settings, and all get a network if any one's strategy needs it.
    """
    missing = [
        (state, name)
        for state in states
        for name, data in state.training.items()
        if name not in state.surrogates and (however_few or can_learn_from(data.labels))
    ]
    if not missing:
        return list(states)
    fitted = fit_surrogates(
        [state.training[name] for state, name in missing],
        states[0].settings,
        needs_network=needs_network or any(needs(state.strategy) == "network" for state in states),
        previous=[state.warm_starts.get(name) for state, name in missing],
        mask_seed=states[0].seeds.masks,
    )
    new = dict(zip(missing, fitted, strict=True))

    def completed(state: S) -> S:
        found = {k: state.surrogates.get(k) or new.get((state, k)) for k in state.training}
        return replace(state, surrogates={k: own for k, own in found.items() if own})

    return [completed(state) for state in states]


class Batch(NamedTuple):
    """The chosen rows, best first.

    Attributes:
        rows: Positions in a table, or rows of a search space.
        x: The same rows as surrogates take them.
        strategy: What chose them, with `best` resolved. None if there was no model to choose by.
    """

    rows: np.ndarray | pd.DataFrame
    x: np.ndarray
    strategy: str | Strategy | None


def choose(states: Sequence[State], count: int | None) -> list[Batch]:
    """Each state's next batch, which is shorter if candidates run out. None sizes it itself."""
    modelled = [state for state in states if needs(state.strategy) != "inputs"]
    fitted = dict(zip(modelled, fit(modelled), strict=True))
    return [_choose(fitted.get(state, state), count) for state in states]


def _choose(state: State, count: int | None) -> Batch:
    round_, candidates = state.round(), state.candidates()
    strategy: str | Strategy | None = resolved(state.strategy, round_)
    if strategy in ACQUISITIONS and not round_.goals:
        raise SettingError(f"strategy={strategy} needs a goal, such as --maximize COLUMN.")
    has_model = bool(round_.modelled_goals if round_.goals else round_.surrogates)
    automatic = stopping.goal_batch if round_.goals and has_model else stopping.look_ahead
    most = count or automatic(len(round_.known))
    if has_model and isinstance(strategy, str) and strategy in ACQUISITIONS:
        acquisition = ACQUISITIONS[strategy](round_)
        doubtful = round_.measured[round_.surprising_hits]
        points = greedy_batch(acquisition, candidates, most, doubtful)
        return Batch(candidates.rows(points), candidates.x(points), strategy)

    by_model = needs(state.strategy) != "inputs"
    points = candidates.pool(most, with_faces=has_model and needs(state.strategy) == "posterior")
    x, most = candidates.x(points), min(most, len(points))
    if most and by_model and not has_model:
        picks, strategy = first_batch(state.domain, x, round_.known, most, round_.seed), None
        points = points[picks.rows.numpy()]
    elif most:
        round_ = replace(round_, candidates=x)
        picks = select_rows(round_, state.strategy, state.settings.strategy, most)
        if count is None and not round_.goals:
            most = stopping.worth_taking(picks.values.numpy(), state.settings.active.falloff)
        points = points[picks.rows.numpy()[:most]]
    return Batch(candidates.rows(points), candidates.x(points), strategy)

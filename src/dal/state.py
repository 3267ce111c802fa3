"""`State`, and the one way from measurements to a choice: `fit`, and then `choose`.

Campaigns, loops and experiments all come here. Both functions take a list of states, so that the
surrogates of many seeds and strategies are fitted in one stack.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from dal.acquisition.calibration import Misfit, MisfitImprovement
from dal.acquisition.costs import PerCost
from dal.acquisition.improvement import TYPICAL_ROWS
from dal.acquisition.pool import Pool
from dal.acquisition.protocol import (
    WAVE,
    Acquisition,
    Candidates,
    best_first,
    greedy_batch,
    values_of,
)
from dal.acquisition.round import Round
from dal.acquisition.screening import rough_values
from dal.acquisition.shared import batch_worth, with_shared_values
from dal.active import stopping
from dal.active.first_batch import first_batch
from dal.active.selection import select_rows
from dal.active.strategies import ACQUISITIONS, Strategy, needs, resolved
from dal.errors import SettingError
from dal.problem.given import Given
from dal.problem.problem import Problem
from dal.seeds import derive
from dal.settings import RunSettings
from dal.surrogates.curves import CurveModel, fit_curve
from dal.surrogates.fitting import fit_surrogates
from dal.surrogates.protocol import FEWEST_LABELS, Domain, Surrogate, TrainingSet, can_learn_from
from dal.surrogates.transfer import cheap_runs_tell_nothing

TEST_NOISE = 0.2  # of a label that is 1 or 0, since no smooth function passes through a step
_NONE = np.zeros(0, dtype=np.int64)


class Labels(NamedTuple):
    """One target's labels, with their rows' positions. `TrainingSet` describes the rest."""

    rows: np.ndarray
    values: np.ndarray
    task: str = "regression"
    sides: np.ndarray | None = None
    errors: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Rows:
    """Every known row, as `x`, and the positions of those in each condition.

    `labels` include earlier campaigns, and the conditions are those of the current one. Only
    rows at the true fidelity are `measured` or `untried`. `curves` has a curve's points by row.
    """

    x: np.ndarray
    labels: Mapping[str, Labels]
    measured: np.ndarray
    untried: np.ndarray
    pending: np.ndarray = field(default_factory=_NONE.copy)
    failed: np.ndarray = field(default_factory=_NONE.copy)
    given: Given = field(default_factory=Given)
    curves: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    cheaply_measured: np.ndarray = field(default_factory=_NONE.copy)
    cheap_untried: np.ndarray = field(default_factory=_NONE.copy)

    def within(self, given: Given, problem: Problem, domain: Domain) -> "Rows":
        """With the current campaign's rows alone, and no untried one that breaks a known limit."""
        if not (given or problem.known_limits):
            return self
        conditions = self.measured, self.untried, self.pending, self.failed
        measured, untried, pending, failed = (
            rows[given.is_current(given.at_true_fidelity(self.x[rows]))] for rows in conditions
        )
        if limits := problem.known_limits:
            untried = untried[limits.feasible(domain.known(limits.inputs, self.x[untried]))]
        return replace(
            self,
            measured=measured[given.is_current(self.x[measured])],
            untried=untried[given.is_current(self.x[untried])],
            cheaply_measured=measured[given.is_cheap(self.x[measured])],
            cheap_untried=untried[given.is_cheap(self.x[untried])],
            pending=pending,
            failed=failed,
            given=given,
        )


class Seeds(NamedTuple):
    """Of the surrogates' weights and folds, of a stack's dropout masks, and of the choice."""

    fit: int
    masks: int
    choice: int

    @classmethod
    def of(cls, seed: int, rows: Rows) -> "Seeds":
        """They follow from the user's seed and files, so the same files give the same batch."""
        known = len(rows.measured) + len(rows.pending) + len(rows.failed)
        known += len(rows.cheaply_measured)
        return cls(derive(seed, "fit"), derive(seed, "fit"), derive(seed, known))


@dataclass(frozen=True, eq=False)
class State:
    """A problem, its measurements so far, and the surrogates that have been fitted to them.

    Attributes:
        surrogates: By target. `fit` adds those that are missing.
        warm_starts: Surrogates of earlier measurements, whose weights a network may start from.
        measured_curve: The one to calibrate against, (points,), once its points are known.
        allowance: What is left to spend on runs that have a cost.
    """

    problem: Problem
    settings: RunSettings
    strategy: str | Strategy
    domain: Domain
    rows: Rows
    seeds: Seeds
    surrogates: Mapping[str, Surrogate] = field(default_factory=dict)
    warm_starts: Mapping[str, Surrogate] = field(default_factory=dict)
    measured_curve: np.ndarray | None = None
    allowance: float = np.inf

    @cached_property
    def training(self) -> dict[str, TrainingSet]:
        """The training data of each target."""
        goals = self.problem.goals
        return {
            name: TrainingSet(
                self.domain,
                self.rows.x[labels.rows],
                labels.values,
                labels.task,
                self.seeds.fit,
                goals.sense(name),
                self.problem.bounds_of(name),
                labels.sides,
                np.full(len(labels.rows), TEST_NOISE) if name in goals.tests else labels.errors,
                self.rows.given,
                in_goals=name in goals.targets,
                is_test=name in goals.tests,
            )
            for name, labels in self.rows.labels.items()
        }

    @cached_property
    def curves(self) -> dict[str, CurveModel]:
        """The models of those curves that have runs enough. They are fitted on first use."""
        models = {}
        for name, points in self.rows.curves.items():
            if len(points) >= FEWEST_LABELS and points.std().max() > 0:
                x, labels = self.rows.x[points.index], np.zeros(len(points))
                runs = TrainingSet(
                    self.domain, x, labels, seed=self.seeds.fit, given=self.rows.given
                )
                models[name] = fit_curve(runs, points, self.settings)
        return models

    @cached_property
    def misfit(self) -> Misfit | None:
        """In a calibration, once its curve has a model."""
        models = [self.curves.get(name) for name in self.problem.curves.measured]
        if self.measured_curve is None or not models[0]:
            return None
        return Misfit(models[0], self.measured_curve)

    @property
    def misfits(self) -> pd.Series:
        """In a calibration, each true run's root mean square from the measured curve, by row."""
        if self.measured_curve is None:
            return pd.Series([], dtype=float)
        curves = self.rows.curves[next(iter(self.problem.curves.measured))]
        curves = curves[curves.index.isin(self.rows.measured)]
        return np.sqrt(((curves - self.measured_curve) ** 2).mean(axis=1))

    def cost(self, x: np.ndarray) -> np.ndarray:
        """Of a run of each row, (rows,). Without --run-cost it is 1."""
        if not (name := self.problem.run_cost):
            return np.ones(len(x))
        return self.domain.known([name], x)[name]

    @property
    def untried(self) -> np.ndarray:
        """The candidates as `x`."""
        return self.rows.x[self.rows.untried]

    def candidates(self, *, cheap_too: bool = False) -> Candidates:
        """A fresh set to choose one batch from. They are at the true fidelity, or `cheap_too`."""
        rows = self.rows
        untried = np.union1d(rows.untried, rows.cheap_untried) if cheap_too else rows.untried
        round_ = self.round()
        is_plain = round_.modelled_goals and not self.problem.run_cost
        return Pool(
            self.domain, rows.x, untried, partial(rough_values, round_) if is_plain else None
        )

    def _readings(self, name: str) -> np.ndarray:
        """At the measured rows. A bound reads as the estimate, if that lies on its side of it."""
        data, surrogate = self.training[name], self.surrogates.get(name)
        values, bounded = data.labels.astype(float), data.censored
        if data.sides is not None and bounded.any():
            sides = data.sides[bounded]
            ends = np.nextafter(values[bounded], sides * np.inf)
            estimates = surrogate.predict(data.x[bounded]) if surrogate else ends
            values[bounded] = sides * np.maximum(sides * ends, sides * estimates)
        return pd.Series(values, self.rows.labels[name].rows).reindex(self.rows.measured).to_numpy()

    def round(self) -> Round:
        rows, goals = self.rows, self.problem.goals
        readings = {name: self._readings(name) for name in goals.targets}
        return Round(
            self.domain,
            self.untried,
            rows.x[rows.measured],
            rows.x[rows.pending],
            rows.x[rows.failed],
            self.surrogates,
            self.seeds.choice,
            goals,
            readings,
            rows.given,
            {} if goals else self.curves,
            rows.x[rows.cheaply_measured],
            self.cost,
            self.allowance,
        )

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
    round_ = state.round()
    models = [*round_.surrogates.values(), *(own.components[0] for own in round_.curves.values())]
    given_up = bool(models) and all(map(cheap_runs_tell_nothing, models))
    candidates = state.candidates(cheap_too=not given_up)
    chooser = _Chooser(state, round_)
    if chooser.explores and (column := round_.given.fidelity) is not None:
        x = candidates.x(candidates.pool(1, with_faces=False))
        candidates = candidates.restricted(column, x[np.argsort(state.cost(x))[:1], column])
    automatic = stopping.goal_batch if chooser.acquires else stopping.look_ahead
    most = count or automatic(len(round_.known))
    for name, values in state.problem.shared.items():
        column = state.domain.schema.names.index(name)
        worth, promising = partial(chooser.worth, column, most), chooser.promising(candidates)
        candidates = with_shared_values(candidates, column, values, most, worth, promising)
    if chooser.has_acquisition:
        doubtful = round_.measured[round_.surprising_hits]
        points = greedy_batch(chooser.acquisition, candidates, most, doubtful)
    else:
        points, gains = chooser.selected(candidates, most)
        if count is None and len(points) and not (round_.goals or chooser.explores):
            points = points[: stopping.worth_taking(gains, state.settings.active.falloff)]
    strategy = None if chooser.explores else chooser.strategy
    return Batch(candidates.rows(points), candidates.x(points), strategy)


class _Chooser:
    """A state's strategy in one round. It `explores` while the model that it needs is lacking."""

    def __init__(self, state: State, round_: Round) -> None:
        self.state, self.round, self.strategy = state, round_, resolved(state.strategy, round_)
        calibrates = bool(state.problem.curves.measured)
        if calibrates and state.strategy in ("best", "improvement"):
            self.strategy = "improvement"
        elif self.strategy in ACQUISITIONS and not round_.goals:
            raise SettingError(f"strategy={self.strategy} needs a goal, such as --maximize COLUMN.")
        if calibrates:
            self.has_model = bool(state.misfit)
        elif round_.goals:
            self.has_model = bool(round_.modelled_goals)
        else:
            self.has_model = bool(round_.surrogates or round_.curves)
        self.acquires = self.has_model and bool(round_.goals or calibrates)
        is_plain = self.strategy in ("variance", *ACQUISITIONS) or needs(self.strategy) == "inputs"
        if self.has_model and (round_.curves or state.problem.run_cost) and not is_plain:
            raise SettingError(
                "Curves and --run-cost need numeric results and a Gaussian process. Use "
                "strategy=best and surrogate=gp."
            )
        self.explores = needs(state.strategy) != "inputs" and not self.has_model
        self.has_acquisition = self.has_model and self.strategy in ACQUISITIONS

    def acquisition(self, picked: np.ndarray | None = None) -> Acquisition:
        """A fresh one, for which the rows `picked` are under way too."""
        round_ = self.round.with_pending(self.round.pending[:0] if picked is None else picked, WAVE)
        misfit = self.state.misfit
        make = partial(MisfitImprovement, misfit) if misfit else ACQUISITIONS[str(self.strategy)]
        return PerCost(make, round_) if self.state.problem.run_cost else make(round_)

    def selected(self, candidates: Candidates, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The points that any other strategy picks, with their values."""
        state, round_ = self.state, self.round
        with_faces = self.has_model and needs(state.strategy) == "posterior"
        points = candidates.pool(count, with_faces=with_faces)
        x, count = candidates.x(points), min(count, len(points))
        if not count:
            return points, np.zeros(0)
        if self.explores:
            picks = first_batch(state.domain, x, round_.known, count, round_.seed)
        else:
            round_ = replace(round_, candidates=x)
            picks = select_rows(round_, state.strategy, state.settings.strategy, count)
        return points[picks.rows.numpy()], picks.values.numpy()

    def promising(self, candidates: Candidates) -> np.ndarray:
        """The rows that an acquisition function values most, as `x`, best first."""
        if not self.has_acquisition:
            return self.round.candidates[:0]
        acquisition = self.acquisition()
        x = candidates.x(candidates.shortlist(acquisition, 1))
        return best_first(x, values_of(acquisition, x)) if len(x) else x

    def worth(self, column: int, count: int, candidates: Candidates) -> float:
        """Of the batch that these candidates allow. With no model, it is how near every row comes
        to a tried one in the shared `column`. A strategy that needs none takes any value."""
        if self.has_acquisition:
            return batch_worth(self.acquisition(), candidates, count)
        if self.has_model and needs(self.state.strategy) != "inputs":
            return float(self.selected(candidates, count)[1].sum())
        values = np.unique(candidates.x(candidates.pool(count, with_faces=False))[:, column])
        if not self.explores:
            return derive(self.round.seed, *values.tolist())
        tried = np.unique(np.r_[values, self.round.known[:, column]])
        gaps = np.abs(self.round.typical(TYPICAL_ROWS)[:, [column]] - tried)
        is_number = self.state.domain.schema.columns[column].ordered
        return -float(np.nan_to_num(gaps if is_number else gaps > 0).min(1).mean())

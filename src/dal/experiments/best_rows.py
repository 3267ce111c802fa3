"""The search for the best rows, replayed on a table in which every row was measured."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from dal import progress
from dal.active.strategies import needs
from dal.analysis.gain import expected_gain
from dal.arrays import in_groups
from dal.datasets.loading import HELD_OUT
from dal.datasets.splits import count_rows, random_start
from dal.errors import DataError, SettingError
from dal.experiments.study import Study
from dal.experiments.tasks import draw_task
from dal.nets.device import clock
from dal.problem.goals import Goals
from dal.problem.pareto import hypervolume
from dal.seeds import derive
from dal.state import Batch, Labels, Rows, Seeds, State, choose, fit
from dal.surrogates.protocol import Domain

INITIAL, BATCH = 10, 5
TOP_SHARE = 0.05
FIRST_COLUMNS = ("dataset", "strategy", "seed", "repeat", "round", "n_train", "best", "rank")


class Judge:
    """Scores a set of measured rows against the table, or the rows `among` it.

    No choice ever sees it. Rows that break a limit count for nothing. All measures but the
    hypervolume go by the first objective.
    """

    def __init__(
        self, goals: Goals, results: pd.DataFrame, among: np.ndarray | None = None
    ) -> None:
        self.feasible = goals.feasible(results)
        if among is not None:
            self.feasible &= np.isin(np.arange(len(results)), among)
        if not self.feasible.any():
            raise DataError(f"No row of the table keeps the limits of: {goals}. Widen them.")
        self.utilities = goals.utilities(results)
        self.values = goals.values(goals.objectives[0].target, results)
        allowed = self.utilities[self.feasible]
        self.descending = np.sort(allowed[:, 0])[::-1]
        self.reference = np.median(allowed, axis=0)
        self.volume = hypervolume(allowed, self.reference) or np.nan

    def top_found(self, scores: np.ndarray, count: int) -> int:
        """How many of the `count` best rows these are. Rows that tie stand in for each other."""
        top = self.descending[:count]
        return int(
            (scores > top[-1]).sum() + min((scores == top[-1]).sum(), (top == top[-1]).sum())
        )

    def measure(self, measured: np.ndarray) -> dict[str, float]:
        rows = measured[self.feasible[measured]]
        scores = self.utilities[rows, 0]
        best = scores.max(initial=-np.inf)
        top = math.ceil(TOP_SHARE * len(self.descending))
        return {
            "best": float(self.values[rows[scores.argmax()]]) if len(rows) else np.nan,
            "rank": int((self.descending > best).sum()) + 1,
            "top_share": self.top_found(scores, top) / min(top, len(measured) or 1),
            "top_100": self.top_found(scores, 100),
            "hypervolume": hypervolume(self.utilities[rows], self.reference) / self.volume,
            "gain_left": float(self.descending[0] - best) if len(rows) else np.nan,
        }


@dataclass
class Arm:
    """One strategy in one repeat. `measured` are positions in the table, oldest first."""

    repeat: int
    strategy: str
    measured: np.ndarray
    history: list[dict[str, Any]] = field(default_factory=list)


class Search:
    """Every strategy and repeat side by side. Each round fits afresh, from seeds of its own, so
    the measured rows are all that a resumed run needs."""

    def __init__(self, study: Study, goals: Goals) -> None:
        data, settings = study.data, study.settings
        self.study, self.settings, self.goals = study, settings, goals
        schema = data.schema(data.features)
        self.domain = Domain(schema, schema.matrix(data.features), study.device)
        self.tasks = [
            draw_task(
                data.problem, self.domain, settings.active, derive(settings.seed, own, "task")
            )
            for own in range(settings.repeats)
        ]
        columns = data.results.assign(**self.domain.known(goals.inputs, self.domain.x))
        self.judges = [Judge(goals, columns, task.rows) for task in self.tasks]
        self.strategies = {name: study.strategy(name) for name in settings.strategies}
        size = min(len(task.rows) for task in self.tasks)
        self.batch = count_rows(_fixed_batch(study), size, BATCH)
        self.most = min(size, settings.active.max_labels or size)
        initial = count_rows(settings.active.initial, size, 0 if self.tasks[0].given else INITIAL)
        if initial >= self.most:
            raise SettingError(
                f"active.initial is {initial:,} rows, which leaves none of {self.most:,} to "
                "choose. Lower it."
            )
        self.rounds = min(settings.active.rounds, math.ceil((self.most - initial) / self.batch))
        self.arms = []
        for repeat, task in enumerate(self.tasks):
            seed = derive(settings.seed, repeat, "split")
            start = task.rows[random_start(len(task.rows), initial, seed)]
            self.arms += [Arm(repeat, name, start) for name in self.strategies]
        for arm in self.arms:
            self._record(arm, select_seconds=0.0, train_seconds=0.0)

    @property
    def round(self) -> int:
        """The last one played. The start is round 0."""
        return len(self.arms[0].history) - 1

    def advance(self) -> None:
        """Play the next round. Strategies that need a network fit in a stack of their own."""
        kinds = [needs(self.strategies[arm.strategy]) for arm in self.arms]
        for arm, (state, seconds) in zip(self.arms, in_groups(kinds, self._fit), strict=True):
            began = clock(self.study.device)
            (batch,) = choose([state], min(self.batch, self.most - len(arm.measured)))
            selecting = clock(self.study.device) - began
            if self.settings.active.estimates and len(self.goals.objectives) == 1:
                arm.history[-1] |= self._told(state, batch)
            arm.measured = np.concatenate([arm.measured, batch.rows])
            self._record(arm, select_seconds=selecting, train_seconds=seconds)

    def _told(self, state: State, batch: Batch) -> dict[str, float]:
        """The gain that users are told to expect, and the share of intervals that hold."""
        told, name = {"expected_gain": expected_gain(state).mean}, self.goals.targets[0]
        if name in state.surrogates:
            centres, half_widths = state.surrogates[name].interval(batch.x)
            misses = np.abs(self.study.data.results[name].to_numpy()[batch.rows] - centres)
            told["coverage"] = float(np.mean(misses <= half_widths * (1 + 1e-9)))
        return told

    def _state(self, arm: Arm) -> State:
        """The only place where results reach a choice. It is the state of a user's campaign."""
        data, task, measured = self.study.data, self.tasks[arm.repeat], np.sort(arm.measured)
        known, shown = np.r_[task.earlier, measured], np.r_[task.sources, measured]
        labels = {
            name: Labels(
                known,
                data.results[name].to_numpy()[shown],
                "regression",
                *data.qualifiers_of(name, shown),
            )
            for name in self.goals.targets
        }
        rows = Rows(
            self.domain.x, labels, measured, np.setdiff1d(task.rows, measured), given=task.given
        )
        problem = replace(data.problem, goals=self.goals)
        seeds = Seeds.of(campaign_seed(self.settings.seed, arm.repeat), rows)
        strategy = self.strategies[arm.strategy]
        return State(problem, self.settings, strategy, self.domain, rows, seeds)

    def _fit(self, kind: str, places: list[int]) -> list[tuple[State, float]]:
        """These arms' states, fitted in one stack, each with its share of the seconds."""
        states, began = (
            [self._state(self.arms[place]) for place in places],
            clock(self.study.device),
        )
        states = states if kind == "inputs" else fit(states)
        seconds = (clock(self.study.device) - began) / len(states)
        return [(state, seconds) for state in states]

    def _record(self, arm: Arm, **seconds: float) -> None:
        line = {"round": len(arm.history), "n_train": len(arm.measured)}
        arm.history.append(line | self.judges[arm.repeat].measure(arm.measured) | seconds)

    def save(self) -> None:
        measured = np.full((len(self.arms), max(len(arm.measured) for arm in self.arms)), -1)
        for line, arm in zip(measured, self.arms, strict=True):  # shared values make short batches
            line[: len(arm.measured)] = arm.measured
        histories = [arm.history for arm in self.arms]
        self.study.folder.save(self.study.part, histories, {"measured": measured})

    def restore(self) -> None:
        if saved := self.study.folder.load(self.study.part):
            histories, arrays = saved
            for arm, history, rows in zip(self.arms, histories, arrays["measured"], strict=True):
                arm.history, arm.measured = history, rows[rows >= 0]

    def publish(self) -> None:
        study, data = self.study, self.study.data
        lines, picks = [], []
        for arm in self.arms:
            who = {"strategy": arm.strategy, "seed": self.settings.seed, "repeat": arm.repeat}
            lines += [who | line for line in arm.history]
            sizes = np.diff([0, *(line["n_train"] for line in arm.history)])
            rounds = np.repeat(np.arange(len(sizes)), sizes)
            picks.append(pd.DataFrame(who | {"round": rounds, "row": data.rows[arm.measured]}))
        metrics = pd.DataFrame(lines).assign(
            rows=len(data),
            objectives=len(self.goals.objectives),
            goal=str(self.goals.objectives[0]),
            held_out=data.name in HELD_OUT and not self.settings.dataset.path,
        )
        study.publish(
            metrics=study.tagged(metrics, FIRST_COLUMNS),
            picks=study.tagged(pd.concat(picks), ["dataset"]),
        )


def campaign_seed(seed: int, repeat: int) -> int:
    """The seed with which a `Campaign` picks what this repeat does, from the same start."""
    return derive(seed, repeat, "campaign")


def _fixed_batch(study: Study) -> float | None:
    rules = study.settings.active
    unused = [key for key in ("pool", "test", "target_error", "patience") if getattr(rules, key)]
    if isinstance(rules.batch, str) or unused:
        raise SettingError(
            f"active.{unused[0] if unused else 'batch=auto'} is for learning a whole table. A "
            "search for the best rows takes active.initial, .batch, .rounds and .max_labels."
        )
    return rules.batch


def goals_of(study: Study) -> Goals:
    data = study.data
    if not data.problem.goals.objectives:
        raise SettingError(
            f"{data.name} has no goal to search for. Give one, such as "
            f"dataset.maximize={data.results.columns[0]}."
        )
    return data.problem.goals


def _play(study: Study, goals: Goals) -> None:
    search = Search(study, goals)
    search.restore()
    search.publish()
    with progress.task(f"{study.part}: rounds", search.rounds - search.round) as advance:
        while search.round < search.rounds:
            search.advance()
            search.save()
            search.publish()
            advance(1)


def repeats(study: Study) -> None:
    """Search by all the goals."""
    _play(study, goals_of(study))


def first_goal(study: Study) -> None:
    """Search by the first objective alone, as tools for one objective do."""
    goals = goals_of(study)
    _play(study, replace(goals, objectives=goals.objectives[:1]))

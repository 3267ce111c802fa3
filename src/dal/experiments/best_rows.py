"""The search for the best rows, replayed on a table in which every row was measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dal import progress
from dal.active.objectives import Goals
from dal.active.pareto import hypervolume
from dal.active.round import Round, can_learn_from, choose_batch, needs_network
from dal.campaign.goals import parse_goals
from dal.datasets.loading import HELD_OUT
from dal.datasets.splits import count_rows, random_start
from dal.errors import DataError, SettingError
from dal.experiments.study import Study
from dal.features.schema import Schema
from dal.nets.device import clock
from dal.seeds import derive
from dal.surrogates.fitting import fit_surrogates
from dal.surrogates.protocol import Domain, Surrogate, TrainingSet

INITIAL, BATCH = 10, 5
TOP_SHARE = 0.05
FIRST_COLUMNS = ("dataset", "strategy", "seed", "repeat", "round", "n_train", "best", "rank")


class Judge:
    """Scores a set of measured rows against the whole table. No choice ever sees it.

    Rows that break a limit count for nothing. All measures but the hypervolume go by the first
    objective.
    """

    def __init__(self, goals: Goals, results: pd.DataFrame) -> None:
        self.feasible = goals.feasible(results)
        if not self.feasible.any():
            raise DataError(f"No row of the table keeps the limits of: {goals}. Widen them.")
        self.utilities = goals.utilities(results)
        self.values = results[goals.objectives[0].target].to_numpy()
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
            "top_share": self.top_found(scores, top) / min(top, len(measured)),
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
        self.judge = Judge(goals, data.results)
        schema = Schema.fit(data.features, data.molecules)
        self.domain = Domain(schema, schema.matrix(data.features), study.device)
        self.strategies = {name: study.strategy(name) for name in settings.strategies}
        self.batch = count_rows(_fixed_batch(study), len(data), BATCH)
        self.most = min(len(data), settings.active.max_labels or len(data))
        initial = count_rows(settings.active.initial, len(data), INITIAL)
        if initial >= self.most:
            raise SettingError(
                f"active.initial is {initial:,} rows, which leaves none of {self.most:,} to "
                "choose. Lower it."
            )
        self.rounds = min(settings.active.rounds, math.ceil((self.most - initial) / self.batch))
        self.arms = []
        for repeat in range(settings.repeats):
            start = random_start(len(data), initial, derive(settings.seed, repeat, "split"))
            self.arms += [Arm(repeat, name, start) for name in self.strategies]
        for arm in self.arms:
            self._record(arm, select_seconds=0.0, train_seconds=0.0)

    @property
    def round(self) -> int:
        """The last one played. The start is round 0."""
        return len(self.arms[0].history) - 1

    def advance(self) -> None:
        """Play the next round."""
        step = self.round
        modelled = [arm for arm in self.arms if self.strategies[arm.strategy].needs != "inputs"]
        fitted: dict[int, tuple[dict[str, Surrogate], float]] = {}
        for network in (False, True):
            arms = [a for a in modelled if needs_network(self.strategies[a.strategy]) == network]
            began = clock(self.study.device)
            surrogates = self._fit(arms, step, network=network)
            share = (clock(self.study.device) - began) / max(1, len(arms))
            fitted |= {id(arm): (own, share) for arm, own in zip(arms, surrogates, strict=True)}
        for arm in self.arms:
            self._choose(arm, step, *fitted.get(id(arm), ({}, 0.0)))

    def _reveal(self, arm: Arm, step: int) -> dict[str, TrainingSet]:
        """The only place where results reach a choice."""
        senses = {own.target: _SENSES[own.kind] for own in self.goals.objectives}
        seed = derive(self.settings.seed, arm.repeat, step, "train")
        x, sets = self.domain.x[arm.measured], {}
        for target in self.goals.targets:
            labels = self.study.data.results[target].to_numpy()[arm.measured]
            if can_learn_from(labels):
                sense = senses.get(target, 0)
                sets[target] = TrainingSet(self.domain, x, labels, seed=seed, sense=sense)
        return sets

    def _fit(self, arms: Sequence[Arm], step: int, *, network: bool) -> list[dict[str, Surrogate]]:
        """Each arm's surrogates by target, all from one stack."""
        revealed = [self._reveal(arm, step) for arm in arms]
        sets = [own for by_target in revealed for own in by_target.values()]
        seed = derive(self.settings.seed, step)
        fitted = iter(fit_surrogates(sets, self.settings, needs_network=network, mask_seed=seed))
        return [{target: next(fitted) for target in by_target} for by_target in revealed]

    def _choose(self, arm: Arm, step: int, surrogates: dict[str, Surrogate], fit: float) -> None:
        began, x = clock(self.study.device), self.domain.x
        pool = np.setdiff1d(np.arange(len(x)), arm.measured)
        state = Round(
            domain=self.domain,
            candidates=x[pool],
            measured=x[arm.measured],
            pending=x[:0],
            failed=x[:0],
            surrogates=surrogates,
            seed=derive(self.settings.seed, arm.repeat, step, "select"),
            goals=self.goals,
        )
        count = min(self.batch, self.most - len(arm.measured))
        picks = choose_batch(state, self.strategies[arm.strategy], self.settings, count)
        seconds = clock(self.study.device) - began
        if self.settings.active.estimates and self._has_prospects(arm, surrogates):
            from dal.active.prospects import expected_gain

            arm.history[-1]["expected_gain"] = float(expected_gain(state))
        arm.measured = np.concatenate([arm.measured, pool[picks.rows.numpy()]])
        self._record(arm, select_seconds=seconds, train_seconds=fit)

    def _has_prospects(self, arm: Arm, surrogates: dict[str, Surrogate]) -> bool:
        """A gain needs one objective, a model of every target, and a best row to improve on."""
        modelled = len(surrogates) == len(self.goals.targets)
        return modelled and len(self.goals.objectives) == 1 and arm.history[-1]["gain_left"] >= 0

    def _record(self, arm: Arm, **seconds: float) -> None:
        line = {"round": len(arm.history), "n_train": len(arm.measured)}
        arm.history.append(line | self.judge.measure(arm.measured) | seconds)

    def save(self) -> None:
        measured = np.stack([arm.measured for arm in self.arms])
        histories = [arm.history for arm in self.arms]
        self.study.folder.save(self.study.part, histories, {"measured": measured})

    def restore(self) -> None:
        if saved := self.study.folder.load(self.study.part):
            histories, arrays = saved
            for arm, history, rows in zip(self.arms, histories, arrays["measured"], strict=True):
                arm.history, arm.measured = history, rows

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


_SENSES = {"maximize": 1, "minimize": -1, "match": 0}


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
    """The study's goals, with each column spelt as its table spells it."""
    data = study.data
    goals = parse_goals(**data.goals)
    if not goals.objectives:
        raise SettingError(
            f"{data.name} has no goal to search for. Give one, such as "
            f"dataset.maximize={data.results.columns[0]}."
        )
    target = study.settings.dataset.target
    typed = dict.fromkeys([target, *goals.targets] if target else goals.targets)
    return goals.renamed(dict(zip(typed, data.results, strict=False)))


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
    _play(study, goals_of(study).first())

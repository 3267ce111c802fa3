"""Active learning replayed on a labelled table, with every strategy and repeat side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from dal.active import stopping
from dal.active.strategies import needs
from dal.arrays import Arrays, nest, unnest
from dal.datasets.splits import Split
from dal.experiments.study import Study
from dal.features.targets import fit_target
from dal.nets.device import clock
from dal.problem.problem import Problem
from dal.progress import notice
from dal.seeds import derive
from dal.state import Labels, Rows, Seeds, State, choose, fit
from dal.surrogates.fitting import checkpoint, restored, training_steps
from dal.surrogates.protocol import Domain, Surrogate

TARGET = "target"
GROWTH = 0.25  # how much random's labels grow in each of its extra rounds


@dataclass(frozen=True)
class Repeat:
    """One split of the table. The domain holds `rows`: the initial ones, and then the pool."""

    number: int
    split: Split
    batch: int
    rows: np.ndarray
    domain: Domain
    test: np.ndarray

    @classmethod
    def of(cls, study: Study, number: int, split: Split, batch: int) -> "Repeat":
        for_module = bool(study.settings.model.module)
        data = study.data.for_module() if for_module else study.data
        rows, inputs = np.concatenate([split.initial, split.pool]), data.features
        seen = inputs.iloc[rows]
        schema = data.schema(seen, for_module=for_module)
        domain = Domain(schema, schema.matrix(seen), study.device)
        return cls(number, split, batch, rows, domain, schema.matrix(inputs.iloc[split.test]))


@dataclass
class Arm:
    """One strategy in one repeat. Its state's rows are positions in the domain, oldest first."""

    repeat: Repeat
    strategy: str
    state: State
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def labelled(self) -> np.ndarray:
        return self.state.rows.measured

    @property
    def surrogate(self) -> Surrogate:
        return self.state.surrogates[TARGET]


class Replay:
    """Each round draws from seeds of its own, so a restored replay goes on as it would have."""

    def __init__(self, study: Study, repeats: Sequence[Repeat]) -> None:
        self.study, self.data, self.settings = study, study.data, study.settings
        self.repeats = repeats
        self.strategies = {name: study.strategy(name) for name in self.settings.strategies}
        bounds = self.data.problem.bounds_of(str(self.data.results.columns[0]))
        self.problem = Problem((TARGET,), bounds={TARGET: bounds})
        self.arms: list[Arm] = []
        self.round = -1

    def advance(self) -> bool:
        """Play the next round, the first being the shared start. False once none is left."""
        self.round += 1
        if not self.round:
            self._start()
            return True
        arms, waits = [], []
        for arm in self.arms:
            began = clock(self.study.device)
            picks = self._choose(arm)
            if len(picks):
                state = self._reveal(arm.repeat, arm.strategy, np.r_[arm.labelled, picks])
                arm.state = replace(state, warm_starts=arm.state.surrogates)
                arms.append(arm)
                waits.append(clock(self.study.device) - began)
        seconds = self._fit(arms)
        for arm, wait in zip(arms, waits, strict=True):
            arm.history.append(self._measure(arm, select_seconds=wait, train_seconds=seconds))
        return bool(arms)

    def _start(self) -> None:
        """Every strategy of a repeat starts from one model."""
        self.arms = [
            Arm(repeat, name, self._reveal(repeat, name, np.arange(len(repeat.split.initial))))
            for repeat in self.repeats
            for name in self.strategies
        ]
        seconds = self._fit_starts()
        for arm in self.arms:
            leader = self._leader(arm)
            if arm is leader:
                arm.history = [self._measure(arm, select_seconds=0.0, train_seconds=seconds)]
            arm.history = leader.history[:1]

    def _fit_starts(self) -> float:
        seconds = self._fit(self.arms[:: len(self.strategies)])
        for arm in self.arms:
            arm.state = replace(arm.state, surrogates=self._leader(arm).state.surrogates)
        return seconds

    def _reveal(self, repeat: Repeat, strategy: str, labelled: np.ndarray) -> State:
        """The only place where labels are revealed. The state will choose in the next round."""
        data, shown, seed = self.data, repeat.rows[labelled], self.settings.seed
        qualifiers = data.qualifiers_of(data.results.columns[0], shown)
        labels = {TARGET: Labels(labelled, data.labels[shown], data.task, *qualifiers)}
        rows = Rows(
            repeat.domain.x, labels, labelled, np.setdiff1d(np.arange(len(repeat.rows)), labelled)
        )
        seeds = Seeds(
            fit=derive(seed, repeat.number, self.round, "train"),
            masks=derive(seed, self.round),
            choice=derive(seed, repeat.number, self.round + 1, "select"),
        )
        chosen = self.strategies[strategy]
        return State(self.problem, self.settings, chosen, repeat.domain, rows, seeds)

    def _fitted(self, states: Sequence[State]) -> list[State]:
        """If one strategy needs a network, all get one, so that they differ in nothing else."""
        network = any(needs(own) == "network" for own in self.strategies.values())
        return fit(states, needs_network=network, however_few=True)

    def _fit(self, arms: Sequence[Arm]) -> float:
        """Fit the arms in one stack, and return each one's share of the seconds."""
        began = clock(self.study.device)
        for arm, state in zip(arms, self._fitted([arm.state for arm in arms]), strict=True):
            arm.state = state
        return (clock(self.study.device) - began) / max(1, len(arms))

    def _leader(self, arm: Arm) -> Arm:
        """The arm of the strategy under study in the same repeat, which chooses first."""
        return next(other for other in self.arms if other.repeat is arm.repeat)

    def _count(self, arm: Arm) -> int:
        """The most rows that the arm may take in this round."""
        rules, have, leader = self.settings.active, len(arm.labelled), self._leader(arm)
        if len(arm.history) < self.round:
            return 0
        estimates = [line.get("estimated_error", np.inf) for line in arm.history]
        if reason := stopping.reason_to_stop(rules, have, estimates):
            if self.round <= rules.rounds:
                notice(f"{self.data.name}: {arm.strategy} stops at {have:,} labels: {reason}.")
            return 0
        if self.round > rules.rounds:
            goal = rules.random_until * arm.history[rules.rounds]["n_train"]
            count = min(int(goal) - have, int(GROWTH * have) + 1) if arm.strategy == "random" else 0
        elif rules.batch != "auto":
            count = arm.repeat.batch
        else:  # baselines keep pace, so that errors are compared at equal labels
            count = stopping.look_ahead(have) if arm is leader else len(leader.labelled) - have
        return max(0, min(count, (rules.max_labels or have + count) - have))

    def _choose(self, arm: Arm) -> np.ndarray:
        count, pool = self._count(arm), arm.state.rows.untried
        if count and not len(pool):
            notice(f"{self.data.name}: the pool is used up after {len(arm.history) - 1} rounds.")
        if not count or not len(pool):
            return pool[:0]
        automatic = self.settings.active.batch == "auto" and arm is self._leader(arm)
        return choose([arm.state], None if automatic else count)[0].rows[:count]

    def _measure(self, arm: Arm, **seconds: float) -> dict[str, Any]:
        repeat, surrogate, rules = arm.repeat, arm.surrogate, self.settings.active
        truth = self.data.labels[repeat.split.test]
        target = fit_target(surrogate.data.labels, self.data.task)
        line = {
            "round": self.round,
            "n_train": len(arm.labelled),
            **target.score(surrogate.predict(repeat.test), truth),
            **seconds,
            "train_steps": training_steps(surrogate),
        }
        covers = rules.estimates or (rules.coverage and self.round == rules.rounds)
        if covers or stopping.needs_estimates(rules):
            line["estimated_error"] = surrogate.expected_error(arm.state.untried)
        if covers and self.data.task == "regression":
            if surrogate.networks():  # users get intervals on a network with no warm start
                afresh = replace(arm.state, surrogates={}, warm_starts={})
                surrogate = self._fitted([afresh])[0].surrogates[TARGET]
            line |= _coverage(surrogate, repeat.test, truth)
        return line

    def state(self) -> tuple[dict[str, Any], Arrays]:
        notes, arrays = [], {}
        for index, arm in enumerate(self.arms):
            own_notes, own_arrays = checkpoint(arm.surrogate)
            notes.append({"history": arm.history, **own_notes})
            arrays[str(index)] = {"labelled": arm.labelled, **own_arrays}
        return {"round": self.round, "arms": notes}, nest(arrays)

    def restore(self, notes: dict[str, Any], arrays: Arrays) -> None:
        self.round, parts = notes["round"], unnest(arrays)
        for index, (repeat, name) in enumerate(product(self.repeats, self.strategies)):
            saved = notes["arms"][index], parts[str(index)]
            state = self._reveal(repeat, name, saved[1]["labelled"])
            if surrogate := restored(state.training[TARGET], saved, self.settings):
                state = replace(state, surrogates={TARGET: surrogate})
            self.arms.append(Arm(repeat, name, state, saved[0]["history"]))
        # Those that keep no weights are fitted again, in the stack that they were first fitted in.
        if self.round:
            self._fit(self.arms)
        else:
            self._fit_starts()


def _coverage(surrogate: Surrogate, x: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    centres, half_width = surrogate.interval(x)
    errors = np.abs(centres - truth)
    wide = half_width > np.median(half_width)
    return {
        "coverage": float(np.mean(errors <= half_width)),
        "wide_over_narrow": float(errors @ wide / max(errors @ ~wide, 1e-12)),
    }

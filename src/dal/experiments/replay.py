"""Active learning replayed on a labelled table, with every strategy and repeat side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dal.active import stopping
from dal.active.round import Round, choose_batch, needs_network
from dal.arrays import Arrays, nest, unnest
from dal.datasets.splits import Split
from dal.experiments.study import Study
from dal.features.schema import Schema
from dal.features.targets import fit_target
from dal.nets.device import clock
from dal.progress import notice
from dal.seeds import derive
from dal.surrogates.fitting import checkpoint, fit_surrogates, restored, training_steps
from dal.surrogates.protocol import Domain, Surrogate, TrainingSet

GROWTH = 0.25  # how much random's labels grow in each of its extra rounds


@dataclass(frozen=True)
class Problem:
    """One repeat. The domain holds the initial rows and then the pool, in the order of `rows`."""

    repeat: int
    split: Split
    batch: int
    rows: np.ndarray
    domain: Domain
    test: np.ndarray

    @classmethod
    def of(cls, study: Study, repeat: int, split: Split, batch: int) -> "Problem":
        rows, inputs = np.concatenate([split.initial, split.pool]), study.data.features
        seen = inputs.iloc[rows]
        schema = Schema.fit(seen, study.data.molecules)
        domain = Domain(schema, schema.matrix(seen), study.device)
        return cls(repeat, split, batch, rows, domain, schema.matrix(inputs.iloc[split.test]))


@dataclass
class Arm:
    """One strategy on one problem. `labelled` are positions in its domain, oldest first."""

    problem: Problem
    strategy: str
    labelled: np.ndarray
    surrogate: Surrogate
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def pool(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.problem.rows)), self.labelled)


class Replay:
    """Each round draws from seeds of its own, so a restored replay goes on as it would have.

    If one strategy needs a network, all get one, so that they start from the same model.
    """

    def __init__(self, study: Study, problems: Sequence[Problem]) -> None:
        self.study, self.data, self.settings = study, study.data, study.settings
        self.problems = problems
        self.strategies = {name: study.strategy(name) for name in self.settings.strategies}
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
                arm.labelled = np.concatenate([arm.labelled, picks])
                arms.append(arm)
                waits.append(clock(self.study.device) - began)
        sets = [self._reveal(arm.problem, arm.labelled) for arm in arms]
        surrogates, seconds = self._fit(sets, previous=[arm.surrogate for arm in arms])
        for arm, surrogate, wait in zip(arms, surrogates, waits, strict=True):
            arm.surrogate = surrogate
            arm.history.append(self._measure(arm, select_seconds=wait, train_seconds=seconds))
        return bool(arms)

    def _start(self) -> None:
        sets = [self._reveal(own, np.arange(len(own.split.initial))) for own in self.problems]
        surrogates, seconds = self._fit(sets)
        for problem, surrogate in zip(self.problems, surrogates, strict=True):
            initial = np.arange(len(problem.split.initial))
            arms = [Arm(problem, name, initial, surrogate) for name in self.strategies]
            shared = self._measure(arms[0], select_seconds=0.0, train_seconds=seconds)
            for arm in arms:
                arm.history.append(shared)
            self.arms += arms

    def _seed(self, problem: Problem, purpose: str) -> int:
        return derive(self.settings.seed, problem.repeat, self.round, purpose)

    def _reveal(self, problem: Problem, labelled: np.ndarray) -> TrainingSet:
        """The only place where labels are revealed."""
        labels, domain = self.data.labels[problem.rows[labelled]], problem.domain
        seed = self._seed(problem, "train")
        return TrainingSet(domain, domain.x[labelled], labels, self.data.task, seed)

    def _fit(
        self, sets: list[TrainingSet], previous: list[Surrogate] | None = None
    ) -> tuple[list[Surrogate], float]:
        """The surrogates, and each one's share of the seconds."""
        began = clock(self.study.device)
        surrogates = fit_surrogates(
            sets,
            self.settings,
            needs_network=any(map(needs_network, self.strategies.values())),
            previous=previous,
            mask_seed=derive(self.settings.seed, self.round),
        )
        return surrogates, (clock(self.study.device) - began) / max(1, len(sets))

    def _leader(self, arm: Arm) -> Arm:
        """The arm of the strategy under study on the same problem, which chooses first."""
        return next(other for other in self.arms if other.problem is arm.problem)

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
            count = arm.problem.batch
        else:  # baselines keep pace, so that errors are compared at equal labels
            count = stopping.look_ahead(have) if arm is leader else len(leader.labelled) - have
        return max(0, min(count, (rules.max_labels or have + count) - have))

    def _choose(self, arm: Arm) -> np.ndarray:
        count, pool, x = self._count(arm), arm.pool, arm.problem.domain.x
        if count and not len(pool):
            notice(f"{self.data.name}: the pool is used up after {len(arm.history) - 1} rounds.")
        if not count or not len(pool):
            return pool[:0]
        state = Round(
            domain=arm.problem.domain,
            candidates=x[pool],
            measured=x[arm.labelled],
            pending=x[:0],
            failed=x[:0],
            surrogates={"target": arm.surrogate},
            seed=self._seed(arm.problem, "select"),
        )
        automatic = self.settings.active.batch == "auto" and arm is self._leader(arm)
        strategy = self.strategies[arm.strategy]
        picks = choose_batch(state, strategy, self.settings, None if automatic else count)
        return pool[picks.rows.numpy()[:count]]

    def _measure(self, arm: Arm, **seconds: float) -> dict[str, Any]:
        problem, surrogate, rules = arm.problem, arm.surrogate, self.settings.active
        truth = self.data.labels[problem.split.test]
        target = fit_target(surrogate.data.labels, self.data.task)
        line = {
            "round": self.round,
            "n_train": len(arm.labelled),
            **target.score(surrogate.predict(problem.test), truth),
            **seconds,
            "train_steps": training_steps(surrogate),
        }
        covers = rules.estimates or (rules.coverage and self.round == rules.rounds)
        if covers or stopping.needs_estimates(rules):
            line["estimated_error"] = surrogate.expected_error(problem.domain.x[arm.pool])
        if covers and self.data.task == "regression":
            if surrogate.networks():  # users get intervals on a network with no warm start
                surrogate = self._fit([surrogate.data])[0][0]
            line |= _coverage(surrogate, problem.test, truth)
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
        places = [(problem, name) for problem in self.problems for name in self.strategies]
        sets, surrogates = [], []
        for index, (problem, _) in enumerate(places):
            saved = notes["arms"][index], parts[str(index)]
            sets.append(self._reveal(problem, saved[1]["labelled"]))
            surrogates.append(restored(sets[-1], saved, self.settings))
        # Those that keep no weights are fitted again, in the stack that they were first fitted in.
        step = 1 if self.round else len(self.strategies)
        again = [index for index in range(0, len(places), step) if surrogates[index] is None]
        refitted = dict(zip(again, self._fit([sets[index] for index in again])[0], strict=True))
        for index, (problem, name) in enumerate(places):
            surrogate = surrogates[index] or refitted[index - index % step]
            labelled, history = parts[str(index)]["labelled"], notes["arms"][index]["history"]
            self.arms.append(Arm(problem, name, labelled, surrogate, history))


def _coverage(surrogate: Surrogate, x: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    half_width, errors = surrogate.half_width(x), np.abs(surrogate.predict(x) - truth)
    wide = half_width > np.median(half_width)
    return {
        "coverage": float(np.mean(errors <= half_width)),
        "wide_over_narrow": float(errors @ wide / max(errors @ ~wide, 1e-12)),
    }

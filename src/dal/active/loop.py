"""Simulated labelling: every strategy and repeat goes through the rounds side by side."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dal.active import stopping
from dal.active.intervals import Intervals
from dal.active.query import Query
from dal.active.strategies import find_strategy
from dal.active.validation import Folds, cross_validate, standing
from dal.arrays import Arrays, nest, unnest
from dal.datasets.loading import Dataset
from dal.datasets.splits import Split
from dal.features.encoder import Encoder
from dal.features.targets import continued, fit_target, target_from
from dal.nets.device import clock
from dal.nets.ensemble import Ensemble, TrainingJob, train_ensembles
from dal.nets.stack import Stack
from dal.progress import notice
from dal.seeds import derive
from dal.settings import RunSettings

GROWTH = 0.25  # how much random's labels grow in each of its extra rounds


@dataclass(frozen=True)
class Problem:
    """One repeat. `x` holds the encoded initial rows and then the pool, in the order of `rows`."""

    repeat: int
    split: Split
    batch: int
    rows: np.ndarray
    x: Tensor
    test: Tensor

    @classmethod
    def encode(
        cls,
        data: Dataset,
        repeat: int,
        split: Split,
        batch: int,
        settings: RunSettings,
        device: Any,
    ) -> "Problem":
        rows = np.concatenate([split.initial, split.pool])
        seen = data.features.iloc[rows]
        encoder = Encoder.fit(seen, settings.model.scaling, settings.model.bins)
        x, test = encoder.transform(seen), encoder.transform(data.features.iloc[split.test])
        return cls(repeat, split, batch, rows, *(torch.from_numpy(a).to(device) for a in (x, test)))


@dataclass
class Arm:
    """One strategy on one problem. `labelled` are positions in the problem's `x`, oldest first."""

    problem: Problem
    strategy: str
    labelled: np.ndarray
    learner: Ensemble
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def pool(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.problem.x)), self.labelled)


class Simulation:
    """Each round draws from seeds of its own, so a restored simulation goes on as it would have."""

    def __init__(self, data: Dataset, problems: Sequence[Problem], settings: RunSettings) -> None:
        self.data, self.problems, self.settings = data, problems, settings
        self.arms: list[Arm] = []
        self.round = -1

    def _seed(self, problem: Problem, purpose: str) -> int:
        return derive(self.settings.seed, problem.repeat, self.round, purpose)

    def advance(self) -> bool:
        """Play the next round, the first being the shared start. False once none is left."""
        self.round += 1
        if not self.round:
            self._start()
            return True
        waits = {}
        for index, arm in enumerate(self.arms):
            began = clock(arm.problem.x.device)
            if len(picks := self._choose(arm)):
                arm.labelled = np.concatenate([arm.labelled, picks])
                waits[index] = clock(arm.problem.x.device) - began
        arms = [self.arms[index] for index in waits]
        learners = self._fit([self._job(arm.problem, arm.labelled, arm.learner) for arm in arms])
        for arm, learner, wait in zip(arms, learners, waits.values(), strict=True):
            arm.learner = learner
            arm.history.append(self._measure(arm, wait))
        return bool(arms)

    def _start(self) -> None:
        first = [np.arange(len(problem.split.initial)) for problem in self.problems]
        learners = self._fit(
            [self._job(p, rows) for p, rows in zip(self.problems, first, strict=True)]
        )
        for problem, rows, learner in zip(self.problems, first, learners, strict=True):
            arms = [Arm(problem, name, rows, learner) for name in self.settings.strategies]
            shared = self._measure(arms[0], 0.0)
            self.arms += [replace(arm, history=[shared]) for arm in arms]

    def _job(
        self, problem: Problem, labelled: np.ndarray, before: Ensemble | None = None
    ) -> TrainingJob:
        """The only place where labels are revealed."""
        labels, train = self.data.labels[problem.rows[labelled]], self.settings.train
        target, start = fit_target(labels, self.data.task, self.settings.model.link), None
        if before and train.warm_start and (kept := continued(before.target, target)):
            target, start = kept, before.stack
        steps = train.steps_for(len(labels), initial=not self.round)
        return TrainingJob(
            problem.x[labelled], labels, target, self._seed(problem, "train"), steps, start
        )

    def _fit(self, jobs: list[TrainingJob]) -> list[Ensemble]:
        mask_seed = derive(self.settings.seed, self.round)
        return train_ensembles(jobs, self.settings.model, self.settings.train, mask_seed)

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
        if not (count := self._count(arm)):
            return arm.labelled[:0]
        pool, x, settings = arm.pool, arm.problem.x, self.settings
        if not len(pool):
            notice(f"{self.data.name}: the pool is used up after {len(arm.history) - 1} rounds.")
            return pool
        seed = self._seed(arm.problem, "select")
        networks = arm.learner.networks()
        query = Query(networks, x[pool], x[arm.labelled], settings.strategy, seed, self.data.task)
        rows, values = find_strategy(arm.strategy).choose(query, count)
        if settings.active.batch == "auto" and arm is self._leader(arm):
            rows = rows[: stopping.worth_taking(values.numpy(), settings.active.falloff)]
        return pool[rows.numpy()]

    def _measure(self, arm: Arm, select_seconds: float) -> dict[str, Any]:
        problem, learner, rules = arm.problem, arm.learner, self.settings.active
        truth, predicted = self.data.labels[problem.split.test], learner.predict(problem.test)
        line = {
            "round": self.round,
            "n_train": len(arm.labelled),
            **learner.target.score(predicted, truth),
            "select_seconds": select_seconds,
            "train_seconds": learner.seconds,
            "train_steps": learner.steps,
        }
        covers = rules.coverage and self.round == rules.rounds and self.data.task == "regression"
        if covers or stopping.needs_estimates(rules):
            job = replace(self._job(problem, arm.labelled), target=learner.target)
            folds = cross_validate(job, self.settings.model, self.settings.train)
            weights = standing(learner, job.x, problem.x[arm.pool])
            losses = job.target.row_losses(folds.predicted, job.labels)
            line["estimated_error"] = job.target.error(losses, weights)
            if covers:
                line |= self._coverage(job, folds, problem.test, truth)
        return line

    def _coverage(
        self, job: TrainingJob, folds: Folds, x: Tensor, truth: np.ndarray
    ) -> dict[str, float]:
        """Of a network trained afresh, as the folds are and as users get it with its intervals."""
        learner = self._fit([job])[0]
        half = Intervals.fit(job, learner, folds).half_width(x)
        errors, wide = np.abs(learner.predict(x) - truth), half > np.median(half)
        return {
            "coverage": float(np.mean(errors <= half)),
            "wide_over_narrow": float(errors @ wide / max(errors @ ~wide, 1e-12)),
        }

    def state(self) -> tuple[dict[str, Any], Arrays]:
        arrays = nest(
            {
                str(i): {"labelled": a.labelled, **a.learner.stack.arrays()}
                for i, a in enumerate(self.arms)
            }
        )
        arms = [{"history": a.history, "target": asdict(a.learner.target)} for a in self.arms]
        return {"round": self.round, "arms": arms}, arrays

    def restore(self, notes: dict[str, Any], arrays: Arrays) -> None:
        self.round, model = notes["round"], self.settings.model
        parts = unnest(arrays)
        places = [(p, name) for p in self.problems for name in self.settings.strategies]
        for index, ((problem, name), saved) in enumerate(zip(places, notes["arms"], strict=True)):
            own = parts[str(index)]
            stack = Stack.from_arrays(own, model.activation, model.dropout, problem.x.device)
            learner = Ensemble(stack, target_from(saved["target"]))
            self.arms.append(Arm(problem, name, own["labelled"], learner, saved["history"]))

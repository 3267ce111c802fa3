"""The active learning protocols: rounds of labelling, one-round problems, and the scatter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from dal import progress
from dal.active.loop import Problem, Simulation
from dal.datasets.splits import count_rows, default_batch, split_for_active
from dal.errors import SettingError
from dal.experiments.study import Study
from dal.seeds import derive
from dal.settings import ActiveSettings, changed

METRICS = (
    *("dataset", "strategy", "seed", "repeat", "round", "n_train", "rmse", "mae", "maxae"),
    *("select_seconds", "train_seconds", "train_steps"),
)


def _problem(study: Study, repeat: int, sizes: ActiveSettings) -> Problem:
    rows, settings = len(study.data), study.settings
    split = split_for_active(rows, sizes, derive(settings.seed, repeat, "split"))
    fixed = None if isinstance(sizes.batch, str) else sizes.batch
    batch = count_rows(fixed, rows, default_batch(rows))
    if batch > len(split.pool) and sizes.rounds and sizes.batch != "auto":
        raise SettingError(
            f"active.batch is {batch:,} rows, and the pool has {len(split.pool):,}. Lower it."
        )
    if (sizes.max_labels or np.inf) < len(split.initial):
        raise SettingError(
            f"active.max_labels is {sizes.max_labels:,}, which the {len(split.initial):,} rows of "
            "active.initial already pass. Raise the one or lower the other."
        )
    return Problem.encode(study.data, repeat, split, batch, settings, study.device)


def _publish(study: Study, simulation: Simulation) -> None:
    lines, picks = [], []
    for arm in simulation.arms:
        who = {"strategy": arm.strategy, "seed": study.settings.seed, "repeat": arm.problem.repeat}
        lines += [who | line for line in arm.history]
        counts = [line["n_train"] for line in arm.history]
        rows = study.data.rows[arm.problem.rows[arm.labelled[counts[0] :]]]
        rounds = np.repeat(np.arange(1, len(counts)), np.diff(counts))
        picks.append(pd.DataFrame(who | {"round": rounds, "row": rows}))
    metrics = study.tagged(pd.DataFrame(lines), METRICS)
    chosen = pd.concat(picks)
    several = study.variant or study.settings.datasets
    study.publish(
        metrics=metrics, picks=study.tagged(chosen, chosen.columns) if several else chosen
    )


def _play(study: Study, problems: list[Problem]) -> Simulation:
    simulation = Simulation(study.data, problems, study.settings)
    if saved := study.folder.load(study.part):
        simulation.restore(*saved)
        _publish(study, simulation)
    left = study.settings.active.rounds - simulation.round
    with progress.task(f"{study.part}: rounds", left) as advance:
        while simulation.advance():
            study.folder.save(study.part, *simulation.state())
            _publish(study, simulation)
            advance(int(simulation.round <= study.settings.active.rounds))
    return simulation


def rounds(study: Study) -> Simulation:
    settings = study.settings
    return _play(study, [_problem(study, r, settings.active) for r in range(settings.repeats)])


def dolan_more(study: Study) -> None:
    """Each repeat draws its initial rows from 1,000 up to `active.initial`, and its batch from
    100 to 1,100. Both ranges shrink to fit a small table."""
    settings, rows = study.settings, len(study.data)
    largest = split_for_active(rows, settings.active, 0)
    most, top = len(largest.initial), min(1100, len(largest.pool))
    problems = []
    for repeat in range(settings.repeats):
        random = np.random.default_rng(derive(settings.seed, repeat, study.data.name, "sizes"))
        initial = int(random.integers(1000 if most > 1000 else max(2, most // 2), most + 1))
        batch = int(random.integers(max(1, top // 11), top + 1))
        sizes = replace(settings.active, initial=initial, batch=batch)
        problems.append(_problem(study, repeat, sizes))
    once = changed(settings, {"active": {"rounds": 1}})
    _play(replace(study, settings=once), problems)


def uncertainty(study: Study) -> None:
    """For each test row, the standard deviation of its dropout passes and its error."""
    data, settings = study.data, study.settings
    if data.task != "regression":
        raise SettingError(f"The scatter needs a numeric target, and {data.name} has classes.")
    parts = []
    for arm in rounds(study).arms[:: len(settings.strategies)]:
        problem, learner, strategy = arm.problem, arm.learner, settings.strategy
        seed = derive(settings.seed, problem.repeat, "scatter")
        passes = learner.stack.member(0).passes(
            problem.test, strategy.passes or 25, strategy.dropout, seed
        )
        columns = {
            "seed": settings.seed,
            "repeat": problem.repeat,
            "row": data.rows[problem.split.test],
            "std": learner.target.decode(torch.cat(list(passes)).cpu().numpy()).std(1, ddof=1),
            "error": np.abs(learner.predict(problem.test) - data.labels[problem.split.test]),
        }
        parts.append(pd.DataFrame(columns))
    study.publish(uncertainty=study.tagged(pd.concat(parts), ["dataset"]))

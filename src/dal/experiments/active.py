"""The active learning protocols: rounds of labelling, one-round problems, and the scatter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from dal import progress
from dal.datasets.splits import count_rows, default_batch, split_for_active, split_with_fixed_test
from dal.errors import SettingError
from dal.experiments.replay import Repeat, Replay
from dal.experiments.study import Study
from dal.seeds import derive
from dal.settings import ActiveSettings, changed
from dal.surrogates.network.surrogate import NetworkSurrogate

METRICS = (
    *("dataset", "strategy", "seed", "repeat", "round", "n_train", "rmse", "mae", "maxae"),
    *("select_seconds", "train_seconds", "train_steps"),
)


def _repeat(study: Study, repeat: int, sizes: ActiveSettings) -> Repeat:
    rows, settings = len(study.data), study.settings
    seed, fixed_test = derive(settings.seed, repeat, "split"), study.data.test_rows
    split = (
        split_with_fixed_test(rows, fixed_test, sizes, seed)
        if fixed_test
        else split_for_active(rows, sizes, seed)
    )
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
    return Repeat.of(study, repeat, split, batch)


def _publish(study: Study, replay: Replay) -> None:
    lines, picks = [], []
    for arm in replay.arms:
        who = {"strategy": arm.strategy, "seed": study.settings.seed, "repeat": arm.repeat.number}
        lines += [who | line for line in arm.history]
        counts = [line["n_train"] for line in arm.history]
        rows = study.data.rows[arm.repeat.rows[arm.labelled[counts[0] :]]]
        rounds = np.repeat(np.arange(1, len(counts)), np.diff(counts))
        picks.append(pd.DataFrame(who | {"round": rounds, "row": rows}))
    metrics = study.tagged(pd.DataFrame(lines), METRICS)
    chosen = pd.concat(picks)
    several = study.variant or study.settings.datasets
    study.publish(
        metrics=metrics, picks=study.tagged(chosen, chosen.columns) if several else chosen
    )


def _play(study: Study, repeats: list[Repeat]) -> Replay:
    replay = Replay(study, repeats)
    if saved := study.folder.load(study.part):
        replay.restore(*saved)
        _publish(study, replay)
    left = study.settings.active.rounds - replay.round
    with progress.task(f"{study.part}: rounds", left) as advance:
        while replay.advance():
            study.folder.save(study.part, *replay.state())
            _publish(study, replay)
            advance(int(replay.round <= study.settings.active.rounds))
    return replay


def rounds(study: Study) -> Replay:
    settings = study.settings
    return _play(study, [_repeat(study, r, settings.active) for r in range(settings.repeats)])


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
        problems.append(_repeat(study, repeat, sizes))
    once = changed(settings, {"active": {"rounds": 1}})
    _play(replace(study, settings=once), problems)


def uncertainty(study: Study) -> None:
    """For each test row, the standard deviation of its dropout passes and its error."""
    data, settings = study.data, study.settings
    if data.task != "regression":
        raise SettingError(f"The scatter needs a numeric target, and {data.name} has classes.")
    parts, one_network = [], {"surrogate": {"name": "network"}, "model": {"form": "fixed"}}
    study = replace(study, settings=changed(settings, one_network))
    for arm in rounds(study).arms[:: len(settings.strategies)]:
        repeat, network, strategy = arm.repeat, arm.surrogate, settings.strategy
        assert isinstance(network, NetworkSurrogate)
        seed = derive(settings.seed, repeat.number, "scatter")
        passes = network.ensemble.stack.member(0).passes(
            network.encode(repeat.test), strategy.passes or 25, strategy.dropout, seed
        )
        columns = {
            "seed": settings.seed,
            "repeat": repeat.number,
            "row": data.rows[repeat.split.test],
            "std": network.target.decode(torch.cat(list(passes)).cpu().numpy()).std(1, ddof=1),
            "error": np.abs(network.predict(repeat.test) - data.labels[repeat.split.test]),
        }
        parts.append(pd.DataFrame(columns))
    study.publish(uncertainty=study.tagged(pd.concat(parts), ["dataset"]))

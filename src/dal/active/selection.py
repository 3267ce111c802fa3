"""Applying a strategy of row features and a selector to a round's candidates."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dal.acquisition.round import Round
from dal.active.query import Picks, Query
from dal.active.strategies import STRATEGIES, Strategy, resolved
from dal.errors import SettingError
from dal.progress import notice
from dal.settings import StrategySettings

MOST_ENCODED = 100_000_000  # floats in an encoded pool; of a larger pool, a sample is weighed


def select_rows(
    round_: Round, asked: str | Strategy, settings: StrategySettings, count: int
) -> Picks:
    """Positions among the round's candidates, best first."""
    found = resolved(asked, round_)
    strategy = STRATEGIES[found] if isinstance(found, str) else found
    if (strategy.needs == "network" or found == "diverse_margin") and len(round_.surrogates) > 1:
        return _by_turns(round_, asked, settings, count)
    if strategy.needs == "posterior":
        task = "classification" if found == "diverse_margin" else "regression"
        return strategy.choose(_posterior_query(round_, settings, task), count)
    return _on_encoded_rows(round_, strategy, settings, count)


def _posterior_query(round_: Round, settings: StrategySettings, task: str) -> Query:
    if any(own.data.task != task for own in round_.surrogates.values()):
        needed = "numeric targets" if task == "regression" else "classes"
        raise SettingError(f"This strategy needs {needed}. Use strategy=best.")
    pool, labelled = torch.from_numpy(round_.candidates), torch.from_numpy(round_.measured)
    return Query([], pool, labelled, settings, round_.seed, task, round_)


def _on_encoded_rows(
    round_: Round, strategy: Strategy, settings: StrategySettings, count: int
) -> Picks:
    surrogate = next(iter(round_.surrogates.values()), None)

    def encode(x: np.ndarray) -> Tensor:
        return (surrogate or round_.domain).encode(x)

    known, pool = encode(round_.known), np.arange(len(round_.candidates))
    room = max(count, MOST_ENCODED // known.shape[1])
    if len(pool) > room:
        notice(f"To bound memory, the batch is chosen from {room:,} of {len(pool):,} candidates.")
        pool = np.sort(np.random.default_rng(round_.seed).permutation(pool)[:room])
    networks, task = (
        (surrogate.networks(), surrogate.data.task) if surrogate else ([], "regression")
    )
    encoded = encode(round_.candidates[pool])
    query = Query(networks, encoded, known, settings, round_.seed, task)
    rows, values = strategy.choose(query, count)
    return Picks(torch.from_numpy(pool)[rows], values)


def _by_turns(
    round_: Round, strategy: str | Strategy, settings: StrategySettings, count: int
) -> Picks:
    """Each target picks its share of the batch, with the earlier picks pending.

    Values are relative to each target's mean, so that the targets' units do not rank the batch.
    """
    rows, values = np.zeros(0, dtype=np.int64), np.zeros(0)
    for turn, (name, surrogate) in enumerate(round_.surrogates.items()):
        share = len(range(turn, count, len(round_.surrogates)))
        if not share:
            break
        free = np.setdiff1d(np.arange(len(round_.candidates)), rows)
        turn_round = replace(
            round_,
            candidates=round_.candidates[free],
            pending=np.concatenate([round_.pending, round_.candidates[rows]]),
            surrogates={name: surrogate},
        )
        picks = select_rows(turn_round, strategy, settings, share)
        rows = np.r_[rows, free[picks.rows.numpy()]]
        values = np.r_[values, picks.values.numpy() / (float(picks.values.mean()) or 1.0)]
    order = np.argsort(-values, kind="stable")
    return Picks.of(rows[order], values[order])

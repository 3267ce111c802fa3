"""The one round of choosing. Campaigns and experiments both come here."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dal.active import stopping
from dal.active.first_batch import first_batch
from dal.active.improvement import UpperBound, modelled_goals
from dal.active.query import Picks, Query, Round
from dal.active.strategies import STRATEGIES, Strategy, find_strategy
from dal.errors import SettingError
from dal.progress import notice
from dal.settings import RunSettings

FEWEST_LABELS = 5
MOST_ENCODED = 100_000_000  # floats in an encoded pool; of a larger pool, a sample is weighed


def can_learn_from(labels: np.ndarray) -> bool:
    return len(labels) >= FEWEST_LABELS and bool((labels != labels[0]).any())


def needs_network(strategy: str | Strategy) -> bool:
    """`best` goes with any surrogate."""
    strategy = find_strategy(strategy)
    return strategy.needs == "network" and strategy is not STRATEGIES["best"]


def choose_batch(
    state: Round, strategy: str | Strategy, settings: RunSettings, count: int | None
) -> Picks:
    """Positions among the candidates, best first. With `count` None, the batch sizes itself."""
    strategy = find_strategy(strategy)
    automatic = stopping.goal_batch if state.goals and state.surrogates else stopping.look_ahead
    most = min(count or automatic(len(state.known)), len(state.candidates))
    unmodelled = not state.surrogates or (state.goals and not modelled_goals(state))
    if unmodelled and strategy.needs != "inputs":
        return first_batch(state.domain, state.candidates, state.known, most, state.seed)
    rows, values = _choose(state, strategy, settings, most)
    if count is None and not state.goals:
        most = stopping.worth_taking(values.numpy(), settings.active.falloff)
    return Picks(rows[:most], values[:most])


def _choose(state: Round, strategy: Strategy, settings: RunSettings, count: int) -> Picks:
    surrogates = list(state.surrogates.values())
    if strategy is STRATEGIES["best"] and (goals := modelled_goals(state)):
        strategy = STRATEGIES["ucb" if UpperBound.suits(goals) else "improvement"]
        state = replace(state, surrogates={k: state.surrogates[k] for k in goals.targets})
    elif strategy is STRATEGIES["best"] and not any(own.networks() for own in surrogates):
        strategy = STRATEGIES["variance"]
    if strategy.needs == "posterior":
        return strategy.choose(_posterior_query(state, settings), count)
    if strategy.needs == "network" and len(surrogates) > 1:
        return _by_turns(state, strategy, settings, count)
    return _on_encoded_rows(state, strategy, settings, count)


def _posterior_query(state: Round, settings: RunSettings) -> Query:
    if any(own.data.task != "regression" for own in state.surrogates.values()):
        raise SettingError("This strategy needs numeric targets. For classes use strategy=best.")
    pool, labelled = torch.from_numpy(state.candidates), torch.from_numpy(state.measured)
    return Query([], pool, labelled, settings.strategy, state.seed, round=state)


def _on_encoded_rows(state: Round, strategy: Strategy, settings: RunSettings, count: int) -> Picks:
    surrogate = next(iter(state.surrogates.values()), None)

    def encode(x: np.ndarray) -> Tensor:
        return (surrogate or state.domain).encode(x)

    known, pool = encode(state.known), np.arange(len(state.candidates))
    room = max(count, MOST_ENCODED // known.shape[1])
    if len(pool) > room:
        notice(f"To bound memory, the batch is chosen from {room:,} of {len(pool):,} candidates.")
        pool = np.sort(np.random.default_rng(state.seed).permutation(pool)[:room])
    networks, task = (
        (surrogate.networks(), surrogate.data.task) if surrogate else ([], "regression")
    )
    encoded = encode(state.candidates[pool])
    query = Query(networks, encoded, known, settings.strategy, state.seed, task)
    rows, values = strategy.choose(query, count)
    return Picks(torch.from_numpy(pool)[rows], values)


def _by_turns(state: Round, strategy: Strategy, settings: RunSettings, count: int) -> Picks:
    """Each target picks its share of the batch, with the earlier picks pending.

    Values are relative to each target's mean, so that the targets' units do not rank the batch.
    """
    rows, values = np.zeros(0, dtype=np.int64), np.zeros(0)
    for turn, (name, surrogate) in enumerate(state.surrogates.items()):
        share = len(range(turn, count, len(state.surrogates)))
        if not share:
            break
        free = np.setdiff1d(np.arange(len(state.candidates)), rows)
        own = replace(
            state,
            candidates=state.candidates[free],
            pending=np.concatenate([state.pending, state.candidates[rows]]),
            surrogates={name: surrogate},
        )
        picks = _choose(own, strategy, settings, share)
        rows = np.r_[rows, free[picks.rows.numpy()]]
        values = np.r_[values, picks.values.numpy() / (float(picks.values.mean()) or 1.0)]
    order = np.argsort(-values, kind="stable")
    return Picks.of(rows[order], values[order])

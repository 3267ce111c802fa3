"""The one round of choosing. Campaigns and experiments both come here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from dal.active import stopping
from dal.active.first_batch import first_batch
from dal.active.query import Picks, Query
from dal.active.strategies import STRATEGIES, Strategy, find_strategy
from dal.errors import SettingError
from dal.progress import notice
from dal.settings import RunSettings
from dal.surrogates.protocol import Domain, Surrogate

if TYPE_CHECKING:
    from dal.active.objectives import Goals

FEWEST_LABELS = 5
MOST_ENCODED = 100_000_000  # floats in an encoded pool; of a larger pool, a sample is weighed


def can_learn_from(labels: np.ndarray) -> bool:
    return len(labels) >= FEWEST_LABELS and bool((labels != labels[0]).any())


@dataclass(frozen=True)
class Round:
    """All that a choice may see. Rows are `x`, and labels come only through the surrogates.

    `surrogates` are by target, and lack the targets whose labels are too few.
    """

    domain: Domain
    candidates: np.ndarray
    measured: np.ndarray
    pending: np.ndarray
    failed: np.ndarray
    surrogates: Mapping[str, Surrogate]
    seed: int
    goals: "Goals | None" = None

    @property
    def known(self) -> np.ndarray:
        """The rows that new picks keep away from."""
        return np.concatenate([self.measured, self.pending, self.failed])


def needs_network(strategy: str | Strategy) -> bool:
    """`best` goes with any surrogate."""
    strategy = find_strategy(strategy)
    return strategy.needs == "network" and strategy is not STRATEGIES["best"]


def choose_batch(
    state: Round, strategy: str | Strategy, settings: RunSettings, count: int | None
) -> Picks:
    """Positions among the candidates, best first. With `count` None, the batch sizes itself."""
    strategy = find_strategy(strategy)
    most = min(count or stopping.look_ahead(len(state.known)), len(state.candidates))
    if not state.surrogates and strategy.needs != "inputs":
        return first_batch(state.domain, state.candidates, state.known, most, state.seed)
    rows, values = _choose(state, strategy, settings, most)
    if count is None:
        most = stopping.worth_taking(values.numpy(), settings.active.falloff)
    return Picks(rows[:most], values[:most])


def _choose(state: Round, strategy: Strategy, settings: RunSettings, count: int) -> Picks:
    surrogates = list(state.surrogates.values())
    if strategy is STRATEGIES["best"] and not any(own.networks() for own in surrogates):
        strategy = STRATEGIES["variance"]
    if strategy.needs == "posterior":
        return strategy.choose(posterior_query(state, settings), count)
    if strategy.needs == "network" and len(surrogates) > 1:
        return _by_turns(state, strategy, settings, count)
    return _on_encoded_rows(state, strategy, settings, count)


def posterior_query(state: Round, settings: RunSettings) -> Query:
    """For the strategies that work on the surrogates' posteriors."""
    if any(own.data.task != "regression" for own in state.surrogates.values()):
        raise SettingError("This strategy needs numeric targets. For classes use strategy=best.")
    return Query(
        networks=[],
        pool=torch.from_numpy(state.candidates),
        labelled=torch.from_numpy(state.measured),
        settings=settings.strategy,
        seed=state.seed,
        surrogates=state.surrogates,
        goals=state.goals,
        pending=torch.from_numpy(state.pending),
        failed=torch.from_numpy(state.failed),
    )


def _on_encoded_rows(state: Round, strategy: Strategy, settings: RunSettings, count: int) -> Picks:
    surrogate = next(iter(state.surrogates.values()), None)

    def encode(x: np.ndarray) -> Tensor:
        if surrogate:
            return surrogate.encode(x)
        return torch.from_numpy(state.domain.encoder().encode(x)).to(state.domain.device)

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
    return Picks(torch.from_numpy(rows[order]), torch.from_numpy(values[order]))

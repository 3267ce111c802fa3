"""What is still to be had: a row's chance to beat the best, and the gain left in the candidates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dal.acquisition.draws import Samples
from dal.acquisition.improvement import NoisyImprovement
from dal.acquisition.protocol import CHUNK, in_chunks
from dal.acquisition.round import Round
from dal.state import State
from dal.surrogates.protocol import LEVEL


class Gain(NamedTuple):
    """The mean and the 90% quantile of a gain in the first objective's units, or NaN for both.

    Samples miss hills that no row has come near, so in `experiment=labs` the true gain exceeds that
    quantile one time in three. That is what users are told.
    """

    mean: float = np.nan
    most: float = np.nan


def _unpicked(round_: Round) -> tuple[NoisyImprovement, Samples]:
    """The acquisition function with no row pending, and its samples of the incumbents."""
    acquisition = NoisyImprovement(replace(round_, pending=round_.pending[:0]))
    return acquisition, acquisition.draws.at(acquisition.incumbents).samples()


def chance_to_beat(round_: Round, x: np.ndarray) -> np.ndarray:
    """That each row truly keeps the limits, and that no measured row is as good in every objective.

    It is NaN while any goal or limit has no model.
    """
    goals = round_.goals
    if not len(x) or round_.modelled_goals != goals:
        return np.full(len(x), np.nan)
    acquisition, rivals = _unpicked(round_)
    theirs = np.where(goals.feasible(rivals)[..., None], goals.utilities(rivals), -np.inf)
    hits = goals.utilities(round_.measured_columns)[round_.surprising_hits]  # as they were read
    chances = []
    for chunk in in_chunks(x):
        samples = acquisition.draws.at(chunk).samples()
        wins, utilities = goals.feasible(samples), goals.utilities(samples)
        for rival in [*theirs, *hits[~np.isnan(hits).any(1)]] if goals.objectives else ():
            wins &= (utilities > rival).any(-1)
        chances.append(wins.mean(1))
    return np.concatenate(chances)


def expected_gain(state: State, best: np.ndarray | None = None) -> Gain:
    """By how much the best candidate that keeps the limits beats the row `best`, (1, columns).

    By default that is the likeliest best of the measured rows. Only the first objective counts.
    """
    round_ = state.round()
    goals = replace(round_.goals, objectives=round_.goals.objectives[:1])
    if not goals.objectives or goals.on(round_.surrogates) != goals:
        return Gain()
    acquisition, _ = _unpicked(replace(round_, goals=goals))
    best = acquisition.incumbents[:1] if best is None else best
    if not len(best):
        return Gain()
    candidates = state.candidates()
    pending = round_.with_pending(best[:0], CHUNK).pending
    x = np.concatenate([best, pending, candidates.x(candidates.shortlist(acquisition, 1))])
    samples = acquisition.draws.anchor(x)
    utilities = goals.utilities(samples)[..., 0]
    gains = np.where(goals.feasible(samples), np.nan_to_num(utilities - utilities[0]), 0).max(0)
    return Gain(float(gains.clip(0).mean()), float(np.quantile(gains.clip(0), LEVEL)))

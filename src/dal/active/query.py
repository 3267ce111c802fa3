"""What a strategy is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dal.acquisition.round import Round
from dal.errors import SettingError
from dal.nets.modules import Network
from dal.settings import StrategySettings


@dataclass(frozen=True)
class Query:
    """One choice of rows. No strategy ever sees an unrevealed label.

    `pool` and `labelled` are the rows as the networks take them, and `labelled` includes pending
    and failed rows. For a strategy that needs the posterior they are `x` instead, in float64 on
    the CPU, and `round` has the surrogates and the goals.
    """

    networks: Sequence[Network]
    pool: Tensor
    labelled: Tensor
    settings: StrategySettings
    seed: int
    task: str = "regression"
    round: Round | None = None

    @property
    def committee(self) -> Sequence[Network]:
        if not self.networks:
            raise SettingError("This strategy needs a network. Give one, or choose maxmin.")
        return self.networks


Features = Callable[[Query, Tensor], Tensor]
"""Rows to their features, (rows, p). Whatever is random must follow from `query.seed` alone."""


@dataclass(frozen=True)
class Space:
    """The features of the pool and of the labelled rows, each computed if it is asked for."""

    query: Query
    features: Features

    @cached_property
    def pool(self) -> Tensor:
        return self.features(self.query, self.query.pool)

    @cached_property
    def labelled(self) -> Tensor:
        if not len(self.query.labelled):
            return self.pool[:0]
        return self.features(self.query, self.query.labelled)

    def centred(self) -> tuple[Tensor, Tensor]:
        """Both less the pool's mean, since distances by products lose digits far from the origin.

        Features that are no view of the caller's rows are moved where they lie, to spare memory.
        """
        origin = self.pool.mean(0)
        labelled = self.labelled - origin
        lent = (
            self.pool.untyped_storage().data_ptr() == self.query.pool.untyped_storage().data_ptr()
        )
        return self.pool - origin if lent else self.pool.sub_(origin), labelled


class Picks(NamedTuple):
    """Positions in the pool, best first, and what each was worth when it was picked."""

    rows: Tensor
    values: Tensor

    @classmethod
    def of(cls, rows: np.ndarray, values: np.ndarray) -> "Picks":
        return cls(torch.from_numpy(rows), torch.from_numpy(values))


Selector = Callable[[Space, int], Picks]
"""Picks that many different rows: at least one, and no more than the pool holds."""

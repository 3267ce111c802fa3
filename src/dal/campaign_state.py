"""The state of a user's campaign, whose rows come from files or data frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dal.acquisition.protocol import Candidates
from dal.acquisition.ranges import Ranges
from dal.active.strategies import Strategy, find_strategy, needs
from dal.errors import UsedUpError
from dal.features.schema import Schema
from dal.measurements.measurements import Measurements
from dal.measurements.opening import as_space, open_measurements
from dal.nets.device import pick_device
from dal.problem.space import SearchSpace
from dal.progress import notice
from dal.seeds import derive
from dal.settings import RunSettings
from dal.state import Batch, Labels, Rows, Seeds, State, choose
from dal.surrogates.fitting import check_surrogate, fit_surrogates
from dal.surrogates.protocol import Domain, Surrogate, TrainingSet
from dal.surrogates.validation import replicate_groups
from dal.tables.table import Source
from dal.words import quoted_list

SPACE_SAMPLE = 1024


@dataclass(frozen=True, eq=False, kw_only=True)
class CampaignState(State):
    """A `State` that knows where its rows came from. For a `space`, `sample` holds rows of it."""

    measurements: Measurements
    space: SearchSpace | None
    sample: pd.DataFrame | None

    @classmethod
    def open(
        cls, table: Any, more: Sequence[Source], settings: RunSettings, strategy: str | Strategy
    ) -> "CampaignState":
        """Read a table or a search space, and any further measurements."""
        check_surrogate(settings)
        folders = [Path(table).expanduser().parent] if isinstance(table, str | PathLike) else []
        strategy, space = find_strategy(strategy, folders), as_space(table)
        sample = space.sample(SPACE_SAMPLE, derive(settings.seed, "domain")) if space else None
        sources, molecules = (more, space.molecules) if space else ([table, *more], [])
        problem, measurements = open_measurements(sources, settings.dataset, sample, molecules)
        domain = _domain(measurements, space, sample, settings.device)
        rows = _rows(measurements, domain, sample)
        parts = problem, settings, strategy, domain, rows, Seeds.of(settings.seed, rows)
        return cls(*parts, measurements=measurements, space=space, sample=sample)

    def with_measurements(self, new: Measurements) -> "CampaignState":
        """The next state. It keeps the domain and each surrogate that `new` leaves as it was."""
        old = self.measurements
        same = old.inputs is new.inputs if self.sample is None else _tried(old).equals(_tried(new))
        domain = (
            self.domain if same else _domain(new, self.space, self.sample, self.settings.device)
        )
        rows = _rows(new, domain, self.sample)
        seeds = Seeds.of(self.settings.seed, rows)
        state = replace(self, measurements=new, domain=domain, rows=rows, seeds=seeds)
        kept = {k: own for k, own in self.surrogates.items() if _same(own.data, state.training[k])}
        return replace(state, surrogates=kept)

    @property
    def untried(self) -> np.ndarray:
        return super().untried if self.sample is None else self.domain.x[: len(self.sample)]

    def candidates(self) -> Candidates:
        if self.space is None:
            return super().candidates()
        round_ = self.round()
        return Ranges(self.space, self.domain.schema, round_.known, round_.pending, round_.seed)

    def next_batch(self, count: int | None) -> Batch:
        """`choose` for this state alone. Running out of rows is a notice, and then an error."""
        (batch,) = choose([self], count)
        found = len(batch.x)
        if self.space and not self.space.is_small and found < (count or 1):
            reason = "keep the constraints, and differ by enough to be told apart"
            if not found:
                raise UsedUpError(f"No new row was found that would {reason}. Widen the space.")
            notice(f"The batch is short: only {found:,} new rows were found that {reason}.")
        elif self.space and not found:
            raise UsedUpError("The search space is used up: every row was tried. Widen it.")
        elif not found:
            raise UsedUpError(
                f"No candidate is left: every row has its {quoted_list(self.problem.targets)}, or "
                "is pending or failed. Add rows with that cell empty."
            )
        elif found < (count or 0):
            notice(f"Only {found:,} untried rows are left, and then all are used up.")
        if self.space:
            self._name_replicates(batch)
        return batch

    def _name_replicates(self, batch: Batch) -> None:
        measured = self.rows.measured
        firsts = replicate_groups(np.concatenate([self.rows.x[measured], batch.x]))[len(measured) :]
        for rank, first in enumerate(firsts, start=1):
            if first < len(measured):
                place = self.measurements.place(measured[first])
                notice(f"The row of rank {rank} is a replicate, to confirm the reading on {place}.")

    def final_surrogate(self, name: str) -> Surrogate:
        """The surrogate to save. One that was fitted for a goal is refitted for accuracy."""
        data = self.training[name]
        if name in self.surrogates and not data.direction:
            return self.surrogates[name]
        network = needs(self.strategy) == "network"
        return fit_surrogates([data], self.settings, needs_network=network, final=True)[0]


def _tried(measurements: Measurements) -> pd.DataFrame:
    return measurements.inputs.iloc[np.union1d(measurements.measured, measurements.failed)]


def _domain(
    measurements: Measurements, space: SearchSpace | None, sample: pd.DataFrame | None, device: str
) -> Domain:
    """A table's rows, or a space's sample and then the rows that were tried."""
    rows, schema = measurements.inputs, measurements.schema
    if sample is not None:
        tried = _tried(measurements)
        rows = pd.concat([sample, tried], ignore_index=True) if len(tried) else sample
        schema = Schema.fit(rows, measurements.molecules)
    return Domain(schema, schema.matrix(rows), pick_device(device), space.linear if space else ())


def _rows(known: Measurements, domain: Domain, sample: pd.DataFrame | None) -> Rows:
    x = domain.x if sample is None else domain.schema.matrix(known.inputs)
    labels = {name: Labels(*known.labels(name), task) for name, task in known.tasks.items()}
    return Rows(x, labels, known.measured, known.candidates, known.pending, known.failed)


def _same(first: TrainingSet, second: TrainingSet) -> bool:
    alike = first.domain is second.domain and np.array_equal(first.labels, second.labels)
    return alike and first.task == second.task and np.array_equal(first.x, second.x, equal_nan=True)

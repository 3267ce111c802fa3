"""From a campaign's measurements to its training sets, surrogates and next round."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from dal.active.query import Round
from dal.active.round import FEWEST_LABELS, can_learn_from, needs_network
from dal.campaign.measurements import Measurements
from dal.campaign.setup import Setup
from dal.errors import DataError
from dal.features.schema import Schema
from dal.nets.device import pick_device
from dal.progress import notice
from dal.seeds import derive
from dal.surrogates.fitting import fit_surrogates
from dal.surrogates.outliers import wild_label
from dal.surrogates.protocol import Domain, Surrogate, TrainingSet


def _domain(setup: Setup, measurements: Measurements) -> Domain:
    rows, schema = measurements.inputs, measurements.schema
    if setup.sample is not None:
        tried = rows.iloc[np.union1d(measurements.measured, measurements.failed)]
        rows = pd.concat([setup.sample, tried], ignore_index=True) if len(tried) else setup.sample
        schema = Schema.fit(rows, measurements.molecules)
    return Domain(schema, schema.matrix(rows), pick_device(setup.settings.device))


@dataclass(eq=False)
class Learning:
    """`x` has every row of the measurements. `rows` are each target's positions in it."""

    setup: Setup
    measurements: Measurements
    domain: Domain
    x: np.ndarray
    rows: dict[str, np.ndarray] = field(default_factory=dict)
    sets: dict[str, TrainingSet] = field(default_factory=dict)
    fitted: dict[str, Surrogate] = field(default_factory=dict)

    @classmethod
    def of(cls, setup: Setup, measurements: Measurements, before: "Learning | None") -> "Learning":
        """It takes over from `before` whatever the new measurements leave as it was."""
        if before and before.measurements is measurements:
            return before
        old, domain = before.measurements if before else None, None
        if before and old and setup.sample is None:
            domain = before.domain if old.inputs is measurements.inputs else None
        elif before and old:
            kinds = ("measured", "failed")
            same = all(np.array_equal(getattr(old, k), getattr(measurements, k)) for k in kinds)
            domain = before.domain if same else None
        domain = domain or _domain(setup, measurements)
        x = domain.x if setup.sample is None else domain.schema.matrix(measurements.inputs)
        learning = cls(setup, measurements, domain, x)
        for name in measurements.results:
            learning._add_set(name)
            if before and name in before.fitted and _same(before.sets[name], learning.sets[name]):
                learning.fitted[name] = before.fitted[name]
        return learning

    def _add_set(self, name: str) -> None:
        (rows, labels), task = self.measurements.labels(name), self.measurements.tasks[name]
        if task == "regression" and (wild := wild_label(labels)) is not None:
            self._tell_of_slip(name, rows[wild], "lies far beyond all the others")
            rows, labels = np.delete(rows, wild), np.delete(labels, wild)
        seed, sense = derive(self.setup.settings.seed, "fit"), self.setup.goals.sense(name)
        self.rows[name] = rows
        self.sets[name] = TrainingSet(self.domain, self.x[rows], labels, task, seed, sense)

    def place(self, row: int) -> str:
        """Where this row's results stand."""
        origin = self.measurements.origin.iloc[row]
        return f"line {origin['line']} of {origin['file']}"

    def _tell_of_slip(self, name: str, row: int, fault: str) -> None:
        value = self.measurements.results[name].iloc[row]
        notice(
            f"The {name!r} of {value:g} on {self.place(row)} {fault}, and is left out of the "
            "model. Check it, or measure that row again."
        )

    def _fit(self, names: list[str], *, final: bool = False) -> dict[str, Surrogate]:
        surrogates = fit_surrogates(
            [self.sets[name] for name in names],
            self.setup.settings,
            needs_network=needs_network(self.setup.strategy),
            final=final,
        )
        for name, surrogate in zip(names, surrogates, strict=True):
            if (slip := getattr(surrogate, "slip", None)) is not None:
                self._tell_of_slip(name, self.rows[name][slip], "contradicts the rows around it")
        return dict(zip(names, surrogates, strict=True))

    def final_surrogate(self, name: str) -> Surrogate:
        """The one to save."""
        if self.sets[name].sense:
            return self._fit([name], final=True)[name]
        if name not in self.fitted:
            self.fitted |= self._fit([name])
        return self.fitted[name]

    @cached_property
    def surrogates(self) -> dict[str, Surrogate]:
        names = [name for name, data in self.sets.items() if can_learn_from(data.labels)]
        self.fitted |= self._fit([name for name in names if name not in self.fitted])
        return {name: self.fitted[name] for name in names}

    def require_a_model(self) -> None:
        if not self.surrogates:
            raise DataError(
                f"A model needs {FEWEST_LABELS} labels that are not all equal. Label more rows."
            )

    @cached_property
    def candidates(self) -> np.ndarray:
        """As `x`: a table's, or the sample of a search space."""
        if self.setup.sample is not None:
            return self.domain.x[: len(self.setup.sample)]
        return self.x[self.measurements.candidates]

    def round(self) -> Round:
        known = [self.x[getattr(self.measurements, k)] for k in ("measured", "pending", "failed")]
        seed = derive(self.setup.settings.seed, sum(map(len, known)))
        measured, pending, failed = known
        goals = self.setup.goals or None
        return Round(
            self.domain, self.candidates, measured, pending, failed, self.surrogates, seed, goals
        )


def _same(first: TrainingSet, second: TrainingSet) -> bool:
    alike = first.domain is second.domain and np.array_equal(first.labels, second.labels)
    return alike and np.array_equal(first.x, second.x, equal_nan=True)

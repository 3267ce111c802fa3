"""The state of a user's campaign, whose rows come from files or data frames."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dal.acquisition.protocol import Candidates
from dal.acquisition.ranges import Ranges
from dal.active.strategies import Strategy, find_strategy, needs
from dal.errors import DataError, SettingError, UsedUpError
from dal.features.described import described, periods_of, read_descriptors, texts_among
from dal.features.schema import Schema
from dal.measurements.costs import space_costs, table_costs
from dal.measurements.curves import at_points
from dal.measurements.earlier import find_given, in_words
from dal.measurements.measurements import FAILED, Measurements
from dal.measurements.opening import open_measurements
from dal.nets.device import device_for
from dal.problem.campaign_file import Sources
from dal.problem.coding import Coding
from dal.problem.given import Given
from dal.problem.problem import Problem
from dal.problem.space import SearchSpace
from dal.problem.space_inputs import tidy
from dal.problem.stated_space import at_true_fidelity
from dal.progress import notice
from dal.seeds import derive
from dal.state import Batch, Labels, Rows, Seeds, State, choose
from dal.surrogates.curves import CurveModel
from dal.surrogates.fitting import check_surrogate, fit_surrogates
from dal.surrogates.protocol import FEWEST_LABELS, Domain, Surrogate
from dal.surrogates.validation import replicate_groups
from dal.tables.curves import read_measured
from dal.tables.table import Table
from dal.words import quoted_list

SPACE_SAMPLE = 1024
MOST_FROM_SPACE = 10_000


@dataclass(frozen=True, eq=False)
class Setup:
    """What stays the same while measurements come in. For a `space`, `sample` holds rows of it.

    `measured_curve` is the one to calibrate against, if any.
    """

    problem: Problem
    space: SearchSpace | None
    sample: pd.DataFrame | None
    descriptors: Mapping[str, Table]
    device: str
    measured_curve: pd.Series | None

    def domain(self, known: Measurements) -> Domain:
        """A table's rows, or a space's sample and then the rows that were tried."""
        rows, space = known.inputs, self.space
        if self.sample is not None:
            tried = _tried(known)
            rows = pd.concat([self.sample, tried], ignore_index=True) if len(tried) else self.sample
        stated = self.problem.stated
        periods = periods_of(stated) | (space.periods if space else {})
        plain = Schema.fit(rows, known.molecules, texts_among(rows, stated))
        schema = described(plain, rows, stated, self.descriptors, periods)
        device = device_for(self.device, labels=len(known.measured), rows=len(rows))
        domain = Domain(schema, schema.matrix(rows), device)
        cost = self.problem.run_cost
        if not space:
            return replace(
                domain, computed={cost: table_costs(known, cost, domain.x)} if cost else {}
            )
        names = [*space.scope.computed, *self.problem.known]
        computed = {name: Coding(space, schema).function(name) for name in names}
        if cost:
            computed[cost] = space_costs(space, schema, cost, domain.x)
        return replace(domain, linear=space.linear, computed=computed)

    def curve_to_match(self, known: Measurements) -> np.ndarray | None:
        """At the points that the runs have, once any has."""
        for name in self.problem.curves.measured:
            if self.measured_curve is not None and len(points := known.curves.get(name, ())):
                return at_points(self.measured_curve, list(points), name)
        return None

    def rows(self, known: Measurements, domain: Domain) -> Rows:
        x = domain.x if self.sample is None else domain.schema.matrix(known.inputs)
        labels = {
            name: Labels(*known.labels(name), task, *known.qualifiers_of(name))
            for name, task in known.tasks.items()
            if name not in self.problem.curves.names
        }
        for text, test in self.problem.goals.tests.items():
            outcomes = test(known.results[test.column]).dropna()
            labels[text] = Labels(outcomes.index.to_numpy(), outcomes.to_numpy())
        rows = Rows(x, labels, known.measured, known.candidates, known.pending, known.failed)
        rows = replace(rows, curves=known.curves)
        if known.table:  # its rows that had no result stay the candidates when batches bring one
            own = x[: len(known.table.sheet.cells)]
            done = np.isin(np.arange(len(x)), known.measured) | (known.states == FAILED)
            candidates = own[~(done & (known.sources == 0))[: len(own)]]
        else:
            own = candidates = domain.x[: None if self.sample is None else len(self.sample)]
        given = find_given(self.problem, domain.schema, candidates, x[known.measured], own)
        return rows.within(given, self.problem, domain)


@dataclass(frozen=True, eq=False, kw_only=True)
class CampaignState(State):
    """A `State` that knows where its rows came from."""

    measurements: Measurements
    setup: Setup

    @classmethod
    def open(cls, sources: Sources, strategy: str | Strategy) -> "CampaignState":
        """Read a table or a search space, and any further measurements."""
        settings = sources.settings
        check_surrogate(settings)
        strategy = find_strategy(strategy, sources.folders)
        problem, space, known = open_measurements(
            sources.candidates, sources.more, settings.dataset
        )
        sample = _sample(space, problem, derive(settings.seed, "domain")) if space else None
        curves = [read_measured(*own, settings.dataset) for own in problem.curves.measured.items()]
        descriptors = read_descriptors(settings.dataset)
        setup = Setup(
            problem, space, sample, descriptors, settings.device, next(iter(curves), None)
        )
        domain = setup.domain(known)
        rows = setup.rows(known, domain)
        parts = problem, settings, strategy, domain, rows, Seeds.of(settings.seed, rows)
        curve = setup.curve_to_match(known)
        return cls(*parts, measured_curve=curve, measurements=known, setup=setup)._announced(
            Given()
        )

    def _announced(self, before: Given) -> "CampaignState":
        """Itself, after a notice if it has newly taken an input as given."""
        given = self.rows.given
        is_new = given.columns not in ((), (given.fidelity,), before.columns)
        if is_new and not self.problem.given:
            notice(
                f"All candidates have {in_words(given, self.domain.schema)}, so that is taken as "
                "given, and rows with other values as earlier campaigns. They are learned from, "
                "but none of them is named best. To count all rows alike, add --given none."
            )
        return self

    @property
    def space(self) -> SearchSpace | None:
        return self.setup.space

    def with_measurements(self, new: Measurements, *, rescale: bool = True) -> "CampaignState":
        """The next state. It keeps the domain and each surrogate that `new` leaves as it was.

        Unless it is to `rescale` the inputs, a space keeps its domain whatever was tried.
        """
        old = self.measurements
        if self.space:
            same = not rescale or _tried(old).equals(_tried(new))
        else:
            same = old.inputs is new.inputs
        domain = self.domain if same else self.setup.domain(new)
        rows = self.setup.rows(new, domain)
        seeds = Seeds.of(self.settings.seed, rows)
        state = replace(self, measurements=new, domain=domain, rows=rows, seeds=seeds)
        state = replace(state, measured_curve=self.setup.curve_to_match(new))
        kept = {k: own for k, own in self.surrogates.items() if own.data.equals(state.training[k])}
        return replace(state, surrogates=kept)._announced(self.rows.given)

    @property
    def untried(self) -> np.ndarray:
        sample = self.setup.sample
        if sample is None:
            return super().untried
        return self.rows.given.at_true_fidelity(self.domain.x[: len(sample)])

    @property
    def goal_columns(self) -> pd.DataFrame:
        """Every row's results, and the known columns that the goals name."""
        known = self.domain.known(self.problem.goals.inputs, self.rows.x)
        return self.problem.goals.with_tests(self.measurements.results).assign(**known)

    def as_written(
        self, rows: np.ndarray | pd.DataFrame, x: np.ndarray
    ) -> np.ndarray | pd.DataFrame:
        """Chosen rows as a batch shows them. Those of a space get its computed columns."""
        if not (self.space and isinstance(rows, pd.DataFrame)):
            return rows
        computed = self.domain.known(self.space.scope.computed, x)
        return self.space.as_written(rows).assign(**{k: tidy(v, 6) for k, v in computed.items()})

    def check_shared(self, count: int) -> None:
        """Refuse a batch for which too few of a table's candidates share their values."""
        for name, most in self.problem.shared.items():
            cells = self.rows.x[self.rows.untried, self.domain.schema.names.index(name)]
            room = np.sort(np.unique(cells, return_counts=True)[1])[-most:].sum()
            if room < min(count, len(cells)):
                values = "one value" if most == 1 else f"{most} values"
                raise SettingError(
                    f"No more than {room:,} of the candidates have {values} of {name!r}, so a "
                    f"batch of {count:,} cannot share it. Ask for {room:,} rows, or add candidates."
                )

    def candidates(self, *, cheap_too: bool = False) -> Candidates:
        if self.space is None:
            return super().candidates(cheap_too=cheap_too)
        round_ = self.round()
        space = self.space if cheap_too else at_true_fidelity(self.space, self.problem)
        return Ranges(space, self.domain.schema, round_.known, round_.pending, round_.seed)

    def next_batch(self, count: int | None) -> Batch:
        """`choose` for this state alone. Running out of rows is a notice, and then an error."""
        if self.space and (count or 0) > MOST_FROM_SPACE:
            raise SettingError(
                f"A batch from a space has at most {MOST_FROM_SPACE:,} rows. Ask for fewer."
            )
        (batch,) = choose([self], count)
        found = len(batch.x)
        if self.space and not self.space.is_small and found < (count or 1):
            reason = "keep the constraints, and differ by enough to be told apart"
            if not found:
                raise UsedUpError(f"No new row was found that would {reason}. Widen the space.")
            notice(f"The batch is short: only {found:,} new rows were found that {reason}.")
        elif self.space and not found:
            raise UsedUpError("The search space is used up: every row was tried. Widen it.")
        elif not found and len(self.measurements.candidates):
            raise UsedUpError(
                f"No untried row has the given values, and keeps the limits that are known "
                f"beforehand. {len(self.measurements.candidates):,} others are left."
            )
        elif not found:
            raise UsedUpError(
                f"No candidate is left: every row has its {quoted_list(self.problem.results)}, or "
                "is pending or failed. Add rows with that cell empty."
            )
        elif found < (count or 0):
            ending = "with the shared values" if self.problem.shared else "and then all are used up"
            notice(f"Only {found:,} untried rows are left, {ending}.")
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
        """The surrogate to save. One that was fitted for a goal is refitted for accuracy, and a
        given input becomes an ordinary one."""
        if name in self.surrogates and not (self.training[name].in_goals or self.rows.given):
            return self.surrogates[name]
        data = replace(self.training[name], given=Given())
        if self.training[name].is_current.sum() < FEWEST_LABELS <= len(data):
            campaign = in_words(self.rows.given, self.domain.schema)
            notice(f"Hardly any {name!r} was measured at {campaign}. Do not trust the model there.")
        network = needs(self.strategy) == "network"
        return fit_surrogates([data], self.settings, needs_network=network, final=True)[0]

    def final_curve(self, name: str) -> CurveModel:
        """As `final_surrogate`, for a curve."""
        plain = replace(self, rows=replace(self.rows, given=Given())) if self.rows.given else self
        if name not in plain.curves:
            raise DataError(
                f"A model of {name} needs {FEWEST_LABELS} curves that are not all equal."
            )
        return plain.curves[name]


def _sample(space: SearchSpace, problem: Problem, seed: int) -> pd.DataFrame:
    """Some of its rows are at the true fidelity, which may be one end of a range."""
    sample = space.sample(SPACE_SAMPLE, seed)
    if not problem.fidelity:
        return sample
    return pd.concat([sample, at_true_fidelity(space, problem).sample(16, seed)], ignore_index=True)


def _tried(measurements: Measurements) -> pd.DataFrame:
    return measurements.inputs.iloc[np.union1d(measurements.measured, measurements.failed)]

"""Goals: the objectives to optimise, and the limits that a row's results must keep."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from dal.features.categories import as_names
from dal.problem.parser import Formula
from dal.tables.levels import loose_key

Results = Mapping[str, np.ndarray]  # by column: values of any one shape, NaN where there is none


@dataclass(frozen=True)
class Objective:
    """A column or formula to maximise, to minimise, or to bring near to `value`."""

    target: str
    kind: Literal["maximize", "minimize", "match"]
    value: float = 0.0

    def utility(self, results: np.ndarray) -> np.ndarray:
        """The results on a scale where higher is better."""
        if self.kind == "match":
            return -np.abs(results - self.value)
        return results if self.kind == "maximize" else -results

    def __str__(self) -> str:
        if self.kind == "match":
            return f"match {self.target} = {self.value:g}"
        return f"{self.kind} {self.target}"


@dataclass(frozen=True)
class Limit:
    """The interval in which a column or formula must lie. An open end excludes its bound."""

    target: str
    low: float = -math.inf
    high: float = math.inf
    open_low: bool = False
    open_high: bool = False
    is_test: bool = False

    def holds(self, results: np.ndarray) -> np.ndarray:
        """False for NaN."""
        above = results > self.low if self.open_low else results >= self.low
        below = results < self.high if self.open_high else results <= self.high
        return above & below

    def excess(self, results: np.ndarray) -> np.ndarray:
        """The distance from the interval: 0 inside it."""
        return np.abs(results - np.clip(results, self.low, self.high))

    def __str__(self) -> str:
        if self.is_test:
            return self.target
        if self.high == math.inf:
            return f"{self.target} {'>' if self.open_low else '>='} {self.low:g}"
        upper = f"{self.target} {'<' if self.open_high else '<='} {self.high:g}"
        if self.low == -math.inf:
            return upper
        return f"{self.low:g} {'<' if self.open_low else '<='} {upper}"


@dataclass(frozen=True)
class ClassTest:
    """That a result is among some classes, or `negated`, that it is not."""

    column: str
    classes: tuple[str, ...]
    negated: bool = False

    def __call__(self, labels: pd.Series) -> pd.Series:
        """1 or 0, and NaN where there is no label."""
        keys = as_names(labels).map(loose_key, na_action="ignore")
        holds = keys.isin(list(map(loose_key, self.classes))) != self.negated
        return holds.astype(float).where(labels.notna())


@dataclass(frozen=True)
class Goals:
    """What makes a row good. A target has at most one objective and one limit.

    Without objectives, every row that keeps the limits is as good as any other. With neither,
    the goals are false.

    Attributes:
        formulas: The objectives' and limits' targets that are computed from columns.
        inputs: The columns that they name which are known for every row, and never modelled.
        tests: The targets that test a class. Each is modelled as a result of its own, 1 or 0.
    """

    objectives: tuple[Objective, ...] = ()
    limits: tuple[Limit, ...] = ()
    formulas: Mapping[str, Formula] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    tests: Mapping[str, ClassTest] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.objectives or self.limits)

    def __str__(self) -> str:
        return ", ".join([*map(str, self.objectives), *(f"require {one}" for one in self.limits)])

    @property
    def quantities(self) -> list[str]:
        """The columns and formulas that the goals are about, the objectives' first."""
        names = [one.target for one in self.objectives] + [one.target for one in self.limits]
        return list(dict.fromkeys(names))

    def results_in(self, quantity: str) -> list[str]:
        """The results that must be measured to know this column or formula."""
        names = self.formulas[quantity].names if quantity in self.formulas else [quantity]
        return [name for name in names if name not in self.inputs]

    @property
    def targets(self) -> list[str]:
        """The results that the goals depend on, the objectives' first."""
        return list(dict.fromkeys(name for one in self.quantities for name in self.results_in(one)))

    @property
    def columns(self) -> list[str]:
        """The results that the user measures for them: `targets`, with a test's column for it."""
        return [self.tests[name].column if name in self.tests else name for name in self.targets]

    def with_tests(self, results: pd.DataFrame) -> pd.DataFrame:
        return results.assign(**{k: test(results[test.column]) for k, test in self.tests.items()})

    @property
    def has_uncertain_limit(self) -> bool:
        return any(self.results_in(one.target) for one in self.limits)

    def sense(self, target: str) -> int:
        """The direction of optimisation: 1 to maximise, -1 to minimise, and otherwise 0."""
        kinds = {one.target: one.kind for one in self.objectives}
        return {"maximize": 1, "minimize": -1}.get(kinds.get(target, ""), 0)

    def renamed(self, spelt: Callable[[str], str]) -> "Goals":
        """With each column spelt as the user's file has it."""

        def name(text: str) -> str:
            return text if text in self.formulas or text in self.tests else spelt(text)

        return Goals(
            tuple(replace(one, target=name(one.target)) for one in self.objectives),
            tuple(replace(one, target=name(one.target)) for one in self.limits),
            {
                k: replace(one, names=tuple(map(spelt, one.names)))
                for k, one in self.formulas.items()
            },
            tuple(map(spelt, self.inputs)),
            {k: replace(one, column=spelt(one.column)) for k, one in self.tests.items()},
        )

    def on(self, results: Collection[str]) -> "Goals":
        """The goals that depend on these results alone."""
        known = [one for one in self.quantities if set(self.results_in(one)) <= set(results)]
        objectives = tuple(one for one in self.objectives if one.target in known)
        limits = tuple(one for one in self.limits if one.target in known)
        return replace(self, objectives=objectives, limits=limits)

    def values(self, quantity: str, columns: Results) -> np.ndarray:
        """A column as it is, or a formula of the columns."""
        formula = self.formulas.get(quantity)
        return formula(columns) if formula else np.asarray(columns[quantity], float)

    def _shape(self, columns: Results) -> tuple[int, ...]:
        return np.shape(columns[[*self.targets, *self.inputs][0]])

    def utilities(self, columns: Results) -> np.ndarray:
        """Shape (..., objectives) for columns of shape (...). Higher is better."""
        utilities = np.empty((len(self.objectives), *self._shape(columns)))
        for index, objective in enumerate(self.objectives):
            utilities[index] = objective.utility(self.values(objective.target, columns))
        return np.moveaxis(utilities, 0, -1)

    def feasible(self, columns: Results) -> np.ndarray:
        """Whether all limits are kept, in the shape of the columns."""
        feasible = np.ones(self._shape(columns), dtype=bool)
        for limit in self.limits:
            feasible &= limit.holds(self.values(limit.target, columns))
        return feasible

    def breaks_a_limit(self, readings: Results) -> np.ndarray:
        """Whether a reading lies outside its limit. An empty one does not, nor is it `feasible`."""
        broken = np.zeros(self._shape(readings), dtype=bool)
        for limit in self.limits:
            values = self.values(limit.target, readings)
            broken |= ~limit.holds(values) & ~np.isnan(values)
        return broken

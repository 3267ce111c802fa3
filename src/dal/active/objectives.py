"""Goals: the objectives to optimise, and the limits that a row's results must keep."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

Results = Mapping[str, np.ndarray]  # by target, one value for each row; NaN where there is none


@dataclass(frozen=True)
class Objective:
    """One target to maximise, to minimise, or to bring near to `value`."""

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
    """The interval in which a target must lie. An open end excludes its bound."""

    target: str
    low: float = -math.inf
    high: float = math.inf
    open_low: bool = False
    open_high: bool = False

    def holds(self, results: np.ndarray) -> np.ndarray:
        """False for NaN."""
        above = results > self.low if self.open_low else results >= self.low
        below = results < self.high if self.open_high else results <= self.high
        return above & below

    def excess(self, results: np.ndarray) -> np.ndarray:
        """The distance from the interval: 0 inside it."""
        return np.abs(results - np.clip(results, self.low, self.high))

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{self.target} {'>' if self.open_low else '>='} {self.low:g}"
        upper = f"{self.target} {'<' if self.open_high else '<='} {self.high:g}"
        if self.low == -math.inf:
            return upper
        return f"{self.low:g} {'<' if self.open_low else '<='} {upper}"


@dataclass(frozen=True)
class Goals:
    """What makes a row good. A target has at most one objective and one limit.

    Without objectives, every row that keeps the limits is as good as any other. With neither,
    the goals are false.
    """

    objectives: tuple[Objective, ...] = ()
    limits: tuple[Limit, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.objectives or self.limits)

    def __str__(self) -> str:
        return ", ".join([*map(str, self.objectives), *(f"require {one}" for one in self.limits)])

    @property
    def targets(self) -> list[str]:
        """The columns that the goals name, the objectives' first."""
        names = [one.target for one in self.objectives] + [one.target for one in self.limits]
        return list(dict.fromkeys(names))

    def sense(self, target: str) -> int:
        """1 if the target is maximised, -1 if it is minimised, and otherwise 0."""
        kinds = {one.target: one.kind for one in self.objectives}
        return {"maximize": 1, "minimize": -1}.get(kinds.get(target, ""), 0)

    def renamed(self, names: Mapping[str, str]) -> "Goals":
        """With each target spelt as `names` has it, such as in the way of the user's file."""
        return Goals(
            tuple(replace(o, target=names.get(o.target, o.target)) for o in self.objectives),
            tuple(replace(o, target=names.get(o.target, o.target)) for o in self.limits),
        )

    def first(self) -> "Goals":
        """The first objective alone, with all limits."""
        return Goals(self.objectives[:1], self.limits)

    def utilities(self, results: Results) -> np.ndarray:
        """Shape (rows, objectives); higher is better."""
        utilities = np.empty((len(results[self.targets[0]]), len(self.objectives)))
        for index, objective in enumerate(self.objectives):
            utilities[:, index] = objective.utility(np.asarray(results[objective.target], float))
        return utilities

    def feasible(self, results: Results) -> np.ndarray:
        """Whether each row keeps all limits, (rows,)."""
        feasible = np.ones(len(results[self.targets[0]]), dtype=bool)
        for limit in self.limits:
            feasible &= limit.holds(np.asarray(results[limit.target], float))
        return feasible

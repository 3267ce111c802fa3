"""A search space: ranges and lists in place of a table of candidates."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dal.errors import SettingError
from dal.problem.conditions import Condition, Linear, Nonlinear, any_of, leaves
from dal.problem.parser import Scope, parse_constraint
from dal.problem.region import DIGITS, MOST_DIGITS, Region
from dal.problem.space_file import read_campaign_file, space_in
from dal.problem.space_inputs import Choice, Input, Levels, Range, mistake, read_input
from dal.tables.sheet import fold

MAX_INPUTS = 200
MAX_CONSTRAINTS = 100
MAX_COMPUTED = 20
MAX_COMPARISONS = 500
DRAWS = 1024
ROUNDS = 8
MOST_LISTED = 20_000  # a space of no more rows is checked row by row where draws find too few


class SearchSpace:
    """The rows that a campaign may suggest, described by their ranges. No grid is ever built.

    Args:
        inputs: For each input's name, one of: a range `{"min": 20, "max": 90}`, which may also
            have a `"step"`, `"log": True` or `"periodic": True`; a list of numbers or of texts,
            bare or as `{"values": [...]}`; molecules, as `{"smiles": [...]}`; or one fixed value.
            With `"only_if": CONDITION` an input is empty unless the condition holds.
        constraints: Texts of arithmetic and logic on the inputs, which every row satisfies. They
            are parsed, never executed. A name that is not one word goes in backticks.
        computed: Formulas of the inputs by name, such as a cost, for goals and constraints to use.

    Raises:
        SettingError: For a mistake in either, or if no row satisfies the constraints.

    >>> parts = {"oil": {"min": 0, "max": 100, "step": 5}, "water": {"min": 0, "max": 100}}
    >>> space = dal.SearchSpace(parts, ["oil + water == 100", "oil <= 40"])
    >>> sorted(space.sample(100)["water"])
    [60.0, 65.0, 70.0, 75.0, 80.0, 85.0, 90.0, 95.0, 100.0]
    """

    def __init__(
        self,
        inputs: Mapping[str, Any],
        constraints: Iterable[str] | str = (),
        computed: Mapping[str, str] | None = None,
    ) -> None:
        self.inputs, self.constraints = _inputs(inputs), _constraint_texts(constraints)
        self._stated = inputs, computed
        self.scope = scope = _scope(self.inputs, list(inputs.values()), computed or {})
        self._switches = {column: own for column, own in scope.switches.items() if own}
        self._conditions: list[Condition] = []
        comparisons = 0
        for text in self.constraints:
            self._conditions.append(parse_constraint(text, scope))
            comparisons += sum(1 for _ in leaves(self._conditions[-1]))
            if comparisons > MAX_COMPARISONS:
                raise mistake(
                    text, f"A space has at most {MAX_COMPARISONS} comparisons. Simplify them."
                )
        self._explore()
        if self.is_empty:
            raise self._conflict()

    def _region(self, conditions: Sequence[Condition]) -> Region:
        """An amount from 0 is held there while it is off, so that a mixture can be solved for."""
        resting = [
            any_of([switch, Linear(np.eye(len(self.inputs))[column], "==", 0.0)])
            for column, switch in self._switches.items()
            if isinstance(self.inputs[column], Range) and self.inputs[column].low == 0
        ]
        return Region(self.inputs, [*conditions, *resting], self._switches)

    def _explore(self, rounds: int = ROUNDS) -> None:
        self.region = self._region(self._conditions)
        self._witnesses = _some_points(self.region, rounds)

    @property
    def is_empty(self) -> bool:
        return not len(self._witnesses)

    def extended(self, inputs: Mapping[str, Any], constraints: Sequence[str]) -> "SearchSpace":
        """With these further inputs and constraints."""
        described, computed = self._stated
        return SearchSpace({**described, **inputs}, [*self.constraints, *constraints], computed)

    def narrowed(self, column: int, values: Iterable[float]) -> "SearchSpace":
        """With only these of the points' values for one input. That may leave it empty."""
        narrow, own, kept = copy(self), self.inputs[column], tuple(sorted(values))
        narrow.inputs = list(self.inputs)
        narrow.inputs[column] = (
            replace(own, values=kept) if isinstance(own, Levels) else Choice(own.name, kept)
        )
        narrow._explore(rounds=2)
        return narrow

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "SearchSpace":
        """The space in a YAML file that has `inputs` and, if wanted, `constraints` and `computed`.

        >>> with open("space.yaml", "w") as file:
        ...     print("inputs: {rate: {min: 1e-5, max: 0.1, log: true}, dry: [yes, no]}", file=file)
        >>> dal.SearchSpace.read("space.yaml")
        SearchSpace(rate, dry; 0 constraints)
        """
        path = Path(path).expanduser()
        return cls(*space_in(read_campaign_file(path), path))

    def __repr__(self) -> str:
        return f"SearchSpace({', '.join(self.names)}; {len(self.constraints)} constraints)"

    @property
    def names(self) -> list[str]:
        return [own.name for own in self.inputs]

    @property
    def molecules(self) -> list[str]:
        """The names of the inputs that are lists of SMILES."""
        return [own.name for own in self.inputs if isinstance(own, Levels) and own.molecules]

    @property
    def linear(self) -> tuple[str, ...]:
        """The names of the inputs that are ranges, but not over a logarithm."""
        return tuple(own.name for own in self.inputs if isinstance(own, Range) and not own.log)

    @property
    def periods(self) -> dict[str, float]:
        return {
            own.name: own.period for own in self.inputs if isinstance(own, Range) and own.period
        }

    @property
    def is_small(self) -> bool:
        """Whether it has so few rows that a sample which comes out short holds them all."""
        return _size(self.region) <= MOST_LISTED

    def sample(self, count: int, seed: int = 0) -> pd.DataFrame:
        """`count` different feasible rows that fill the space, or all if it has no more.

        Numbers are floats, lists of texts are categories, and SMILES are canonical.

        >>> len(dal.SearchSpace({"heat": {"min": 20, "max": 90}}).sample(8))
        8
        """
        return self.frame(self.points(count, seed))

    def points(self, count: int, seed: int) -> np.ndarray:
        """`sample` as points, (rows, inputs): Sobol points, repaired to fit the constraints."""
        import torch

        region, random = self.region, np.random.default_rng(seed)
        if _size(region) <= count:
            return random.permutation(_every_point(region))
        sobol = torch.quasirandom.SobolEngine(len(self.inputs), True, int(random.integers(2**31)))
        found, digits = np.zeros((0, len(self.inputs))), DIGITS
        for _ in range(ROUNDS):
            shares = sobol.draw(max(count, DRAWS), dtype=torch.float64).numpy()
            drawn = _feasible(region, shares, random, digits)
            before, found = len(found), distinct(np.concatenate([found, drawn]))
            if len(found) >= count:
                return found[:count]
            if len(found) - before < len(drawn) / 2:  # the rounding makes copies
                digits = min(digits + 1, MOST_DIGITS)
        rest = _every_point(region) if _size(region) <= MOST_LISTED else self._witnesses
        return distinct(np.concatenate([found, random.permutation(rest)]))[:count]

    def frame(self, points: np.ndarray) -> pd.DataFrame:
        columns = {}
        cells = np.where(self.region.is_off(points), np.nan, points)
        for own, values in zip(self.inputs, cells.T, strict=True):
            if isinstance(own, Levels):
                values = pd.Categorical.from_codes(np.fmax(values, -1).astype(int), list(own.texts))
            columns[own.name] = values
        return pd.DataFrame(columns)

    def as_written(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of the space as its author would write them: levels as given, and whole numbers."""
        columns = {}
        for own in self.inputs:
            column = rows[own.name]
            if isinstance(own, Levels):
                given = dict(zip(own.texts, own.given, strict=True))
                column = pd.Series([given.get(text) for text in column], rows.index)
            whole = "Int64" if column.isna().any() else "int64"
            columns[own.name] = column.astype(whole) if own.whole else column
        return pd.DataFrame(columns)

    def _conflict(self) -> SettingError:
        """Names a set of constraints of which none can be left out, found by halving."""
        conditions = self._conditions
        kept, block = list(range(len(conditions))), len(conditions)
        while block > 1:
            block = -(-block // 2)
            for left_out in [kept[start : start + block] for start in range(0, len(kept), block)]:
                rest = [index for index in kept if index not in left_out]
                region = self._region([conditions[index] for index in rest])
                if not len(_some_points(region, 1, DRAWS // 4)):
                    kept = rest
        lines = "".join(
            f"\n  {mistake(self.constraints[index], self.constraints[index])}" for index in kept
        )
        cure = "Loosen one, or widen the inputs' ranges and steps."
        if any(isinstance(own, Nonlinear) for index in kept for own in leaves(conditions[index])):
            cure += " A nonlinear condition is only tried at random: write it as a linear one."
        what = "these constraints together" if len(kept) > 1 else "this constraint"
        return SettingError(f"No row was found that satisfies {what}:{lines}\n{cure}")


def distinct(points: np.ndarray) -> np.ndarray:
    """In the order of their first appearance."""
    return points[~pd.DataFrame(points).duplicated().to_numpy()]


def _inputs(descriptions: Mapping[str, Any]) -> list[Input]:
    if not isinstance(descriptions, Mapping) or not 0 < len(descriptions) <= MAX_INPUTS:
        raise SettingError(
            f"A space takes from 1 to {MAX_INPUTS} inputs by name, such as "
            "{'heat': {'min': 20, 'max': 90}}."
        )
    inputs, seen = [], set()
    for name, description in descriptions.items():
        if not isinstance(name, str) or not name.strip():
            raise mistake(name, f"An input is named {name!r}. Give it a text as its name.")
        if name.strip().casefold() in seen:
            raise mistake(name, f"Two inputs are named {name!r}, but for case. Rename one.")
        seen.add(name.strip().casefold())
        inputs.append(replace(read_input(name, description), name=str(name)))
    return inputs


def _scope(inputs: list[Input], descriptions: list[Any], computed: Any) -> Scope:
    conditions = {
        column: own["only_if"]
        for column, own in enumerate(descriptions)
        if isinstance(own, Mapping) and "only_if" in own
    }
    if not isinstance(computed, Mapping) or len(computed) > MAX_COMPUTED:
        raise SettingError(
            f"`computed` takes up to {MAX_COMPUTED} formulas by name: cost: 2 * dose"
        )
    scope = Scope(inputs, dict.fromkeys(conditions))
    for column, text in conditions.items():
        if not isinstance(text, str):
            raise mistake(inputs[column].name, "only_if takes one condition, in quotes if need be.")
        scope.switches[column] = parse_constraint(text, scope)
    for name, text in computed.items():
        if fold(name) in [fold(own.name) for own in inputs] or not isinstance(text, str):
            raise mistake(name, f"The computed {name!r} needs a name of its own, and one formula.")
        scope.define(str(name), text)
    return scope


def _constraint_texts(constraints: Any) -> Sequence[str]:
    if isinstance(constraints, str) or not isinstance(constraints, Iterable):
        constraints = [] if constraints is None else [constraints]
    texts = list(islice(constraints, MAX_CONSTRAINTS + 1))
    if len(texts) > MAX_CONSTRAINTS:
        raise SettingError(f"A space has at most {MAX_CONSTRAINTS} constraints. Join or drop some.")
    for text in [constraints] if isinstance(constraints, Mapping) else texts:
        if not isinstance(text, str):
            raise mistake(
                next(iter(text), None) if isinstance(text, Mapping | list) else None,
                "Constraints are a list of texts, such as 'a + b <= 100'. In a file, begin each "
                "with '- ', and put quotes around one that holds a colon.",
            )
    return texts


def _size(region: Region) -> float:
    return math.prod(float(own.size) for own in region.inputs)


def _every_point(region: Region) -> np.ndarray:
    sizes = [int(own.size) for own in region.inputs]
    numbers, columns = np.arange(math.prod(sizes)), []
    for own, size in zip(region.inputs, sizes, strict=True):
        numbers, positions = np.divmod(numbers, size)
        columns.append(own.every()[positions])
    points = distinct(region.at_rest(np.column_stack(columns)))
    return points[region.holds(points)]


def _feasible(
    region: Region, shares: np.ndarray, random: np.random.Generator, digits: int
) -> np.ndarray:
    points = region.repaired(region.spread(region.at(shares), random), random, digits, scatter=True)
    broken = ~region.holds(points)
    if broken.any():  # the branch that one constraint chose may have broken another
        points[broken] = region.repaired(points[broken], random, digits)
    return points[region.holds(points)]


def _some_points(region: Region, rounds: int, draws: int = DRAWS // 2) -> np.ndarray:
    """Feasible points, if any can be found. Later rounds also try the ends of the ranges."""
    random = np.random.default_rng(0)
    for turn in range(rounds):
        margin = turn % 2
        shares = random.uniform(-margin, 1 + margin, (draws, len(region.inputs)))
        if len(points := _feasible(region, shares, random, DIGITS)):
            return points
    return _every_point(region) if _size(region) <= MOST_LISTED else points

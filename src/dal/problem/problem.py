"""`Problem`: what each column is for, with the goals and limits."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dal.errors import SettingError, hint
from dal.problem.curves import Curves, curves_in
from dal.problem.goal_parsing import column_name, parse_bounds, parse_goals
from dal.problem.goals import Goals
from dal.problem.parser import Formula
from dal.settings import DatasetSettings
from dal.tables.sheet import fold
from dal.words import listed

UNBOUNDED = -math.inf, math.inf
MOST_SHARED = 12

Columns = Callable[[], Mapping[str, bool]]
"""Gives the columns of the user's files, each with whether every candidate has a value in it."""


@dataclass(frozen=True)
class Problem:
    """The one statement of a problem. Flags, keywords and `dataset.*` keys all parse to it.

    Attributes:
        targets: The results that are modelled, each a number or a class.
        goals: The objectives and limits. With none, the targets are learned everywhere.
        bounds: The lowest and highest value of the results for which the user stated them.
        known_limits: The limits on columns that every candidate has. A row that breaks one is no
            candidate.
        given: The inputs that the user does not choose, each with its value or an empty text.
        shared: The inputs of which a batch has few values, each with the most.
        noise: For a result, the column or the number that is its known standard deviation.
        curves: The results that have many points.
        fidelity: The input that approximates results, with the value at which they are true.
        run_cost: The column that says what a run of each row costs, if any.
        stated: The user's words, which also say which other columns are inputs, are ignored, or
            hold categories or molecules, and how the files are read.
    """

    targets: tuple[str, ...]
    goals: Goals = field(default_factory=Goals)
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    stated: DatasetSettings = field(default_factory=DatasetSettings)
    known_limits: Goals = field(default_factory=Goals)
    given: Mapping[str, str] = field(default_factory=dict)
    shared: Mapping[str, int] = field(default_factory=dict)
    noise: Mapping[str, str] = field(default_factory=dict)
    fidelity: Mapping[str, str] = field(default_factory=dict)
    run_cost: str | None = None
    curves: Curves = field(default_factory=Curves)

    @classmethod
    def parse(cls, stated: DatasetSettings, columns: Columns = dict) -> "Problem":
        """`columns` is called only if a goal could be a formula, or be on a known column."""
        goals = _with_known_columns(parse_goals(stated), stated.targets, columns)
        curves = Curves.parse(stated, goals.columns, columns)
        if curves.measured and (goals or len(curves.measured) > 1):
            raise SettingError("--match on a curve is a campaign's only goal. Take out the others.")
        names = [*goals.columns, *(column_name(k) for k in stated.targets if k not in curves.names)]
        spellings = {fold(name): name for name in reversed(names)}
        targets = tuple(dict.fromkeys(spellings[fold(name)] for name in names))
        if goals.objectives and not goals.targets:
            raise SettingError(
                f"Every candidate has its {listed(goals.inputs)} already, so the best is known. "
                'Add a goal or a limit on a result, such as --require "yield >= 80".'
            )
        bounds, noise = parse_bounds(stated.bounds), stated.pairs("noise")
        if len(targets) == 1 and list(noise.values()) == [""]:
            noise = {targets[0]: next(iter(noise))}
        for flag, results in (("bounds", bounds), ("noise", noise)):
            for name in results:
                if targets and fold(name) not in spellings:
                    raise SettingError(f"--{flag} names {name!r}, no result. {hint(name, names)}")
        known_limits = replace(goals.on([]), objectives=())
        goals = goals if goals.targets else Goals()
        roles = stated.pairs("given"), _shared(stated), noise, _fidelity(stated), stated.run_cost
        tested = [test.column for test in goals.tests.values()]
        stated = replace(stated, categorical=[*stated.categorical, *tested]) if tested else stated
        return cls(targets, goals, bounds, stated, known_limits, *roles, curves).spelt_like(targets)

    @classmethod
    def of(cls, **keywords: Any) -> "Problem":
        """The problem that these keywords of `Campaign` state."""
        return cls.parse(DatasetSettings().stating(keywords))

    @staticmethod
    def mentioned(stated: DatasetSettings) -> list[str]:
        """Every name that may be a result, before any file has been seen."""
        texts = parse_goals(stated).columns
        parts = [name for text in texts if (formula := _as_formula(text)) for name in formula.names]
        return list(dict.fromkeys([*texts, *parts, *stated.targets, *curves_in(stated)]))

    def spelt_like(self, names: Iterable[str]) -> "Problem":
        """With each column spelt as in `names`, which may differ in case and spacing."""
        spellings = {fold(name): name for name in names}

        def spelt(name: str) -> str:
            return spellings.get(fold(name), name)

        by_column: dict[str, Any] = {
            key: {spelt(name): value for name, value in getattr(self, key).items()}
            for key in ("bounds", "given", "shared", "noise", "fidelity")
        }
        by_column["run_cost"] = self.run_cost and spelt(self.run_cost)
        goals, known_limits = self.goals.renamed(spelt), self.known_limits.renamed(spelt)
        targets = tuple(map(spelt, self.targets))
        return replace(self, targets=targets, goals=goals, known_limits=known_limits, **by_column)

    @property
    def results(self) -> tuple[str, ...]:
        """The targets, and then the curves."""
        return *self.targets, *self.curves.names

    @property
    def known(self) -> tuple[str, ...]:
        """The columns that goals and limits name, and that every candidate has."""
        return self.known_limits.inputs

    def bounds_of(self, target: str) -> tuple[float, float]:
        return (0.0, 1.0) if target in self.goals.tests else self.bounds.get(target, UNBOUNDED)


def _shared(stated: DatasetSettings) -> dict[str, int]:
    counts = {name: count or "1" for name, count in stated.pairs("shared").items()}
    for name, count in counts.items():
        if not (count.isdecimal() and 0 < int(count) <= MOST_SHARED):
            raise SettingError(
                f"In --shared {name}={count}, the number counts the different values in a batch, "
                f"from 1 to {MOST_SHARED}. To fix the value yourself, use --given {name}={count}."
            )
    return {name: int(count) for name, count in counts.items()}


def _fidelity(stated: DatasetSettings) -> dict[str, str]:
    fidelity = stated.pairs("fidelity")
    if len(fidelity) > 1 or not all(fidelity.values()):
        raise SettingError("--fidelity takes one input and its true value, such as mesh=fine.")
    if fidelity and not stated.run_cost:
        raise SettingError("--fidelity needs --run-cost, the column that says what a run costs.")
    return fidelity


def _as_formula(text: str) -> Formula | None:
    """The formula that the text could be. A lone name is none."""
    try:
        formula = Formula.parse(text)
    except SettingError:
        return None
    return formula if formula.names and formula.names != (text,) else None


def _with_known_columns(goals: Goals, learned: Sequence[str], columns: Columns) -> Goals:
    """A text is a column's name, or else a formula. A column that every candidate has is known.

    Results need not be in any file yet, and then "lift/drag" could be either. It is a formula if
    its parts are columns already, or if it has spaces around an operator.
    """
    texts = [text for text in goals.quantities if text not in goals.tests]
    possible = {text: formula for text in texts if (formula := _as_formula(text))}
    if not goals or (not possible and len({*goals.quantities, *learned}) == 1):
        return goals
    complete = {fold(name): filled for name, filled in columns().items()}
    formulas = {
        text: formula
        for text, formula in possible.items()
        if fold(text) not in complete
        and (re.search(r"\s[-+*/^]+\s", text) or {*map(fold, formula.names)} <= complete.keys())
    }
    goals = replace(goals, formulas=formulas)
    if all(complete.get(fold(name)) for name in (*goals.columns, *learned)):
        return goals  # every row has been measured
    complete |= dict.fromkeys(map(fold, learned), False)
    return replace(goals, inputs=tuple(name for name in goals.targets if complete.get(fold(name))))

"""`Problem`: what each column is for, with the goals and limits."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dal.errors import SettingError, hint
from dal.problem.goal_parsing import column_name, parse_bounds, parse_goals
from dal.problem.goals import Goals
from dal.problem.parser import Formula
from dal.settings import DatasetSettings
from dal.tables.sheet import fold

UNBOUNDED = -math.inf, math.inf

Columns = Callable[[], Mapping[str, bool]]
"""Gives the columns of the user's files, each with whether every candidate has a value in it."""


@dataclass(frozen=True)
class Problem:
    """The one statement of a problem. Flags, keywords and `dataset.*` keys all parse to it.

    Attributes:
        targets: The results, which are measured and modelled.
        goals: The objectives and limits. With none, the targets are learned everywhere.
        bounds: The lowest and highest value of the results for which the user stated them.
        stated: The user's words, which also say which other columns are inputs, are ignored, or
            hold categories or molecules, and how the files are read.
    """

    targets: tuple[str, ...]
    goals: Goals = field(default_factory=Goals)
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    stated: DatasetSettings = field(default_factory=DatasetSettings)

    @classmethod
    def parse(cls, stated: DatasetSettings, columns: Columns = dict) -> "Problem":
        """`columns` is called only if a goal could be either a column's name or a formula."""
        goals = _with_formulas(parse_goals(stated), columns)
        names = [*goals.targets, *map(column_name, stated.targets)]
        targets = {fold(name): name for name in reversed(names)}
        problem = cls(
            tuple(dict.fromkeys(targets[fold(name)] for name in names)), goals, {}, stated
        )
        bounds = parse_bounds(stated.bounds)
        for name in bounds:
            if targets and fold(name) not in targets:
                raise SettingError(f"--bounds names {name!r}, no result. {hint(name, names)}")
        return replace(problem, bounds=bounds).spelt_like(problem.targets)

    @classmethod
    def of(cls, **keywords: Any) -> "Problem":
        """The problem that these keywords of `Campaign` state."""
        return cls.parse(DatasetSettings().stating(keywords))

    @staticmethod
    def mentioned(stated: DatasetSettings) -> list[str]:
        """Every name that may be a result, before any file has been seen."""
        texts = parse_goals(stated).quantities
        parts = [name for text in texts if (formula := _as_formula(text)) for name in formula.names]
        return list(dict.fromkeys([*texts, *parts, *stated.targets]))

    def spelt_like(self, names: Iterable[str]) -> "Problem":
        """With each column spelt as in `names`, which may differ in case and spacing."""
        spellings = {fold(name): name for name in names}

        def spelt(name: str) -> str:
            return spellings.get(fold(name), name)

        bounds = {spelt(name): ends for name, ends in self.bounds.items()}
        targets = tuple(map(spelt, self.targets))
        return replace(self, targets=targets, goals=self.goals.renamed(spelt), bounds=bounds)

    def bounds_of(self, target: str) -> tuple[float, float]:
        return self.bounds.get(target, UNBOUNDED)


def _as_formula(text: str) -> Formula | None:
    """The formula that the text could be. A lone name is none."""
    try:
        formula = Formula.parse(text)
    except SettingError:
        return None
    return formula if formula.names and formula.names != (text,) else None


def _with_formulas(goals: Goals, columns: Columns) -> Goals:
    """A text is a column's name, or else a formula.

    Results need not be in any file yet, and then "lift/drag" could be either. It is a formula if
    its parts are known columns, or if it has spaces around an operator.
    """
    possible = {text: formula for text in goals.quantities if (formula := _as_formula(text))}
    if not possible:
        return goals
    complete = {fold(name): filled for name, filled in columns().items()}
    formulas = {
        text: formula
        for text, formula in possible.items()
        if fold(text) not in complete
        and (re.search(r"\s[-+*/^]+\s", text) or {*map(fold, formula.names)} <= complete.keys())
    }
    goals = replace(goals, formulas=formulas)
    plain = [fold(text) for text in goals.quantities if text not in formulas]
    known = [name for name in goals.targets if complete.get(fold(name)) and fold(name) not in plain]
    if all(complete.get(fold(name)) for name in goals.targets):  # every row has been measured
        return goals
    return replace(goals, inputs=tuple(known))

"""Percentages and plain numbers in one column, where 0.8 could mean 80% or 0.8%."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from dal.errors import DataError, SettingError
from dal.problem.problem import Problem
from dal.tables.cells import Spelling, could_be_share, in_percent, place, which_percent


@dataclass(frozen=True)
class Scales:
    """How the files so far wrote each column of numbers.

    Attributes:
        percents: The largest percentage, for the columns that have any.
        plain: Of the files with no percentage in a column, the one with the smallest numbers:
            its largest, and where that stands.
    """

    percents: Mapping[str, float] = field(default_factory=dict)
    plain: Mapping[str, tuple[float, str]] = field(default_factory=dict)

    def with_column(
        self, name: str, cells: pd.Series, numbers: pd.Series, spelling: Spelling
    ) -> "Scales":
        """With one more file's `cells` and their `numbers`, unless the scales may then differ."""
        if numbers.dtype != float or not (sizes := numbers.abs()).max() > 0:
            return self
        if in_percent(cells).any():
            largest = max(sizes.max(), self.percents.get(name, 0))
            new = replace(self, percents={**self.percents, name: largest})
        else:
            own = sizes.max(), place(cells.iloc[[sizes.argmax()]], spelling)
            new = replace(self, plain={**self.plain, name: min(own, self.plain.get(name, own))})
        number, where = new.plain.get(name, (0, ""))
        if could_be_share(number, new.percents.get(name, 0)):
            raise DataError(
                f"Another file has percentages, so {where} {which_percent(number)} Do so for "
                "that whole column."
            )
        return new

    def check_goals(self, problem: Problem) -> None:
        """Refuse a limit, a bound or a value to match that may be on the other scale."""
        goals, stated = problem.goals, problem.stated
        texts = " ".join([*stated.require, *stated.match, *stated.bounds])
        typed = {float(number) for number in re.findall(r"(\d*\.?\d+) ?%", texts)}
        numbers = [(own.target, own.value) for own in goals.objectives]
        numbers += [(own.target, end) for own in goals.limits for end in (own.low, own.high)]
        numbers += [(name, high) for name, (_, high) in problem.bounds.items()]
        for name, number in numbers:
            if abs(number) not in typed and could_be_share(number, self.percents.get(name, 0)):
                raise SettingError(
                    f"{name!r} holds percentages. Does {number:g} mean {100 * number:g}%? Then "
                    f"write {100 * number:g}. Otherwise write {number:g}%."
                )
            largest, where = self.plain.get(name, (0, ""))
            if abs(number) in typed and could_be_share(largest, abs(number)):
                raise SettingError(
                    f"{name!r} holds plain numbers, up to {where}. For {number:g}%, write "
                    f"{number / 100:g} if they are shares, and otherwise {number:g}."
                )

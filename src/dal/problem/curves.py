"""Curves: results with many points, whose columns a name with `*` stands for."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from dal.settings import DatasetSettings
from dal.tables.curves import points_of
from dal.tables.sheet import fold

_SUMMARY = re.compile(r"""(?i)\b(max|min|mean)\(\s*(["'`]?)([^"'`()]*\*[^"'`()]*?)\2\s*\)""")


def is_calibration(name: str, value: str) -> bool:
    """Whether `--match NAME=VALUE` gives a measured curve, and not a number for a column as L*."""
    return "*" in name and not re.fullmatch(r"[-+\N{MINUS SIGN}]?[\d.,]+([eE][-+]?\d+)?%?", value)


@dataclass(frozen=True)
class Curves:
    """The curves of a problem.

    Attributes:
        names: Each one's name, such as p_*.
        summaries: The goals' results that are the max, min or mean of a curve, each with that word
            and the curve. They are modelled as numbers of their own.
        measured: For a curve to calibrate against, its file or its numbers.
    """

    names: tuple[str, ...] = ()
    summaries: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    measured: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(
        cls, stated: DatasetSettings, results: Iterable[str], columns: Callable[[], Iterable[str]]
    ) -> "Curves":
        """`results` are those of the goals. A target that is a column's own name is no curve."""

        def is_curve(name: str) -> bool:
            if "*" not in name or fold(name) in map(fold, columns()):
                return False
            return "_*" in name or len(points_of(name, columns())) > 1

        found = {text: own for text in results if (own := _SUMMARY.fullmatch(text))}
        summaries = {text: (own[1].lower(), own[3]) for text, own in found.items()}
        measured = {k: own for k, own in stated.pairs("match").items() if is_calibration(k, own)}
        names = [*measured, *filter(is_curve, stated.targets), *(own[3] for own in found.values())]
        return cls(tuple(dict.fromkeys(names)), summaries, measured)

    def __bool__(self) -> bool:
        return bool(self.names)

    def __contains__(self, name: str) -> bool:
        """Whether this result is a curve, or is computed from one."""
        return name in self.names or name in self.summaries


def curves_in(stated: DatasetSettings) -> list[str]:
    """Every name that may be a curve's, before any file has been seen."""
    goals = " ".join([*stated.maximize, *stated.minimize, *stated.match, *stated.require])
    named = [name for name in (*stated.targets, *stated.pairs("match")) if "*" in name]
    return [*named, *(own[3] for own in _SUMMARY.finditer(goals))]

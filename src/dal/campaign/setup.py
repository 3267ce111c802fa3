"""A campaign's arguments, checked and read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dal.active.objectives import Goals
from dal.active.strategies import Strategy, find_strategy
from dal.campaign.goals import Names, as_texts, parse_goals
from dal.campaign.measurements import Measurements, read_measurements
from dal.configs import with_overrides
from dal.errors import SettingError
from dal.seeds import derive
from dal.settings import RunSettings, changed
from dal.tables.sheet import fold

if TYPE_CHECKING:
    from dal.campaign.space import SearchSpace

SPACE_SAMPLE = 1024


def _as_space(table: Any) -> "SearchSpace | None":
    is_path = isinstance(table, str | PathLike)
    if isinstance(table, pd.DataFrame) or (is_path and not _is_yaml(table)):
        return None
    from dal.campaign.space import SearchSpace

    if not is_path and not isinstance(table, SearchSpace):
        raise SettingError(
            "A campaign takes a data frame, the path of a file or a dal.SearchSpace, and not a "
            f"{type(table).__name__}."
        )
    return SearchSpace.read(Path(table).expanduser()) if is_path else table


def _is_yaml(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".yaml", ".yml")


@dataclass(frozen=True)
class Setup:
    """`sample` stands for a search space's rows. Goals name columns as the files spell them."""

    settings: RunSettings
    goals: Goals
    strategy: Strategy
    measurements: Measurements
    space: "SearchSpace | None"
    sample: pd.DataFrame | None

    @classmethod
    def of(
        cls,
        table: Any,
        more: Sequence[Any],
        target: Names,
        aims: Mapping[str, Any],
        seed: int | None,
        strategy: str | Strategy | None,
        settings: Mapping[str, Any] | RunSettings | None,
    ) -> "Setup":
        if not isinstance(settings, RunSettings):
            settings = with_overrides(RunSettings(), settings)
        if isinstance(strategy, str):
            settings, strategy = with_overrides(settings, {"strategy": strategy}), None
        if seed is not None:
            settings = changed(settings, {"seed": seed})
        goals = parse_goals(**{k: v or getattr(settings.dataset, k) for k, v in aims.items()})
        asked = [*goals.targets, *as_texts(target, "target")]
        distinct: dict[str, str] = {}
        for name in asked:
            distinct.setdefault(fold(name), name)
        if not asked:
            raise SettingError(
                "Name a column of results: with --maximize or --minimize to find the best rows, "
                "or with --target to learn it everywhere. In Python those are keywords."
            )
        folders = [Path(table).expanduser().parent] if isinstance(table, str | PathLike) else []
        chosen = find_strategy(strategy or settings.strategy.name, folders)

        space = _as_space(table)
        sample = space.sample(SPACE_SAMPLE, derive(settings.seed, "domain")) if space else None
        measurements = read_measurements(
            list(more) if space else [table, *more],
            list(distinct.values()),
            settings.dataset,
            numeric=[distinct[fold(name)] for name in goals.targets],
            like=sample,
            molecules=space.molecules if space else (),
        )
        spelt = dict(zip(distinct, measurements.results, strict=True))
        goals = goals.renamed({name: spelt[fold(name)] for name in asked})
        return cls(settings, goals, chosen, measurements, space, sample)

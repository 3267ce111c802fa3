"""One data set under one variant of the settings: what a protocol is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from dal import progress
from dal.active.strategies import Strategy, find_strategy
from dal.arrays import Arrays
from dal.datasets.loading import Dataset
from dal.experiments.folder import RunFolder
from dal.settings import RunSettings

Tables = dict[str, list[dict[str, Any]]]


def strategy_of(settings: RunSettings, name: str) -> str | Strategy:
    """A user's own is sought beside their table."""
    path = settings.dataset.path
    return find_strategy(name, [Path(path).expanduser().parent] if path else [])


@dataclass(frozen=True)
class Study:
    data: Dataset
    variant: str
    settings: RunSettings
    device: torch.device
    folder: RunFolder

    @property
    def part(self) -> str:
        return f"{self.data.name} {self.variant}".strip()

    def strategy(self, name: str) -> str | Strategy:
        return strategy_of(self.settings, name)

    def tagged(self, table: pd.DataFrame, first: Iterable[str]) -> pd.DataFrame:
        """With the data set and any variant as columns, and the columns `first` in front."""
        table = table.assign(dataset=self.data.name)
        if self.variant:
            table = table.assign(variant=self.variant)
        return table.reindex(columns=list(dict.fromkeys([*first, *table.columns])))

    def publish(self, **tables: pd.DataFrame) -> None:
        self.folder.publish(self.part, **tables)


def each_repeat(study: Study, work: Callable[[int], Tables], first: dict[str, Any]) -> None:
    """Publish what `work` gives for each repeat, which a resumed run does not do again."""

    def product(repeat: int) -> tuple[Tables, Arrays]:
        return work(repeat), {}

    for repeat in progress.track(range(study.settings.repeats), f"{study.part}: repeats"):
        part = f"{study.part} repeat {repeat}"
        tables, _ = study.folder.keep(part, partial(product, repeat))
        who = {"seed": study.settings.seed, "repeat": repeat}
        frames = {
            name: study.tagged(
                pd.DataFrame(rows).assign(**who), first.get(name, ("dataset", "seed", "repeat"))
            )
            for name, rows in tables.items()
            if rows
        }
        study.folder.publish(part, **frames)

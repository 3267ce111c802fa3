"""One data set under one variant of the settings: what a protocol is given."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import torch

from dal.active.strategies import Strategy, find_strategy
from dal.datasets.loading import Dataset
from dal.experiments.folder import RunFolder
from dal.settings import RunSettings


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

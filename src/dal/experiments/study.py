"""One data set under one variant of the settings: what a protocol is given."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
import torch

from dal.datasets.loading import Dataset
from dal.experiments.folder import RunFolder
from dal.settings import RunSettings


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

    def tagged(self, table: pd.DataFrame, first: Iterable[str]) -> pd.DataFrame:
        """With the data set and any variant as columns, and the columns `first` in front."""
        table = table.assign(dataset=self.data.name)
        if self.variant:
            table = table.assign(variant=self.variant)
        return table.reindex(columns=list(dict.fromkeys([*first, *table.columns])))

    def publish(self, **tables: pd.DataFrame) -> None:
        self.folder.publish(self.part, **tables)

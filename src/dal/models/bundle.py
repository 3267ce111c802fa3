"""The models of several targets on one schema: what is saved, and what is exported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dal.features.schema import Schema
from dal.models.gaussian_process import GaussianProcessModel
from dal.models.network import NetworkModel
from dal.nets.costs import Cost

TargetModel = NetworkModel | GaussianProcessModel


@dataclass(frozen=True)
class Bundle:
    """The model of each target by name, and the `DatasetSettings` by which new rows are read."""

    targets: Mapping[str, TargetModel]
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def schema(self) -> Schema:
        """The input columns."""
        return Schema(next(iter(self.targets.values())).columns)

    @property
    def cost(self) -> Cost:
        """The parameters, and the FLOPs for a row, of all targets together."""
        costs = [model.cost for model in self.targets.values()]
        return Cost(sum(cost.params for cost in costs), sum(cost.flops for cost in costs))

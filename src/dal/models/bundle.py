"""The models of several targets on one schema: what is saved, and what is exported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dal.features.schema import Schema
from dal.models.gaussian_process import GaussianProcessModel
from dal.models.network import NetworkModel
from dal.nets.costs import Cost
from dal.surrogates.curves import Basis

TargetModel = NetworkModel | GaussianProcessModel


class SavedCurve(NamedTuple):
    """`components` has the model of each of the basis's scores."""

    basis: Basis
    components: Sequence[TargetModel]
    scores: dict[str, Any]


@dataclass(frozen=True)
class Bundle:
    """The model of each target by name, and the `DatasetSettings` by which new rows are read."""

    targets: Mapping[str, TargetModel]
    reading: Mapping[str, Any] = field(default_factory=dict)
    curves: Mapping[str, SavedCurve] = field(default_factory=dict)

    @property
    def parts(self) -> list[TargetModel]:
        """The targets' models, and then those of the curves' components."""
        components = [own for curve in self.curves.values() for own in curve.components]
        return [*self.targets.values(), *components]

    @property
    def schema(self) -> Schema:
        """The input columns."""
        return Schema(self.parts[0].columns)

    @property
    def cost(self) -> Cost:
        """The parameters, and the FLOPs for a row, of all targets together."""
        costs = [model.cost for model in self.parts]
        costs += [
            Cost(own.basis.vectors.size, 4 * own.basis.vectors.size) for own in self.curves.values()
        ]
        return Cost(sum(cost.params for cost in costs), sum(cost.flops for cost in costs))

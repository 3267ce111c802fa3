"""A mixture of Gaussian processes as the saved model of one target."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from dal.arrays import Arrays
from dal.features.categories import Category
from dal.features.column import Column
from dal.features.molecules import Molecule
from dal.features.numbered import Numbered
from dal.features.schema import Schema
from dal.features.smiles import canonical_smiles
from dal.features.texts import Text
from dal.models.prediction import Prediction
from dal.models.records import (
    columns_from,
    has_type,
    require,
    scores_from,
    transform_fields,
    transform_from,
)
from dal.nets.costs import Cost
from dal.surrogates.gp.kernel import Kernel
from dal.surrogates.gp.mixture import LabelWarp, Mixture
from dal.surrogates.gp.readout import Readout
from dal.surrogates.kernel_inputs import KernelInputs, Scaling
from dal.surrogates.protocol import LEVEL


@dataclass(frozen=True)
class GaussianProcessModel:
    """A saved Gaussian process, which contains its training data.

    `readout` turns the mixture's latent moments into predictions and intervals.
    """

    mixture: Mixture
    readout: Readout
    scores: dict[str, Any]
    kind = "gaussian_process"
    classes = None
    ceiling = None

    @classmethod
    def of(
        cls, mixture: Mixture, schema: Schema, readout: Readout, scores: dict[str, Any]
    ) -> "GaussianProcessModel":
        """A copy on the CPU, as it would be loaded. `schema` gives the ranges to record."""
        fitted = cls(mixture, readout, scores)
        columns = [replace(c) if isinstance(c, Molecule | Text) else c for c in schema.columns]
        return cls._assemble(fitted.record()["target"], columns, fitted.arrays(), scores)

    @property
    def columns(self) -> list[Column]:
        return self.mixture.inputs.schema.columns

    @property
    def cost(self) -> Cost:
        """The numbers that are stored, and about the FLOPs of a prediction with its interval."""
        mixture = self.mixture
        members, labels = mixture.alpha.shape
        _, numbers, degrees = mixture.kernel.amplitudes.shape
        kernel = numbers * (3 + 2 * degrees) + 3 * len(mixture.inputs.channels) + 12
        triangle = labels * (labels + 1) // 2
        params = members * triangle + sum(own.size for own in self._small_arrays().values())
        return Cost(params, members * (labels * kernel + 2 * triangle))

    def predict(self, x: np.ndarray) -> Prediction:
        """The predictions for a schema's matrix, (rows, columns)."""
        return Prediction(*self.readout(self.mixture, x))

    def record(self) -> dict[str, Any]:
        mixture = self.mixture
        smiles = {
            column.name: [None if np.isnan(cell) else column.text(cell) for cell in cells]
            for column, cells in zip(self.columns, mixture.x.T, strict=True)
            if isinstance(column, Numbered)
        }
        target = {
            "low": mixture.label_warp.low,
            "span": mixture.label_warp.span,
            "interval_factor": self.readout.factor,
            "transform": transform_fields(self.readout.transform),
            "numbers": mixture.inputs.numbers,
            "channels": [list(channel) for channel in mixture.inputs.channels],
            "smiles": smiles,
        }
        return {"target": target}

    def _small_arrays(self) -> Arrays:
        mixture, warp = self.mixture, self.mixture.label_warp
        tensors = {
            **vars(mixture.kernel),
            "label_warp": warp.w,
            "label_centre": warp.centre,
            "label_scale": warp.scale,
            "noise": mixture.noise,
            "weights": mixture.weights,
            "alpha": mixture.alpha,
        }
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        return arrays | vars(mixture.inputs.scaling) | {"x": np.nan_to_num(mixture.x)}

    def arrays(self) -> Arrays:
        """The weights to save. `root` holds each member's lower triangle, row by row."""
        rows, columns = np.tril_indices(len(self.mixture.x))
        arrays = self._small_arrays()
        arrays["root"] = self.mixture.root.cpu().numpy()[:, rows, columns]
        arrays["empty"] = np.isnan(self.mixture.x)
        if len(self.readout.misses):
            outliers = self.readout.rows, self.readout.misses, self.readout.reaches
            arrays["outliers"] = np.array(outliers, dtype=float)
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def restore(cls, record: Mapping[str, Any], arrays: Arrays) -> "GaussianProcessModel":
        columns, target = columns_from(record), record["target"]
        _check_target(target, columns, arrays)
        return cls._assemble(target, columns, arrays, scores_from(record))

    @classmethod
    def _assemble(
        cls,
        target: Mapping[str, Any],
        columns: list[Column],
        arrays: Arrays,
        scores: dict[str, Any],
    ) -> "GaussianProcessModel":
        def tensor(name: str) -> torch.Tensor:
            return torch.from_numpy(arrays[name].copy())

        x = np.where(arrays["empty"], np.nan, arrays["x"])
        for index, column in enumerate(columns):
            if isinstance(column, Numbered):
                # Another version of RDKit may have chosen other canonical spellings.
                saved = pd.Series(target["smiles"][column.name], dtype=object)
                spelt = canonical_smiles if isinstance(column, Molecule) else str
                smiles = saved.map(spelt, na_action="ignore")
                sound = len(saved) == len(x) and smiles.count() == saved.count()
                require(sound, "its molecules cannot be read")
                x[:, index] = column.read(smiles)
        root = np.zeros((len(arrays["weights"]), len(x), len(x)))
        root[:, *np.tril_indices(len(x))] = arrays["root"]
        scaling = Scaling(**{field.name: arrays[field.name] for field in fields(Scaling)})
        channels = [(index, kind) for index, kind in target["channels"]]
        mixture = Mixture(
            inputs=KernelInputs(Schema(columns), target["numbers"], scaling, channels),
            x=x,
            kernel=Kernel(**{field.name: tensor(field.name) for field in fields(Kernel)}),
            label_warp=LabelWarp(
                low=target["low"],
                span=target["span"],
                w=tensor("label_warp"),
                centre=tensor("label_centre"),
                scale=tensor("label_scale"),
            ),
            noise=tensor("noise"),
            weights=tensor("weights"),
            alpha=tensor("alpha"),
            root=torch.from_numpy(root),
        )
        rows, misses, reaches = arrays.get("outliers", np.zeros((3, 0)))
        transform, factor = transform_from(target), target["interval_factor"]
        readout = Readout(transform, factor, LEVEL, rows.astype(int), misses, reaches)
        return cls(mixture, readout, scores)


def _check_target(target: Mapping[str, Any], columns: list[Column], arrays: Arrays) -> None:
    """Check that the record agrees with the arrays, whose hash has been checked already."""
    for key in ("low", "span", "interval_factor"):
        require(has_type(target[key], float), f"{key} cannot be {target[key]!r:.40}")
    require(target["span"] >= 0 <= target["interval_factor"], "its span or interval is negative")
    numbers, channels = target["numbers"], target["channels"]
    require(
        len(columns) == arrays["x"].shape[1]
        and len(set(numbers)) == len(arrays["fill"])
        and len(channels) == arrays["effects"].shape[1]
        and has_type(numbers, list[int])
        and all(columns[index].ordered for index in numbers)
        and all(kind in columns[index].known_channels for index, kind in channels),
        "its columns do not fit its weights",
    )
    for index, column in enumerate(columns):
        if isinstance(column, Category):
            require(arrays["x"][:, index].max() < column.width, f"{column.name!r} lacks levels")

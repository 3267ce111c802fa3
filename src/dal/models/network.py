"""A small network as the saved model of one target."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

from dal.arrays import Arrays
from dal.errors import FolderError
from dal.features.column import Column
from dal.features.encoder import Encoder
from dal.features.fingerprints import hash_checksum
from dal.features.molecules import Molecule
from dal.features.targets import ClassificationTarget, RegressionTarget, Target, target_from
from dal.models.prediction import Prediction
from dal.models.records import (
    columns_from,
    require,
    scores_from,
    transform_fields,
    transform_from,
    typed,
)
from dal.nets.costs import Cost, network_cost
from dal.nets.sparse import SparseNetwork
from dal.progress import notice
from dal.surrogates.protocol import LEVEL
from dal.surrogates.transform import Transform

MAX_LOG_WIDTH = 80.0
_CHUNK_CELLS = 1 << 23


@dataclass(frozen=True)
class NetworkModel:
    """A saved sparse network, with the encoding of its inputs and of its target.

    For a number, its second output is the logarithm of an interval's half-width, and `transform`
    holds the bounds that the interval stays within.
    """

    encoder: Encoder
    target: Target
    network: SparseNetwork
    scores: dict[str, Any] = field(default_factory=dict)
    transform: Transform = field(default_factory=Transform)
    kind = "network"

    @classmethod
    def constant(cls, encoder: Encoder, value: float, labels: int) -> "NetworkModel":
        """A network with no weights, whose intervals have a half-width of zero."""
        network = SparseNetwork.blank(encoder.width, [2], torch.device("cpu"))
        network.bias[1] = -1000.0
        errors = ("expected_error", "held_out_error", "teacher_error", "guess_error")
        scores = {"labels": labels, "beats_a_guess": False} | dict.fromkeys(errors, 0.0)
        return cls(encoder, RegressionTarget(value, 1.0), network, scores)

    @property
    def columns(self) -> list[Column]:
        return self.encoder.columns

    @property
    def classes(self) -> list[Any] | None:
        return self.target.names if isinstance(self.target, ClassificationTarget) else None

    @property
    def ceiling(self) -> float | None:
        """The value at which an exponential link is cut off, if the true one may be higher."""
        ceiling = None if isinstance(self.target, ClassificationTarget) else self.target.ceiling
        return ceiling if ceiling and ceiling < self.transform.high else None

    @property
    def cost(self) -> Cost:
        return network_cost(self.network.arrays(), self.encoder.squashed())

    def predict(self, x: np.ndarray) -> Prediction:
        """The predictions for a schema's matrix, (rows, columns)."""
        chunks = np.array_split(x, 1 + len(x) * self.encoder.width // _CHUNK_CELLS)
        outputs = np.concatenate([self._outputs(chunk) for chunk in chunks])
        values = self.target.decode(outputs)
        if self.classes is not None:
            return Prediction(values, None)
        if self.ceiling is not None and (capped := np.sum(values >= self.ceiling * (1 - 1e-12))):
            notice(
                f"{capped:,} predictions are capped at {self.ceiling:g}, twice the largest label. "
                "The true values may be far higher: label some of those rows."
            )
        half_widths = np.exp(outputs[:, 1].clip(None, MAX_LOG_WIDTH), dtype=float)
        centres, bounded = self.transform.interval(values, half_widths, LEVEL)
        untouched = np.isclose(bounded, half_widths, atol=0, rtol=1e-9)  # a constant stays one
        return Prediction(centres, np.where(untouched, half_widths, bounded))

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        inputs = torch.from_numpy(self.encoder.encode(x)).to(self.network.weight)
        return self.network.predict(inputs)[0].cpu().numpy()

    def record(self) -> dict[str, Any]:
        record = {"target": asdict(self.target), "transform": transform_fields(self.transform)}
        has_molecules = any(isinstance(column, Molecule) for column in self.columns)
        return record | {"fingerprints": hash_checksum()} if has_molecules else record

    def arrays(self) -> Arrays:
        return self.network.arrays()

    @classmethod
    def restore(cls, record: Mapping[str, Any], arrays: Arrays) -> "NetworkModel":
        encoder, scores = Encoder(columns_from(record)), scores_from(record)
        if "fingerprints" in record and record["fingerprints"] != hash_checksum():
            raise FolderError(
                "This RDKit computes other fingerprints than the one that the network was fitted "
                "with. Install that version of RDKit, or fit the model again."
            )
        target = typed(target_from(record["target"]))
        if isinstance(target, ClassificationTarget):
            outputs = len(set(target.names))
            require(outputs == target.outputs, "its classes repeat")
        else:
            outputs = 2
            if target.scale == 0 == scores["teacher_error"]:  # a constant, in format 1
                return cls.constant(encoder, target.centre, scores["labels"])
            sound = target.scale > 0 and (target.ceiling is None or target.ceiling > 0)
            require(sound, "its target has an impossible scale or ceiling")
        network = SparseNetwork.from_arrays(arrays, torch.device("cpu"))
        shape = network.inputs, len(network.bias) - network.hidden
        require(shape == (encoder.width, outputs), "its columns or classes do not fit its weights")
        return cls(encoder, target, network, scores, transform_from(record))

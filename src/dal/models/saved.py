"""A small network with its encoding and target: what a model folder holds."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import safetensors.numpy
import torch

from dal import files
from dal.errors import FolderError
from dal.features.encoder import Encoder
from dal.features.targets import ClassificationTarget, Target, target_from
from dal.nets.costs import Cost, network_cost
from dal.nets.sparse import SparseNetwork

FORMAT = 1
FILES = ("model.json", "model.safetensors")


class Prediction(NamedTuple):
    """Numbers with their intervals' half-widths, or probabilities (rows, classes) with None."""

    values: np.ndarray
    half_widths: np.ndarray | None


@dataclass(frozen=True)
class SavedModel:
    """For a number, the network's second output is the logarithm of an interval's half-width.

    `reading` holds what the user declared of the files, such as codes for missing values.
    """

    encoder: Encoder
    target: Target
    network: SparseNetwork
    target_name: str = "target"
    scores: dict[str, Any] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def cost(self) -> Cost:
        return network_cost(self.network.arrays(), self.encoder.squashed())

    def predict(self, features: pd.DataFrame) -> Prediction:
        parts = []
        for start in range(0, max(1, len(features)), 1 << 16):
            x = torch.from_numpy(self.encoder.transform(features.iloc[start : start + (1 << 16)]))
            parts.append(self.network.predict(x.to(self.network.weight))[0].cpu().numpy())
        outputs = np.concatenate(parts)
        if isinstance(self.target, ClassificationTarget):
            return Prediction(self.target.decode(outputs), None)
        return Prediction(
            self.target.decode(outputs), np.exp(outputs[:, 1].clip(None, 80), dtype=float)
        )

    def save(self, folder: Path) -> None:
        """The record goes last and names the weights' hash, so a torn folder never loads."""
        files.write(folder / FILES[1], safetensors.numpy.save(self.network.arrays()))
        record = {
            "format": FORMAT,
            "task": "classification"
            if isinstance(self.target, ClassificationTarget)
            else "regression",
            "target_name": self.target_name,
            "target": asdict(self.target),
            "columns": [asdict(column) for column in self.encoder.columns],
            "reading": self.reading,
            "scores": self.scores,
            **self.cost._asdict(),
            "sha256": files.digest(folder / FILES[1]),
        }
        files.write_json(folder / FILES[0], record)

    @classmethod
    def load(cls, folder: Path) -> "SavedModel":
        if not any((folder / name).is_file() for name in FILES):
            raise FolderError(f"{folder} is not a model folder. Make one with dal fit.")
        try:
            record = json.loads((folder / FILES[0]).read_bytes())
            if record["format"] > FORMAT:
                raise FolderError(
                    f"The model {folder} has format {record['format']}, and this dal reads up to "
                    f"{FORMAT}. Upgrade dal."
                )
            if files.digest(folder / FILES[1]) != record["sha256"]:
                raise ValueError(f"{FILES[1]} is not the file that was saved")
            arrays = safetensors.numpy.load_file(folder / FILES[1])
            network = SparseNetwork.from_arrays(arrays, torch.device("cpu"))
            encoder, target = Encoder.from_fields(record["columns"]), target_from(record["target"])
            outputs = target.outputs if isinstance(target, ClassificationTarget) else 2
            if (network.inputs, len(network.bias) - network.hidden) != (encoder.width, outputs):
                raise ValueError("its columns or classes do not fit its weights")
            rest = record["target_name"], record["scores"], record["reading"]
        except FolderError:
            raise
        except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise FolderError(f"The model {folder} is damaged: {cause}. Fit it again.") from error
        return cls(encoder, target, network, *rest)

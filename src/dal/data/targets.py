"""A target as a network sees it, and the errors of predictions in the target's own units."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TargetScale:
    centre: float
    scale: float

    @classmethod
    def fit(cls, labels: np.ndarray) -> "TargetScale":
        if labels.min() == labels.max():
            return cls(float(labels[0]), 1.0)
        return cls(float(labels.mean()), float(labels.std()))

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Shape (rows,) to (rows, 1)."""
        return ((labels - self.centre) / self.scale).astype(np.float32)[:, None]

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Shape (members, rows, 1) to the members' mean prediction, (rows,)."""
        return outputs[..., 0].astype(float).mean(axis=0) * self.scale + self.centre

    def score(self, predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        errors = np.abs(predicted - labels)
        return {
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(errors.mean()),
            "maxae": float(errors.max()),
        }

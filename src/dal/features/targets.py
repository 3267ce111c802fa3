"""A target as a network sees it, and the errors of predictions in the target's own units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

LEAST_PROBABILITY = 1e-6
_HEADROOM = 2.0  # through an exponential, predictions stop at this multiple of the largest label
_DRIFT = 4.0  # trained weights still serve while the labels' scale stays within this factor


@dataclass(frozen=True)
class RegressionTarget:
    """A number: centre + scale * output or, with a `ceiling`, scale * exp(output) up to that."""

    centre: float
    scale: float
    ceiling: float | None = None
    outputs = 1

    @classmethod
    def fit(cls, labels: np.ndarray, link: str = "identity") -> "RegressionTarget":
        """`auto` takes the exponential for amounts: never negative, and widely spread."""
        mean, spread = float(labels.mean()), float(labels.std())
        if labels.min() == labels.max():
            return cls(float(labels[0]), 0.0)
        if link == "auto" and labels.min() >= 0 and spread > mean / 2:
            return cls(0.0, mean, _HEADROOM * float(labels.max()))
        return cls(mean, spread)

    @property
    def loss(self) -> str:
        return "regression" if self.ceiling is None else "poisson"

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Shape (rows,) to (rows, 1)."""
        return ((labels - self.centre) / (self.scale or 1)).astype(np.float32)[:, None]

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Shape (..., rows, outputs) to (..., rows), from the first output."""
        first = outputs[..., 0].astype(float)
        if self.ceiling is not None:
            first = np.exp(np.minimum(first, np.log(self.ceiling / self.scale)))
        return first * self.scale + self.centre

    def restore(self, encoded: np.ndarray) -> np.ndarray:
        """The inverse of `encode`."""
        return encoded[:, 0].astype(float) * self.scale + self.centre

    def score(self, predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        errors = np.abs(predicted - labels)
        return {
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(errors.mean()),
            "maxae": float(errors.max()),
        }

    def row_losses(self, predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's squared error."""
        return (predicted - labels) ** 2

    def error(self, losses: np.ndarray, weights: np.ndarray | None = None) -> float:
        """RMSE."""
        return float(np.sqrt(np.average(losses, weights=weights)))


@dataclass(frozen=True)
class ClassificationTarget:
    """The classes among the labels that a model was given. It predicts their probabilities."""

    names: list[Any]
    loss = "classification"

    @classmethod
    def fit(cls, labels: np.ndarray) -> "ClassificationTarget":
        return cls(np.unique(labels).tolist())

    @property
    def outputs(self) -> int:
        return len(self.names)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Shape (rows,) to (rows, classes). An unknown class sets none of its places."""
        return (labels[:, None] == np.array(self.names, dtype=labels.dtype)).astype(np.float32)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        odds = np.exp(outputs.astype(float) - outputs.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def restore(self, encoded: np.ndarray) -> np.ndarray:
        """Encoded labels are probabilities already."""
        return encoded

    def score(self, predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        given = (predicted * self.encode(labels)).sum(1)
        return {
            "accuracy": 1 - self.error(self.row_losses(predicted, labels)),
            "log_loss": float(-np.log(given.clip(LEAST_PROBABILITY)).mean()),
        }

    def row_losses(self, predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """1 for each row whose likeliest class is wrong."""
        return 1.0 - self.encode(labels)[np.arange(len(labels)), predicted.argmax(1)].astype(float)

    def error(self, losses: np.ndarray, weights: np.ndarray | None = None) -> float:
        """The share of wrong classes."""
        return float(np.average(losses, weights=weights))


Target = RegressionTarget | ClassificationTarget


def fit_target(labels: np.ndarray, task: str, link: str = "identity") -> Target:
    return (
        RegressionTarget.fit(labels, link)
        if task == "regression"
        else ClassificationTarget.fit(labels)
    )


def continued(old: Target, new: Target) -> Target | None:
    """The coding under which weights trained for `old` go on with the labels of `new`, if any."""
    if isinstance(old, ClassificationTarget) or isinstance(new, ClassificationTarget):
        return old if old == new else None
    alike = old.loss == new.loss and old.scale / _DRIFT < new.scale < old.scale * _DRIFT
    return replace(old, ceiling=new.ceiling) if alike else None


def target_from(fields: dict[str, Any]) -> Target:
    """The inverse of `dataclasses.asdict`."""
    return ClassificationTarget(**fields) if "names" in fields else RegressionTarget(**fields)

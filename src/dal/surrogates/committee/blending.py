"""What a committee's members learn from, and how they are weighted by held-out labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from dal.surrogates.validation import Fold, in_row_order, make_folds

FOLDS = 4
LEAST_SHARE = 0.03  # of the weights: a member with less is not worth its predictions
SHRINKAGE = 15.0  # of the weights towards equal ones, in rows
SHRINKAGE_OF_ERRORS = 50.0  # more, since a few huge errors make squared errors a noisy guide
FLOOR = 0.01  # added to a probability before its logarithm, so that no member has a veto

Scorer = Callable[[np.ndarray], np.ndarray]
"""Encoded rows to scores, (rows, outputs): logits, or the encoded number."""


@dataclass(frozen=True)
class Sample:
    """Encoded training data.

    Attributes:
        x: Shape (rows, inputs), in float32.
        y: Shape (rows, outputs): one-hot classes, or one encoded number.
        numbers: The inputs that are numeric columns, which a member may scale in its own way.
        unlabelled: Further rows, (rows, inputs), which show how the inputs are spread.
    """

    x: np.ndarray
    y: np.ndarray
    has_classes: bool
    numbers: np.ndarray
    unlabelled: np.ndarray
    seed: int

    @cached_property
    def folds(self) -> list[Fold]:
        return make_folds(self.x, FOLDS, self.seed, self.y.argmax(1) if self.has_classes else None)

    def as_scores(self, predicted: np.ndarray) -> np.ndarray:
        """From probabilities, or the encoded number."""
        return np.log(predicted + FLOOR) if self.has_classes else predicted


class Member(NamedTuple):
    """`held_out` has each labelled row's scores by a model that did not see it."""

    name: str
    score: Scorer
    held_out: np.ndarray

    @classmethod
    def of_folds(cls, name: str, data: Sample, folds: Sequence[Scorer], final: Scorer) -> "Member":
        """`folds` has a scorer for each of the sample's folds."""
        parts = [own(data.x[fold.held_out]) for own, fold in zip(folds, data.folds, strict=True)]
        return cls(name, final, in_row_order(data.folds, parts))

    def tempered(self, y: np.ndarray) -> "Member":
        """With scores that are no logits scaled to become those, by the held-out labels."""

        def loss(log_gain: float) -> float:
            log_chances = special.log_softmax(np.exp(log_gain) * self.held_out, 1)
            return (log_gain - np.log(10)) ** 2 - (log_chances * y).sum()

        gain = np.exp(optimize.minimize_scalar(loss, bounds=(-1, 5), options={"xatol": 0.02}).x)
        return Member(self.name, lambda x: gain * self.score(x), gain * self.held_out)


def blend_weights(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Non-negative weights for scores (members, rows, outputs), of least log-loss or squared error.

    A ridge penalty shrinks them towards equal weights.
    """
    count, rows, outputs = scores.shape
    if outputs == 1:
        least = ((scores - y) ** 2).mean((1, 2)).min()
        ridge = np.sqrt(SHRINKAGE_OF_ERRORS * least + 1e-12) * np.eye(count)
        return optimize.nnls(np.r_[scores[:, :, 0].T, ridge], np.r_[y[:, 0], ridge.mean(1)])[0]
    even = np.full(count, 1.2 / count)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_chances, offset = (
            special.log_softmax(np.tensordot(weights, scores, 1), 1),
            weights - even,
        )
        value = -(log_chances * y).sum() + SHRINKAGE * offset @ offset / 2
        gradient = np.tensordot(scores, np.exp(log_chances) - y) + SHRINKAGE * offset
        return value / rows, gradient / rows

    return optimize.minimize(loss, even, jac=True, bounds=[(0, None)] * count).x


@dataclass(frozen=True)
class Committee:
    """Its predictions are probabilities, or the encoded number. Both are (rows, outputs)."""

    members: Sequence[Member]
    weights: np.ndarray
    has_classes: bool

    @classmethod
    def weighed(cls, members: Sequence[Member], data: Sample) -> "Committee":
        scores = np.array([own.held_out for own in members], dtype=float)
        weights = blend_weights(scores, data.y)
        if not (kept := weights >= LEAST_SHARE * weights.sum()).all():
            weights[~kept], weights[kept] = 0, blend_weights(scores[kept], data.y)
        return cls(members, weights, data.has_classes)

    def _mixed(self, rows: int, scores: Callable[[Member], np.ndarray]) -> np.ndarray:
        mixed = np.zeros((rows, self.members[0].held_out.shape[1]))
        for weight, member in zip(self.weights, self.members, strict=True):
            if weight > 0:
                mixed += weight * scores(member)
        return special.softmax(mixed, 1) if self.has_classes else mixed

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self._mixed(len(x), lambda member: member.score(x))

    @property
    def held_out(self) -> np.ndarray:
        return self._mixed(len(self.members[0].held_out), lambda member: member.held_out)

    def __str__(self) -> str:
        pairs = zip(self.members, self.weights, strict=True)
        return ", ".join(f"{member.name} {weight:.2f}" for member, weight in pairs)

"""Principal components in place of the continuous columns."""

from dataclasses import dataclass, replace

import numpy as np

from dal.errors import SettingError
from dal.features.layout import Layout
from dal.nets.costs import Cost
from dal.tutor.data import TrainingData


@dataclass(frozen=True)
class Projection:
    """`basis` is (numbers, components). Categories pass unchanged, after the components."""

    layout: Layout
    mean: np.ndarray
    basis: np.ndarray

    @classmethod
    def fit(cls, data: TrainingData, ratio: float) -> "Projection":
        numbers = data.x[data.train][:, data.layout.numbers]
        if not numbers.size:
            raise SettingError("tutor.pca needs continuous columns, and this table has none.")
        axes = np.linalg.svd(numbers - numbers.mean(0), full_matrices=False)[2]
        return cls(data.layout, numbers.mean(0), axes[: max(1, round(numbers.shape[1] / ratio))].T)

    @property
    def cost(self) -> Cost:
        return Cost(self.basis.size, 2 * self.basis.size)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        components = (x[:, self.layout.numbers] - self.mean) @ self.basis
        return np.concatenate([components, *(x[:, block] for block in self.layout.blocks)], axis=1)

    def applied(self, data: TrainingData) -> TrainingData:
        count = self.basis.shape[1]
        sizes = [1] * count + [len(block) for block in self.layout.blocks]
        owner = np.repeat(np.arange(len(sizes)), sizes)
        blocks = [np.flatnonzero(owner == column) for column in range(count, len(sizes))]
        layout = Layout(np.arange(count), blocks, owner, self(self.layout.seen))
        none = data.squashed[:0]
        return replace(data, x=self(data.x), pool=self(data.pool), layout=layout, squashed=none)

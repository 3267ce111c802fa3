"""The surrogate for classes: kernel machines and trees and, with many labels, networks too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from torch import Tensor

from dal.errors import SettingError
from dal.features.targets import ClassificationTarget
from dal.nets.modules import Network
from dal.seeds import derive
from dal.surrogates.committee.blending import Committee, Sample
from dal.surrogates.committee.graph import NODES, Graph
from dal.surrogates.committee.machines import kernel_machines
from dal.surrogates.committee.networks import networks
from dal.surrogates.committee.trees import trees
from dal.surrogates.outliers import Outliers
from dal.surrogates.protocol import Domain, TrainingSet
from dal.surrogates.transform import Transform

MANY_LABELS = 400  # from here on, networks and a learned metric join
WITHOUT_TREES = ("text",)  # no single coordinate of an embedding means much
WIDEST_METRIC = 256  # inputs
TREES = 15, 60  # for each fold, and for all rows
SCORED_ROWS = 2000


@dataclass(eq=False)
class Classifier:
    """It works on the CPU, but for its networks. Its probabilities are of the sorted classes."""

    data: TrainingSet
    committee: Committee
    transform = Transform()
    outliers = Outliers()

    def predict(self, x: np.ndarray) -> np.ndarray:
        encoder = self.data.domain.encoder()
        return np.concatenate(
            [self.committee.predict(encoder.encode(own)) for own in encoder.chunks(x)]
        )

    @property
    def held_out(self) -> np.ndarray:
        return self.committee.held_out

    def refit(self, subsets: Sequence[np.ndarray]) -> list["Classifier"]:
        target, seed = ClassificationTarget.fit(self.data.labels), self.data.seed
        sets = (self.data.subset(rows, derive(seed, "fold", k)) for k, rows in enumerate(subsets))
        return [fit_classifier(own, target) for own in sets]

    def expected_error(self, x: np.ndarray) -> float:
        """By its calibrated probabilities. Chosen rows are the hard ones, so their held-out error
        would be far too high."""
        x = x if len(x) else self.data.x
        return float(1 - self.predict(x[:: -(-len(x) // SCORED_ROWS)]).max(1).mean())

    def encode(self, x: np.ndarray) -> Tensor:
        return self.data.domain.encode(x)

    def networks(self) -> Sequence[Network]:
        return []

    def _for_numbers(self, *_: object, **__: object) -> NoReturn:
        raise SettingError("This needs a numeric target, and the target has classes.")

    posterior = latent = interval = held_out_half_width = _for_numbers


def _unlabelled(domain: Domain) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(len(domain.x))[:NODES]
    return domain.encoder().encode(domain.x[rows])


def fit_classifier(data: TrainingSet, target: ClassificationTarget | None = None) -> Classifier:
    """`target` may name classes that the labels lack."""
    domain, target = data.domain, target or ClassificationTarget.fit(data.labels)
    encoder, unlabelled = domain.encoder(), domain.cached(Sample, lambda *_: _unlabelled(domain))
    numbers = np.array([at for at, column in encoder.places() if column.linear], dtype=int)
    x, y = encoder.encode(data.x), target.encode(data.labels)
    sample, has_many = Sample(x, y, True, numbers, unlabelled, data.seed), len(data) >= MANY_LABELS
    members = [
        *kernel_machines(sample, with_metric=has_many and encoder.width <= WIDEST_METRIC),
        domain.cached(Graph, lambda *_: Graph.of(unlabelled, numbers)).member(sample),
    ]
    if any(column.kind not in WITHOUT_TREES for column in encoder.columns):
        members.append(trees(sample, *TREES))
    if has_many:
        members.append(networks(sample, data.labels, target, domain.device, finals=0))
    return Classifier(data, Committee.weighed(members, sample))

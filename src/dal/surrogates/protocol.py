"""What every surrogate is given, and what it promises. tests/surrogates holds each one to it.

A surrogate models one target. Several targets, each with its own gaps, are several training sets
on one domain, and they are fitted in one stack, as seeds and folds are. Rows are always `x`, the
matrix of `dal.features.schema`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from dal.features.encoder import Encoder
from dal.features.schema import Schema
from dal.nets.modules import Network
from dal.problem.given import Given
from dal.surrogates.kernel_inputs import KernelInputs
from dal.surrogates.outliers import Outliers
from dal.surrogates.transform import Transform

T = TypeVar("T")
Positions = Tensor | slice  # among a posterior's rows. A slice spares a copy

FEWEST_LABELS = 5
LEVEL = 0.9  # the share of labels that an interval is meant to hold
SIGMAS = 1.6448536269514722  # the half-width of a normal's interval at that level, in deviations


@dataclass(frozen=True, eq=False)
class Domain:
    """The rows that a model may be asked about, labelled or not. It holds no label.

    Input scaling is fitted to these rows, once. For a search space they are a sample of it,
    and `linear` names its plain ranges, which a constraint may skew but which are never rescaled.
    `computed` has a function of `x` for each column that the space computes.
    """

    schema: Schema
    x: np.ndarray
    device: torch.device
    linear: tuple[str, ...] = ()
    computed: Mapping[str, Callable[[np.ndarray], np.ndarray]] = field(default_factory=dict)
    _made: dict[Any, Any] = field(default_factory=dict, repr=False)

    def cached(self, key: Any, make: Callable[[Schema, np.ndarray], T]) -> T:
        """`make(schema, x)`, computed once for all targets, folds and rounds on this domain."""
        if key not in self._made:
            self._made[key] = make(self.schema, self.x)
        return self._made[key]

    def known(self, names: Iterable[str], x: np.ndarray) -> dict[str, np.ndarray]:
        """These inputs or computed columns, each (rows,)."""
        return {
            k: self.computed[k](x) if k in self.computed else x[:, self.schema.names.index(k)]
            for k in names
        }

    @property
    def kernel_inputs(self) -> KernelInputs:
        return self.cached(KernelInputs, partial(KernelInputs.of, linear=self.linear))

    def encoder(self, scaling: str = "standard", bins: int = 0) -> Encoder:
        return self.cached((scaling, bins), partial(Encoder.of, scaling=scaling, bins=bins))

    def encode(self, x: np.ndarray, scaling: str = "standard", bins: int = 0) -> Tensor:
        """As a network takes the rows: float32, (rows, inputs), on the device."""
        encoder = self.encoder(scaling, bins)
        out = torch.empty(len(x), encoder.width, dtype=torch.float32, device=self.device)
        for part, rows in zip(out.split(encoder.chunk), encoder.chunks(x), strict=True):
            part.copy_(torch.from_numpy(encoder.encode(rows)))
        return out


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The labelled rows of one target. Rows of `x` may repeat: those are replicates.

    Attributes:
        direction: 1 if the target is to be maximised, -1 if minimised, and otherwise 0.
        bounds: The lowest and highest value that it can take.
        sides: 1 for a censored label such as >50, -1 for one such as <0.4, and otherwise 0.
        errors: Each label's known standard deviation, or NaN.
        given: What tells the current campaign's rows from those of earlier ones.
        in_goals: Whether a goal or limit depends on it, so that its rows crowd the best region.
        is_test: Whether the labels are 1 or 0, for a test of a class. None is then an outlier.
    """

    domain: Domain
    x: np.ndarray
    labels: np.ndarray
    task: str = "regression"
    seed: int = 0
    direction: int = 0
    bounds: tuple[float, float] = (-np.inf, np.inf)
    sides: np.ndarray | None = None
    errors: np.ndarray | None = None
    given: Given = field(default_factory=Given)
    in_goals: bool = False
    is_test: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def censored(self) -> np.ndarray:
        return np.zeros(len(self), dtype=bool) if self.sides is None else self.sides != 0

    @property
    def is_current(self) -> np.ndarray:
        return self.given.is_current(self.x)

    @property
    def needs_gp(self) -> bool:
        """Whether it holds what only a Gaussian process makes use of."""
        has_errors = self.errors is not None and not np.isnan(self.errors).all()
        special = has_errors or self.censored.any() or not self.is_current.all()
        return self.task == "regression" and bool(special)

    def equals(self, other: "TrainingSet") -> bool:
        """Whether a surrogate of this one serves the other too."""
        alike = self.domain is other.domain and np.array_equal(self.labels, other.labels)
        alike = alike and (self.task, self.given) == (other.task, other.given)
        return alike and np.array_equal(self.x, other.x, equal_nan=True)

    def subset(self, rows: np.ndarray, seed: int) -> "TrainingSet":
        sides, errors = (None if own is None else own[rows] for own in (self.sides, self.errors))
        return replace(
            self, x=self.x[rows], labels=self.labels[rows], sides=sides, errors=errors, seed=seed
        )


def can_learn_from(labels: np.ndarray) -> bool:
    return len(labels) >= FEWEST_LABELS and bool((labels != labels[0]).any())


class Interval(NamedTuple):
    """Prediction intervals, centre +- half-width, in the target's units. Both are (rows,)."""

    centres: np.ndarray
    half_widths: np.ndarray


class Posterior(Protocol):
    """A joint normal belief about the noise-free target at some rows.

    Its tensors are float64. It takes memory linear in the rows: ask for a large pool in chunks.
    """

    @property
    def mean(self) -> Tensor:
        """Shape (rows,)."""

    @property
    def variance(self) -> Tensor:
        """Shape (rows,): the diagonal of the covariance."""

    @property
    def noise(self) -> Tensor:
        """Shape (rows,): the variance that one measurement adds."""

    def covariance(self, rows: Positions, columns: Positions, other: Any = None) -> Tensor:
        """The block at these positions among the rows, (len(rows), len(columns)).

        With `other`, a posterior of the same surrogate, the columns are among its rows.
        """


class Surrogate(Protocol):
    """A fitted model of one target. What needs cross-validation is computed on first use."""

    @property
    def data(self) -> TrainingSet: ...

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The prediction, (rows,), or the probabilities of the sorted classes, (rows, classes)."""

    def posterior(self, x: np.ndarray) -> Posterior:
        """In a numeric target's units. A skewed belief becomes a normal around its median."""

    @property
    def transform(self) -> Transform:
        """From a numeric target to the scale on which its posterior is normal, with its bounds."""

    def latent(self, x: np.ndarray) -> Posterior:
        """The posterior on that scale."""

    @property
    def outliers(self) -> Outliers:
        """The labels that it cannot explain."""

    def refit(self, subsets: Sequence[np.ndarray]) -> Sequence["Surrogate"]:
        """The same recipe on each of these subsets of the labelled rows, fitted in one stack."""

    @property
    def held_out(self) -> np.ndarray:
        """For each labelled row, the prediction of a fold that saw neither it nor a replicate."""

    def interval(self, x: np.ndarray, level: float = LEVEL) -> Interval:
        """For a numeric target: intervals that hold `level` of new measurements."""

    def held_out_half_width(self, level: float = LEVEL) -> np.ndarray:
        """The half-widths of such intervals around `held_out`."""

    def expected_error(self, x: np.ndarray) -> float:
        """The RMSE, or the share of wrong classes, to expect of new measurements of these rows."""

    def encode(self, x: np.ndarray) -> Tensor:
        """The rows as selectors and `networks` take them: float32, (rows, inputs)."""

    def networks(self) -> Sequence[Network]:
        """For the strategies that need networks. A Gaussian process has none."""


def held_out_rmse(surrogate: Surrogate) -> float:
    """Over the labels that are no outliers."""
    residuals = np.delete(surrogate.held_out - surrogate.data.labels, surrogate.outliers.rows)
    return float(np.sqrt(np.mean(residuals**2)))

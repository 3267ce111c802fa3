"""A fitted mixture of Gaussian processes: its predictions and its posterior, in closed form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from dal.surrogates.gp.kernel import Embedding, Kernel, extended_warp
from dal.surrogates.gp.priors import Member
from dal.surrogates.gp.tasks import Coupling, Tasks, mean_similarity
from dal.surrogates.gp.triangular import times_transposed
from dal.surrogates.kernel_inputs import KernelInputs
from dal.surrogates.protocol import Positions


@dataclass(frozen=True)
class LabelWarp:
    """From a member's latent value z to the target: low + span * (e^(w t) - 1) / (e^w - 1),
    with t = centre + scale * z. The tensors have shape (members, 1)."""

    low: float
    span: float
    w: Tensor
    centre: Tensor
    scale: Tensor

    def shares(self, labels: np.ndarray) -> np.ndarray:
        return (labels - self.low) / (self.span or 1.0)

    @property
    def straight_from(self) -> Tensor:
        """Beyond this exponent, well past the labels, a straight line takes over."""
        return self.w.relu() + 1

    def __call__(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The target's values, and their slopes by z. All are (members, rows)."""
        exponent = self.w * (self.centre + self.scale * latent)
        bent = torch.minimum(exponent, self.straight_from)
        growth, unit = bent.exp(), self.span / torch.expm1(self.w)
        values = self.low + unit * (growth * (1 + exponent - bent) - 1)
        return values, unit * growth * self.w * self.scale


class Moments(NamedTuple):
    """On the transformed scale, each (rows,). `noise` is the variance that a measurement adds."""

    mean: np.ndarray
    variance: np.ndarray
    noise: np.ndarray

    @property
    def deviation(self) -> np.ndarray:
        """Of a new measurement."""
        return np.sqrt(self.variance + self.noise)


@dataclass(frozen=True)
class Mixture:
    """With K a member's covariance of the labelled rows `x`, and z its latent labels, `alpha` is
    K^-1 z and `root` the inverse of K's Cholesky factor."""

    inputs: KernelInputs
    x: np.ndarray
    kernel: Kernel
    label_warp: LabelWarp
    noise: Tensor  # (members, 1)
    weights: Tensor  # (members,)
    alpha: Tensor  # (members, labels)
    root: Tensor  # (members, labels, labels)
    members: Sequence[Member] = ()
    tasks: Tasks | None = None
    coupling: Coupling | None = None

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.alpha.device)

    def embed(self, x: np.ndarray) -> Embedding:
        units = self.tensor(self.inputs.units(x))
        return self.kernel.embed(extended_warp(units, self.kernel.warps[:, None]))

    @cached_property
    def labelled(self) -> Embedding:
        return self.embed(self.x)

    def _tasks_of(self, x: np.ndarray) -> Tensor:
        assert self.tasks
        return self.tensor(self.tasks.describe(x))

    def prior(
        self, x: np.ndarray, rows: Embedding, other_x: np.ndarray, others: Embedding
    ) -> Tensor:
        """The prior covariance of two sets of rows, (members, len(x), len(other_x))."""
        similarity = self.tensor(self.inputs.similarity(x, other_x))
        usual = self.kernel(rows, others, similarity)
        if not self.coupling:
            return usual
        tasks = self._tasks_of(x), self._tasks_of(other_x)
        return self.coupling.covariance(usual, mean_similarity(similarity), *tasks)

    def cross(self, x: np.ndarray, rows: Embedding) -> Tensor:
        """The prior covariance of these rows with the labelled ones, (members, rows, labels)."""
        return self.prior(x, rows, self.x, self.labelled)

    def variances(self, x: np.ndarray, rows: Embedding) -> tuple[Tensor, Tensor]:
        """The prior variance of these rows, and the noise that a measurement adds."""
        usual = self.kernel.diagonal(rows)
        if not self.coupling:
            return usual, self.noise
        tasks, alike = self._tasks_of(x), float(bool(self.inputs.channels))
        return self.coupling.variance(usual, alike, tasks), self.coupling.noise(self.noise, tasks)

    def _chunks(self, x: np.ndarray) -> list[np.ndarray]:
        floats = len(self.weights) * (len(self.x) + self.kernel.amplitudes[0].numel())
        size = max(128, (1 << 18 if self.alpha.device.type == "cpu" else 1 << 24) // floats)
        return np.split(x, range(size, len(x), size))

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The weighted mean of the members' medians."""
        parts = []
        for chunk in self._chunks(x):
            latent = (self.cross(chunk, self.embed(chunk)) @ self.alpha[..., None])[..., 0]
            parts.append((self.weights @ self.label_warp(latent)[0]).cpu().numpy())
        return np.concatenate(parts)

    def moments(self, x: np.ndarray) -> Moments:
        parts = (MixturePosterior(self, chunk) for chunk in self._chunks(x))
        stacked = [torch.stack([own.mean, own.variance, own.noise]).cpu().numpy() for own in parts]
        return Moments(*np.concatenate(stacked, axis=1))

    def leading_solve(self) -> tuple[np.ndarray, np.ndarray]:
        """`root` and `alpha` of the member with most weight."""
        lead = int(self.weights.argmax())
        return self.root[lead].cpu().numpy(), self.alpha[lead].cpu().numpy()

    def _latent(self, labels: np.ndarray) -> Tensor:
        """Each member's z, (members, labels)."""
        bend = self.label_warp
        return (extended_warp(self.tensor(bend.shares(labels)), bend.w) - bend.centre) / bend.scale

    def with_label(self, x: np.ndarray, label: np.ndarray, *, is_outlier: bool) -> "Mixture":
        """Conditioned on one more row, (1, columns), with the hyperparameters as they are.

        An outlier's noise is as large as its residual, which is the variance of most likelihood.
        """
        rows, latent = self.embed(x), self._latent(label)
        cross = self.cross(x, rows)
        explained = cross @ self.root.mT
        residual = latent - (cross @ self.alpha[..., None])[..., 0]
        variance, noise = self.variances(x, rows)
        deviation = ((variance - explained.square().sum(-1)).relu() + noise).sqrt()
        if is_outlier:
            deviation = torch.maximum(residual.abs(), deviation)
        last = torch.cat([-(explained @ self.root)[:, 0], torch.ones_like(residual)], 1) / deviation
        root = pad(self.root, (0, 1, 0, 1))
        root[:, -1] = last
        alpha = pad(self.alpha, (0, 1)) + last * residual / deviation
        return replace(self, x=np.concatenate([self.x, x]), alpha=alpha, root=root)

    def sparse(self, inducing: np.ndarray) -> "Mixture":
        """The prior, conditioned on the exact posterior at the `inducing` rows Z (Titsias, 2009).

        A row's covariance with the labels becomes k(x, Z) K_ZZ^-1 K_Zn, so that predictions cost
        as if Z were the labels. It serves to predict, and has no held-out moments.
        """
        rows = self.embed(inducing)
        among = self.prior(inducing, rows, inducing, rows)
        projection = self.cross(inducing, rows).mT @ torch.linalg.pinv(among, 1e-10, hermitian=True)
        alpha = (self.alpha[:, None] @ projection)[:, 0]
        # With its columns reversed, QR gives a root that is lower triangular, like any other.
        root = torch.linalg.qr((self.root @ projection).flip(-1), mode="r").R.flip(-2, -1)
        return replace(self, x=inducing, alpha=alpha, root=root)

    def _left_out(self, labels: np.ndarray) -> tuple[Tensor, Tensor]:
        """Each label's latent mean and variance given the others, both (members, labels)."""
        variance = 1 / self.root.square().sum(1)
        return self._latent(labels) - self.alpha * variance, variance

    def chance_above(self, labels: np.ndarray, level: float) -> np.ndarray:
        """For each label, the chance to exceed `level` that the other labels give it."""
        mean, variance = self._left_out(labels)
        gaps = mean - self._latent(np.array([level]))
        return (self.weights @ torch.special.ndtr(gaps / variance.sqrt())).cpu().numpy()

    def leave_one_out(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each label's mean and variance given the others, with its own noise."""
        latent, variance = self._left_out(labels)
        values, slopes = self.label_warp(latent)
        mean = self.weights @ values
        spread = self.weights @ (slopes.square() * variance + (values - mean).square())
        return mean.cpu().numpy(), spread.cpu().numpy()

    def held_out(self, labels: np.ndarray, rows: np.ndarray) -> Moments:
        """At these labelled rows, from all the others, with the hyperparameters as they are."""
        bend, places = self.label_warp, self.tensor(rows)
        covariance = torch.linalg.inv(self.root[..., places].mT @ self.root[..., places])
        latent = self._latent(labels[rows]) - (covariance @ self.alpha[:, places, None])[..., 0]
        values, slopes = bend(latent)
        mean, variance = self.weights @ values, (covariance.diagonal(0, 1, 2) - self.noise).relu()
        spread = slopes.square() * variance + (values - mean).square()
        parts = mean, self.weights @ spread, self.weights @ (slopes.square() * self.noise)
        return Moments(*(part.cpu().numpy() for part in parts))


def _on_host(rows: Positions) -> np.ndarray | slice:
    return rows if isinstance(rows, slice) else rows.cpu().numpy()


class MixturePosterior:
    """A normal with the mixture's moments. Each member's label warp is linearised at its mean."""

    def __init__(self, mixture: Mixture, x: np.ndarray) -> None:
        self.mixture, self.x, self.rows = mixture, x, mixture.embed(x)
        cross, weights = mixture.cross(x, self.rows), mixture.weights
        self.explained = times_transposed(cross, mixture.root)
        means, bend = (cross @ mixture.alpha[..., None])[..., 0], mixture.label_warp
        values, self.slopes = bend(means)
        self.mean = weights @ values
        self.offsets = values - self.mean
        prior, noise = mixture.variances(x, self.rows)
        latent = prior - torch.linalg.vector_norm(self.explained, dim=-1).square()
        self.variance = weights @ (self.slopes.square() * latent.relu() + self.offsets.square())
        self.noise = weights @ (self.slopes.square() * noise)

    def covariance(self, rows: Positions, columns: Positions, other: Any = None) -> Tensor:
        mixture, other = self.mixture, other or self
        first, second = self.x[_on_host(rows)], other.x[_on_host(columns)]
        each = mixture.prior(first, self.rows.take(rows), second, other.rows.take(columns))
        each.baddbmm_(self.explained[:, rows], other.explained[:, columns].mT, alpha=-1)
        each *= (mixture.weights[:, None] * self.slopes[:, rows])[..., None]
        each *= other.slopes[:, None, columns]
        between = (mixture.weights[:, None] * self.offsets[:, rows]).T @ other.offsets[:, columns]
        return each.sum(0).add_(between)

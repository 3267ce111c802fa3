"""The marginal likelihood of a stack of training sets, and its gradient.

The gradient is written out, since autograd would triple the time of these small problems. It all
follows from G = dloss/dK = (K^-1 - alpha alpha') / 2.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from dal.surrogates.gp.kernel import REACH, Kernel, warp
from dal.surrogates.gp.tasks import Coupling, mean_similarity
from dal.surrogates.gp.triangular import invert_lower_


@dataclass(frozen=True)
class Hyperparameters:
    """`noise` is a variance of the standardised latent labels. Both are (..., members, 1)."""

    kernel: Kernel
    noise: Tensor
    label_warp: Tensor
    coupling: Coupling | None = None


class Gradient(NamedTuple):
    """Of the loss: by the warps themselves, and by the logarithms of the others."""

    signal: Tensor
    noise: Tensor
    rates: Tensor
    penalties: Tensor
    effects: Tensor
    spectrum: Tensor
    coupling: Tensor
    warps: Tensor
    label_warp: Tensor


@dataclass(frozen=True)
class Batch:
    """Training sets, padded to one length. Numbers and labels lie in [0, 1]."""

    units: Tensor  # (sets, 1, rows, numbers)
    similarity: Tensor  # (sets, channels, rows, rows)
    labels: Tensor  # (sets, 1, rows)
    present: Tensor  # (sets, 1, rows): 0 for padding, and otherwise 1
    known_noise: Tensor | None = None  # (sets, 1, rows): variances of the labels
    tasks: Tensor | None = None  # (sets, 1, rows, 3), as `Tasks.describe` gives them


def _warp_by_w(u: Tensor, w: Tensor, warped: Tensor) -> Tensor:
    """The derivative of `warp(u, w)` by w."""
    return (u / (u + (1 - u) * torch.exp(-w)) - warped) / w


class Likelihood:
    """The latent labels are z = (warp(labels) - centre) / scale, and K is their covariance.

    `loss` is the labels' negative log density, (sets, members), or inf where K is singular.
    `alpha` is K^-1 z, and `root` the inverse of K's Cholesky factor.
    """

    def __init__(self, hyper: Hyperparameters, batch: Batch) -> None:
        self.hyper, self.batch = hyper, batch
        kernel, present, w = hyper.kernel, batch.present, hyper.label_warp
        self.count = present.sum(-1, keepdim=True)
        self.warped_labels = warp(batch.labels, w)
        self.centre = self._mean(self.warped_labels)
        deviations = (self.warped_labels - self.centre) * present
        self.scale = (self._mean(deviations.square()) + 1e-24).sqrt()
        self.latent = deviations / self.scale

        self.warped = warp(batch.units, kernel.warps[..., None, :])
        self.rows = kernel.embed(self.warped)
        self.distances = kernel.distances(self.rows, self.rows, batch.similarity)
        self.joint, self.decay = kernel.shaped(self.distances)
        self.pairs = present[..., None] * present[..., None, :]
        self.usual = kernel.additive(self.rows, self.rows, batch.similarity).add_(self.joint)
        covariance, noise = self.usual, hyper.noise
        if hyper.coupling and batch.tasks is not None:
            self.alike = mean_similarity(batch.similarity)
            covariance = hyper.coupling.covariance(covariance, self.alike, batch.tasks, batch.tasks)
            noise = hyper.coupling.noise(noise, batch.tasks)
        if batch.known_noise is not None:  # the label warp is then held straight
            noise = noise + batch.known_noise / self.scale.square()
        covariance.mul_(self.pairs).diagonal(0, -2, -1).add_(noise * present + (1 - present))

        factor, failed = torch.linalg.cholesky_ex(covariance)
        log_diagonal = factor.diagonal(0, -2, -1).log()
        self.root = invert_lower_(factor)
        white = self.root @ self.latent[..., None]
        self.alpha = (self.root.mT @ white)[..., 0]
        log_slope = torch.log(torch.expm1(w) / (w * self.scale)) - w * self.centre  # dz/dlabel
        loss = (white[..., 0].square() / 2 + log_diagonal).sum(-1)
        loss += (self.count * (math.log(2 * math.pi) / 2 - log_slope))[..., 0]
        self.loss = loss.masked_fill((failed > 0) | ~loss.isfinite(), torch.inf)

    def _mean(self, values: Tensor) -> Tensor:
        """Over the rows. `values` must be 0 for padding."""
        return values.sum(-1, keepdim=True) / self.count

    def _by_label_warp(self) -> Tensor:
        w = self.hyper.label_warp
        moved = _warp_by_w(self.batch.labels, w, self.warped_labels)
        by_centre, by_log_scale = self._mean(moved), self._mean(self.latent * moved) / self.scale
        by_latent = (moved - by_centre) / self.scale - self.latent * by_log_scale
        by_log_slope = -1 / torch.expm1(-w) - 1 / w - by_log_scale - self.centre - w * by_centre
        return (self.alpha * by_latent).sum(-1, keepdim=True) - self.count * by_log_slope

    def gradient(self) -> Gradient:
        kernel, batch, (coordinates, basis) = self.hyper.kernel, self.batch, self.rows
        g = (self.root.mT @ self.root).sub_(self.alpha[..., None] * self.alpha[..., None, :])
        g.mul_(self.pairs / 2)
        by_noise = g.diagonal(0, -2, -1).sum(-1, keepdim=True)
        by_coupling = by_noise[..., :0]
        if self.hyper.coupling and batch.tasks is not None:
            g, by_noise, by_coupling = self.hyper.coupling.pull_back(
                g, self.usual, self.alike, batch.tasks
            )
        by_squares = kernel.slope(self.distances, self.decay).mul_(g)
        pull = by_squares.sum(-1, keepdim=True)
        by_coordinates = 4 * (pull * coordinates - by_squares @ coordinates)
        half_by_basis = g @ basis

        angles, multiples = kernel.angles(self.warped)  # T_k' = k sin(k angle) / sin(angle)
        by_angles = multiples.sin_().mul_(half_by_basis.view_as(multiples))
        by_angles = by_angles.mul_((kernel.amplitudes * kernel.degrees)[..., None, :, :]).sum(-1)
        by_warped = by_coordinates * kernel.rates[..., None, :]
        by_warped += 2 / REACH * by_angles / angles.sin()
        moved = _warp_by_w(batch.units, kernel.warps[..., None, :], self.warped)

        channels = batch.similarity.flatten(-2).mT
        return Gradient(
            signal=(self.joint * g).sum((-2, -1))[..., None],
            noise=self.hyper.noise * by_noise,
            rates=(by_coordinates * coordinates).sum(-2),
            penalties=kernel.penalties * (pull.sum(-2) - by_squares.flatten(-2) @ channels),
            effects=kernel.effects * (g.flatten(-2) @ channels),
            spectrum=half_by_basis.mul_(basis).sum(-2).view_as(kernel.amplitudes),
            coupling=by_coupling,
            warps=(by_warped * moved).sum(-2),
            label_warp=self._by_label_warp(),
        )

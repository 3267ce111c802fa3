"""The kernel. With warped numbers v and the channels' similarities s, it is

    signal * shape(r) + sum_jk spectrum[j, k] T_k(v_j) T_k(v'_j) + sum_c effects[c] s_c + CONSTANT,
    r^2 = sum_j (rates[j] (v_j - v'_j))^2 + sum_c penalties[c] (1 - s_c).

The sums over T_k, Chebyshev's polynomials, and over s_c are the additive part: a function of each
column alone. Every part is a matrix product, so no tensor has a pair of rows for each number.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

CONSTANT = 1.0
REACH = 0.85  # the polynomials' interval is 0.5 +- this, and they are flat beyond it

# shape(r) = (1 + a r + c r^2) exp(-a r - b r^2), given as (a, b, c)
RBF = (0.0, 0.5, 0.0)
MATERN_52 = (5**0.5, 0.0, 5 / 3)
MATERN_32 = (3**0.5, 0.0, 0.0)


def warp(u: Tensor, w: Tensor) -> Tensor:
    """log(1 + u (e^w - 1)) / w, which maps [0, 1] onto itself. A positive w is like a logarithm."""
    return torch.log1p(u * torch.expm1(w)) / w


def extended_warp(u: Tensor, w: Tensor) -> Tensor:
    """`warp`, continued by straight lines beyond [0, 1]."""
    inside, growth = u.clamp(0, 1), torch.expm1(w)
    return warp(inside, w) + (u - inside) * growth / (w * (1 + inside * growth))


class Embedding(NamedTuple):
    """Rows as each member sees them, (..., members, rows, numbers) and (..., numbers * degrees)."""

    coordinates: Tensor
    basis: Tensor

    def take(self, rows: Tensor | slice) -> "Embedding":
        return Embedding(self.coordinates[..., rows, :], self.basis[..., rows, :])


@dataclass(frozen=True)
class Kernel:
    """The hyperparameters. Each has the leading shape (..., members), and then the one noted."""

    shape: Tensor  # (3,)
    signal: Tensor  # (1,)
    warps: Tensor  # (numbers,)
    rates: Tensor  # (numbers,): 1 / length scale
    penalties: Tensor  # (channels,)
    amplitudes: Tensor  # (numbers, degrees): the root of the spectrum
    effects: Tensor  # (channels,)

    @property
    def degrees(self) -> Tensor:
        amplitudes = self.amplitudes
        return torch.arange(1, amplitudes.shape[-1] + 1, device=amplitudes.device).to(amplitudes)

    def angles(self, warped: Tensor) -> tuple[Tensor, Tensor]:
        """The angles for which T_k = cos(k angle), and their multiples by each k."""
        angles = torch.acos(((warped - 0.5) / REACH).clamp(-1, 1))
        return angles, angles[..., None] * self.degrees

    def embed(self, warped: Tensor) -> Embedding:
        """`warped` has shape (..., members, rows, numbers)."""
        basis = self.angles(warped)[1].cos_().mul_(self.amplitudes[..., None, :, :])
        return Embedding((warped - 0.5) * self.rates[..., None, :], basis.flatten(-2))

    def distances(self, first: Embedding, second: Embedding, similarity: Tensor) -> Tensor:
        """r, (..., members, rows, columns). `similarity` is (..., channels, rows, columns)."""
        left, right = first.coordinates, second.coordinates
        squares = left @ (-2 * right).mT
        squares += left.square().sum(-1, keepdim=True) + self.penalties.sum(-1)[..., None, None]
        squares += right.square().sum(-1)[..., None, :]
        if similarity.shape[-3]:
            squares -= (self.penalties @ similarity.flatten(-2)).view_as(squares)
        return squares.clamp_min_(0).sqrt_()

    def shaped(self, distances: Tensor) -> tuple[Tensor, Tensor]:
        """signal * shape(r), and its exponential factor alone."""
        a, b, c = self.shape[..., None, None].unbind(-3)
        decay = (-b * distances).sub_(a).mul_(distances).clamp_min_(-200).exp_()
        decay *= self.signal[..., None]
        return (c * distances).add_(a).mul_(distances).add_(1).mul_(decay), decay

    def slope(self, distances: Tensor, decay: Tensor) -> Tensor:
        """The derivative of signal * shape(r) by r^2."""
        a, b, c = self.shape[..., None, None].unbind(-3)
        return (-a * c / 2 * distances).add_(c - b - a * a / 2).mul_(decay)

    def additive(self, first: Embedding, second: Embedding, similarity: Tensor) -> Tensor:
        total = (first.basis @ second.basis.mT).add_(CONSTANT)
        if similarity.shape[-3]:
            total += (self.effects @ similarity.flatten(-2)).view_as(total)
        return total

    def __call__(self, first: Embedding, second: Embedding, similarity: Tensor) -> Tensor:
        joint = self.shaped(self.distances(first, second, similarity))[0]
        return joint.add_(self.additive(first, second, similarity))

    def diagonal(self, rows: Embedding) -> Tensor:
        """Each row's prior variance, (..., members, rows)."""
        shared = self.signal + self.effects.sum(-1, keepdim=True) + CONSTANT
        return rows.basis.square().sum(-1) + shared

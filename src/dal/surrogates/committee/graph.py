"""A semi-supervised member: labels diffuse along the graph of nearest neighbours among all rows.

The kernel is the regularised Laplacian's inverse (Smola and Kondor, 2003) on a sample of rows, the
nodes. Any other row stands for the mean of its nearest nodes.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dal.surrogates.committee.blending import Member, Sample
from dal.surrogates.committee.ridge import MOST_ROWS, distances, ridge_member

NODES = 1500
NEIGHBOURS = 7
DIFFUSION = 0.97


def _nearest(rows: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's nearest nodes and their weights, which sum to 1. Both are (rows, neighbours)."""
    gaps, places = distances(rows, nodes).topk(min(NEIGHBOURS, len(nodes)), largest=False)
    return places, (gaps / gaps[:, -1:].clamp_min(1e-12)).square_().mul_(-2).softmax(1)


@dataclass(frozen=True)
class Graph:
    """`diffusion` is the kernel between the `nodes`, which are encoded rows less their `centre`."""

    centre: np.ndarray
    scale: np.ndarray
    nodes: Tensor
    diffusion: Tensor

    @classmethod
    def of(cls, rows: np.ndarray, numbers: np.ndarray) -> "Graph":
        rows, scale = rows[:NODES], np.ones(rows.shape[1], np.float32)
        scale[numbers] = np.ptp(rows[:, numbers], axis=0).clip(1e-6) / 3
        nodes = torch.from_numpy((rows - rows.mean(0)) / scale)
        places, weights = _nearest(nodes, nodes)
        links = torch.zeros(len(rows), len(rows)).scatter_(1, places, weights).fill_diagonal_(0)
        links = links + links.T
        roots = links.sum(1).clamp_min(1e-12).rsqrt()
        laplacian = torch.eye(len(rows)) - DIFFUSION * links * roots * roots[:, None]
        diffusion = torch.cholesky_inverse(torch.linalg.cholesky(laplacian))
        return cls(rows.mean(0), scale, nodes, diffusion / diffusion.diagonal().mean())

    def spread(self, x: np.ndarray, values: Tensor) -> Tensor:
        """Values at the nodes, (nodes, k), at these rows."""
        places, weights = _nearest(torch.from_numpy((x - self.centre) / self.scale), self.nodes)
        return torch.nn.functional.embedding_bag(
            places, values, per_sample_weights=weights, mode="sum"
        )

    def member(self, data: Sample) -> Member:
        to_labelled = self.spread(data.x[:MOST_ROWS], self.diffusion).T.contiguous()
        return ridge_member("graph", data, lambda x: self.spread(x, to_labelled))

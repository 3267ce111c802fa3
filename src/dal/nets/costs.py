"""What a saved network costs to keep and to run."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

_SQUASH_FLOPS = 3  # a subtraction, a product and an asinh, which counts as one


class Cost(NamedTuple):
    params: int
    flops: int


def network_cost(saved: Mapping[str, np.ndarray], squashed: np.ndarray | None = None) -> Cost:
    """Active weights and biases, and two FLOPs for each active weight.

    Plain scaling folds into the weights and is free. An input that is read and `squashed` adds
    its centre and scale, and the work of applying them.
    """
    connections = len(saved["weights"])
    extra = 0 if squashed is None else int(np.isin(squashed, saved["sources"]).sum())
    return Cost(
        connections + len(saved["biases"]) + 2 * extra, 2 * connections + _SQUASH_FLOPS * extra
    )


def depth(saved: Mapping[str, np.ndarray]) -> int:
    """The connections on the longest path from an input to an output."""
    depths = [0] * int(saved["inputs"][0])
    for sources in np.split(saved["sources"], saved["starts"][1:-1]):
        depths.append(1 + max((depths[source] for source in sources), default=0))
    return max(depths)

"""Dropout masks for training, at no cost for each step."""

import math

import numpy as np
import torch
from torch import Tensor

_OFFSETS = 1 << 18


class MaskBank:
    """Each mask is a window, at a random offset, on one long run of independent draws.

    A stack's members share a step's mask. Their rows and weights differ, so this ties nothing
    together, and a member trains the same whatever is beside it.
    """

    def __init__(self, rate: float, largest: int, *, seed: int, device: torch.device) -> None:
        self._random = np.random.default_rng(seed)
        kept = self._random.random(_OFFSETS + largest, dtype=np.float32) >= rate
        self._bank = torch.from_numpy(kept).to(device, torch.float32) / (1 - rate)

    def draw(self, *shape: int) -> Tensor:
        """Zeros and 1 / (1 - rate)."""
        start = int(self._random.random() * _OFFSETS)
        return self._bank[start : start + math.prod(shape)].view(shape)

"""Dropout masks for training, at next to no cost for each step."""

import math

import numpy as np
import torch
from torch import Tensor

_OFFSETS = 1 << 18
_CYCLE = 65_537  # draws after which the offsets come round again


class MaskBank:
    """Each mask is a window, at a random offset, on one long run of independent draws.

    A stack's members share a step's mask. Their rows and weights differ, so this ties nothing
    together, and a member trains the same whatever is beside it. Every device gets the same masks.
    """

    def __init__(self, rate: float, largest: int, *, seed: int, device: torch.device) -> None:
        random = np.random.default_rng(seed)
        self._offsets = random.integers(_OFFSETS, size=_CYCLE)
        kept = random.random(_OFFSETS + largest, dtype=np.float32) >= rate
        self._bank = torch.from_numpy(kept).to(device, torch.float32) / (1 - rate)
        self._drawn = 0
        self.on_device = device.type != "cpu"
        self._device_offsets = torch.from_numpy(self._offsets).to(device)
        self._device_drawn = torch.zeros(1, dtype=torch.int64, device=device)
        self._places = torch.arange(largest, device=device)

    def draw(self, *shape: int) -> Tensor:
        """Zeros and 1 / (1 - rate). A GPU keeps its own count, so a replayed step moves on too."""
        size = math.prod(shape)
        if self.on_device:
            start = self._device_offsets.index_select(0, self._device_drawn)
            self._device_drawn.add_(1).remainder_(len(self._offsets))
            return self._bank.index_select(0, start + self._places[:size]).view(shape)
        at, self._drawn = self._offsets[self._drawn], (self._drawn + 1) % len(self._offsets)
        return self._bank[at : at + size].view(shape)

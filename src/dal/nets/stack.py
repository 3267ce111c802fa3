"""Many fully connected networks of one shape, trained as one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dal.nets.activations import ACTIVATIONS
from dal.nets.device import chunk_rows
from dal.nets.dropout import MaskBank
from dal.nets.losses import Loss
from dal.nets.mlp import MLP, Layer
from dal.nets.trainer import Gradients


@dataclass
class Stack:
    """Weights are (members, in, out) and biases (members, 1, out)."""

    weights: list[Tensor]
    biases: list[Tensor]
    activation: str
    dropout: float = 0.0

    @classmethod
    def new(
        cls,
        inputs: Sequence[int],
        hidden: Sequence[int],
        outputs: int,
        *,
        seeds: Sequence[int],
        activation: str,
        dropout: float = 0.0,
        device: torch.device,
    ) -> "Stack":
        """One member for each seed. One with fewer `inputs` than others is padded with zeros."""
        shapes = list(pairwise([max(inputs), *hidden, outputs]))
        weights = [torch.zeros(len(seeds), *shape, dtype=torch.float32) for shape in shapes]
        biases = [torch.zeros(len(seeds), 1, width, dtype=torch.float32) for _, width in shapes]
        for member, (own, seed) in enumerate(zip(inputs, seeds, strict=True)):
            random = torch.Generator().manual_seed(seed)
            for weight, bias, fan_in in zip(weights, biases, [own, *hidden], strict=True):
                for part in (weight[member, :fan_in], bias[member]):
                    part.uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=random)
        return cls(
            [w.to(device) for w in weights], [b.to(device) for b in biases], activation, dropout
        )

    @classmethod
    def joined(cls, stacks: Sequence[Any]) -> "Stack":
        """The members of several stacks of one shape."""
        weights = [torch.cat(own) for own in zip(*(s.weights for s in stacks), strict=True)]
        biases = [torch.cat(own) for own in zip(*(s.biases for s in stacks), strict=True)]
        return cls(weights, biases, stacks[0].activation, stacks[0].dropout)

    def __len__(self) -> int:
        return len(self.weights[0])

    def take(self, members: Sequence[int], *, inputs: int | None = None) -> "Stack":
        """A copy of these members, which may repeat. `inputs` cuts off their padding."""
        index = list(members)
        weights = [self.weights[0][index, :inputs], *(w[index] for w in self.weights[1:])]
        return replace(self, weights=weights, biases=[b[index] for b in self.biases])

    def put(self, members: Sequence[int], other: "Stack") -> None:
        ours, theirs = [*self.weights, *self.biases], [*other.weights, *other.biases]
        for mine, new in zip(ours, theirs, strict=True):
            mine[list(members), : new.shape[1]] = new

    def arrays(self) -> dict[str, np.ndarray]:
        named = {"weight": self.weights, "bias": self.biases}
        return {
            f"{k}{i}": t.cpu().numpy() for k, parts in named.items() for i, t in enumerate(parts)
        }

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], activation: str, dropout: float, device: torch.device
    ) -> "Stack":
        layers = range(sum(name.startswith("weight") for name in arrays))
        weights, biases = (
            [torch.tensor(arrays[f"{kind}{i}"], device=device) for i in layers]
            for kind in ("weight", "bias")
        )
        return cls(weights, biases, activation, dropout)

    def member(self, index: int) -> MLP:
        """One network, as a view for scoring rows."""
        weights = [w[index] for w in self.weights]
        activation, last = ACTIVATIONS[self.activation], len(weights) - 1
        return MLP(
            [
                Layer(w, b[index, 0], activation if i < last else None, self.dropout if i else None)
                for i, (w, b) in enumerate(zip(weights, self.biases, strict=True))
            ]
        )

    def predict(self, x: Tensor) -> Tensor:
        """With dropout off: (rows, in) to (members, rows, out)."""
        activation, parts = ACTIVATIONS[self.activation], []
        widest = max(w.shape[2] for w in self.weights)
        for chunk in x.split(chunk_rows(len(self) * widest, x.device)):
            h = chunk.expand(len(self), -1, -1)
            for i, (w, b) in enumerate(zip(self.weights, self.biases, strict=True)):
                h = torch.baddbmm(b, activation(h) if i else h, w)
            parts.append(h)
        return torch.cat(parts, dim=1)

    def backpropagation(
        self, rows: int, loss: Loss, into: Gradients, seed: int
    ) -> Callable[[Tensor, Tensor], Tensor]:
        """The training pass, by hand and on buffers made once: autograd would double its time."""
        activation, last = ACTIVATIONS[self.activation], len(self.weights) - 1
        weights, biases = self.weights, self.biases
        sums = [w.new_empty(len(self), rows, w.shape[2]) for w in weights]
        hidden = [z if activation.in_place else torch.empty_like(z) for z in sums[:-1]]
        largest = max(z[0].numel() for z in sums)
        bank = MaskBank(self.dropout, largest, seed=seed, device=sums[0].device)
        deltas = [torch.empty_like(h) for h in hidden]

        def run(x: Tensor, y: Tensor) -> Tensor:
            masks = [bank.draw(*h.shape[1:]) for h in hidden] if self.dropout else []
            inputs = [x, *hidden]
            for i in range(last):
                torch.bmm(inputs[i], weights[i], out=sums[i]).add_(biases[i])
                activation.forward(sums[i], hidden[i])
                if masks:
                    hidden[i].mul_(masks[i])
            delta = loss.gradient(
                torch.baddbmm(biases[-1], inputs[-1], weights[-1], out=sums[-1]), y
            )
            for i in range(last, -1, -1):
                torch.bmm(inputs[i].mT, delta, out=into.weights[i])
                torch.sum(delta, 1, keepdim=True, out=into.biases[i])
                if i:
                    product = torch.mul if delta.shape[2] == 1 else torch.bmm
                    delta = product(delta, weights[i].mT, out=deltas[i - 1])
                    activation.backward(delta, sums[i - 1])
                    if masks:
                        delta.mul_(masks[i - 1])
            return sums[-1]

        return run

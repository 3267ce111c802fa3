"""One plain network as a list of layers, and the fast ways to score rows with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle

import torch
from torch import Tensor

from dal.errors import SettingError
from dal.nets.activations import Activation
from dal.nets.device import chunk_rows

Direction = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Layer:
    """Dropout on the input, a weight of shape (in, out), then an activation that may work in place.

    `dropout` is None where no dropout belongs, and may be 0 where training used none.
    """

    weight: Tensor
    bias: Tensor
    activation: Callable[[Tensor], Tensor] | None
    dropout: float | None

    def activate(self, z: Tensor) -> Tensor:
        return self.activation(z) if self.activation else z

    def pull_back(self, gradient: Tensor, z: Tensor) -> Tensor:
        """A gradient with respect to the output, as one with respect to the sum z."""
        if self.activation is None:
            return gradient
        if isinstance(self.activation, Activation):
            return self.activation.backward(gradient, z)
        with torch.enable_grad():
            z = z.detach().requires_grad_()
            # Of a scalar: passing `gradient` as an argument would import SymPy, which is slow.
            return torch.autograd.grad((self.activation(z.clone()) * gradient).sum(), z)[0]

    def __call__(self, h: Tensor) -> Tensor:
        return self.activate(torch.addmm(self.bias, h, self.weight))


@dataclass(frozen=True)
class MLP:
    layers: list[Layer]

    def predict(self, x: Tensor) -> Tensor:
        """With dropout off: (rows, in) to (rows, out)."""
        parts = []
        for h in x.split(chunk_rows(max(len(layer.bias) for layer in self.layers), x.device)):
            for layer in self.layers:
                h = layer(h)
            parts.append(h)
        return torch.cat(parts)

    def tangents(self, x: Tensor, direction: Direction) -> list[tuple[Tensor, Tensor]]:
        """Each layer's input, and the gradient of the output with respect to the layer's sum.

        Their outer product is a row's gradient for that layer's weights. `direction` turns the
        outputs into the mix of them to differentiate.
        """
        inputs, sums = [x], []
        for layer in self.layers:
            sums.append(torch.addmm(layer.bias, inputs[-1], layer.weight))
            inputs.append(layer.activate(sums[-1].clone()))
        gradient, pairs = direction(inputs.pop()), []
        for layer, h, z in reversed(list(zip(self.layers, inputs, sums, strict=True))):
            gradient = layer.pull_back(gradient, z)
            pairs.append((h, gradient))
            if h is not x:
                gradient = gradient @ layer.weight.T
        return pairs[::-1]

    def masks(self, count: int, rate: float | None, seed: int) -> list[Tensor | None]:
        """For each layer's input, (count, in): 0 where dropped, and 1 / (1 - rate) elsewhere."""
        random = torch.Generator().manual_seed(seed)
        masks: list[Tensor | None] = []
        for layer in self.layers:
            if own := layer.dropout is not None and (rate or layer.dropout):
                kept = torch.rand(count, len(layer.weight), generator=random) >= own
                masks.append(kept.to(layer.weight) / (1 - own))
            else:
                masks.append(None)
        if all(mask is None for mask in masks):
            raise no_dropout()
        return masks

    def passes(self, x: Tensor, count: int, rate: float | None, seed: int) -> Iterator[Tensor]:
        """Dropout passes over consecutive chunks of x, each (rows, count, out).

        All rows share a pass's mask, so the pass is a thinner dense network. The layers before
        the first dropout run once. Rows lie along the last axis, where taking the surviving
        neurons copies whole runs of memory.
        """
        masks = self.masks(count, rate, seed)
        first = next(i for i, mask in enumerate(masks) if mask is not None)
        kept, thin = _thinned(self.layers[first:], masks[first:], count)
        widest = max(max(weight.shape[1:]) for weight, _ in thin)
        size = min(len(x), chunk_rows(count * widest, x.device))
        # Layers write to two buffers by turns: fresh memory for every chunk costs page faults.
        buffers = cycle(thin[0][0].new_empty(2, count * widest * size))
        for chunk in x.split(size):
            h = chunk.T
            for layer in self.layers[:first]:
                h = layer.activate((layer.weight.T @ h).add_(layer.bias[:, None]))
            out = next(buffers)[: len(kept) * len(chunk)].view(-1, len(chunk))
            h = torch.index_select(h.contiguous(), 0, kept, out=out).view(count, -1, len(chunk))
            for layer, (weight, bias) in zip(self.layers[first:], thin, strict=True):
                sums = next(buffers)[: bias.numel() * len(chunk)].view(count, -1, len(chunk))
                h = layer.activate(torch.bmm(weight, h, out=sums).add_(bias))
            yield h.clone().permute(2, 0, 1)


def no_dropout() -> SettingError:
    return SettingError(
        "This strategy needs dropout, and the network applies none. Add dropout layers, give a "
        "rate (dropout= in Python, strategy.dropout in a run), or choose another strategy."
    )


def _thinned(
    layers: list[Layer], masks: list[Tensor | None], count: int
) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
    """The first layer's surviving inputs, and each layer's (count, out, in) weight and bias.

    Passes that keep fewer neurons than the widest are padded with dropped ones, at weight zero.
    """
    widths = [*(len(layer.weight) for layer in layers), len(layers[-1].bias)]
    survivors: list[tuple[Tensor, Tensor]] = []
    for width, mask in zip(widths, [*masks, None], strict=True):
        if mask is None:
            every = torch.arange(width, device=layers[0].bias.device).expand(count, -1)
            survivors.append((torch.ones_like(every), every))
        else:
            scale, neurons = mask.topk(max(1, int(mask.count_nonzero(1).max())))
            survivors.append((scale, neurons))
    thin = []
    for layer, (scale, inputs), (_, outputs) in zip(layers, survivors, survivors[1:], strict=False):
        weight = layer.weight[inputs[:, None, :], outputs[:, :, None]] * scale[:, None, :]
        thin.append((weight, layer.bias[outputs][:, :, None]))
    return survivors[0][1].flatten(), thin

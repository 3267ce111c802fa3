"""A sparse network in which a neuron may feed any later one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from dal.nets.device import chunk_rows
from dal.nets.losses import Loss
from dal.nets.stack import Stack
from dal.nets.trainer import Gradients

Spans = list[tuple[slice, slice]]


@dataclass
class SparseNetwork:
    """Neurons are computed a stage at a time, and the last stage holds the outputs.

    `weight` and `mask` are (neurons, sources), where the sources are the inputs and then the
    hidden neurons. A neuron may read the inputs and any earlier stage. It applies a ReLU unless
    it is `linear`. `bounds` gives each stage's first neuron, and then the number of neurons.
    """

    weight: Tensor
    mask: Tensor
    bias: Tensor
    linear: Tensor
    bounds: list[int]

    @classmethod
    def blank(cls, inputs: int, widths: list[int], device: torch.device) -> "SparseNetwork":
        """Stages of these widths, with no connection."""
        bounds = [0, *np.cumsum(widths).tolist()]
        weight = torch.zeros(bounds[-1], inputs + bounds[-2], device=device)
        linear = torch.arange(bounds[-1], device=device) >= bounds[-2]
        return cls(weight, weight.clone(), weight.new_zeros(bounds[-1]), linear, bounds)

    @classmethod
    def from_stack(cls, stack: Stack, member: int = 0) -> "SparseNetwork":
        """A member of a ReLU stack, as a copy."""
        layers = [
            (w[member], b[member, 0]) for w, b in zip(stack.weights, stack.biases, strict=True)
        ]
        network = cls.blank(len(layers[0][0]), [len(b) for _, b in layers], layers[0][0].device)
        source = 0
        for (weight, bias), (start, end) in zip(layers, pairwise(network.bounds), strict=True):
            block = slice(start, end), slice(source, source + len(weight))
            network.weight[block] = weight.T
            network.mask[block] = 1
            network.bias[start:end] = bias
            source += len(weight)
        return network

    @property
    def hidden(self) -> int:
        return self.bounds[-2]

    @property
    def hidden_widths(self) -> list[int]:
        return [end - start for start, end in pairwise(self.bounds[:-1])]

    @property
    def inputs(self) -> int:
        return self.weight.shape[1] - self.hidden

    @property
    def connections(self) -> int:
        return int(self.mask.count_nonzero())

    @property
    def weights(self) -> list[Tensor]:
        return [self.weight[None]]

    @property
    def biases(self) -> list[Tensor]:
        return [self.bias[None]]

    def copy(self) -> "SparseNetwork":
        return replace(
            self, weight=self.weight.clone(), mask=self.mask.clone(), bias=self.bias.clone()
        )

    def cpu(self) -> "SparseNetwork":
        tensors = self.weight, self.mask, self.bias, self.linear
        weight, mask, bias, linear = (tensor.cpu() for tensor in tensors)
        return SparseNetwork(weight, mask, bias, linear, self.bounds)

    def allowed(self) -> Tensor:
        """True for every connection that may exist."""
        allowed = torch.zeros_like(self.mask, dtype=torch.bool)
        for start, end in pairwise(self.bounds):
            allowed[start:end, : self.inputs + start] = True
        return allowed

    def _spans(self) -> Spans:
        """Each stage's neurons, and the run of sources that holds its connections."""
        spans = []
        for start, end in pairwise(self.bounds):
            used = self.mask[start:end].any(0).nonzero()[:, 0].tolist() or [0]
            spans.append((slice(start, end), slice(used[0], used[-1] + 1)))
        return spans

    def _floors(self) -> Tensor:
        """Each neuron's least value: 0 for a ReLU."""
        return torch.where(self.linear, -torch.inf, 0.0)[:, None]

    def _forward(self, values: Tensor, spans: Spans) -> Callable[[], Tensor]:
        """A function that fills `values`, (inputs + neurons, rows), from its inputs, and returns
        the outputs' part. Views are cut once, since that takes as long as a small product."""
        neurons, floors = values[self.inputs :], self._floors()
        outputs = neurons[self.hidden :]
        stages = [
            (self.bias[own, None], self.weight[own, read], values[read], neurons[own], floors[own])
            for own, read in spans
        ]

        def forward() -> Tensor:
            for bias, weight, sources, sums, floor in stages:
                torch.addmm(bias, weight, sources, out=sums).clamp_min_(floor)
            return outputs

        return forward

    def _backward(self, values: Tensor, deltas: Tensor, spans: Spans) -> Callable[[], None]:
        """A function that fills `deltas`, (neurons, rows), the gradients by the sums, from its
        outputs' part."""
        inputs, hidden = self.inputs, self.hidden
        neurons, floors = values[inputs : inputs + hidden], self._floors()[:hidden]
        slopes, inner = torch.empty_like(neurons), deltas[:hidden]
        steps: list[Callable[[], Tensor]] = []
        for own, read in reversed(spans):
            if own.stop <= hidden:
                steps.append(partial(deltas[own].mul_, slopes[own]))
            if read.stop > inputs:
                first = max(read.start, inputs)
                sent = self.weight[own, first : read.stop].T
                receivers = deltas[first - inputs : read.stop - inputs]
                steps.append(partial(receivers.addmm_, sent, deltas[own]))

        def backward() -> None:
            torch.gt(neurons, floors, out=slopes)
            inner.zero_()
            for step in steps:
                step()

        return backward

    def _values(self, x: Tensor) -> Tensor:
        return torch.cat([x.T, x.new_empty(len(self.bias), len(x))])

    def predict(self, x: Tensor) -> Tensor:
        """(rows, in) to (1, rows, out)."""
        spans, chunks = self._spans(), x.split(chunk_rows(self.weight.shape[1], x.device))
        outputs = [self._forward(self._values(chunk), spans)().T.clone() for chunk in chunks]
        return torch.cat(outputs)[None]

    def activations_and_deltas(self, x: Tensor, y: Tensor, loss: Loss) -> tuple[Tensor, Tensor]:
        """The sources' values and the neurons' deltas, with rows last.

        `deltas @ values.T` is the gradient of the effective weight, for dormant connections too.
        """
        values, spans = self._values(x), self._spans()
        outputs = self._forward(values, spans)()
        deltas = x.new_empty(len(self.bias), len(x))
        deltas[self.hidden :] = loss.gradient(outputs.T[None], y[None])[0].T
        self._backward(values, deltas, spans)()
        return values[: self.weight.shape[1]], deltas

    def backpropagation(
        self, rows: int, loss: Loss, into: Gradients, seed: int
    ) -> Callable[[Tensor, Tensor], Tensor]:
        """Connections may be pruned while this runs, but not grown."""
        spans, gradient, by_bias = self._spans(), into.weights[0][0], into.biases[0][0]
        values = self.weight.new_empty(self.inputs + len(self.bias), rows)
        deltas = self.weight.new_empty(len(self.bias), rows)
        forward, backward = self._forward(values, spans), self._backward(values, deltas, spans)
        inputs, by_outputs = values[: self.inputs].T[None], deltas[self.hidden :].T[None]
        stages = [
            (deltas[own], values[read].T, self.mask[own, read], gradient[own, read])
            for own, read in spans
        ]

        def run(x: Tensor, y: Tensor) -> Tensor:
            inputs.copy_(x)
            outputs = forward().T[None]
            by_outputs.copy_(loss.gradient(outputs, y))
            backward()
            for delta, sources, mask, by_weight in stages:
                torch.mul(delta @ sources, mask, out=by_weight)
            torch.sum(deltas, 1, out=by_bias)
            return outputs

        return run

    def keeping(self, neurons: Tensor) -> "SparseNetwork":
        """A copy with these hidden neurons, which are in rising order and may repeat."""
        device, inputs = self.weight.device, self.inputs
        rows = torch.cat([neurons, torch.arange(self.hidden, len(self.bias), device=device)])
        sources = torch.cat([torch.arange(inputs, device=device), inputs + neurons])
        bounds = sorted({int((rows < bound).sum()) for bound in self.bounds})
        weight, mask = (matrix[rows][:, sources] for matrix in (self.weight, self.mask))
        return SparseNetwork(weight, mask, self.bias[rows], self.linear[rows], bounds)

    def compacted(self) -> "SparseNetwork":
        """The same function without the neurons that have no input or no output."""
        network, inputs = self.copy(), self.inputs
        network.mask *= network.weight != 0
        while True:
            hidden = network.hidden
            has_input = network.mask[:hidden].any(1)
            has_output = network.mask[:, inputs:].any(0)
            if (has_input & has_output).all():
                return network
            constants = network.bias[:hidden].maximum(network._floors()[:hidden, 0]) * ~has_input
            network.bias += network.weight[:, inputs:] @ constants
            network = network.keeping((has_input & has_output).nonzero()[:, 0])

    def arrays(self) -> dict[str, np.ndarray]:
        """The active connections, as compressed sparse rows: neuron i's begin at `starts[i]`."""
        mask = self.mask.cpu().numpy() != 0
        return {
            "starts": np.r_[0, mask.sum(1).cumsum()].astype(np.int32),
            "sources": mask.nonzero()[1].astype(np.uint16 if mask.shape[1] < 65_536 else np.int32),
            "weights": self.weight.cpu().numpy()[mask],
            "biases": self.bias.cpu().numpy(),
            "linear": self.linear.cpu().numpy(),
            "bounds": np.array(self.bounds, dtype=np.int32),
            "inputs": np.array([self.inputs], dtype=np.int32),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], device: torch.device) -> "SparseNetwork":
        network = cls.blank(int(arrays["inputs"][0]), np.diff(arrays["bounds"]).tolist(), device)
        neurons = np.repeat(np.arange(len(network.bias)), np.diff(arrays["starts"]))
        connections = neurons, arrays["sources"].astype(np.int64)
        network.weight[connections] = torch.tensor(arrays["weights"], device=device)
        network.mask[connections] = 1
        network.bias[:] = torch.tensor(arrays["biases"])
        network.linear[:] = torch.tensor(arrays["linear"])
        return network

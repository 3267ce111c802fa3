"""A user's torch module as something that scores rows. The module itself is never changed."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from dal.errors import DataError, SettingError
from dal.nets.device import neutral_torch
from dal.nets.mlp import MLP, Direction, Layer, no_dropout
from dal.seeds import derive

_SCALE_FREE = (nn.ReLU, nn.LeakyReLU)  # dropout before these equals dropout after them
_POINTWISE = (
    *_SCALE_FREE,
    *(nn.ELU, nn.SELU, nn.CELU, nn.GELU, nn.SiLU, nn.Mish, nn.Tanh, nn.Sigmoid),
    *(nn.Softplus, nn.Softsign, nn.ReLU6, nn.Hardtanh, nn.Hardswish),
)
_DROPOUTS = (
    *(functional.dropout, functional.dropout1d, functional.dropout2d, functional.dropout3d),
    *(functional.alpha_dropout, functional.feature_alpha_dropout),
)
CHUNK = 2048


class Network(Protocol):
    """What a strategy may ask of a network. `MLP` documents the shapes."""

    def predict(self, x: Tensor) -> Tensor: ...

    def passes(self, x: Tensor, count: int, rate: float | None, seed: int) -> Iterator[Tensor]: ...

    def tangents(self, x: Tensor, direction: Direction) -> list[tuple[Tensor, Tensor]]: ...


def adapt(module: nn.Module, sample: Tensor) -> Network:
    """The fast `MLP` where the module is a plain one, and otherwise a `Wrapped` copy."""
    layers = _as_layers(module, sample.device) if sample.ndim == 2 else None
    network: Network = MLP(layers) if layers else Wrapped(module, sample.device)
    try:
        finite = network.predict(sample).isfinite().all()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise DataError(
            f"The network cannot take rows of shape {tuple(sample.shape[1:])}: {error}"
        ) from error
    if not finite:
        raise DataError("The network predicts nan or inf. Check that its training converged.")
    return network


def _leaves(module: nn.Module) -> Iterator[nn.Module]:
    if type(module) is nn.Sequential:
        for child in module:
            yield from _leaves(child)
    elif type(module) is not nn.Identity:
        yield module


def _as_layers(module: nn.Module, device: torch.device) -> list[Layer] | None:
    if any(part._forward_hooks or part._forward_pre_hooks for part in module.modules()):
        return None
    layers: list[Layer] = []
    rate: float | None = None
    for leaf in _leaves(module):
        if type(leaf) is nn.Linear:
            weight = leaf.weight.detach().to(device, torch.float32).T
            bias = weight.new_zeros(leaf.out_features) if leaf.bias is None else leaf.bias.detach()
            hidden = 0.0 if layers and not _has_dropout(module) else None
            layers.append(Layer(weight, bias.to(weight), None, hidden if rate is None else rate))
            rate = None
        elif type(leaf) is nn.Dropout and rate is None and leaf.p < 1:
            rate = leaf.p
        elif type(leaf) in _POINTWISE and layers and layers[-1].activation is None:
            if rate is not None and type(leaf) not in _SCALE_FREE:
                return None
            activation = copy.copy(leaf)
            vars(activation)["inplace"] = True
            last = layers.pop()
            layers.append(Layer(last.weight, last.bias, activation.forward, last.dropout))
        else:
            return None
    return layers if rate is None else None


def _has_dropout(module: nn.Module) -> bool:
    return any(type(leaf) is nn.Dropout for leaf in _leaves(module))


class _SharedMasks(TorchFunctionMode):
    """Switches on every dropout call of a module in eval mode, with one mask for all rows."""

    def __init__(self, rate: float | None, seed: int) -> None:
        super().__init__()
        self.rate, self.seed, self.calls = rate, seed, 0

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func not in _DROPOUTS or not (rate := self.rate or kwargs["p"]):
            return func(*args, **(kwargs or {}))
        self.calls += 1
        x = args[0]

        def drawn(value: float) -> Tensor:
            with _seeded(derive(self.seed, self.calls)):
                return func(torch.full((1, *x.shape[1:]), value, device="cpu"), rate, True).to(x)

        shift = drawn(0.0)  # every kind of dropout is affine once its mask is fixed
        return x * (drawn(1.0) - shift) + shift


class _LinearProbes(TorchFunctionMode):
    """Notes the input of every linear layer, and adds to its sum a zero to differentiate by."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = rows
        self.inputs: list[Tensor] = []
        self.probes: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        out = func(*args, **(kwargs or {}))
        if func is not functional.linear or len(out) != self.rows:
            return out
        self.inputs.append(args[0].detach().clone())
        self.probes.append(torch.zeros_like(out, requires_grad=True))
        return out + self.probes[-1]


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def _without_cudnn() -> Iterator[None]:
    """cuDNN gives no gradients of a recurrent layer in eval mode.

    `cudnn.flags` would do, but it raises an error once the caller has set `fp32_precision`.
    """
    before, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = before


class Wrapped:
    """Any module, as a copy in eval mode so that batch normalisation stays frozen."""

    def __init__(self, module: nn.Module, device: torch.device) -> None:
        # The older weight_norm keeps a computed weight, which deepcopy refuses.
        computed = {
            id(value): value.detach().clone()
            for part in module.modules()
            for value in vars(part).values()
            if isinstance(value, Tensor) and not value.is_leaf
        }
        self.module = copy.deepcopy(module, computed).to(device, torch.float32)
        self.module.eval().requires_grad_(False)

    @neutral_torch()
    def _forward(self, x: Tensor) -> Tensor:
        with x.device:  # for tensors that the module makes, such as a recurrent layer's state
            out = self.module(x.clone())  # the module may work in place
        if not isinstance(out, Tensor):
            raise DataError(f"The network must return a tensor, not a {type(out).__name__}.")
        return out.reshape(len(x), -1)

    def predict(self, x: Tensor) -> Tensor:
        return torch.cat([self._forward(chunk) for chunk in x.split(CHUNK)])

    def passes(self, x: Tensor, count: int, rate: float | None, seed: int) -> Iterator[Tensor]:
        for chunk in x.split(CHUNK):
            outputs = []
            for index in range(count):
                with _SharedMasks(rate, derive(seed, index)) as masks:
                    outputs.append(self._forward(chunk))
                if not masks.calls:
                    raise no_dropout()
            yield torch.stack(outputs, dim=1)

    @neutral_torch()
    def tangents(self, x: Tensor, direction: Direction) -> list[tuple[Tensor, Tensor]]:
        recurrent = any(isinstance(part, nn.RNNBase) for part in self.module.modules())
        kernels = _without_cudnn() if recurrent else nullcontext()
        with kernels, torch.enable_grad(), _LinearProbes(len(x)) as seen:
            out = self._forward(x)
        if not out.requires_grad:
            raise SettingError(
                "This strategy needs linear layers, and the network has none. Try mcdue_diverse."
            )
        with torch.enable_grad():
            mixed = (out * direction(out.detach())).sum()
        gradients = torch.autograd.grad(mixed, seen.probes, materialize_grads=True)
        return list(zip(seen.inputs, gradients, strict=True))

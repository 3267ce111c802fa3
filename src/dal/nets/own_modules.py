"""A user's own torch module, from `model=module:name`, as the one trainer takes it."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from dal.errors import SettingError
from dal.nets.losses import Loss
from dal.nets.modules import Wrapped
from dal.nets.trainer import Gradients
from dal.plugins import load_plugin


class Shaped(nn.Module):
    """The module on flat rows of floats, which it gets in their own shape and type."""

    def __init__(self, module: nn.Module, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.module, self.shape, self.takes_integers = module, shape, False

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(len(x), *self.shape)
        return self.module(rows.long() if self.takes_integers else rows)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """A module draws its weights and masks from torch's own generators, which are then restored."""
    is_real_gpu = device.type == "cuda" and torch.cuda.is_initialized()
    with torch.random.fork_rng(devices=[device] * is_real_gpu):
        torch.default_generator.manual_seed(seed)
        if is_real_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def _trial(shaped: Shaped, sample: Tensor) -> object:
    """Its output for a few rows. Whole numbers that it refuses as floats are tokens."""
    with torch.no_grad(), sample.device:
        try:
            return shaped.eval()(sample.clone())
        except RuntimeError:
            if not torch.equal(sample, sample.round()):
                raise
            shaped.takes_integers = True
            return shaped(sample.clone())


def _build(name: str, sample: Tensor, shape: tuple[int, ...], outputs: int, seed: int) -> Shaped:
    make, call = load_plugin(name, [], "model"), f"{name}({shape}, {outputs})"
    try:
        with seeded(seed, sample.device):
            module = make(shape, outputs)
            if not isinstance(module, nn.Module):
                raise TypeError(f"it gave a {type(module).__name__}, and no torch module")
            out = _trial(shaped := Shaped(module, shape).to(sample.device, torch.float32), sample)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise SettingError(
            f"The model {call} fails on rows of shape {shape}: {type(error).__name__}: {error}"
        ) from error
    found = tuple(out.shape) if isinstance(out, Tensor) else f"a {type(out).__name__}"
    if found not in ((len(sample), outputs), (len(sample),) * (outputs == 1)) or found == ():
        raise SettingError(
            f"The model {call} gives {found} for {len(sample)} rows. It must give a tensor of "
            f"shape ({len(sample)}, {outputs}): a number, or a logit for each class."
        )
    if not any(own.requires_grad for own in shaped.parameters()):
        raise SettingError(f"The model {call} has no parameter to train.")
    return shaped


class InTraining:
    """One module as a `Trainable`. Its matrices and kernels decay, and its vectors do not."""

    def __init__(self, module: Shaped) -> None:
        self.module = module.train()
        free = [own for own in module.parameters() if own.requires_grad]
        self.parameters = sorted(free, key=lambda own: own.ndim < 2)
        self.weights = [own.detach() for own in self.parameters if own.ndim > 1]
        self.biases = [own.detach() for own in self.parameters if own.ndim < 2]

    def backpropagation(
        self, rows: int, loss: Loss, into: Gradients, seed: int
    ) -> Callable[[Tensor, Tensor], Tensor]:
        def run(x: Tensor, y: Tensor) -> Tensor:
            with torch.enable_grad(), x.device:
                out = self.module(x[0]).reshape(1, rows, -1)
            found = torch.autograd.grad(
                out, self.parameters, loss.gradient(out.detach(), y), materialize_grads=True
            )
            for kept, own in zip([*into.weights, *into.biases], found, strict=True):
                kept.copy_(own)
            return out.detach()

        return run


@dataclass
class OwnModules:
    """The members of one ensemble. Unlike a `Stack`, they train one after another."""

    modules: list[Shaped]
    device: torch.device

    @classmethod
    def new(
        cls, name: str, sample: Tensor, shape: tuple[int, ...], outputs: int, seeds: Sequence[int]
    ) -> "OwnModules":
        """Each is tried on the rows `sample`, so that a mistake shows before any training."""
        return cls([_build(name, sample, shape, outputs, seed) for seed in seeds], sample.device)

    def __len__(self) -> int:
        return len(self.modules)

    def copy(self) -> "OwnModules":
        return OwnModules(copy.deepcopy(self.modules), self.device)

    def member(self, index: int) -> Wrapped:
        return Wrapped(self.modules[index], self.device)

    def predict(self, x: Tensor) -> Tensor:
        """With dropout off: (rows, in) to (members, rows, out)."""
        return torch.stack([self.member(index).predict(x) for index in range(len(self))])

    def _state(self) -> dict[str, Tensor]:
        state = nn.ModuleList(self.modules).state_dict()
        return {name.replace(".", "/"): own for name, own in state.items()}

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: own.cpu().reshape(-1).numpy().copy() for name, own in self._state().items()}

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        state = self._state()
        if {k: own.numel() for k, own in state.items()} != {
            k: own.size for k, own in arrays.items()
        }:
            raise SettingError("The model has changed since this run began. Choose another out=.")
        for name, own in state.items():
            own.copy_(torch.tensor(arrays[name], device=self.device).view(own.shape))

"""A GPU's rules, enforced on the CPU.

Every operation runs on the CPU. A storage that would lie on the GPU carries a mark, which its views
share, and its tensors report the GPU as their device. Kernels, rounding and memory are not tested.
"""

from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

MIXED = "mixes the CPU's tensors with the GPU's"
GENERATOR = "fills a tensor on the GPU from a generator on the CPU"
NUMPY = "gives NumPy a tensor on the GPU"
FLOAT64 = "makes float64 on MPS"

CPU = torch.device("cpu")
# These take tensors of two devices, and their result lies with the first.
BRIDGES = {"copy_", "view_as", "expand_as", "new_tensor", "_has_compatible_shallow_copy_type"}
INDEXING = {"__getitem__", "__setitem__", "index_put_", "index_put"}


class DeviceRuleError(AssertionError):
    """Not a RuntimeError, which the code under test might catch."""


def tensors_in(*values):
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += tensors_in(*value)
    return found


def on_gpu(tensor):
    return hasattr(tensor.untyped_storage(), "on_gpu")


class SimulatedGpu(TorchFunctionMode):
    """`operations` counts those whose result lay on the GPU."""

    def __init__(self, kind):
        super().__init__()
        self.device, self.operations = torch.device(kind, 0), 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, dict(kwargs or {})
        if name == "__get__":
            return self._attribute(func, args[0])
        if name in ("__set__", "_parse_to", "device"):
            return func(*args, **kwargs)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._move(name, args[0], args[1:], kwargs)
        given = tensors_in(*args, *kwargs.values())
        there = self._place(name, args, given)
        if kwargs.get("device") is not None:
            there, kwargs["device"] = torch.device(kwargs["device"]).type != "cpu", CPU
        if there and name in ("numpy", "__array__"):
            raise DeviceRuleError(f"{name} {NUMPY}")
        if there and kwargs.get("generator") is not None:
            raise DeviceRuleError(f"{name} {GENERATOR}")
        result = func(*args, **kwargs)
        if name in ("as_tensor", "asarray") and on_gpu(result) != there:
            result = result.clone()
        return self._mark(name, result) if there else result

    def _attribute(self, getter, tensor):
        name = getattr(getter.__self__, "__name__", "")
        if name in ("device", "is_cpu", "is_cuda", "is_mps") and on_gpu(tensor):
            return self.device if name == "device" else name == f"is_{self.device.type}"
        value = getter(tensor)
        return self._mark(name, value) if name == "grad" and on_gpu(tensor) else value

    def _move(self, name, tensor, args, kwargs):
        there, dtype = {"cpu": False, "cuda": True}.get(name, on_gpu(tensor)), None
        for value in (*args, *kwargs.values()):
            if isinstance(value, Tensor):
                there, dtype = on_gpu(value), value.dtype
            elif isinstance(value, str | torch.device):
                there = torch.device(value).type != "cpu"
            elif isinstance(value, torch.dtype):
                dtype = value
        copy = there != on_gpu(tensor) or kwargs.get("copy", False)
        moved = tensor.to(dtype or tensor.dtype, copy=copy)
        return self._mark(name, moved) if there else moved

    def _place(self, name, args, given):
        """Whether the operation runs on the GPU, if its operands may meet."""
        marks = [on_gpu(tensor) for tensor in given]
        if not any(marks):
            return False
        if name in ("tensor", "as_tensor"):  # a list of tensors is read number by number
            return isinstance(args[0], Tensor)
        if all(marks) or name in BRIDGES:
            return marks[0]
        if name in INDEXING:
            indices, values = tensors_in(args[1]), tensors_in(args[2:])
            copied = not any(index.ndim for index in indices)  # a view, or a copy into one
            others = values if marks[0] else indices + values  # the CPU's indices are sent over
            if copied or all(on_gpu(own) == marks[0] for own in others if own.ndim):
                return marks[0]
        else:  # a lone number on the CPU goes with anything, unless it is joined or written to
            written = name.endswith("_") and not name.endswith("__") and not marks[0]
            lone = all(mark or not own.ndim for own, mark in zip(given, marks, strict=True))
            if lone and not written and name not in ("cat", "stack"):
                return True
        raise DeviceRuleError(f"{name} {MIXED}")

    def _mark(self, name, result):
        for tensor in tensors_in(result):
            if tensor.dtype == torch.float64 and self.device.type == "mps":
                raise DeviceRuleError(f"{name} {FLOAT64}")
            tensor.untyped_storage().on_gpu = True
            self.operations += 1
        return result


@contextmanager
def simulated(kind):
    """A block in which `device=kind` works, for "cuda" or "mps"."""
    with pytest.MonkeyPatch.context() as patch, SimulatedGpu(kind) as gpu:
        patch.setattr(torch.cuda, "device_count", lambda: int(kind == "cuda"))
        patch.setattr(torch.cuda, "device", lambda device: nullcontext())
        patch.setattr(torch.cuda, "mem_get_info", lambda device: (1 << 32, 1 << 32))
        patch.setattr(torch.backends.mps, "is_available", lambda: kind == "mps")
        patch.setattr(torch.accelerator, "synchronize", lambda device: None)
        yield gpu

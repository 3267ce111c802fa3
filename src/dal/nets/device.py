"""Choosing a device, and getting the most from it."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 (its BLAS must be loaded before it can be limited)
import torch
from threadpoolctl import ThreadpoolController

from dal.errors import SettingError
from dal.progress import notice

MOST_GPU_ROWS = 16_384  # at once: enough to fill a GPU, and a wide network's layers still fit
SMALL_LABELS, SMALL_ROWS = 1000, 20_000
_BACKENDS: tuple[Any, ...] = (torch.backends.cuda, torch.backends.mkldnn)


def _gpu_fault(device: torch.device) -> str | None:
    """Why this GPU cannot run torch's kernels, as one that is too old for the build cannot."""
    try:
        torch.ones(1, device=device).add_(1).item()
    except RuntimeError as error:
        return f"torch {torch.__version__} cannot use {device}: {str(error).splitlines()[0]}"
    return None


def pick_device(name: str, worker: int = 0) -> torch.device:
    """`auto` is a CUDA GPU that works, which workers take in turn, or else the CPU."""
    if name == "auto":
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        if not gpus:
            return torch.device("cpu")
        device = torch.device("cuda", worker % gpus)
        if fault := _gpu_fault(device):
            notice(f"{fault}. The CPU does the work.")
            return torch.device("cpu")
        return device
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise SettingError(
            f"device must be auto, cpu, cuda, cuda:N or mps, not {name!r}."
        ) from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise SettingError(
            f"device={name}, but torch {torch.__version__} finds {torch.cuda.device_count()} CUDA "
            "GPUs. Use device=cpu or device=auto, or install a CUDA build of torch and a driver."
        )
    if device.type == "cuda" and (fault := _gpu_fault(device)):
        raise SettingError(f"{fault}. Use device=cpu, or install a build of torch for this GPU.")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise SettingError("device=mps, but torch finds no Apple GPU. Use device=cpu or auto.")
    return device


def device_for(name: str, *, labels: int, rows: int = 0) -> torch.device:
    """As `pick_device`, but `auto` keeps a small table on the CPU: its many tiny steps would wait
    longer for a GPU to start and to launch them than they take."""
    is_small = labels <= SMALL_LABELS and rows <= SMALL_ROWS
    return pick_device("cpu" if name == "auto" and is_small else name)


def clock(device: torch.device) -> float:
    """Seconds, read once the device has done all that it was given."""
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return time.perf_counter()


def chunk_rows(width: int, device: torch.device) -> int:
    """Rows to work on at once, when each needs `width` floats: a CPU's cache, or more on a GPU."""
    rows = (1 << 20 if device.type == "cpu" else 1 << 26) // max(1, width)
    if device.type != "cpu":
        rows = min(rows, MOST_GPU_ROWS)
    return max(64, rows // 64 * 64)


def stack_limit(floats: int, device: torch.device) -> int:
    """Members to train at once, when each needs this many floats: about a CPU's last cache, or a
    quarter of a GPU's free memory."""
    if device.type == "cuda":
        return max(1, torch.cuda.mem_get_info(device)[0] // 16 // floats)
    return max(2, (1 << 23) // floats)


@contextmanager
def _precision(backend: Any, mode: str) -> Iterator[None]:
    """How this backend may round float32 matrix products."""
    before, backend.matmul.fp32_precision = backend.matmul.fp32_precision, "none"
    if backend.matmul.fp32_precision == before:  # "none" reads as the wider setting it follows
        before = "none"
    backend.matmul.fp32_precision = mode
    try:
        yield
    finally:
        backend.matmul.fp32_precision = before


@cache
def _numpy_blas() -> Any:
    """NumPy's and SciPy's own BLAS. Its idle threads spin, and starve torch's of the cores."""
    return ThreadpoolController().select(prefix="libscipy_openblas")


class _ProcessDefaults:
    """float32 at full precision, and one thread for NumPy's products.

    Threads share these, so the last one out restores them.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._set()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()

    def _set(self) -> None:
        self._undo.enter_context(_numpy_blas().limit(limits=1))
        self._undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if any(backend.matmul.fp32_precision in ("tf32", "bf16") for backend in _BACKENDS):
            for backend in _BACKENDS:
                self._undo.enter_context(_precision(backend, "ieee"))
            # Torch's older switch must agree with the backends, and can be read only now.
            level = torch.get_float32_matmul_precision()
            self._undo.callback(torch.set_float32_matmul_precision, level)
            torch.set_float32_matmul_precision("highest")


_PROCESS_DEFAULTS = _ProcessDefaults()


@contextmanager
def neutral_torch() -> Iterator[None]:
    """Torch's own defaults within the block, and the caller's settings again after it.

    It undoes a default dtype, a default device, autocast, inference mode and reduced precision in
    matrix products (TF32 or bfloat16). As a decorator, it is
    `@neutral_torch()`. A GPU that runs out of memory within it is a `DalError`.
    """
    with _PROCESS_DEFAULTS, ExitStack() as stack:
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        for kind in ("cpu", "cuda", "mps"):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.no_grad())
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise SettingError(
                "The GPU ran out of memory. Use device=cpu or a smaller network, or stop other "
                "work on that GPU."
            ) from error

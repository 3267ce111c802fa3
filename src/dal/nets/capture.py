"""A training step replayed as a CUDA graph, which spares the launch of each small kernel."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_STEPS = 3


def replayed(step: Callable[[], Tensor], device: torch.device) -> Callable[[], Tensor]:
    """A function that does what `step` does, which must read and write only fixed tensors.

    The first calls run it for real on a side stream, as capture requires. No step is lost or
    done twice: capturing runs nothing, and is followed by the first replay. Call it with `device`
    as the current one.
    """
    stream = torch.cuda.Stream(device)
    graph = torch.cuda.CUDAGraph()
    results: list[Tensor] = []

    def call() -> Tensor:
        if len(results) < WARM_STEPS:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                results.append(step())
            torch.cuda.current_stream().wait_stream(stream)
            return results[-1]
        if len(results) == WARM_STEPS:
            with torch.cuda.graph(graph, stream=stream):
                results.append(step())
        graph.replay()
        return results[-1]

    return call

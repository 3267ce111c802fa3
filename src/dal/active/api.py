"""`dal.select`: a strategy applied to the user's own network and arrays."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dal.active.query import Query
from dal.active.strategies import SPREAD, STRATEGIES, Strategy, find_strategy, needs
from dal.errors import DataError, SettingError
from dal.nets.device import neutral_torch, pick_device
from dal.nets.modules import adapt
from dal.seeds import derive
from dal.settings import StrategySettings, changed, one_of


@neutral_torch()
def select(
    network: nn.Module | Sequence[nn.Module] | None,
    pool: Any,
    labelled: Any,
    count: int,
    strategy: str | Strategy = "best",
    seed: int = 0,
    *,
    passes: int | None = None,
    dropout: float | None = None,
    sketch: int = 256,
    task: str = "regression",
    device: str | None = None,
) -> np.ndarray:
    """The positions in `pool` of the rows to label next, best first. No argument is changed.

    Args:
        network: a trained module, or a list of them. None serves strategies that need none
            and, with no labelled rows either, gives a spread-out first batch.
        pool: the candidates as the network takes them, (rows, ...): an array, tensor or data
            frame of numbers. An empty cell counts as its column's mean.
        labelled: the inputs of the rows that have labels, in the same form, or None.
        count: how many to pick. A smaller pool is returned whole, and an empty one gives none.
        strategy: a name from `dal list strategy`, or a `dal.Strategy`.
        seed: fixes the dropout masks and anything else that is random.
        passes: dropout passes for each row. By default, the strategy's own number.
        dropout: the rate for those passes. By default, that of the network's dropout layers.
        sketch: the number of features of a gradient sketch.
        task: "classification" if the network's outputs are the logits of classes.
        device: where to work. By default, where the network is, or else the pool.

    Returns:
        An array of different positions in `pool`.

    Example:
        >>> network = torch.nn.Sequential(
        ...     torch.nn.Linear(8, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1)
        ... )
        >>> pool, labelled = torch.randn(500, 8), torch.randn(50, 8)
        >>> dal.select(network, pool, labelled, count=4).shape
        (4,)
    """
    found = find_strategy("medoids" if strategy == "best" else strategy)
    if needs(found) == "posterior":
        raise SettingError("This strategy needs a surrogate's posterior. Use it in a dal.Campaign.")
    chosen = STRATEGIES[found] if isinstance(found, str) else found
    settings = changed(StrategySettings(), {"passes": passes, "dropout": dropout, "sketch": sketch})
    one_of("task", task, "regression", "classification")
    if not isinstance(count, Integral) or count < 0:
        raise SettingError(f"count must be a whole number of rows, not {count!r}.")
    modules = _modules(network)
    parameters = [parameter for module in modules for parameter in module.parameters()]
    place = parameters[0].device if parameters else None
    if device:
        place = pick_device(device)
    candidates = _as_rows(pool, "pool", place)
    if not len(candidates):
        return np.zeros(0, dtype=np.int64)
    known = _as_rows([] if labelled is None else labelled, "labelled", candidates.device)
    if not len(known):
        known = candidates[:0]
    if known.shape[1:] != candidates.shape[1:]:
        raise DataError(
            f"labelled must hold inputs like the pool's, of shape {tuple(candidates.shape[1:])} "
            f"for each row, not {tuple(known.shape[1:])}."
        )
    candidates, known = _without_gaps(candidates, known)
    with torch.no_grad():
        networks = [adapt(module, candidates[:2]) for module in modules]
    if not networks and not len(known) and chosen.needs == "network":
        chosen = SPREAD
    query = Query(networks, candidates, known, settings, derive(seed), task)
    return chosen.choose(query, int(count)).rows.numpy()


def _modules(network: Any) -> list[nn.Module]:
    if network is None:
        return []
    modules = list(network) if isinstance(network, list | tuple | nn.ModuleList) else [network]
    if not all(isinstance(module, nn.Module) for module in modules):
        raise SettingError(f"network must be a torch module, not a {type(network).__name__}.")
    return modules


def _as_rows(data: Any, name: str, device: torch.device | None) -> Tensor:
    if not isinstance(data, Tensor):
        try:
            if hasattr(data, "iloc"):
                data = data.to_numpy(dtype=np.float32, na_value=np.nan)
            array = np.ascontiguousarray(data, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise DataError(f"{name} must hold numbers only: {error}. Encode it first.") from error
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            data = torch.from_numpy(array)
    rows = data.detach().to(device, torch.float32)
    return rows[:, None] if rows.ndim == 1 else rows


def _without_gaps(pool: Tensor, labelled: Tensor) -> tuple[Tensor, Tensor]:
    if (pool.sum() + labelled.sum()).isfinite():
        return pool, labelled
    if pool.isinf().any() or labelled.isinf().any():
        raise DataError("The rows hold an infinite value. Replace it with a number or with nan.")
    means = pool.nanmean(0).nan_to_num()
    return torch.where(pool.isnan(), means, pool), torch.where(labelled.isnan(), means, labelled)

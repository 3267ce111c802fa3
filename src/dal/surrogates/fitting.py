"""Which surrogate a training set gets, and fitting many of them at once."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from dal.arrays import Arrays
from dal.errors import SettingError
from dal.features.targets import target_from
from dal.nets.ensemble import Ensemble
from dal.nets.stack import Stack
from dal.seeds import derive
from dal.settings import RunSettings
from dal.surrogates.network import NetworkSurrogate, fit_networks
from dal.surrogates.protocol import Surrogate, TrainingSet

FEW_LABELS = 300

Checkpoint = tuple[dict[str, Any], Arrays]


def _takes_gp(data: TrainingSet, settings: RunSettings, needs_network: bool) -> bool:
    name, numeric = settings.surrogate.name, data.task == "regression"
    if name == "gp" and needs_network:
        raise SettingError("This strategy needs a network. Use surrogate=auto, or strategy=best.")
    if name == "gp" and not numeric:
        raise SettingError("surrogate=gp is for numbers, and the target has classes. Use auto.")
    if name == "auto":
        return numeric and not needs_network and len(data) <= FEW_LABELS
    return name == "gp"


def fit_surrogates(
    sets: Sequence[TrainingSet],
    settings: RunSettings,
    *,
    needs_network: bool = False,
    previous: Sequence[Surrogate] | None = None,
    mask_seed: int | None = None,
) -> list[Surrogate]:
    """A surrogate for each set, of the kind that `settings.surrogate` asks for, in stacks.

    `previous` are the last round's surrogates, for warm starts. `mask_seed` fixes dropout's masks.
    """
    for_gp = [i for i, data in enumerate(sets) if _takes_gp(data, settings, needs_network)]
    for_network = [i for i in range(len(sets)) if i not in for_gp]
    fitted: dict[int, Surrogate] = {}
    if for_gp:
        from dal.surrogates.gp.surrogate import fit_gps

        fitted.update(zip(for_gp, fit_gps([sets[i] for i in for_gp]), strict=True))
    starts = [previous[i] if previous else None for i in for_network]
    networks = fit_networks(
        [sets[i] for i in for_network],
        settings.model,
        settings.train,
        mask_seed=derive(settings.seed, "fit") if mask_seed is None else mask_seed,
        previous=[own if isinstance(own, NetworkSurrogate) else None for own in starts],
    )
    fitted.update(zip(for_network, networks, strict=True))
    return [fitted[index] for index in range(len(sets))]


def training_steps(surrogate: Surrogate) -> int:
    """The optimiser steps of one of its networks, or 0 if it has none."""
    return surrogate.ensemble.steps if isinstance(surrogate, NetworkSurrogate) else 0


def checkpoint(surrogate: Surrogate) -> Checkpoint:
    """What a resumed run needs of it. It is empty where fitting again gives the same surrogate."""
    if not isinstance(surrogate, NetworkSurrogate):
        return {}, {}
    return {"target": asdict(surrogate.target)}, surrogate.ensemble.stack.arrays()


def restored(data: TrainingSet, saved: Checkpoint, settings: RunSettings) -> Surrogate | None:
    """The surrogate of a checkpoint, or None if it is to be fitted again."""
    (notes, arrays), model = saved, settings.model
    if "target" not in notes:
        return None
    stack = Stack.from_arrays(arrays, model.activation, model.dropout, data.domain.device)
    ensemble = Ensemble(stack, target_from(notes["target"]))
    return NetworkSurrogate(data, ensemble, model, settings.train)

"""Which surrogate a training set gets, fitting many of them at once, and their checkpoints."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from dal.arrays import Arrays
from dal.errors import SettingError
from dal.features.targets import target_from
from dal.nets.ensemble import Ensemble
from dal.nets.stack import Stack
from dal.seeds import derive
from dal.settings import ModelSettings, RunSettings
from dal.surrogates.blend import FOLDS, Blend, forms, has_default_form, nearly_exact
from dal.surrogates.gp.priors import FOR_ACCURACY, FOR_GOALS
from dal.surrogates.gp.surrogate import GaussianProcess, fit_gps
from dal.surrogates.network import NetworkSurrogate, fit_networks
from dal.surrogates.protocol import Surrogate, TrainingSet

FEW_LABELS = 200
Checkpoint = tuple[dict[str, Any], Arrays]


def _kind(data: TrainingSet, settings: RunSettings, needs_network: bool, final: bool) -> str:
    """One of gp, goal gp, network and blend."""
    name, numeric = settings.surrogate.name, data.task == "regression"
    if name == "gp" and needs_network:
        raise SettingError("This strategy needs a network. Use surrogate=auto, or strategy=best.")
    if name == "gp" and not numeric:
        raise SettingError("surrogate=gp is for numbers, and the target has classes. Use auto.")
    if needs_network or not numeric:
        return "network"
    if name == "gp" or (name == "auto" and len(data) <= FEW_LABELS):
        return "goal gp" if data.sense and not final else "gp"
    chooses_form = settings.model.form == "auto" and has_default_form(settings.model)
    return "blend" if chooses_form and len(data) > FEW_LABELS else "network"


def _networks_of(surrogate: Surrogate | None) -> Sequence[NetworkSurrogate]:
    if isinstance(surrogate, Blend):
        return surrogate.nets
    return [surrogate] if isinstance(surrogate, NetworkSurrogate) else []


def _fit_form(
    sets: list[TrainingSet],
    model: ModelSettings,
    settings: RunSettings,
    previous: list[Surrogate | None],
    mask_seed: int,
) -> list[NetworkSurrogate]:
    starts = [
        next((net for net in _networks_of(before) if net.model == model), None)
        for before in previous
    ]
    return fit_networks(sets, model, settings.train, mask_seed=mask_seed, previous=starts)


def _gps_to_blend(
    sets: list[TrainingSet], settings: RunSettings
) -> Sequence[GaussianProcess | None]:
    return fit_gps(sets) if settings.surrogate.name == "auto" else [None] * len(sets)


def _fit_blends(
    sets: list[TrainingSet], settings: RunSettings, previous: list[Surrogate | None], mask_seed: int
) -> list[Surrogate]:
    """No network is trained for a set whose Gaussian process is out of a network's reach."""
    gps = _gps_to_blend(sets, settings)
    fitted: dict[int, Surrogate] = {i: gp for i, gp in enumerate(gps) if gp and nearly_exact(gp)}
    rest = [index for index in range(len(sets)) if index not in fitted]
    others, starts = [sets[index] for index in rest], [previous[index] for index in rest]
    nets = [_fit_form(others, form, settings, starts, mask_seed) for form in forms(settings.model)]
    for index, *own in zip(rest, *nets, strict=True):
        fitted[index] = Blend.weighed([replace(net, folds=FOLDS) for net in own], gps[index])
    return [fitted[index] for index in range(len(sets))]


def fit_surrogates(
    sets: Sequence[TrainingSet],
    settings: RunSettings,
    *,
    needs_network: bool = False,
    previous: Sequence[Surrogate] | None = None,
    mask_seed: int | None = None,
    final: bool = False,
) -> list[Surrogate]:
    """A surrogate for each set, of the kind that `settings.surrogate` asks for, in stacks.

    `previous` are the last round's surrogates, for warm starts. `mask_seed` fixes dropout's masks.
    A `final` surrogate will choose no rows, so it is fitted for accuracy whatever the goal.
    """
    masks = derive(settings.seed, "fit") if mask_seed is None else mask_seed
    kinds = [_kind(data, settings, needs_network, final) for data in sets]
    fitted: dict[int, Surrogate] = {}
    for kind in dict.fromkeys(kinds):
        places = [index for index, own in enumerate(kinds) if own == kind]
        alike = [sets[index] for index in places]
        before = [previous[index] if previous else None for index in places]
        surrogates: Sequence[Surrogate]
        if kind in ("gp", "goal gp"):
            surrogates = fit_gps(alike, FOR_ACCURACY if kind == "gp" else FOR_GOALS)
        elif kind == "network":
            surrogates = _fit_form(alike, settings.model, settings, before, masks)
        else:
            surrogates = _fit_blends(alike, settings, before, masks)
        fitted.update(zip(places, surrogates, strict=True))
    return [fitted[index] for index in range(len(sets))]


def training_steps(surrogate: Surrogate) -> int:
    """The optimiser steps of one of its networks, or 0 if it has none."""
    return max((net.ensemble.steps for net in _networks_of(surrogate)), default=0)


def checkpoint(surrogate: Surrogate) -> Checkpoint:
    """What a resumed run needs of it. A Gaussian process is simply fitted again."""
    notes: dict[str, Any] = {}
    arrays: Arrays = {}
    for index, net in enumerate(_networks_of(surrogate)):
        prefix = _prefix(index)
        notes[f"{prefix}target"] = asdict(net.target)
        arrays |= {prefix + name: array for name, array in net.ensemble.stack.arrays().items()}
    if isinstance(surrogate, Blend):
        notes["weights"] = surrogate.weights.tolist()
    return notes, arrays


def _prefix(index: int) -> str:
    return f"form{index}_" if index else ""


def restored(data: TrainingSet, saved: Checkpoint, settings: RunSettings) -> Surrogate | None:
    """The surrogate of a checkpoint, or None if it is to be fitted again."""
    notes, arrays = saved

    def network(index: int, model: ModelSettings, folds: int | None) -> NetworkSurrogate:
        prefix = _prefix(index)
        own = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        stack = Stack.from_arrays(own, model.activation, model.dropout, data.domain.device)
        ensemble = Ensemble(stack, target_from(notes[f"{prefix}target"]))
        return NetworkSurrogate(data, ensemble, model, settings.train, folds)

    if "weights" not in notes:
        return network(0, settings.model, None) if "target" in notes else None
    nets = [network(index, model, FOLDS) for index, model in enumerate(forms(settings.model))]
    return Blend(data, nets, _gps_to_blend([data], settings)[0], np.array(notes["weights"]))

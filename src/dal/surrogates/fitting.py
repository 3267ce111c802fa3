"""Which surrogate a training set gets, fitting many of them at once, and their checkpoints."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from dal.arrays import Arrays, in_groups
from dal.errors import SettingError
from dal.features.targets import target_from
from dal.nets.ensemble import Ensemble
from dal.nets.own_modules import OwnModules
from dal.nets.stack import Stack
from dal.progress import notice
from dal.seeds import derive
from dal.settings import RunSettings, one_of
from dal.surrogates.blend import Blend, forms, has_default_form, nearly_exact
from dal.surrogates.committee.surrogate import fit_classifier
from dal.surrogates.gp.priors import FOR_ACCURACY, FOR_GOALS
from dal.surrogates.gp.surrogate import MOST_LABELS, GaussianProcess, fit_gps
from dal.surrogates.network.from_folds import fit_from_folds
from dal.surrogates.network.surrogate import NetworkSurrogate, fit_networks, row_shape
from dal.surrogates.protocol import Surrogate, TrainingSet

FEW_LABELS = 200
Checkpoint = tuple[dict[str, Any], Arrays]


@dataclass(frozen=True)
class Fitting:
    """What a stack of surrogates is fitted with, beside their training data.

    Attributes:
        previous: For each set, the last round's surrogate, as a warm start.
        mask_seed: Fixes the dropout masks.
        final: Whether they will choose no rows, and so are fitted for accuracy whatever the goal.
    """

    settings: RunSettings
    previous: list[Surrogate | None]
    mask_seed: int
    final: bool


def check_surrogate(settings: RunSettings) -> None:
    one_of("surrogate.name", settings.surrogate.name, "auto", *SURROGATES)


def _kind(data: TrainingSet, settings: RunSettings, needs_network: bool, final: bool) -> str:
    """The key in `SURROGATES` that the settings come to for this training set."""
    check_surrogate(settings)
    name, numeric = settings.surrogate.name, data.task == "regression"
    if name == "gp" and needs_network:
        raise SettingError("This strategy needs a network. Use surrogate=auto, or strategy=best.")
    if name in ("gp", "blend") and not numeric:
        raise SettingError(
            f"surrogate={name} is for numbers, and the target has classes. Use auto."
        )
    if name == "committee" and (numeric or needs_network):
        raise SettingError("surrogate=committee is for classes, and has no network. Use auto.")
    if settings.model.module and name in ("auto", "network"):
        return "network"
    if name not in ("auto", "network"):
        return name
    if needs_network or not numeric:
        return "network" if needs_network or name == "network" else "committee"
    favours_gp = data.needs_gp or bool(settings.dataset.run_cost) or (data.in_goals and not final)
    if name == "auto" and len(data) <= (MOST_LABELS if favours_gp else FEW_LABELS):
        return "gp"
    chooses_form = settings.model.form == "auto" and has_default_form(settings.model)
    return "blend" if chooses_form and len(data) > FEW_LABELS else "network"


def _fit_networks(sets: list[TrainingSet], fitting: Fitting) -> list[NetworkSurrogate]:
    model, train = fitting.settings.model, fitting.settings.train
    starts = [own if isinstance(own, NetworkSurrogate) else None for own in fitting.previous]
    return fit_networks(sets, model, train, mask_seed=fitting.mask_seed, previous=starts)


def _fit_gps(sets: list[TrainingSet], fitting: Fitting) -> list[GaussianProcess]:
    """Few labels take hundreds of tiny steps, which `device=auto` does not send to a GPU."""

    def fit(kind: tuple[bool, bool], places: list[int]) -> list[GaussianProcess]:
        recipe = FOR_GOALS if kind[0] else FOR_ACCURACY
        return fit_gps([sets[index] for index in places], recipe, on_cpu=kind[1])

    auto = fitting.settings.device == "auto"
    kinds = [(own.in_goals and not fitting.final, auto and len(own) <= FEW_LABELS) for own in sets]
    return in_groups(kinds, fit)


def _fit_blends(sets: list[TrainingSet], fitting: Fitting) -> list[Surrogate]:
    """No network is trained for a set whose Gaussian process is out of a network's reach."""
    settings = fitting.settings

    def blended(data: TrainingSet, gp: GaussianProcess | None) -> Surrogate:
        if gp and nearly_exact(gp):
            return gp
        models = forms(settings.model)
        return Blend.weighed([fit_from_folds(data, own, settings.train) for own in models], gp)

    gps = fit_gps(sets) if settings.surrogate.name != "network" else [None] * len(sets)
    return list(map(blended, sets, gps))


# A new surrogate is a line here, and a file in conf/surrogate.
SURROGATES: dict[str, Callable[[list[TrainingSet], Fitting], Sequence[Surrogate]]] = {
    "gp": _fit_gps,
    "network": _fit_networks,
    "blend": _fit_blends,
    "committee": lambda sets, _: [fit_classifier(data) for data in sets],
}


def fit_surrogates(
    sets: Sequence[TrainingSet],
    settings: RunSettings,
    *,
    needs_network: bool = False,
    previous: Sequence[Surrogate | None] | None = None,
    mask_seed: int | None = None,
    final: bool = False,
) -> list[Surrogate]:
    """A surrogate for each set, of the kind that `settings.surrogate` asks for, in stacks."""
    masks = derive(settings.seed, "fit") if mask_seed is None else mask_seed

    def fit(kind: str, places: list[int]) -> Sequence[Surrogate]:
        if kind != "gp" and any(sets[index].needs_gp for index in places):
            notice(
                "A network takes a bound such as >50 as that number, ignores --noise, and trusts "
                "earlier campaigns like any other rows. For numbers, surrogate=gp does better."
            )
        before = [previous[index] if previous else None for index in places]
        return SURROGATES[kind]([sets[i] for i in places], Fitting(settings, before, masks, final))

    return in_groups([_kind(data, settings, needs_network, final) for data in sets], fit)


def approximated(surrogate: Surrogate) -> Surrogate:
    """One whose posterior is cheaper, where a Gaussian process of many labels makes it dear."""
    if isinstance(surrogate, Blend) and surrogate.gp:
        return replace(surrogate, gp=surrogate.gp.sparse())
    return surrogate.sparse() if isinstance(surrogate, GaussianProcess) else surrogate


def training_steps(surrogate: Surrogate) -> int:
    """The optimiser steps of one of its networks, or 0 if it has none."""
    network = surrogate.nets[0] if isinstance(surrogate, Blend) else surrogate
    return network.ensemble.steps if isinstance(network, NetworkSurrogate) else 0


def checkpoint(surrogate: Surrogate) -> Checkpoint:
    """What a resumed run needs of it. Only a lone network depends on earlier rounds."""
    if not isinstance(surrogate, NetworkSurrogate):
        return {}, {}
    return {"target": asdict(surrogate.target)}, surrogate.ensemble.stack.arrays()


def restored(data: TrainingSet, saved: Checkpoint, settings: RunSettings) -> Surrogate | None:
    """The surrogate of a checkpoint, or None if it is to be fitted again."""
    (notes, arrays), model = saved, settings.model
    if "target" not in notes or "weights" in notes:  # the latter are a blend's
        return None
    target = target_from(notes["target"])
    stack: Stack | OwnModules
    if model.module:
        sample = data.domain.encode(data.x[:2], model.scaling, model.bins)
        stack = OwnModules.new(
            model.module, sample, row_shape(data, model), target.outputs, [0] * model.members
        )
        stack.load(arrays)
    else:
        stack = Stack.from_arrays(arrays, model.activation, model.dropout, data.domain.device)
    return NetworkSurrogate(data, Ensemble(stack, target), model, settings.train)

"""A run: its protocol on every data set and variant, written into one folder."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from dal import progress
from dal.datasets.labs import KINDS
from dal.datasets.loading import NAMES, lab_kind, load_dataset
from dal.errors import MissingDataError, SettingError, look_up
from dal.experiments import active
from dal.experiments.folder import open_run, settings_to_resume
from dal.experiments.study import Study, strategy_of
from dal.nets.device import pick_device
from dal.plugins import load_plugin
from dal.settings import RunSettings
from dal.surrogates.fitting import check_surrogate
from dal.tutor.samplers import candidates


def _later(module: str, name: str = "repeats") -> Callable[[Study], object]:
    """These import scikit-learn, which active learning need not wait for."""
    return lambda study: getattr(import_module(f"dal.experiments.{module}"), name)(study)


PROTOCOLS: dict[str, Callable[[Study], object]] = {
    "active": active.rounds,
    "dolan_more": active.dolan_more,
    "uncertainty": active.uncertainty,
    "best_rows": _later("best_rows"),
    "best_rows_first": _later("best_rows", "first_goal"),
    "labs": _later("labs"),
    "tutor": _later("tutor"),
    "pictures": _later("pictures"),
    "active_tutor": _later("active_tutor"),
}
FOR_ARRAYS = ("active", "dolan_more", "uncertainty")


def run(settings: RunSettings, out: Path, *, typed: Sequence[str] = (), worker: int = 0) -> None:
    """Begin the run in `out`, or carry it on.

    `typed` are the keys that the command set. Workers of a sweep take the GPUs in turn.
    """
    settings = settings_to_resume(out, settings, typed)
    protocol = look_up(PROTOCOLS, settings.protocol, "protocol")
    variants = settings.expanded()
    names = list(dict.fromkeys(settings.datasets)) or [settings.dataset.name]
    known, load = (KINDS, lab_kind) if settings.protocol == "labs" else (NAMES, load_dataset)
    for name in names:
        if not replace(settings.dataset, name=name).has_arrays:
            look_up(dict.fromkeys(known), name, "kind of lab" if known is KINDS else "data set")
        elif settings.protocol not in FOR_ARRAYS:
            raise SettingError(
                f"Arrays are for active learning, and not protocol={settings.protocol}."
            )
    for variant in variants.values():
        for strategy in variant.strategies:
            strategy_of(variant, strategy)
        if variant.dataset.run_cost or variant.dataset.fidelity:
            raise SettingError("A replay takes no run costs. See experiment=labs, or dal loop.")
        candidates(variant.sampler)
        check_surrogate(variant)
        if variant.model.module:
            load_plugin(variant.model.module, [], "model")
    device = pick_device(settings.device, worker)
    with open_run(out, replace(settings, out=str(out))) as folder:
        if folder.finished:
            for name in names:
                if name not in folder.record["left_out"]:
                    data = load(replace(settings.dataset, name=name))
                    folder.check_data(data.name, data.about)
            progress.say(f"{out} holds this run already, finished. Nothing is trained again.")
            return
        began = time.monotonic() - folder.record.get("seconds", 0)
        folder.record.update(device=str(device), left_out={})
        studies = len(names) * len(variants)
        with progress.task("studies" if studies > 1 else "", studies) as advance:
            for name in names:
                try:
                    data = load(replace(settings.dataset, name=name))
                except MissingDataError as error:
                    folder.record["left_out"][name] = str(error)
                    if len(folder.record["left_out"]) == len(names):
                        raise
                    advance(len(variants))
                    continue
                folder.check_data(data.name, data.about)
                for label, variant in variants.items():
                    protocol(Study(data, label, variant, device, folder))
                    folder.record["seconds"] = round(time.monotonic() - began, 1)
                    advance(1)

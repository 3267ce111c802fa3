"""Runs of release 0.1.0 go on with the model that they began with, whatever today's defaults."""

from collections.abc import Mapping
from typing import Any

from dal.settings import RunSettings, changed


def is_from_first_release(config: Mapping[Any, Any]) -> bool:
    return "surrogate" not in config


def as_first_release(settings: RunSettings, config: Mapping[Any, Any]) -> RunSettings:
    """`settings` with that release's values in place of the defaults that have changed since.

    `config` is what the run stored.
    """
    changes: dict[str, Any] = {"model": {"form": "fixed"}, "tutor": {"refit": False}}
    if settings.surrogate.name == "auto":
        changes["surrogate"] = {"name": "network"}
    if settings.experiment == "label_savings" and config["datasets"] == settings.datasets[:4]:
        changes["datasets"] = settings.datasets[:4]
    if settings.experiment == "label_savings" and (settings.repeats, config["repeats"]) == (3, 5):
        changes["repeats"] = 5
    if (settings.sampler.rows, config["sampler"]["rows"]) == (50_000, 100_000):
        changes["sampler"] = {"rows": 100_000}
    if settings.experiment in ("tutor_data_need", "plus_data_need"):
        added = {"an eighth", "a sixteenth"} - set(config["variants"])
        changes["variants"] = {k: v for k, v in settings.variants.items() if k not in added}
    return changed(settings, changes)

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
    changes: dict[str, Any] = {"model": {"form": "fixed"}}
    if settings.surrogate.name == "auto":
        changes["surrogate"] = {"name": "network"}
    if settings.experiment == "label_savings" and config["datasets"] == settings.datasets[:4]:
        changes["datasets"] = settings.datasets[:4]
    return changed(settings, changes)

"""The bundled config groups, and the keys of `dal run` given from Python."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

from dal.errors import SettingError, look_up
from dal.settings import RunSettings, changed

CONF = Path(str(files("dal.conf").joinpath("config.yaml"))).parent
GROUPS = (
    *("experiment", "dataset", "surrogate", "model", "strategy"),
    *("sampler", "teacher", "scheme", "budget"),
)
PLUGGABLE = ("strategy", "model", "dataset")


def plugin_choice(group: str, name: str) -> dict[str, Any]:
    """The changes that `group=module:name` makes. The plug-in is checked when it is loaded."""
    if group != "model":
        return {group: {"name": name}}
    plain = {"scaling": "standard", "bins": 0, "link": "identity", "form": "fixed"}
    return {"model": {"module": name, **plain}, "train": {"lr": 2e-3, "weight_decay": 0.01}}


def _choice(group: str, name: str) -> dict[str, Any]:
    """The changes that `group=name` makes, after those of the choices that it builds on."""
    import yaml

    files = {path.stem: path for path in (CONF / group).glob("*.yaml")}
    if name not in files and (group == "strategy" or (group in PLUGGABLE and ":" in name)):
        return plugin_choice(group, name)
    text = look_up(files, name, group).read_text(encoding="utf-8")
    changes = yaml.safe_load(text)
    return changes if text.startswith("# @package _global_") else {group: changes}


def _with_choice(settings: RunSettings, group: str, name: str) -> RunSettings:
    changes = _choice(group, name)
    for base in changes.pop("defaults", []):
        key, choice = (group, base) if isinstance(base, str) else next(iter(base.items()))
        settings = _with_choice(settings, key.removeprefix("override /"), choice)
    return changed(settings, changes)


def with_overrides(settings: RunSettings, overrides: Mapping[str, Any] | None) -> RunSettings:
    """Keys are dotted or nested, and a group takes a choice by name, which is applied first.

    >>> with_overrides(RunSettings(), {"model.dropout": 0.2, "model": "paper"}).model.dropout
    0.2
    """
    if not isinstance(overrides, Mapping | None):
        raise SettingError("settings must be a dict, such as {'strategy': 'mcdue', 'seed': 1}.")
    values = dict(overrides or {})
    for group in GROUPS:
        if isinstance(values.get(group), str):
            settings = _with_choice(settings, group, values.pop(group))
    return changed(settings, values)


def defaults_digest() -> str:
    """A hash of every default and bundled config, which tells one release's from another's."""
    texts = [path.read_text(encoding="utf-8") for path in sorted(CONF.rglob("*.yaml"))]
    return hashlib.sha256(repr([asdict(RunSettings()), texts]).encode()).hexdigest()[:16]

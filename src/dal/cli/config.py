"""From what a user types, through Hydra, to checked settings."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from dal.cli.listing import choices
from dal.configs import CONF, GROUPS, PLUGGABLE, plugin_choice
from dal.errors import SettingError, hint
from dal.report.runs import flatten
from dal.settings import DatasetSettings, RunSettings, changed

_TEXTS = ("out", "dataset.path", "dataset.target", "dataset.text_model")
_TEXT_LISTS = [f"dataset.{k}" for k, v in vars(DatasetSettings()).items() if isinstance(v, list)]


def register(overrides: Sequence[str]) -> None:
    """Tell Hydra of the schema, the installed strategies and any `group=module:name`."""
    store = ConfigStore.instance()
    store.store("schema", RunSettings)
    for group in PLUGGABLE:
        chosen = [word.partition("=")[2] for word in overrides if word.startswith(f"{group}=")]
        own = [unquoted(name) for names in chosen for name in names.split(",") if ":" in name]
        for name in [*choices(group), *own]:
            if not (CONF / group / f"{name}.yaml").is_file():
                store.store(name, plugin_choice(group, name), group=group, package="_global_")


def quoted(text: str) -> str:
    """Text that Hydra and OmegaConf will take letter for letter."""
    inert = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return QuotedString(inert, Quote.single).with_quotes()


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] in "'\"" else text


def _items(text: str) -> str:
    items = re.findall(r"""\s*('[^']*'|"[^"]*"|[^,]+)""", text)
    return ",".join(quoted(unquoted(item.strip())) for item in items)


def mended(overrides: Sequence[str], *, sweep: bool = False) -> list[str]:
    """Overrides as people type them, as Hydra needs them."""
    result = []
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals and not key.startswith("~"):
            raise SettingError(f"{override!r} is no override. Write key=value, with no spaces.")
        if key.lstrip("+") in (*GROUPS, *_TEXTS, *_TEXT_LISTS):
            key = key.lstrip("+")
        if key in _TEXTS and value != "null":
            several = sweep and key != "out" and not Path(value).expanduser().exists()
            value = _items(value) if several else quoted(unquoted(value))
        elif key in _TEXT_LISTS and not (sweep and "],[" in value):
            value = f"[{_items(value[1:-1] if value.startswith('[') else value)}]"
        result.append(key + equals + value)
    keys = {override.partition("=")[0] for override in result}
    if "dataset" in keys and "datasets" not in keys:
        result.append("datasets=[]")
    return result


def _plainly(error: BaseException) -> str:
    text = str(error).strip()
    if missing := re.search(r"Could not find '(\w+)/(.*?)'", text):
        group, name = missing.groups()
        options = error.options if isinstance(error, MissingConfigException) else None
        return f"There is no {group} {name!r}. {hint(name, options or choices(group))}"
    cause = error if isinstance(error, OmegaConfBaseException) else error.__cause__
    unknown = re.search(r"Could not override '(.*?)'", text)
    if unknown or re.search(r"Key '.*' (is )?not in", str(cause)):
        key = unknown[1] if unknown else str(getattr(cause, "full_key", ""))
        keys = [*flatten(asdict(RunSettings())), *GROUPS]
        return f"There is no setting {key!r}. {hint(key, keys)}"
    if isinstance(cause, OmegaConfBaseException):
        return f"{cause.full_key or text}: {str(cause).splitlines()[0]}. Give a value of that type."
    return text.replace("--multirun", "-m")


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise SettingError(_plainly(error)) from error


def as_dict(config: DictConfig) -> dict[str, Any]:
    with plain_errors():
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))


def as_values(overrides: Sequence[str]) -> dict[str, Any]:
    """The dotted keys and the values of `key=value` words, read by Hydra's grammar."""
    with plain_errors():
        parsed = OverridesParser.create().parse_overrides(mended(overrides))
    if swept := [own.input_line for own in parsed if own.is_sweep_override()]:
        raise SettingError(f"{swept[0]} has several values. Give one, or a list in [brackets].")
    return {own.key_or_group: own.value() for own in parsed}


def swept_keys(overrides: Sequence[str]) -> list[str]:
    """Those of mended overrides that have several values."""
    with plain_errors():
        parsed = OverridesParser.create().parse_overrides(list(overrides))
    return [own.key_or_group for own in parsed if own.is_sweep_override()]


def composed(overrides: Sequence[str]) -> RunSettings:
    """The settings that `dal run` would have with these overrides."""
    overrides = mended(overrides)
    register(overrides)
    with plain_errors(), initialize_config_dir(str(CONF), version_base="1.3"):
        return changed(RunSettings(), as_dict(compose("config", overrides)))

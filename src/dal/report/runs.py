"""Run folders as they are read, and groups of them that may be pooled."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from dal import files
from dal.errors import FolderError
from dal.settings import RunSettings, changed

FORMAT = 1

# Runs that differ only in these are more samples of one experiment.
_POOLED = (
    *("seed", "repeats", "out", "device", "datasets", "dataset.name", "dataset.path"),
    *("strategy.name", "baselines"),
)
# What a run did before these keys existed.
_BEFORE_SURROGATES = {"surrogate.name": "network", "model.form": "fixed", "tutor.refit": False}
_NAMES = ("dataset", "variant", "strategy", "model", "sampler", "goal")

# Besides metrics.csv, by protocol.
_TABLES = {
    "active": ["picks"],
    "dolan_more": ["picks"],
    "uncertainty": ["picks", "uncertainty"],
    "tutor": ["details"],
    "pictures": ["tsne"],
    "active_tutor": ["picks", "tutored"],
}


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys. Variants count as one value."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping) and key != "variants":
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def stored_settings(config: Mapping[str, Any]) -> RunSettings:
    """The settings of a run's config.yaml. A key that it lacks has the value it had implicitly."""
    implicit = {} if "surrogate" in config else _BEFORE_SURROGATES
    return changed(changed(RunSettings(), implicit), config)


@dataclass(frozen=True)
class Run:
    path: Path
    config: dict[str, Any]
    record: dict[str, Any]

    @classmethod
    def open(cls, path: Path) -> "Run":
        try:
            record = json.loads((path / "run.json").read_bytes())
            newer = record["format"] > FORMAT
            if not newer:
                text = (path / "config.yaml").read_text(encoding="utf-8")
                config = yaml.safe_load(text.replace("\\${", "${"))
                _ = config["protocol"], config["experiment"], record["status"], record["data"]
                run = cls(path, config, record)
                damage = _find_damage(run) if record["status"] == "done" else None
        except FolderError:
            raise
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
            raise FolderError(f"The run {path} is damaged ({error!r}). Run it anew.") from error
        if newer:
            raise FolderError(
                f"The run {path} has format {record['format']}, and this dal reads up to "
                f"{FORMAT}. Upgrade dal."
            )
        if damage:
            raise FolderError(
                f"The run {path} is damaged: {damage}. Run it anew in another folder."
            )
        return run

    def table(self, name: str) -> pd.DataFrame:
        """`<name>.csv`, which is empty if the run has none."""
        path = self.path / f"{name}.csv"
        if not path.is_file():
            return pd.DataFrame()
        try:
            names = dict.fromkeys(_NAMES, str)
            return pd.read_csv(path, dtype=names, keep_default_na=False, na_values=[""])
        except ValueError as error:
            raise FolderError(f"{path} is damaged ({error}). Run it anew.") from error


def _find_damage(run: Run) -> str | None:
    """What is wrong with the tables of a finished run. Its record has their digests, if recent."""
    digests = run.record.get("tables")
    names = digests or [f"{n}.csv" for n in ("metrics", *_TABLES.get(run.config["protocol"], []))]
    for name in names:
        path = run.path / name
        if not path.is_file():
            return f"{name} is gone"
        if digests and files.digest(path) != digests[name]:
            return f"{name} is not as the run wrote it"
        if not digests and not path.read_bytes().endswith(b"\n"):
            return f"{name} is cut short"
    return "metrics.csv is cut short" if not digests and _lacks_lines(run) else None


def _lacks_lines(run: Run) -> bool:
    """Every repeat of every study has lines, and so has every round in which rows were picked."""
    metrics, config = run.table("metrics"), run.config
    repeats = metrics.groupby([key for key in ("dataset", "variant", "repeat") if key in metrics])
    studies = len(run.record["data"]) * max(1, len(config.get("variants") or ()))
    varied = "repeats" in json.dumps(config.get("variants"))
    if repeats.ngroups < studies * (1 if varied else config["repeats"]):
        return True
    if config["protocol"] == "tutor":
        unpruned = config["tutor"]["shrink"] == "none" or "none" in json.dumps(config["variants"])
        return bool(metrics["model"].iloc[-1] not in ("dnn3", *["dnn2"] * unpruned))
    picks: pd.DataFrame = run.table("picks")
    if picks.empty:
        return False
    rounds = picks.drop(columns="row").drop_duplicates()
    return len(rounds.merge(metrics[rounds.columns].drop_duplicates())) < len(rounds)


def find_runs(folders: Iterable[Path]) -> tuple[list[Run], list[str]]:
    """Every run under the folders, and what is wrong with those that do not open."""
    paths: dict[Path, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise FolderError(f"There is no folder {folder}. Check the path.")
        paths.update({p.parent.resolve(): p.parent for p in sorted(folder.rglob("run.json"))})
    runs, faults = [], []
    for path in paths.values():
        try:
            runs.append(Run.open(path))
        except FolderError as error:
            faults.append(str(error))
    if not runs:
        raise FolderError(" ".join(faults) or "These folders hold no run. Make one with dal run.")
    return runs, faults


@dataclass(frozen=True)
class Group:
    """Runs of one experiment with the same settings."""

    title: str
    runs: list[Run]

    @property
    def config(self) -> dict[str, Any]:
        return self.runs[0].config

    def table(self, name: str, *keys: str) -> pd.DataFrame:
        """The runs' rows. Those that several runs hold, by `keys`, count once."""
        hashes: dict[str, str] = {}
        parts = []
        for run in self.runs:
            others = {
                name: f"{name} {about['sha256'][:6]}"
                for name, about in run.record["data"].items()
                if hashes.setdefault(name, about["sha256"]) != about["sha256"]
            }
            if len(part := run.table(name)):
                parts.append(part.replace({"dataset": others}) if others else part)
        if not parts:
            return pd.DataFrame()
        table = pd.concat(parts, ignore_index=True)
        if "variant" not in table:
            table = table.assign(variant="")
        return table.drop_duplicates(["dataset", "variant", "seed", *keys], ignore_index=True)


def pooled(runs: Iterable[Run]) -> list[Group]:
    """Groups, each titled by its experiment and by what sets it apart from its namesakes."""
    sets: dict[str, tuple[dict[str, Any], list[Run]]] = {}
    for run in runs:
        config = flatten(asdict(stored_settings(run.config)))
        own = {key: value for key, value in config.items() if key not in _POOLED}
        sets.setdefault(json.dumps(own, sort_keys=True), (own, []))[1].append(run)
    groups = []
    for own, members in sets.values():
        peers = [other for other, _ in sets.values() if other["experiment"] == own["experiment"]]
        apart = [f"{k}={v}" for k, v in own.items() if any(peer.get(k) != v for peer in peers)]
        groups.append(Group(" ".join([own["experiment"], *apart]), members))
    return groups

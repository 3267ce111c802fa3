"""A run folder while it is written: its lock, its record, and the checkpoints to resume from."""

import hashlib
import json
import logging
import platform
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
import yaml
from filelock import FileLock, Timeout

from dal import files, progress
from dal.arrays import Arrays
from dal.configs import defaults_digest
from dal.errors import FolderError
from dal.report.runs import FORMAT, Run, flatten, stored_settings
from dal.seeds import derive
from dal.settings import RunSettings, changed
from dal.tables.writing import csv_text
from dal.words import comma_list

_MAY_CHANGE = ("out", "device", "train.cuda_graph")
_LOCK = ".lock"


class _Notices(logging.Handler):
    def __init__(self, seen: list[str]) -> None:
        super().__init__()
        self.seen = seen

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() not in self.seen:
            self.seen.append(record.getMessage())


def _digest(arrays: Arrays) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return np.frombuffer(digest.digest(), dtype=np.uint8)


class RunFolder:
    """The checkpoints are the truth of an unfinished run: its tables are rewritten from them."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path, self.record = path, record
        self.finished = record["status"] == "done"
        self._tables: dict[str, dict[str, pd.DataFrame]] = {}

    def write_record(self, **changes: Any) -> None:
        self.record.update(changes)
        files.write_json(self.path / "run.json", self.record)

    def check_data(self, name: str, about: Mapping[str, Any]) -> None:
        """Note a data set, or refuse it if the run began with other data."""
        before = self.record["data"].setdefault(name, dict(about))
        if before["sha256"] != about["sha256"]:
            raise FolderError(
                f"The data of {name} changed since {self.path} was begun: its SHA-256 was "
                f"{before['sha256'][:12]}, and is {about['sha256'][:12]}. Restore it, or choose "
                "another folder with out=."
            )

    def _checkpoint(self, part: str, stage: bool) -> Path:
        """The name is short, for Windows' limit on paths, unless a file has the uncut one."""
        folder = self.path / "checkpoints" / ("stages" if stage else "")
        slug, end = files.slug(part), f"-{derive(part):08x}.safetensors"
        uncut = folder / (slug + end)
        return uncut if uncut.is_file() else folder / (slug[:40] + end)

    def save(self, part: str, notes: Any, arrays: Arrays, *, stage: bool = False) -> None:
        text = np.frombuffer(json.dumps(notes).encode(), dtype=np.uint8)
        whole = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        whole["notes"] = text
        whole["sha256"] = _digest(whole)
        files.write(self._checkpoint(part, stage), safetensors.numpy.save(whole))

    def load(self, part: str, *, stage: bool = False) -> tuple[Any, Arrays] | None:
        path = self._checkpoint(part, stage)
        if not path.is_file():
            return None
        try:
            arrays = safetensors.numpy.load_file(path)
            stored = arrays.pop("sha256", None)  # release 0.1.0 stored none
            if stored is not None and (stored != _digest(arrays)).any():
                raise ValueError("it is not what was saved")
            return json.loads(arrays.pop("notes").tobytes()), arrays
        except (safetensors.SafetensorError, KeyError, ValueError) as error:
            raise FolderError(f"{path} is damaged. Delete it to redo that part.") from error

    def keep(
        self, part: str, make: Callable[[], tuple[Any, Arrays]], *, stage: bool = False
    ) -> tuple[Any, Arrays]:
        """What `make` gives, made only once. The stages on the way to a part go once it is kept."""
        if (product := self.load(part, stage=stage)) is None:
            product = make()
            self.save(part, *product, stage=stage)
            if not stage:
                shutil.rmtree(self.path / "checkpoints/stages", ignore_errors=True)
        return product

    def publish(self, part: str, **tables: pd.DataFrame) -> None:
        """Put this part's rows, in place of its earlier ones, into `<name>.csv`."""
        for name, table in tables.items():
            self._tables.setdefault(name, {})[part] = table
            joined = pd.concat(self._tables[name].values(), ignore_index=True)
            files.write(self.path / f"{name}.csv", csv_text(joined))
        self.write_record()

    def published(self) -> list[Path]:
        return [self.path / f"{name}.csv" for name in self._tables]


def settings_to_resume(path: Path, settings: RunSettings, typed: Collection[str]) -> RunSettings:
    """The settings to run with: those stored in `path`, if a run began there under other defaults.

    The keys that the command `typed` are never replaced, so a change to one is still refused.
    """
    if not (path / "run.json").is_file():
        return settings
    run = Run.open(path)
    if run.record.get("defaults") == defaults_digest():
        return settings
    asked = {*_MAY_CHANGE, "experiment", *typed, *(f"{group}.name" for group in typed)}
    now, stored = flatten(asdict(settings)), flatten(asdict(stored_settings(run.config)))
    kept = {key: value for key, value in stored.items() if key not in asked and now[key] != value}
    if kept:
        changes = comma_list([f"{key}={value}" for key, value in kept.items()])
        progress.notice(f"{path} keeps the settings that it began with: {changes}.")
    return changed(settings, kept)


def _config_text(settings: RunSettings) -> str:
    text = yaml.safe_dump(asdict(settings), sort_keys=False, allow_unicode=True)
    return text.replace("${", "\\${")


@contextmanager
def open_run(path: Path, settings: RunSettings) -> Iterator[RunFolder]:
    """Lock the folder, and yield it new, resumed, or `finished` already."""
    if path.exists() and not (path / "run.json").is_file() and _holds_something(path, settings):
        raise FolderError(
            f"{path} exists and is not a run, or has lost its run.json. "
            "Choose another folder with out=."
        )
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise FolderError(
            f"Another process is writing {path}. Wait for it, or choose another folder with out=."
        ) from error
    try:
        folder = RunFolder(path, _record(path, settings))
        if folder.finished:
            yield folder
        else:
            with _running(folder, settings):
                yield folder
        shutil.rmtree(path / "checkpoints", ignore_errors=True)
    finally:
        lock.release()


def _holds_something(path: Path, settings: RunSettings) -> bool:
    """Anything but what this very run leaves if it is killed before its run.json is written."""
    if path.is_file():
        return True
    ours, config = [_LOCK, files.DRAFT_PREFIX], path / "config.yaml"
    if config.is_file() and config.read_bytes() == _config_text(settings).encode():
        ours.append(config.name)
    return any(not entry.name.startswith(tuple(ours)) for entry in path.iterdir())


@contextmanager
def _running(folder: RunFolder, settings: RunSettings) -> Iterator[None]:
    for draft in folder.path.rglob(f"{files.DRAFT_PREFIX}*"):
        draft.unlink()
    files.write(folder.path / "config.yaml", _config_text(settings))
    folder.write_record(status="running", error=None)
    notices = _Notices(folder.record["notices"])
    progress.LOG.addHandler(notices)
    try:
        yield
    except BaseException as error:
        with suppress(OSError):  # a full disk may be the cause
            folder.write_record(status="failed", error=str(error) or "It was interrupted.")
        raise
    finally:
        progress.LOG.removeHandler(notices)
    tables = {path.name: files.digest(path) for path in folder.published()}
    folder.write_record(status="done", tables=tables)


def _record(path: Path, settings: RunSettings) -> dict[str, Any]:
    if (path / "run.json").is_file():
        run = Run.open(path)
        before, now = flatten(asdict(stored_settings(run.config))), flatten(asdict(settings))
        differences = [
            f"{key} was {value} and is now {now.get(key)}"
            for key, value in before.items()
            if key not in _MAY_CHANGE and now.get(key) != value
        ]
        if not differences:
            return run.record
        if run.record["status"] != "failed" or _has_results(path):
            raise FolderError(
                f"{path} holds a run with other settings: {'; '.join(differences[:8])}. "
                "Restore them to resume it, or choose another folder with out=."
            )
    packages = ("dal-learn", "torch", "numpy", "scikit-learn", "pandas", "hydra-core")
    return {
        "format": FORMAT,
        "status": "running",
        "defaults": defaults_digest(),
        "versions": {"python": platform.python_version(), **{p: version(p) for p in packages}},
        "data": {},
        "left_out": {},
        "notices": [],
    }


def _has_results(path: Path) -> bool:
    """A run that failed before its first result may be started again with mended settings."""
    own = ("config.yaml", "run.json", _LOCK, files.DRAFT_PREFIX)
    return any(not entry.name.startswith(own) for entry in path.iterdir())

"""A labelled table by name: a public set, a test function or the user's file."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from dal.datasets.catalog import SOURCES
from dal.datasets.download import ARCHIVE_FAULTS, obtain
from dal.datasets.functions import FUNCTIONS
from dal.errors import DataError, SettingError, look_up
from dal.files import digest
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.table import Table, settle_target

NAMES = dict.fromkeys([*SOURCES, *FUNCTIONS, "table"])


@dataclass(frozen=True)
class Dataset:
    """`rows` gives each row's position among the source's data rows."""

    name: str
    features: pd.DataFrame
    labels: np.ndarray
    task: str
    rows: np.ndarray
    about: dict[str, Any]

    def __len__(self) -> int:
        return len(self.labels)


def load_dataset(settings: DatasetSettings) -> Dataset:
    name = settings.name
    look_up(NAMES, name, "data set")
    about: dict[str, Any]
    if settings.path and settings.target:
        path = Path(settings.path).expanduser()
        table = Table.read(path, settings)
        target, task = settle_target(table.target(settings.target), settings)
        features = table.features(without=[settings.target])
        name, about = Path(path.name.removesuffix(".gz")).stem, {"sha256": digest(path)}
    else:
        frame, own, about = _built_in(settings)
        features, target = _declared(frame.drop(columns="target"), settings), frame["target"]
        task = own if settings.task == "auto" else settings.task
        if task == "regression" and own == "classification":
            raise SettingError(f"{name} has classes as its target. Set dataset.task=auto.")
        target, task = settle_target(target, replace(settings, task=task))
    about = {**about, "shape": list(features.shape), "task": task}
    rows = np.flatnonzero(target.notna())
    if not len(rows):
        raise DataError(f"The target {target.name!r} of {name} is empty. A run needs labels.")
    if len(rows) < len(target):
        notice(f"{name}: {len(target) - len(rows):,} rows with an empty target are left out.")
    if settings.rows and settings.rows < len(rows):
        rows = np.sort(np.random.default_rng(0).permutation(rows)[: settings.rows])
    labels = target.iloc[rows].to_numpy(dtype=float if task == "regression" else None)
    return Dataset(name, features.iloc[rows].reset_index(drop=True), labels, task, rows, about)


def _built_in(settings: DatasetSettings) -> tuple[pd.DataFrame, str, dict[str, Any]]:
    name = settings.name
    if name in FUNCTIONS:
        frame = FUNCTIONS[name].table(settings.rows)
        inputs = frame.drop(columns="target").to_numpy(np.float32)
        return frame, "regression", {"sha256": hashlib.sha256(inputs.tobytes()).hexdigest()}
    source, path = SOURCES[name], obtain(name)
    try:
        if path.suffix == ".zip" and source.read:
            with ZipFile(path) as archive:
                frame = source.read(archive)
        else:
            frame = pd.read_csv(path, low_memory=False)
        if "target" not in frame:
            raise ValueError("it has no column 'target'")
    except ARCHIVE_FAULTS as error:
        raise DataError(
            f"{path} is not a whole copy of {name}: {error}. Replace it, or delete it to have "
            "the set downloaded."
        ) from error
    about = {"sha256": digest(path), "published_shape": list(source.shape), "credit": source.credit}
    return frame, source.task, about


def _declared(features: pd.DataFrame, settings: DatasetSettings) -> pd.DataFrame:
    for name in [*settings.ignore, *settings.categorical]:
        look_up(dict.fromkeys(features.columns), name, "column")
    categories = dict.fromkeys(settings.categorical, "category")
    return features.astype(categories).drop(columns=settings.ignore)

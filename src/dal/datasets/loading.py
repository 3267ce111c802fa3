"""A labelled table by name: a public set, a campaign, a test function or the user's file."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from dal.datasets.arrays import read_arrays
from dal.datasets.campaigns import CAMPAIGNS
from dal.datasets.catalog import SOURCES
from dal.datasets.download import ARCHIVE_FAULTS, obtain
from dal.datasets.functions import FUNCTIONS
from dal.datasets.labs import KINDS
from dal.errors import DataError, SettingError, look_up
from dal.features.arrays import Array
from dal.features.declared import as_declared
from dal.features.described import described, periods_of, read_descriptors, texts_among
from dal.features.inputs import choose_inputs
from dal.features.schema import Schema
from dal.features.smiles import canonical_smiles, has_rdkit
from dal.files import digest
from dal.problem.problem import Problem
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.qualifiers import read_qualifiers
from dal.tables.table import MAX_CLASSES, Table, settle_target

POSITION = "row of the arrays"
NAMES = dict.fromkeys([*SOURCES, *CAMPAIGNS, *FUNCTIONS, "table"])

# No default was tuned on these, so reports give their figures apart.
HELD_OUT = frozenset(
    {"agnp", "concrete", "hplc", "redoxmers", "suzuki"}
    | {"colors_bob", "nickel_suzuki", "opv_overlap"}
    | {"borylation_by_electrophile", "nickel_ligands_by_pair", "pipetting_by_liquid"}
    | {"suzuki_by_pair"}
    | {"wing_weight", "otl_circuit"}
    | {"news", "blog"}
)


@dataclass(frozen=True)
class Dataset:
    """A fully labelled table.

    Attributes:
        labels: The target, which is the first column of `results`.
        rows: Each row's position among the source's data rows. Averaged replicates have the
            position of the first of them.
        results: A column for the target and for each result that a goal names.
        problem: The results, and any goals, spelt as `results` has them.
        molecules: The features that hold canonical SMILES.
        qualifiers: As in `Measurements`, for a table of the user's own.
        arrays: The rows in their own shape, if they came as arrays. Unless those are flat, the one
            feature is a position in them.
        test_rows: How many of the last rows are a fixed test set.
    """

    name: str
    features: pd.DataFrame
    labels: np.ndarray
    task: str
    rows: np.ndarray
    about: dict[str, Any]
    results: pd.DataFrame
    problem: Problem
    molecules: list[str]
    qualifiers: np.ndarray | None = None
    arrays: np.ndarray | None = None
    test_rows: int = 0

    def __len__(self) -> int:
        return len(self.labels)

    def for_module(self) -> "Dataset":
        """With any arrays as one feature, so that a user's module gets them as they are."""
        return self if self.arrays is None else replace(self, features=_positions(len(self)))

    def schema(self, rows: pd.DataFrame, *, for_module: bool = False) -> Schema:
        """Of these rows of the features, with any texts, descriptors and periods."""
        if self.arrays is not None and POSITION in rows:
            return Schema([Array.of(self.arrays, rows[POSITION], as_they_are=for_module)])
        stated = self.problem.stated
        plain = Schema.fit(rows, self.molecules, texts_among(rows, stated))
        return described(plain, rows, stated, read_descriptors(stated), periods_of(stated))

    def qualifiers_of(self, result: str, rows: np.ndarray) -> list[np.ndarray]:
        """The sides and the errors of a result in these rows, or neither."""
        place = self.results.columns.get_loc(result)
        return [] if self.qualifiers is None else list(self.qualifiers[rows, place].T)


@dataclass(frozen=True)
class _Contents:
    """All rows of a source as it was read, indexed by position."""

    name: str
    problem: Problem
    features: pd.DataFrame
    results: pd.DataFrame
    task: str
    about: dict[str, Any]
    molecules: list[str]
    qualifiers: np.ndarray | None = None


def load_dataset(settings: DatasetSettings) -> Dataset:
    """The table that `settings` names. With goals, replicates are averaged into one row."""
    if settings.has_arrays:
        return _own_arrays(settings)
    look_up(NAMES, settings.name, "data set")
    if settings.path:
        contents = _own_table(Path(settings.path).expanduser(), settings)
    elif settings.target:
        raise SettingError("dataset.target needs dataset=table beside it.")
    elif settings.name in CAMPAIGNS:
        contents = _campaign(_with_published_goals(settings))
    else:
        contents = _single_target(settings)
    about = {**contents.about, "shape": list(contents.features.shape), "task": contents.task}

    results = _complete_rows(contents)
    features = contents.features.loc[results.index]
    for column in contents.molecules:
        features[column] = _canonical(features[column])
    if contents.problem.goals:
        features, results = _average_replicates(features, results)
    if settings.rows and settings.rows < len(results):
        kept = np.sort(np.random.default_rng(0).permutation(len(results))[: settings.rows])
        features, results = features.iloc[kept], results.iloc[kept]
    if contents.task == "regression":
        results = results.astype(float)
    return Dataset(
        name=contents.name,
        features=features.reset_index(drop=True),
        labels=results.iloc[:, 0].to_numpy(),
        task=contents.task,
        rows=results.index.to_numpy(),
        about=about,
        results=results.reset_index(drop=True),
        problem=contents.problem,
        molecules=contents.molecules,
        qualifiers=None if contents.qualifiers is None else contents.qualifiers[results.index],
    )


def _positions(count: int) -> pd.DataFrame:
    return pd.DataFrame({POSITION: np.arange(count)})


def _own_arrays(settings: DatasetSettings) -> Dataset:
    """Whole numbers are classes if each has four rows on average, and floats never are."""
    name, x, y, test_rows, sha256 = read_arrays(settings)
    if Problem.mentioned(settings) or settings.rows:
        raise SettingError(
            "Arrays take no goal, dataset.target or dataset.rows. Their target is y."
        )
    task = settings.task
    if task == "auto":
        are_classes = y.dtype.kind in "iu" and len(np.unique(y)) <= min(MAX_CLASSES, len(y) / 4)
        task = "classification" if are_classes or y.dtype == object else "regression"
        if y.dtype.kind in "iu":
            notice(f"{name}: y holds whole numbers, and the task is {task}. See dataset.task.")
    target, task = settle_target(pd.Series(y, name="y"), replace(settings, task=task))
    labels = target.to_numpy(float if task == "regression" else None)
    features = pd.DataFrame(x).add_prefix("x") if x.ndim == 2 else _positions(len(x))
    about = {"sha256": sha256, "shape": [len(x), x[0].size], "task": task}
    rows, results, problem = np.arange(len(x)), target.to_frame(), Problem(("y",))
    return Dataset(
        name, features, labels, task, rows, about, results, problem, [], None, x, test_rows
    )


def lab_kind(settings: DatasetSettings) -> Dataset:
    """A kind of simulated lab, as a run records it. It has no rows: each repeat draws a lab."""
    traits, none = repr(KINDS[settings.name]).encode(), np.zeros(0)
    about = {"sha256": hashlib.sha256(traits).hexdigest(), "shape": [0, 0], "credit": "simulated"}
    empty = pd.DataFrame()
    return Dataset(settings.name, empty, none, "regression", none, about, empty, Problem(()), [])


def _own_table(path: Path, settings: DatasetSettings) -> _Contents:
    table = Table.read(path, settings, Problem.mentioned(settings))
    known = table.named(settings.inputs)  # every cell is filled, so only the user can tell
    problem = Problem.parse(settings, lambda: {name: name in known for name in table.sheet.cells})
    names = dict.fromkeys(map(table.sheet.column, [*settings.targets, *problem.targets]))
    tested = [table.sheet.column(test.column) for test in problem.goals.tests.values()]
    table = replace(table, settings=problem.stated)
    columns = [
        table.target(name, numeric=bool(problem.goals) and name not in tested) for name in names
    ]
    task = "regression"
    if not problem.goals:
        columns[0], task = settle_target(columns[0], settings)
    held = {str(column.name): column for column in columns}
    inputs = choose_inputs(table, held, problem.known)
    results = pd.DataFrame(held).reset_index(drop=True)
    name, about = Path(path.name.removesuffix(".gz")).stem, {"sha256": digest(path)}
    problem = problem.spelt_like([*held, *inputs.frame])
    results = problem.goals.with_tests(results).drop(columns=tested)
    qualifiers = read_qualifiers(table, results, problem.noise)
    return _Contents(
        name, problem, inputs.frame, results, task, about, inputs.molecules, qualifiers
    )


def _with_published_goals(settings: DatasetSettings) -> DatasetSettings:
    if (task := CAMPAIGNS[settings.name].task) and not settings.given:
        settings = replace(settings, given=[task])
    if Problem.mentioned(settings):
        return settings
    goals = CAMPAIGNS[settings.name].goals
    return replace(
        settings,
        maximize=[name for name, kind in goals.items() if kind == "maximize"],
        minimize=[name for name, kind in goals.items() if kind == "minimize"],
    )


def _campaign(settings: DatasetSettings) -> _Contents:
    name, campaign = settings.name, CAMPAIGNS[settings.name]
    path = obtain(name)
    frame = _read(name, path, [*campaign.goals, *campaign.molecules])
    problem = Problem.parse(settings, lambda: dict.fromkeys(campaign.goals, True))
    names = list(problem.targets)
    for result in names:
        look_up(campaign.goals, result, f"result of {name} called")
    features = as_declared(frame.drop(columns=list(campaign.goals)), settings)
    as_categories = [*settings.ignore, *settings.categorical]
    molecules = [column for column in campaign.molecules if column not in as_categories]
    if molecules and not has_rdkit():
        notice(
            f"{name}: without RDKit, its molecules are plain categories. "
            "In a checkout of dal: pip install '.[chem]'"
        )
        molecules = []
    about = {"sha256": digest(path), "credit": campaign.credit}
    return _Contents(name, problem, features, frame[names], "regression", about, molecules)


def _single_target(settings: DatasetSettings) -> _Contents:
    """A public set or a test function, whose one result is called `target`."""
    name = settings.name
    about: dict[str, Any]
    if name in FUNCTIONS:
        frame, published_task = FUNCTIONS[name].table(settings.rows), "regression"
        inputs = frame.drop(columns="target").to_numpy(np.float32)
        about = {"sha256": hashlib.sha256(inputs.tobytes()).hexdigest()}
    else:
        source, path = SOURCES[name], obtain(name)
        frame, published_task = _read(name, path, ["target"]), source.task
        about = {"sha256": digest(path), "published_shape": list(source.shape)}
        about["credit"] = source.credit
    task = published_task if settings.task == "auto" else settings.task
    problem = Problem.parse(replace(settings, target="target"))
    if problem.goals:
        task = "regression"
        for result in problem.targets:
            look_up({"target": None}, result, f"result of {name} called")
    if task == "regression" and published_task == "classification":
        raise SettingError(f"{name} has classes as its target. Set dataset.task=auto, and no goal.")
    features = as_declared(frame.drop(columns="target"), settings)
    target, task = settle_target(frame["target"], replace(settings, task=task))
    return _Contents(name, problem, features, target.to_frame(), task, about, [])


def _read(name: str, path: Path, needed: list[str]) -> pd.DataFrame:
    try:
        if path.suffix == ".zip" and (read_archive := SOURCES[name].read):
            with ZipFile(path) as archive:
                frame = read_archive(archive)
        else:
            frame = pd.read_csv(path, low_memory=False)
        if absent := [column for column in needed if column not in frame]:
            raise ValueError(f"it has no column {absent[0]!r}")
    except ARCHIVE_FAULTS as error:
        raise DataError(
            f"{path} is not a whole copy of {name}: {error}. Replace it, or delete it to have "
            "the set downloaded."
        ) from error
    return frame


def _complete_rows(contents: _Contents) -> pd.DataFrame:
    """The results of the rows that have all of them."""
    results = contents.results.dropna()
    if results.empty:
        target = contents.results.count().idxmin()
        raise DataError(f"The target {target!r} of {contents.name} is empty. A run needs labels.")
    if left_out := len(contents.results) - len(results):
        notice(f"{contents.name}: {left_out:,} rows with an empty target are left out.")
    return results


def _canonical(smiles: pd.Series) -> pd.Series:
    spellings = {text: canonical_smiles(str(text)) for text in smiles.dropna().unique()}
    if wrong := [text for text, spelling in spellings.items() if spelling is None]:
        raise DataError(
            f"Column {smiles.name!r} holds {wrong[0]!r}, which is not a SMILES. Correct it, or "
            "leave the column out of dataset.smiles."
        )
    return smiles.map(spellings)


def _average_replicates(
    features: pd.DataFrame, results: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep the first of the rows with equal features, and give it the mean of their results."""
    group = features.groupby(list(features), dropna=False, observed=True).ngroup()
    first = ~group.duplicated()
    return features[first], results.groupby(group).transform("mean")[first]

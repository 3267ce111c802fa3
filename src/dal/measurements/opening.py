"""From what a user gives a campaign to its problem, its search space and its measurements."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dal.errors import SettingError
from dal.measurements.measurements import Measurements, read_measurements
from dal.problem.problem import Problem
from dal.problem.space import SearchSpace
from dal.problem.space_file import SUFFIXES
from dal.settings import DatasetSettings
from dal.tables.cells import as_text
from dal.tables.table import Source, Table


def as_space(table: Any) -> SearchSpace | None:
    """The search space that a campaign's first argument is or names, or None for a table."""
    if isinstance(table, str | PathLike):
        path = Path(table).expanduser()
        return SearchSpace.read(path) if path.suffix.lower() in SUFFIXES else None
    if not isinstance(table, pd.DataFrame | SearchSpace):
        raise SettingError(
            "A campaign takes a data frame, the path of a file or a dal.SearchSpace, and not a "
            f"{type(table).__name__}."
        )
    return table if isinstance(table, SearchSpace) else None


def _columns(
    sources: Sequence[Source], stated: DatasetSettings, sample: pd.DataFrame | None
) -> dict[str, bool]:
    """Each column of the sources, and whether every candidate has a value in it."""
    found = dict.fromkeys([] if sample is None else sample, True)
    for index, source in enumerate(sources):
        settings = replace(stated, header=None) if index else stated
        table = Table.read(source, settings, Problem.mentioned(stated))
        holds_candidates = sample is None and not index
        for name, cells in table.sheet.cells.items():
            found.setdefault(
                name, holds_candidates and as_text(cells, table.spelling).notna().all()
            )
    return found


def open_measurements(
    sources: Sequence[Source],
    stated: DatasetSettings,
    sample: pd.DataFrame | None = None,
    molecules: Sequence[str] = (),
) -> tuple[Problem, Measurements]:
    """Parse the problem, read the sources by it, and spell its columns as they do.

    For a search space, `sample` holds rows of it, and `molecules` names its columns of SMILES.
    """
    problem = Problem.parse(stated, lambda: _columns(sources, stated, sample))
    if not problem.targets:
        raise SettingError(
            "Name a column of results: with --maximize or --minimize to find the best rows, "
            "or with --target to learn it everywhere. In Python those are keywords."
        )
    numeric = [*problem.goals.targets, *problem.bounds]
    measurements = read_measurements(
        sources, problem.targets, stated, numeric=numeric, like=sample, molecules=molecules
    )
    problem = problem.spelt_like([*measurements.inputs, *measurements.results])
    measurements.scales.check_goals(problem)
    for name in problem.goals.inputs:
        if name not in measurements.inputs or measurements.inputs[name].dtype != float:
            raise SettingError(
                f"A formula names {name!r}, which is neither a result nor an input that holds "
                "numbers. Make it one with --input, or take it out of the formula."
            )
    return problem, measurements

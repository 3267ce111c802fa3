"""From what a user gives a campaign to its problem, its search space and its measurements."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

import numpy as np
import pandas as pd

from dal.errors import DataError, SettingError, hint
from dal.features.categories import as_names
from dal.features.described import texts_among
from dal.features.inputs import choose_inputs
from dal.features.schema import Schema
from dal.measurements.curves import Points, folded
from dal.measurements.measurements import COMPUTED, FAILED, FREE, PENDING, Measurements, as_inputs
from dal.measurements.scales import Scales
from dal.problem.problem import Columns, Problem
from dal.problem.space import SearchSpace
from dal.problem.stated_space import as_stated
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.cells import TEXT, as_text
from dal.tables.levels import loose_key
from dal.tables.ours import failed_by_status
from dal.tables.qualifiers import read_qualifiers
from dal.tables.sheet import fold
from dal.tables.table import Source, Table
from dal.words import quoted_list

TYPED_ROWS = 256  # of a space, which show the types of its inputs


def open_measurements(
    candidates: Source | SearchSpace, more: Sequence[Source], stated: DatasetSettings
) -> tuple[Problem, SearchSpace | None, Measurements]:
    """Parse the problem, read the sources by it, and spell its columns as they do.

    >>> table = pd.DataFrame({"heat": [20, 40, 60], "yield": [1.5, None, None]})
    >>> batch = pd.DataFrame({"heat": [60], "yield": [3.5]})
    >>> *_, joined = open_measurements(table, [batch], DatasetSettings(target="yield"))
    >>> joined.measured.tolist(), joined.candidates.tolist()
    ([0, 2], [1])
    """
    space = candidates if isinstance(candidates, SearchSpace) else None
    first = None if space else Table.read(candidates, stated, Problem.mentioned(stated))
    columns = cache(lambda: _columns(space, first, more, stated))
    problem = Problem.parse(stated, columns)
    if not problem.results:
        raise SettingError(
            "Name a column of results: with --maximize or --minimize to find the best rows, "
            "or with --target to learn it everywhere. In Python those are keywords."
        )
    for name, value in problem.given.items():
        near = get_close_matches(fold(name), map(fold, columns()), cutoff=0.8)
        if value and near and fold(name) not in near:
            raise SettingError(f"--given names {name!r}, no column. {hint(name, columns())}")
    if first:
        first = replace(_with_given(first, problem), settings=_without_cost(first, problem))
        measurements = _of_table(*folded(first, problem.curves), problem, alone=not more)
    elif space:
        problem = problem.spelt_like([*space.names, *space.scope.computed])
        measurements = _of_space(space := as_stated(space, problem), problem)
    measurements = measurements.add(*more, since=0)
    problem = problem.spelt_like([*measurements.inputs, *measurements.results])
    measurements.scales.check_goals(problem)
    _check_formulas(problem, columns, measurements)
    _check_tests(problem, measurements)
    _check_roles(problem, measurements, list(space.scope.computed) if space else [])
    return problem, space, measurements


def _columns(
    space: SearchSpace | None, first: Table | None, more: Sequence[Source], stated: DatasetSettings
) -> dict[str, bool]:
    """Each column of the sources, and whether every candidate has a value in it."""
    found = dict.fromkeys([*space.names, *space.scope.computed] if space else [], True)
    if first:
        named = {*map(fold, Problem.mentioned(stated))}
        found = {
            name: fold(name) in named and as_text(cells, first.without_words(name)).notna().all()
            for name, cells in first.sheet.cells.items()
        }
    for source in more:
        table = Table.read(source, replace(stated, header=None), Problem.mentioned(stated))
        found = dict.fromkeys(table.sheet.cells, False) | found
    return found


def _with_given(table: Table, problem: Problem) -> Table:
    """With a column for each given value that only earlier campaigns' files have one for."""
    sheet = table.sheet
    absent = {name: value for name, value in problem.given.items() if value and not sheet.has(name)}
    return (
        replace(table, sheet=replace(sheet, cells=sheet.cells.assign(**absent)))
        if absent
        else table
    )


def _without_cost(table: Table, problem: Problem) -> DatasetSettings:
    """What a run costs is no input, unless it is also a goal's column or the fidelity."""
    stated, cost = problem.stated, problem.run_cost
    if not cost or fold(cost) in map(fold, [*problem.known, *problem.fidelity, *stated.inputs]):
        return stated
    return replace(stated, ignore=[*stated.ignore, table.sheet.column(cost)])


def _check_roles(problem: Problem, measurements: Measurements, computed: list[str]) -> None:
    inputs = measurements.inputs
    for name in problem.known:
        if name not in computed and (name not in inputs or inputs[name].dtype != float):
            raise SettingError(
                f"A goal names {name!r}, which is neither a result nor an input that holds "
                "numbers. Make it one, or take it out of the goal."
            )
    for flag in ("given", "shared", "fidelity"):
        for name in getattr(problem, flag):
            if name not in inputs and (flag, name) != ("given", "none"):
                raise SettingError(f"--{flag} names {name!r}, no input. {hint(name, inputs)}")


def _check_formulas(problem: Problem, columns: Columns, measurements: Measurements) -> None:
    """Before any measurement, a formula's results may be in no file. Afterwards that is a slip."""
    for text, formula in problem.goals.formulas.items():
        for name in formula.names if len(measurements.measured) else ():
            if fold(name) not in map(fold, columns()):
                raise SettingError(
                    f"The formula {text!r} names {name!r}, and no file has that column. "
                    f"{hint(name, columns())}"
                )


def _check_tests(problem: Problem, measurements: Measurements) -> None:
    """A class that no row has yet may be still to find, or misspelt."""
    for test in problem.goals.tests.values():
        seen = as_names(measurements.results[test.column]).dropna().unique().tolist()
        for name in test.classes if seen else ():
            if loose_key(name) not in map(loose_key, seen):
                notice(f"No row has the {test.column} {name!r} yet. {hint(name, seen)}")


def _numeric(problem: Problem) -> frozenset[int]:
    """The positions of the targets that must be numbers, and so are always regression."""
    names = {*problem.goals.targets, *problem.bounds, *problem.noise, *problem.curves.names}
    return frozenset(index for index, name in enumerate(problem.results) if name in names)


def _of_table(table: Table, points: Points, problem: Problem, *, alone: bool) -> Measurements:
    sheet, count, numeric = table.sheet, len(table.sheet.cells), _numeric(problem)
    names = [sheet.column(name) if sheet.has(name) else name for name in problem.results]
    held, failed, scales = {}, failed_by_status(sheet), Scales()
    pending = np.zeros(count, dtype=bool)
    for position, name in enumerate(names):
        if sheet.has(name):
            held[name] = table.target(name, numeric=position in numeric)
            scales = scales.with_column(name, table.cells(name), held[name], table.spelling)
            failed = failed | table.says(name, table.settings.failed)
            pending |= table.says(name, table.pending_words(name))
        elif alone:
            _check_bare(table, name, some_held=any(map(sheet.has, names)))
    if problem.known:
        notice(
            f"Every row has its {quoted_list(problem.known)}, so that is known beforehand, and is "
            "not modelled. If it is a result to learn, name it with --target too."
        )
    inputs = choose_inputs(table, held, problem.known, [name for name in names if name not in held])
    columns = {name: held[name].array if name in held else np.nan for name in names}
    results = pd.DataFrame(columns, index=inputs.frame.index)
    return Measurements(
        table=table,
        inputs=inputs.frame,
        schema=Schema.fit(
            inputs.frame, inputs.molecules, texts_among(inputs.frame, table.settings)
        ),
        molecules=inputs.molecules,
        results=results,
        qualifiers=read_qualifiers(table, results, problem.noise),
        tasks={},
        set_aside=inputs.set_aside,
        sheets=(sheet,),
        scales=scales,
        sources=np.zeros(count, dtype=int),
        lines=sheet.cells.index.to_numpy(),
        states=np.select([failed, pending], [FAILED, PENDING], FREE).astype(np.int8),
        numeric=numeric,
        noise=problem.noise,
        settings=table.settings,
        stated_curves=problem.curves,
        curves={k: own.reset_index(drop=True).dropna(how="all") for k, own in points.items()},
    )


def _check_bare(table: Table, name: str, *, some_held: bool) -> None:
    """Bare candidates may lack a target, unless they seem to have it by another name."""
    cells = table.sheet.cells
    partly_filled = not some_held and any(
        as_text(column, table.spelling).isna().any()
        if column.dtype in (TEXT, object)
        else column.isna().any()
        for _, column in cells.items()
    )
    if partly_filled or get_close_matches(fold(name), map(fold, cells.columns)):
        raise DataError(
            f"{table.sheet.where} has no column {name!r}. {hint(name, cells.columns)} If nothing "
            "is measured yet, add an empty column of that name."
        )
    rows = "no row counts as having it" if some_held else "no row counts as labelled"
    notice(f"{table.sheet.where} has no column {name!r}, so {rows}.")


def _of_space(space: SearchSpace, problem: Problem) -> Measurements:
    """No row of any later source is a candidate."""
    targets, molecules = problem.results, space.molecules
    if both := [name for name in targets if fold(name) in map(fold, space.names)]:
        raise SettingError(f"{both[0]!r} is an input of the search space, so it is no target.")
    if problem.stated.text:
        raise SettingError("--text is for a table. In a space, list the texts as levels.")
    like = space.sample(TYPED_ROWS)
    sample = as_inputs(like, molecules)
    columns = Schema.fit(sample, molecules).columns
    for index, (name, column) in enumerate(like.items()):
        if column.dtype == "category" and name not in molecules:  # a sample may miss a level
            levels = as_names(pd.Series(column.cat.categories)).to_frame(name)
            columns[index] = Schema.fit(levels).columns[0]
    return Measurements(
        table=None,
        inputs=sample.iloc[:0].reset_index(drop=True),
        schema=Schema(columns),
        molecules=molecules,
        results=pd.DataFrame({name: np.zeros(0) for name in targets}),
        qualifiers=np.zeros((0, len(targets), 2)),
        tasks={},
        set_aside=dict.fromkeys(space.scope.computed, COMPUTED),
        sheets=(),
        scales=Scales(),
        sources=np.zeros(0, dtype=int),
        lines=np.zeros(0, dtype=int),
        states=np.zeros(0, dtype=np.int8),
        numeric=_numeric(problem),
        noise=problem.noise,
        settings=problem.stated,
        stated_curves=problem.curves,
        curves={},
    )

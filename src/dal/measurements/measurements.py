"""The user's table and later files, joined: which rows are measured, pending, failed or free."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.categories import as_names
from dal.features.described import texts_among
from dal.features.schema import Schema
from dal.features.smiles import read_smiles
from dal.features.texts import in_words, model_named
from dal.measurements.batches import Lines, locate, row_keys
from dal.measurements.curves import Points, folded
from dal.measurements.curves import joined as joined_points
from dal.measurements.placing import NEW, is_same_run, other_cells, place_lines
from dal.measurements.scales import Scales
from dal.problem.curves import Curves
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.cells import TEXT, Spelling, as_text, parse, shown
from dal.tables.levels import as_known_levels
from dal.tables.ours import (
    beside,
    failed_by_status,
    is_batch,
    is_loop_table,
    users_name,
    written_by_us,
)
from dal.tables.qualifiers import NONE, error_columns, read_qualifiers
from dal.tables.sheet import Sheet, fold
from dal.tables.table import (
    CLASSES_CURE,
    TARGET_CURE,
    Source,
    Table,
    declares_classes,
    settle_target,
)
from dal.tables.writing import as_typed
from dal.words import comma_list

FREE, PENDING, FAILED = 0, 1, 2
COMPUTED = "the space computes it"
ENOUGH_LABELS = 40  # in one file, to show that whole numbers are classes


@dataclass(frozen=True, eq=False)
class Measurements:
    """Every row of a campaign. The first table's rows come first, and then any that only later
    files hold: replicates, and rows of the user's own. A row that was run at other settings than
    were planned holds those.

    Attributes:
        table: The first source. A search space has none.
        inputs: Numbers, dates, times and text, with a RangeIndex.
        schema: The inputs' kinds, by which later files are read.
        molecules: The inputs that hold canonical SMILES.
        results: A column for each target, in the order asked, and NaN where it is empty.
        qualifiers: Each result's side, if it is a bound, and its known error. (rows, results, 2)
        tasks: "regression" or "classification", for each target.
        set_aside: The reason for each column that is neither an input nor a target.
        sources: For each row, the position in `files` of the source with its result, or -1.
        lines: Its line there.
        states: FREE, PENDING or FAILED, which counts only for a row with no result.
        sheets: The sources' cells.
        scales: Which results the sources gave as percentages.
        numeric: The positions among `results` of those that must be numbers.
        noise, stated_curves: As in `Problem`.
        curves: The points of each curve, whose column among `results` holds only its mean.
    """

    table: Table | None
    inputs: pd.DataFrame
    schema: Schema
    molecules: list[str]
    results: pd.DataFrame
    qualifiers: np.ndarray
    tasks: dict[str, str]
    set_aside: dict[str, str]
    sources: np.ndarray
    lines: np.ndarray
    states: np.ndarray
    sheets: tuple[Sheet, ...]
    scales: Scales
    numeric: frozenset[int]
    noise: Mapping[str, str]
    settings: DatasetSettings
    stated_curves: Curves
    curves: Points

    @property
    def files(self) -> tuple[str, ...]:
        """The sources' names."""
        return tuple(sheet.where for sheet in self.sheets)

    @property
    def result_columns(self) -> list[str]:
        """The results as a file has them: each curve as its points, once those are known."""
        points = [name for own in self.curves.values() for name in own]
        return [*(name for name in self.results if name not in self.stated_curves), *points]

    @property
    def to_fill(self) -> list[str]:
        """The columns that a batch leaves for the user: the results, and their known errors."""
        return [*self.result_columns, *error_columns(self.noise)]

    @cached_property
    def _has_result(self) -> np.ndarray:
        return self.results.notna().to_numpy().any(axis=1)

    @cached_property
    def measured(self) -> np.ndarray:
        """The positions of the rows in which any target is filled in."""
        return np.flatnonzero(self._has_result)

    @cached_property
    def candidates(self) -> np.ndarray:
        return np.flatnonzero(~self._has_result & (self.states == FREE))

    @cached_property
    def pending(self) -> np.ndarray:
        return np.flatnonzero(~self._has_result & (self.states == PENDING))

    @cached_property
    def failed(self) -> np.ndarray:
        return np.flatnonzero(~self._has_result & (self.states == FAILED))

    @cached_property
    def origin(self) -> pd.DataFrame:
        """For each row, the `source` (a position), `file` and `line` where its result stands."""
        files = np.array([*self.files, ""], dtype=object)[self.sources]
        columns = {"source": self.sources, "file": pd.Series(files, dtype=object)}
        return pd.DataFrame({**columns, "line": self.lines})

    def labels(self, target: str) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows that have this result, and their labels."""
        known = self.results[target].dropna()
        classes = known.dtype.kind == "f" and self.tasks[target] == "classification"
        whole = classes and (known % 1 == 0).all()
        return known.index.to_numpy(), known.to_numpy(dtype=np.int64 if whole else None)

    def qualifiers_of(self, target: str) -> tuple[np.ndarray, np.ndarray]:
        """The sides and the errors of the target's `labels`."""
        own = self.qualifiers[self.results[target].notna(), self.results.columns.get_loc(target)]
        return own[:, 0], own[:, 1]

    def bounds_in(self, row: int) -> dict[str, str]:
        """The row's censored results, as texts such as ">50"."""
        cells = zip(self.results.iloc[row].items(), self.qualifiers[row, :, 0], strict=True)
        return {name: f"{'<>'[int(side > 0)]}{value:g}" for (name, value), side in cells if side}

    def add(self, *sources: Source, since: int | None = None) -> "Measurements":
        """With more files or data frames. A notice tells of replicates from row `since` on, which
        by default are the new ones."""
        joined = reduce(Measurements._joined, sources, self)._settled()
        joined._announce_replicates(len(self.inputs) if since is None else since)
        return joined

    def with_pending(self, rows: np.ndarray | pd.DataFrame) -> "Measurements":
        """With these positions pending, or with these new rows of a search space."""
        if isinstance(rows, pd.DataFrame):
            start = len(self.inputs)
            longer = self._longer(as_inputs(rows[self.schema.names], self.molecules))
            return longer.with_pending(np.arange(start, start + len(rows)))
        states = self.states.copy()
        states[rows] = PENDING
        return replace(self, states=states)

    def batch(self, rows: np.ndarray | pd.DataFrame, added: Mapping[str, Any]) -> pd.DataFrame:
        """The user's own cells with empty targets, then `row` for a table, `rank` and `added`."""
        ours: dict[str, Any] = {}
        if isinstance(rows, pd.DataFrame):
            cells = rows
        elif self.table is None or max(rows, default=0) >= len(self.table.sheet.cells):
            cells = self.inputs.iloc[rows]
        else:
            stale = [name for name in written_by_us(self.table.sheet) if name not in self.inputs]
            cells = self.table.sheet.cells.iloc[rows].drop(columns=stale)
            ours["row"] = np.asarray(rows)
        spelt = {fold(name): name for name in cells}
        cells = cells.drop(columns=[name for name in cells if name in self.stated_curves])
        empty = pd.DataFrame(np.nan, cells.index, [spelt.get(fold(k), k) for k in self.to_fill])
        order = cells.columns.append(empty.columns).unique()
        cells = pd.concat([cells.drop(columns=empty.columns, errors="ignore"), empty], axis=1)[
            order
        ]
        return beside(cells, {**ours, "rank": np.arange(len(cells)) + 1, **added})

    def typed(self, cells: pd.DataFrame) -> pd.DataFrame:
        """A batch for Python: numbers as numbers, and targets that take any label."""
        columns = [column for _, column in cells.items()]
        for index, column in enumerate(columns):
            name = str(column.name)
            if name in self.tasks:
                classes = self.tasks[name] == "classification" or not self.results[name].count()
                free = classes and self.results.columns.get_loc(name) not in self.numeric
                columns[index] = column.astype(
                    object if free and self._may_be_text(name) else float
                )
            elif self.table and self.table.sheet.path and column.dtype in (TEXT, object):
                columns[index] = self._typed_column(column, self.table)
        return pd.concat(columns, axis=1)

    def _may_be_text(self, target: str) -> bool:
        return self.results[target].dtype == TEXT or declares_classes(self.settings, target)

    def _typed_column(self, cells: pd.Series, table: Table) -> pd.Series:
        name = str(cells.name).removesuffix(" (table)")
        if name in self.inputs and self.inputs[name].dtype == TEXT:
            return as_text(cells, table.spelling, keep=["NA"])
        if name in self.inputs and self.inputs[name].dtype == float:
            if shown(cells).str.fullmatch(r"0\d+").any():
                return as_text(cells, table.spelling)
            numbers, every = parse(cells, table.spelling, strict=True), self.inputs[name]
            whole = ((every % 1 == 0) & (every.abs() < 1e15)).all() and numbers.notna().all()
            return numbers.astype(np.int64) if whole else numbers
        return as_typed(cells, table)

    def describe_columns(self) -> str:
        """Which columns are inputs, which are results, and which were set aside."""
        kinds = dict.fromkeys(self.molecules, "molecules")
        for name in texts_among(self.inputs, self.settings):
            kinds[name] = in_words(model_named(self.settings.text_model))
        inputs = [f"{name} ({kinds[name]})" if name in kinds else name for name in self.inputs]
        text = f"Inputs: {comma_list(inputs)}. Results: {comma_list(list(self.results))}."
        for heading, is_computed in (("Computed", True), ("Set aside", False)):
            names = [k for k, why in self.set_aside.items() if (why == COMPUTED) == is_computed]
            text += f" {heading}: {comma_list(names)}." * bool(names)
        return text

    def _longer(self, cells: pd.DataFrame) -> "Measurements":
        """With these rows of inputs at the end, free and with no result."""
        count = len(cells)
        if not count:
            return self
        inputs = pd.concat([self.inputs, cells], ignore_index=True)
        return replace(
            self,
            inputs=inputs,
            results=self.results.reindex(inputs.index),
            qualifiers=np.r_[self.qualifiers, np.tile(NONE, (count, self.results.shape[1], 1))],
            sources=np.append(self.sources, np.full(count, -1)),
            lines=np.append(self.lines, np.zeros(count, dtype=int)),
            states=np.append(self.states, np.full(count, FREE, dtype=np.int8)),
        )

    def _read_later(self, source: Source) -> Table:
        """A later file is read by itself. --header is about the first."""
        settings = replace(self.settings, header=None) if self.sheets else self.settings
        table = Table.read(source, settings, list(self.results))
        first, own = self.table and self.table.spelling, table.spelling
        if not first or first.decimal != "comma" or own.decimal != "auto":
            return table
        # We write a batch with the table's decimal commas, so its 1,412 is clear, and 1.412 is not.
        unclear = "" if is_batch(table.sheet) else own.unclear
        unclear += "." * (table.sheet.separator in (";", "\t", "|"))
        return replace(table, spelling=replace(own, unclear=unclear))

    def _scales_with(self, table: Table, given: pd.DataFrame) -> Scales:
        """What a program returned to a loop is taken as it is, since nobody typed it."""
        scales = self.scales
        if not is_loop_table(table.sheet):
            for name, numbers in given.items():
                cells = table.cells(users_name(table.sheet, name))
                scales = scales.with_column(name, cells, numbers, table.spelling)
        return scales

    def _places(
        self, table: Table, lines: Lines, given: pd.DataFrame, results: pd.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """`place_lines` for a later file, with a notice of the lines that are copies."""
        sheet, index = table.sheet, table.sheet.cells.index
        known = [*self.inputs, *self.results]

        @cache
        def same_run(line: int, row: int) -> bool | None:
            theirs = other_cells(self.sheets[self.sources[row]], self.lines[row], known)
            return is_same_run(other_cells(sheet, index[line], known), theirs)

        def same_for_sure(line: int, row: int) -> bool:
            if not is_loop_table(sheet):
                return bool(same_run(line, row))
            return sheet.path is not None and sheet.path == self.sheets[self.sources[row]].path

        places, copies = place_lines(lines, given, results, self.pending, same_run)
        # We suggest replicates in a space, and to confirm a recipe. So there a line of our own file
        # is one, unless the whole of one file was copied into the other.
        repeats = self.table is None or lines.cells.duplicated().any()
        if copies.any() and repeats and is_batch(sheet):
            earlier = np.isin(self.sources, self.sources[places[copies]]) & self._has_result
            sizes = given.notna().any(axis=1).sum(), earlier.sum()
            if copies.sum() == 1 or copies.sum() not in sizes:
                places, copies = place_lines(lines, given, results, self.pending, same_for_sure)
        if copies.any():
            notice(
                f"{sheet.where}: line {comma_list([*map(str, index[copies])])} was given before, "
                f"as on {self.place(places[copies][0])}, and counts once. For a replicate, tell "
                "both lines apart by a column such as `day`."
            )
        return places, copies

    def _joined(self, source: Source) -> "Measurements":
        table, points = folded(self._read_later(source), self.stated_curves)
        held = [name for name in self.results if table.sheet.has(users_name(table.sheet, name))]
        if not held:
            table.sheet.column(self.results.columns[0])
        results, given = self._results_with(table, held)
        failed = failed_by_status(table.sheet)
        for name in held:
            failed = failed | table.says(users_name(table.sheet, name), self.settings.failed)
        lines = locate(
            table,
            self.schema,
            self.inputs,
            self.table,
            numbered=self._numbered_rows(table),
            measured=self._has_result,
            pending=self.pending,
        )
        places, copies = self._places(table, lines, given, results)
        has_result = given.notna().to_numpy().any(axis=1)
        new = places == NEW
        places[new] = len(self.inputs) + np.arange(new.sum())
        changed = (lines.planned == places) & (has_result | failed) & ~copies
        joined = replace(self, results=results)._longer(lines.cells[new])
        joined = joined._run_at(lines, changed, table)

        results, qualifiers = joined.results.copy(), joined.qualifiers.copy()
        qualified = read_qualifiers(table, given, self.noise)
        news, curves = new.copy(), dict(self.curves)
        for position, (name, column) in enumerate(given.items()):
            fills = column.notna().to_numpy() & results.iloc[places, position].isna().to_numpy()
            results.iloc[places[fills], position] = column[fills].array
            qualifiers[places[fills], position] = qualified[fills, position]
            news |= fills
            if name in points:
                runs = points[name][fills].set_axis(places[fills])
                curves[name] = joined_points(curves.get(name), runs, name, table.sheet.where)
        news |= ~joined._has_result[places]
        states, sources = joined.states.copy(), joined.sources.copy()
        states[places] = np.maximum(states[places], np.where(failed, FAILED, PENDING))
        sources[places[news]] = len(self.files)
        file_lines = table.sheet.cells.index.to_numpy()
        numbers = joined.lines.astype(np.result_type(joined.lines, file_lines))
        numbers[places[news]] = file_lines[news]
        return replace(
            joined,
            results=results,
            qualifiers=qualifiers,
            curves=curves,
            set_aside={**self.set_aside, **self._extra_columns(table)},
            sheets=(*self.sheets, table.sheet),
            scales=self._scales_with(table, given[held]),
            sources=sources,
            lines=numbers,
            states=states,
        )

    def _numbered_rows(self, later: Table) -> int:
        """How many rows the later file's `row` can name: none if that column is the user's."""
        if self.table is None:
            return 0
        first = self.table.sheet
        theirs = first.has("row") and "row" not in map(fold, written_by_us(first))
        return 0 if theirs and not later.sheet.has("row (table)") else len(first.cells)

    def _results_with(self, table: Table, held: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The known results and the table's, read alike: as numbers in both, or as text."""
        known, given = {}, {}
        for position, (name, old) in enumerate(self.results.items()):
            new = pd.Series(np.nan, index=table.sheet.cells.index)
            declared = declares_classes(self.settings, name)
            if name in held:
                numbers = old.dtype != TEXT and old.count() > 0 and not declared
                numeric = numbers or position in self.numeric
                new = table.target(users_name(table.sheet, name), numeric=numeric)
            if old.dtype == TEXT and new.dtype != TEXT and new.count() and not declared:
                self._refuse_words(old)
            if TEXT in (old.dtype, new.dtype):
                old = as_names(old)
                new = as_known_levels(as_names(new), old.dropna().unique())
            known[name], given[name] = old, new
        return pd.DataFrame(known), pd.DataFrame(given)

    def _refuse_words(self, labels: pd.Series) -> None:
        row = labels.first_valid_index()
        raise DataError(
            f"{labels[row]!r} in column {labels.name!r} on line {self.lines[row]} of "
            f"{self.files[self.sources[row]]} is not a number. {TARGET_CURE}{CLASSES_CURE}"
        )

    def _run_at(self, lines: Lines, changed: np.ndarray, table: Table) -> "Measurements":
        """With the settings that were really used in place of the planned ones."""
        if not changed.any():
            return self
        inputs, rows, first = self.inputs.copy(deep=False), lines.planned[changed], None
        for name, column in lines.cells[changed].items():
            planned = inputs[name].copy()
            differs = (column.notna() & (column.array != planned.array[rows])).to_numpy()
            if differs[0] and first is None:
                first = f" {name!r} is {column.iloc[0]} where {planned[rows[0]]} was planned"
            planned.iloc[rows[differs]] = column[differs].array
            inputs[name] = planned
        notice(
            f"{table.sheet.where}: {changed.sum():,} lines were run at other settings than "
            "planned, and are learned at those. On line "
            f"{table.sheet.cells.index[changed][0]},{first or ' a cell is empty'}."
        )
        return replace(self, inputs=inputs)

    def _extra_columns(self, table: Table) -> dict[str, str]:
        """The columns that only this later file has."""
        known = {fold(name) for name in (*self.inputs, *self.results, *self.set_aside)}
        known |= {*map(fold, self.noise.values())}
        known |= {"", "row", "rank", "chance", "status", *map(fold, written_by_us(table.sheet))}
        reason = "the table lacks it" if self.table else "the search space lacks it"
        extra = {}
        for name in table.sheet.cells:
            ours = fold(name).startswith(("prediction", "uncertainty", "unnamed: "))
            if fold(name.removesuffix(" (table)")) not in known and not ours:
                notice(f"Column {name!r} of {table.sheet.where} is set aside: {reason}.")
                extra[name] = reason
        return extra

    def _settled(self) -> "Measurements":
        """With each target's task, as all its labels show it."""
        results, tasks = {}, {}
        for position, (name, column) in enumerate(self.results.items()):
            if position in self.numeric:
                results[name], tasks[name] = column, "regression"
            else:
                before, first = self.tasks.get(name), self._first_labels(column)
                results[name], tasks[name] = settle_target(column, self.settings, before, first)
        return replace(self, results=pd.DataFrame(results), tasks=tasks)

    def _first_labels(self, column: pd.Series) -> pd.Series:
        """The labels that may show whole numbers to be classes. A campaign keeps its task, so they
        are those of the first file that has any, and none if that has few and may yet grow."""
        if not column.count():
            return column
        source = self.sources[column.notna()].min()
        labels, sheet = column[self.sources == source].dropna(), self.sheets[source]
        is_whole_table = self.table is not None and not source and len(labels) == len(sheet.cells)
        settled = is_whole_table or (len(labels) >= ENOUGH_LABELS and not is_loop_table(sheet))
        return labels if settled else labels[:0]

    def _announce_replicates(self, since: int) -> None:
        """If any row from position `since` on was measured at the settings of another."""
        if not len(self.measured) or self.measured[-1] < since:
            return
        keys = pd.Series(row_keys(self.inputs.iloc[self.measured]), index=self.measured)
        for name, column in self.results.drop(columns=[*self.stated_curves.names]).items():
            own = keys[column.notna().to_numpy()[self.measured]]
            own = own[own.duplicated(keep=False)]
            if not (own.index >= since).any():
                continue
            groups = column[own.index].groupby(own)
            if self.tasks[name] == "regression":
                squares = ((column[own.index] - groups.transform("mean")) ** 2).sum()
                deviation = np.sqrt(squares / (len(own) - groups.ngroups))
                spread = f"Their spread in {name!r} is {deviation:.3g} (a standard deviation)"
            else:
                spread = f"{(groups.nunique() > 1).sum():,} of them differ in {name!r}"
            first, second = own.index[own == own.iloc[0]][:2]
            notice(
                f"{groups.ngroups:,} rows were measured more than once, as on "
                f"{self.place(first)} and {self.place(second)}. All these replicates count. "
                f"{spread}."
            )

    def place(self, row: int) -> str:
        """The line and the file that hold this row's results."""
        return f"line {self.lines[row]} of {self.files[self.sources[row]]}"


def as_inputs(rows: pd.DataFrame, molecules: list[str]) -> pd.DataFrame:
    """A search space's rows, typed as those of a file are."""
    columns = {}
    for name, column in rows.items():
        columns[name] = column.astype(float) if column.dtype.kind in "iuf" else as_names(column)
        if name in molecules:
            columns[name] = read_smiles(columns[name], Spelling("the search space"))
    return pd.DataFrame(columns)

"""Which columns of a user's table are its inputs. Every command decides that here."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from dal import progress
from dal.errors import DataError, SettingError
from dal.features import set_aside
from dal.features.results import after_a_target, leaks, only_where_measured, seems_a_result
from dal.features.smiles import has_rdkit, looks_like_smiles, read_smiles
from dal.tables.cells import MISSING_NUMBER, TEXT, as_text, how_to_skip, parse, shown
from dal.tables.levels import one_spelling
from dal.tables.ours import failed_by_status, loop_outputs, written_by_us
from dal.tables.table import Table
from dal.words import quoted_list

_SAVED_INDEX = re.compile(r"(Unnamed: \d+(\.\d+)?)?")


@dataclass(frozen=True)
class Inputs:
    """`frame` holds numbers, dates, times and text, with a RangeIndex. `molecules` names its
    columns of canonical SMILES, and `set_aside` gives the reason for each column left out."""

    frame: pd.DataFrame
    molecules: list[str]
    set_aside: dict[str, str]


def choose_inputs(
    table: Table,
    results: Mapping[str, pd.Series],
    known: Collection[str] = (),
    later: Collection[str] = (),
) -> Inputs:
    """`results` holds the table's targets, under their names in it. The columns that are `known`
    to the goals, and those that a flag gives a role, are inputs whatever they look like. Those
    that come `later` are targets that the table lacks."""
    settings = table.settings
    categories = [name for name in settings.categorical if name not in later]
    chosen, categorical, smiles, texts = (
        set(table.named(names))
        for names in (settings.inputs, categories, settings.smiles, settings.text)
    )
    if both := (chosen | texts).intersection(results):
        raise SettingError(f"Column {min(both)!r} cannot be both an input and a target.")
    roles = (settings.pairs(key) for key in ("given", "shared", "descriptors", "periodic"))
    needed = {table.sheet.column(name) for name in chain(known, *roles) if table.sheet.has(name)}
    needed |= texts
    errors = [own or name for name, own in settings.pairs("noise").items()]
    declared = chosen | categorical | smiles | needed
    ours = {*written_by_us(table.sheet), *loop_outputs(table.sheet, results)}
    reasons = dict.fromkeys(ours - declared, "dal wrote it")
    reasons |= dict.fromkeys(table.named(settings.ignore), "it is ignored")
    reasons |= {
        table.sheet.column(n): "it is a result's error" for n in errors if table.sheet.has(n)
    }
    measured, waiting = _measured_and_waiting(table, results)
    names = [n for n in table.sheet.cells if n not in results and not _SAVED_INDEX.fullmatch(n)]
    columns, molecules = {}, []
    for name in progress.track(names, "reading columns"):
        if chosen and name not in chosen | needed:
            reasons[name] = "it is not named as an input"
        if name in reasons:
            continue
        cells = table.cells(name)
        if name in smiles | texts:
            columns[name] = as_text(cells, table.spelling)
        elif name in categorical or cells.dtype == "category":
            columns[name] = table.levels(name)
            categorical.add(name)
        else:
            try:
                columns[name] = _values(cells, table)
            except DataError:  # a result, a note or an identifier may hold anything
                text = as_text(cells, table.spelling)
                columns[name] = text = text.mask(text.isin(MISSING_NUMBER))
                result = only_where_measured(text.notna().to_numpy(), measured, waiting)
                named = set_aside.is_named_notes(name) or set_aside.is_named_identifier(name)
                if name in chosen or not (result or named):
                    raise
        if name in smiles or (name not in categorical | texts and _holds_molecules(columns[name])):
            molecules.append(name)
    frame = pd.DataFrame(columns, copy=False)

    def leave_out(found: Mapping[str, str]) -> None:
        for name, reason in found.items():
            set_aside.announce(name, reason, frame.pop(name))
            reasons[name] = reason

    leave_out({name: set_aside.EMPTY for name, column in frame.items() if not column.count()})
    leave_out(set_aside.reasons_to_set_aside(frame, {*declared, *categorical, *molecules}))
    if results and not chosen:
        found = _other_results(table, frame, results, measured, waiting)
        leave_out({name: reason for name, reason in found.items() if name not in declared})
        _check_candidates(table, frame, measured, waiting)
    molecules = [name for name in molecules if name in frame]
    for name in molecules:
        frame[name] = read_smiles(frame[name], table.spelling)
    frame = frame.reset_index(drop=True)
    if frame.columns.empty:
        raise DataError(
            f"{table.sheet.where} has no column to learn from beside the target. Add one, or "
            "name the inputs with --input (dataset.inputs)."
        )
    for name in frame.columns[frame.dtypes == TEXT]:
        if name not in categorical | texts and name not in molecules:
            frame[name] = one_spelling(frame[name])
    return Inputs(frame, molecules, {name: reasons[name] for name in names if name in reasons})


def _values(cells: pd.Series, table: Table) -> pd.Series:
    """The parsed column. Codes such as 001 and 011 are categories, if they are few enough."""
    values = parse(cells, table.spelling)
    if values.dtype != float or cells.dtype.kind in "iufb" or (values % 1).any():
        return values
    text = shown(cells).str.strip().where(values.notna())
    are_codes = text.str.fullmatch(r"0\d\d+").any() and not set_aside.reason_to_set_aside(text)
    return text if are_codes else values


def _other_results(
    table: Table,
    frame: pd.DataFrame,
    results: Mapping[str, pd.Series],
    measured: np.ndarray,
    waiting: np.ndarray,
) -> dict[str, str]:
    """The columns that are known only once a row is measured, each with the reason."""
    late = [
        name
        for name, column in frame.items()
        if only_where_measured(column.notna().to_numpy(), measured, waiting)
    ]
    targets, inputs = list(results), list(frame.columns.difference(late))
    after = after_a_target(table.sheet.cells.columns, inputs, targets)
    if waiting.any():
        return {
            name: set_aside.RESULT
            for name in late
            if seems_a_result(frame[name], targets, after_target=name in after)
        }
    found = leaks(frame, results)
    if doubtful := [name for name in frame if name in after and name not in found]:
        progress.notice(
            f"The columns {quoted_list(doubtful)} stand beyond the target, and count as inputs. "
            "If any is known only after a run, leave it out with --ignore (dataset.ignore)."
        )
    return found


def _check_candidates(
    table: Table, frame: pd.DataFrame, measured: np.ndarray, waiting: np.ndarray
) -> None:
    """Refuse candidates that lack what the measured rows have. Scattered gaps are learned from."""
    if not (measured.any() and waiting.any() and frame.shape[1]):
        return
    empty = frame.isna()
    before, after = empty[waiting], empty[measured].mean()
    often = (before.mean() >= 0.2) & (measured.sum() >= 5)
    in_bare_rows = before[before.mean(axis=1) > 0.5].any()
    lacking = ((after == 0) & (often | in_bare_rows)) | ((after <= 0.2) & before.all())
    if lacking.any():
        name = lacking.idxmax()
        lines = before.index[before[name]]
        raise DataError(
            f"The measured rows of {table.sheet.where} have {name!r}, but {len(lines):,} of the "
            f"candidates lack it, as on line {lines[0]}. Fill it in for them or, if it is no "
            f"input, add --ignore {shlex.quote(name)} (dataset.ignore). If it is meant to be "
            f"empty, name all the inputs with --input.{how_to_skip(lines, table.spelling)}"
        )


def _measured_and_waiting(
    table: Table, results: Mapping[str, pd.Series]
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows that have a result, and of those that have not been run."""
    measured = np.zeros(len(table.sheet.cells), dtype=bool)
    failed = failed_by_status(table.sheet)
    for name, values in results.items():
        measured = measured | values.notna().to_numpy()
        failed = failed | table.says(name, table.settings.failed)
        if table.settings.missing:  # a code such as -200 is an instrument's dropout
            blank = as_text(table.cells(name), replace(table.spelling, missing=())).isna()
            failed = failed | (values.isna() & ~blank).to_numpy()
    return measured, ~measured & ~failed


def _holds_molecules(values: pd.Series) -> bool:
    if values.dtype != TEXT or not looks_like_smiles(values):
        return False
    if not has_rdkit():
        progress.notice(
            f"Column {values.name!r} looks like SMILES, but is read as plain text. To learn from "
            "the molecules, install RDKit. In a checkout of dal: pip install '.[chem]'"
        )
    return has_rdkit()

"""Which columns of a user's table are its inputs. Every command decides that here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dal import progress
from dal.errors import DataError, SettingError
from dal.features import set_aside
from dal.features.smiles import has_rdkit, looks_like_smiles, read_smiles
from dal.tables.cells import MISSING_NUMBER, TEXT, as_text, parse
from dal.tables.levels import one_spelling
from dal.tables.ours import failed_by_status, written_by_us
from dal.tables.table import Table

_SAVED_INDEX = re.compile(r"(Unnamed: \d+(\.\d+)?)?")


@dataclass(frozen=True)
class Inputs:
    """`frame` holds numbers, dates, times and text, with a RangeIndex. `molecules` names its
    columns of canonical SMILES, and `set_aside` gives the reason for each column left out."""

    frame: pd.DataFrame
    molecules: list[str]
    set_aside: dict[str, str]


def choose_inputs(table: Table, results: Mapping[str, pd.Series]) -> Inputs:
    """`results` holds the table's targets, under their names in it."""
    settings = table.settings
    chosen, categorical, smiles = (
        set(table.named(names))
        for names in (settings.inputs, settings.categorical, settings.smiles)
    )
    if both := chosen.intersection(results):
        raise SettingError(f"Column {min(both)!r} cannot be both an input and a target.")
    declared = chosen | categorical | smiles
    reasons = dict.fromkeys(set(written_by_us(table.sheet)) - declared, "dal wrote it")
    reasons |= dict.fromkeys(table.named(settings.ignore), "it is ignored")
    measured, waiting = _measured_and_waiting(table, results)
    names = [n for n in table.sheet.cells if n not in results and not _SAVED_INDEX.fullmatch(n)]
    columns, molecules = {}, []
    for name in progress.track(names, "reading columns"):
        if chosen and name not in chosen:
            reasons[name] = "it is not named as an input"
        if name in reasons:
            continue
        cells = table.cells(name)
        if name in smiles:
            values = as_text(cells, table.spelling)
        elif name in categorical or cells.dtype == "category":
            values = table.levels(name)
            categorical.add(name)
        else:
            try:
                values = parse(cells, table.spelling)
            except DataError:  # a result or a note may hold anything
                values = as_text(cells, table.spelling)
                filled = values.notna() & ~values.isin(MISSING_NUMBER)
                result = set_aside.only_where_measured(filled.to_numpy(), measured, waiting)
                if name in chosen or not (result or set_aside.is_named_notes(name)):
                    raise
                values = values.where(filled)
        filled = values.notna().to_numpy()
        if not filled.any():
            reasons[name] = "it is empty"
        elif name not in declared and set_aside.only_where_measured(filled, measured, waiting):
            reasons[name] = set_aside.RESULT
        elif name in smiles or (name not in categorical and _holds_molecules(values)):
            values = read_smiles(values, table.spelling)
            molecules.append(name)
        if name in reasons:
            set_aside.announce(name, reasons[name], values)
        else:
            columns[name] = values
    frame = pd.DataFrame(columns, copy=False).reset_index(drop=True)
    kept = declared | categorical | set(molecules)
    for name, reason in set_aside.reasons_to_set_aside(frame, kept).items():
        set_aside.announce(name, reason, frame.pop(name))
        reasons[name] = reason
    if frame.columns.empty:
        raise DataError(
            f"{table.sheet.where} has no column to learn from beside the target. Add one, or "
            "name the inputs with --input (dataset.inputs)."
        )
    for name in frame.columns[frame.dtypes == TEXT]:
        if name not in categorical and name not in molecules:
            frame[name] = one_spelling(frame[name])
    return Inputs(frame, molecules, {name: reasons[name] for name in names if name in reasons})


def _measured_and_waiting(
    table: Table, results: Mapping[str, pd.Series]
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows that have a result, and of those that have not been run."""
    measured = np.zeros(len(table.sheet.cells), dtype=bool)
    failed = failed_by_status(table.sheet)
    for name, values in results.items():
        measured = measured | values.notna().to_numpy()
        failed = failed | table.says_failed(name)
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

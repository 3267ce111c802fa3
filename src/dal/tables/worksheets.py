"""Which sheets of a workbook hold the table."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dal.errors import DataError, hint
from dal.settings import DatasetSettings
from dal.tables.cells import shown
from dal.tables.extent import Found, find_table
from dal.tables.per_file import Page
from dal.tables.sheet import fold
from dal.tables.workbook import Worksheet, read_workbook
from dal.words import comma_list


def read_worksheets(path: Path, settings: DatasetSettings, wanted: Sequence[str]) -> Found:
    """The sheets that are named, or else the visible ones that have most of the wanted columns.

    Several with the same columns, such as one for each round, are joined.
    """
    sheets = [sheet for sheet in read_workbook(path) if not sheet.grid.empty]
    named = _named(sheets, settings.sheet, path)
    tables: dict[str, Found] = {}
    faults = []
    for sheet in named or [own for own in sheets if not own.hidden] or sheets:
        page = Page(path, settings, sheet.name if len(sheets) > 1 else "")
        try:
            tables[sheet.name] = _table(sheet, page, wanted)
        except DataError as fault:
            texts = {fold(cell) for cell in sheet.grid.head(50).to_numpy().ravel()}
            if named or texts.intersection(map(fold, wanted)):
                raise
            faults.append(fault)
    tables = {name: found for name, found in tables.items() if not found.cells.empty}
    if not tables:
        if faults:
            raise faults[0]
        return Found(pd.DataFrame(), [])
    chosen = tables if named else _likeliest(tables, wanted, path)
    skipped = [
        note if len(sheets) == 1 else f"{note} of sheet {name!r}"
        for name, found in chosen.items()
        for note in found.skipped
    ]
    if others := [repr(sheet.name) for sheet in sheets if sheet.name not in chosen]:
        read = ", ".join(map(repr, chosen))
        skipped.append(f"sheet {', '.join(others)} (read: {read}; --sheet chooses)")
    cells, copies = _joined({name: found.cells for name, found in chosen.items()}, wanted)
    return Found(cells, skipped + copies)


def _named(sheets: list[Worksheet], names: Sequence[str], path: Path) -> list[Worksheet]:
    """A workbook of one sheet, such as a batch, is read whatever its name."""
    known = {fold(sheet.name): sheet for sheet in sheets}
    parts = [
        part for name in names for part in ([name] if fold(name) in known else name.split(","))
    ]
    found = [sheet for name, sheet in known.items() if name in map(fold, parts)]
    if parts and not found and len(sheets) > 1:
        cure = hint(parts[0], [sheet.name for sheet in sheets])
        raise DataError(f"{path} has no sheet {parts[0]!r}. {cure}")
    return found


def _table(sheet: Worksheet, page: Page, wanted: Sequence[str]) -> Found:
    found = find_table(sheet.grid, page, wanted)
    if unsaved := [cell for line, cell in sheet.unsaved.items() if line in found.cells.index]:
        raise DataError(
            f"Cell {unsaved[0]} of {page} is a formula that has not been computed. Open the "
            "workbook in a spreadsheet, recalculate it, and save it."
        )
    return found


def _likeliest(tables: dict[str, Found], wanted: Sequence[str], path: Path) -> dict[str, Found]:
    columns = {name: set(map(fold, found.cells.columns)) for name, found in tables.items()}
    hits = {name: len(own.intersection(map(fold, wanted))) for name, own in columns.items()}
    best = [name for name in tables if hits[name] == max(hits.values())]
    main = max(best, key=lambda name: tables[name].cells.size)
    # A summary of the results is small, and lacks the inputs.
    rivals = [name for name in best if 2 * len(columns[name] & columns[main]) > len(columns[main])]
    widest = max(rivals, key=lambda name: len(columns[name]))
    if any(not columns[name] <= columns[widest] for name in rivals):
        raise DataError(
            f"The sheets {', '.join(map(repr, rivals))} of {path} could each be the table, and "
            "their columns differ. Name the right ones with --sheet."
        )
    return {name: tables[name] for name in rivals}


def _joined(tables: dict[str, pd.DataFrame], wanted: Sequence[str]) -> Found:
    """A row that an earlier sheet has as well counts once, and so does one that is filled in."""
    if len(tables) == 1:
        return Found(next(iter(tables.values())), [])
    spelt: dict[str, str] = {}
    parts = {
        sheet: cells.rename(columns=lambda name: spelt.setdefault(fold(name), name))
        for sheet, cells in tables.items()
    }
    cells = pd.concat(parts).astype(object)
    cells = cells.where(cells.notna(), "")
    text, sheets = cells.apply(shown), pd.Series(cells.index.get_level_values(0), cells.index)
    results = [name for name in text if fold(name) in map(fold, wanted)]
    copies = sheets != sheets.groupby([text[name] for name in text]).transform("first")
    if settings := [text[name] for name in text if name not in results]:
        measured = text[results].ne("").any(axis=1)
        where = sheets.where(measured).groupby(settings).transform("first")
        copies |= ~measured & where.notna() & (where != sheets)
    lines = pd.Index([f"{line} of sheet {sheet!r}" for sheet, line in cells.index], dtype=object)
    repeated = lines[copies.to_numpy()].tolist()
    notes = [f"line {comma_list(repeated, 4)} (another sheet has the row)"] if repeated else []
    return Found(cells.set_axis(lines)[~copies.to_numpy()], notes)

"""Reading a user's file: CSV, TSV, a solver's text, xlsx or Parquet."""

import csv
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.progress import notice
from dal.settings import DatasetSettings
from dal.tables.extent import find_table
from dal.tables.per_file import Page, for_file
from dal.tables.sheet import Sheet, check_size
from dal.tables.text import read_text
from dal.tables.worksheets import read_worksheets

_DAMAGE = (ValueError, LookupError, OSError, EOFError, csv.Error, zlib.error)
_WORKBOOKS = (".xls", ".xlsb", ".ods", ".fods", ".numbers")
_OTHER_FORMATS = (
    *(
        ".npz",
        ".npy",
        ".mat",
        ".h5",
        ".hdf5",
        ".nc",
        ".pkl",
        ".pickle",
        ".pt",
        ".feather",
        ".arrow",
    ),
    *(".json", ".jsonl", ".db", ".sqlite", ".rds", ".sav", ".dta", ".jmp", ".pdf", ".docx"),
    *(".zip", ".7z", ".bz2", ".xz", ".zst"),
)
_FORMATS = (
    "A table is CSV, TSV or other text (also gzipped), xlsx or Parquet. Save it as one of those."
)


def read_sheet(path: Path, settings: DatasetSettings, wanted: Sequence[str] = ()) -> Sheet:
    """`wanted` names columns to expect, which show the right worksheet and header."""
    if not path.is_file():
        raise DataError(f"There is no file {path}. Check the path.")
    suffix, separator, skipped = path.suffix.lower(), None, list[str]()
    encoding = for_file(path, [DatasetSettings.encoding, *settings.encoding.split(",")])[-1]
    page = Page(path, settings)
    try:
        if suffix in (".parquet", ".pq"):
            cells = _read_parquet(path)
            cells = cells.drop(cells.index[page.marked("skip", cells.index)])
        elif suffix in (".xlsx", ".xlsm"):
            cells, skipped = read_worksheets(path, settings, wanted)
        elif suffix in _WORKBOOKS:
            raise DataError(f"{path} is a {suffix} workbook. Save it as xlsx or CSV.")
        elif suffix in _OTHER_FORMATS:
            raise DataError(f"{path} is a {suffix} file, and that format is not read. {_FORMATS}")
        else:
            grid, separator = read_text(path, encoding)
            cells, skipped = find_table(grid, page, wanted)
    except DataError:
        raise
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Name its encoding with "
            f"--encoding or dataset.encoding (such as cp1252, or {path.name}=utf-16 for this file "
            "alone), or save it as UTF-8."
            + f" If it is no text, its format is not read. {_FORMATS}"
            * (suffix != ".csv")
        ) from error
    except zipfile.BadZipFile as error:
        raise DataError(
            f"Cannot read {path}: it is damaged, has a password, or is in another format. Open it "
            "in a spreadsheet, and save it as xlsx with no password."
        ) from error
    except (*_DAMAGE, ParseError) as error:
        raise DataError(f"Cannot read {path}: {str(error).strip()}. Check the file.") from error
    if cells.empty:
        raise DataError(f"{path} has no rows under a header.")
    if skipped:
        notice(f"Skipped in {path}: {'; '.join(skipped)}.")
    return Sheet(str(path), cells, path, separator, encoding if separator else None)


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    about = parquet.read_metadata(path)
    check_size(str(path), about.num_rows, about.num_columns)
    cells = pd.read_parquet(path)
    if any(name is not None for name in cells.index.names):
        cells = cells.reset_index()
    return cells.rename(columns=str).set_axis(np.arange(len(cells)) + 1)

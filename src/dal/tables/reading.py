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
from dal.tables.sheet import Sheet, check_size
from dal.tables.text import read_text
from dal.tables.worksheets import read_worksheets

_DAMAGE = (ValueError, LookupError, OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error)


def encoding_of(path: Path, declared: str) -> str:
    """`declared` lists NAME for all files, or FILE=NAME for one, with commas between."""
    entries = [entry.strip().rpartition("=") for entry in declared.split(",")]
    own = [name for file, _, name in entries if file and path.match(Path(file).name)]
    return [DatasetSettings.encoding, *(name for file, _, name in entries if not file), *own][-1]


def read_sheet(path: Path, settings: DatasetSettings, wanted: Sequence[str] = ()) -> Sheet:
    """`wanted` names columns to expect, which show the right worksheet and header."""
    if not path.is_file():
        raise DataError(f"There is no file {path}. Check the path.")
    suffix, separator, skipped = path.suffix.lower(), None, list[str]()
    encoding = encoding_of(path, settings.encoding)
    try:
        if suffix in (".parquet", ".pq"):
            cells = _read_parquet(path)
        elif suffix in (".xlsx", ".xlsm"):
            cells, skipped = read_worksheets(path, settings, wanted)
        elif suffix in (".xls", ".ods", ".numbers"):
            raise DataError(f"{path} is a {suffix} workbook. Save it as xlsx or CSV.")
        else:
            grid, separator = read_text(path, encoding)
            cells, skipped = find_table(grid, str(path), wanted, settings.header)
    except DataError:
        raise
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Name its encoding with "
            f"--encoding or dataset.encoding (such as cp1252, or {path.name}=utf-16 for this file "
            "alone), or save it as UTF-8."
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

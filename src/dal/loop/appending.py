"""Adding lines to a CSV or Parquet table, with all that it holds left as it is."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from dal.errors import DataError
from dal.tables.cells import TEXT, shown
from dal.tables.sheet import HEAD_LINES, Sheet, fold
from dal.tables.text import SEPARATORS, read_text
from dal.tables.writing import as_inert


def header_line(grid: pd.DataFrame, names: Collection[str]) -> int | None:
    """The first line of a grid of cells that has all these names."""
    wanted = set(map(_bare, names))
    rows = grid.head(HEAD_LINES).iterrows()
    return next((line for line, cells in rows if wanted <= set(map(_bare, cells))), None)


def positions(header: Sequence[object], names: Iterable[str]) -> dict[str, int]:
    """Each name's column, from 0. Names that the header lacks come after its end."""
    known, found = list(map(_bare, header)), {}
    for name in names:
        if _bare(name) not in known:
            known.append(_bare(name))
        found[name] = known.index(_bare(name))
    return found


def _bare(name: object) -> str:
    return fold(str(name)).lstrip("'")  # as before a name that would be a formula


def extended_text(content: bytes, sheet: Sheet, lines: pd.DataFrame) -> bytes:
    """The file's `content` with `lines` of text at its end, and any new columns."""
    assert sheet.path and sheet.encoding
    grid, separator = read_text(sheet.path, sheet.encoding)
    top = header_line(grid, ["status"])
    if separator not in SEPARATORS or top is None:
        raise DataError(f"{sheet.where} is no longer CSV with a `status`. Save it so.")
    codec = sheet.encoding.removesuffix("-sig")  # a byte-order mark stays, or stays away
    text = list(io.StringIO(content.decode(codec), newline=""))
    ends = dict(zip(grid.index, [*(grid.index[1:] - 1), len(text)], strict=True))
    newline = text[top - 1][len(text[top - 1].rstrip("\r\n")) :]
    width = len(next(csv.reader(text[top - 1 :], delimiter=separator, skipinitialspace=True)))
    columns = positions(grid.loc[top].iloc[:width].tolist(), lines)

    def joined(cells: Iterable[str]) -> str:
        written = io.StringIO()
        csv.writer(written, delimiter=separator).writerow(as_inert(pd.Series(cells, dtype=TEXT)))
        return written.getvalue().removesuffix("\r\n")

    def widen(line: int, more: str) -> None:
        body = text[ends[line] - 1].rstrip("\r\n")
        text[ends[line] - 1] = body + more + text[ends[line] - 1][len(body) :]

    if new := [name for name, column in columns.items() if column >= width]:
        widen(top, separator + joined(new))
        for line in sheet.cells.index:
            widen(line, separator * len(new))
    rows = lines.rename(columns=columns).reindex(columns=range(width + len(new)), fill_value="")
    text += [newline] * (not text[-1].endswith(("\r", "\n")))
    text += [joined(row) + newline for row in rows.to_numpy()]
    return "".join(text).encode(codec)


def extended_parquet(content: bytes, lines: pd.DataFrame) -> bytes:
    """The file with typed `lines` at its end. A column that has no one type becomes text."""
    old = parquet.read_table(io.BytesIO(content)) if content else pa.table({})
    names = {column: name for name, column in positions(old.column_names, lines).items()}
    columns = {}
    for column, name in (names | dict(enumerate(old.column_names))).items():
        before = old[name] if column < old.num_columns else pa.nulls(len(old))
        added = lines[names[column]] if column in names else pd.Series([None] * len(lines))
        try:
            after = pa.array(added, from_pandas=True) if added.count() else pa.nulls(len(added))
            parts = [pa.table({name: part}) for part in (before, after)]
            columns[column] = name, pa.concat_tables(parts, promote_options="permissive")[name]
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            texts = pd.concat([shown(before.to_pandas()), shown(added)])
            columns[column] = name, pa.array(texts, from_pandas=True)
    written = io.BytesIO()
    table = pa.table(dict(columns[column] for column in sorted(columns)))
    parquet.write_table(table.replace_schema_metadata(old.schema.metadata), written)
    return written.getvalue()

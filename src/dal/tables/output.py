"""Checks of an output's path, made before the work."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dal import progress
from dal.errors import DataError, SettingError
from dal.settings import DatasetSettings


def check_out(
    out: Path,
    force: bool,
    inputs: Iterable[Path],
    suffixes: tuple[str, ...] = (),
    *,
    targets: Sequence[str] = (),
    settings: DatasetSettings | None = None,
    synthetic: bool = False,
) -> None:
    """Refuse an `out` that cannot be written, or whose replacement would lose something.

    An input is never replaced, nor a table with labels in `targets`, and anything else only with
    `force`. `settings` say how such a table is read. A `synthetic` table has labels of its own, so
    it may replace any table but a batch.
    """
    inputs = list(inputs)
    if suffixes and out.suffix.lower() not in suffixes:
        raise SettingError(f"--out must end in one of {', '.join(suffixes)}, and {out} does not.")
    if any(source.exists() and out.exists() and source.samefile(out) for source in inputs):
        raise SettingError(
            f"{out} is an input, and inputs are never changed. Choose another --out."
        )
    if out.is_dir() and suffixes:
        raise SettingError(f"{out} is a folder. Give --out the name of a file.")
    if out.exists() and not (out.is_dir() or out.is_file()):
        raise SettingError(f"{out} is a device or a pipe. Give --out the name of a file.")
    if out.exists() and not force and not (out.is_dir() and not any(out.iterdir())):
        raise SettingError(f"{out} exists. Choose another --out, or add --force to replace it.")
    if out.is_file() and targets and out.suffix.lower() != ".html":
        with _without_notices():
            _check_no_labels(out, inputs, targets, settings or DatasetSettings(), synthetic)
    check_writable(out)


def check_writable(out: Path) -> None:
    """Try a file in the nearest folder that exists, and leave nothing behind."""
    target = Path(os.path.realpath(out))
    try:
        folder = next(path for path in (target, *target.parents) if path.exists())
        with tempfile.TemporaryFile(dir=folder.parent if target.is_file() else folder):
            pass
    except OSError as error:
        raise SettingError(
            f"{out} cannot be written: {error.strerror}. Choose another --out."
        ) from error


@contextmanager
def _without_notices() -> Iterator[None]:
    before, progress.LOG.disabled = progress.LOG.disabled, True
    try:
        yield
    finally:
        progress.LOG.disabled = before


def _check_no_labels(
    out: Path,
    inputs: list[Path],
    targets: Sequence[str],
    settings: DatasetSettings,
    synthetic: bool,
) -> None:
    from dal.tables.cells import as_text
    from dal.tables.curves import points_of
    from dal.tables.ours import is_batch, written_by_us
    from dal.tables.table import Table

    def labels(table: Table, name: str) -> list[str]:
        held = table.sheet.has(name)
        return as_text(table.cells(name), table.spelling).dropna().tolist() if held else []

    try:
        table = Table.read(out, replace(settings, header=None, sheet=[]), targets)
    except DataError as error:
        with out.open("rb") as file:
            start = file.read(1 << 16).replace(b"\0", b"").lower()
        named = any(name.lower().encode() in start for name in ("rank", *targets))
        if (named and start.strip().count(b"\n")) or start.startswith(b"pk"):
            raise SettingError(
                f"{out} may hold labels, so it is not replaced. Choose another --out. ({error})"
            ) from error
        return
    batch = is_batch(table.sheet)
    if synthetic and not batch:
        return
    points = [own for name in targets if "*" in name for own in points_of(name, table.sheet.cells)]
    for name in [*targets, *points]:
        if not (held := labels(table, name)):
            continue
        # What `predict` copied from its table is still in that table.
        predicted = written_by_us(table.sheet) and not batch
        tables = (Table.read(path, settings, targets) for path in inputs if path.is_file())
        if not (predicted and any(_same(labels(own, name), held) for own in tables)):
            raise SettingError(
                f"{out} holds {len(held):,} labels in {name!r}, and not even --force replaces "
                "labels. Choose another --out."
            )


def _same(first: list[str], second: list[str]) -> bool:
    from dal.tables.levels import loose_key

    return list(map(loose_key, first)) == list(map(loose_key, second))

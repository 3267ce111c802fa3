"""Writing a model as ONNX or as C."""

import hashlib
from pathlib import Path

from dal import files
from dal.errors import SettingError
from dal.models.bundle import Bundle
from dal.models.summary import caution_on_rows
from dal.progress import notice

FORMATS = ("onnx", "c")


def format_of(path: Path) -> str:
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise SettingError(f"{path} does not show a format. End its name in .onnx or .c.")
    return suffix


def _signed(header: bytes) -> bytes:
    """The header with its hash as a last line, which shows that it is ours and unedited."""
    return header + f"/* dal {hashlib.sha256(header).hexdigest()[:16]} */\n".encode()


def _write_header(path: Path, header: str) -> list[Path]:
    if path.exists():
        old = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
        if old != _signed(old.rpartition(b"/* dal ")[0]):
            notice(
                f"No header is written, since {path} is not as dal wrote it. The C file needs "
                "none. To get one, remove that file or export under another name."
            )
            return []
    files.write(path, _signed(header.encode()))
    return [path]


def export(
    model: Bundle,
    path: Path,
    format: str,
    *,
    prefix: str = "dal",
    status: bool = False,
    replace: bool = True,
) -> list[Path]:
    """Write the model, and return the files' paths. `status` adds that output to an ONNX graph."""
    for column in model.schema.columns:
        if not column.exported_as:
            raise SettingError(
                f"Column {column.name!r} cannot be exported: molecules, text, periodic inputs "
                "and --descriptors are not supported. Use dal predict or dal.load, or fit "
                "again with that column as plain numbers or categories."
            )
    for caution in caution_on_rows(model):
        notice(caution)
    if format == "c":
        from dal.models.export.c import as_c, as_header

        files.write(path, as_c(model, prefix), replace=replace)
        header = path.with_suffix(".h")
        if header == path:
            return [path]
        return [path, *_write_header(header, as_header(model, prefix))]
    from dal.models.export.onnx_model import as_onnx

    if prefix != "dal":
        notice("A prefix is for the names in C, and has no effect on ONNX.")
    files.write(path, as_onnx(model, status=status), replace=replace)
    for name, own in model.targets.items():
        if own.ceiling is not None and not status:
            notice(
                f"Predictions of {name!r} are capped at {own.ceiling:g}, so read that value as "
                "'at least'. With dal export --status, a further output marks those rows."
            )
    return [path]

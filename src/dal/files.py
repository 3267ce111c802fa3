"""Files are written whole or not at all."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any

from dal.errors import SettingError

DRAFT_PREFIX = ".draft-"


@contextmanager
def replacing(path: Path, *, replace: bool = True) -> Iterator[Path]:
    """Yield a draft path beside `path`, and move it there once the block has succeeded.

    A link is followed, and a file keeps its permissions. Drafts that a killed writer of the same
    path left behind are cleared. Without `replace`, a file that is there by the end is kept.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    stem = f"{DRAFT_PREFIX}{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]}-"
    draft = target.with_name(f"{stem}{token_hex(3)}{target.suffix[:12]}")
    for stale in target.parent.glob(f"{stem}*"):
        with suppress(OSError):
            stale.unlink()
    try:
        draft.touch(mode=0o600 if target.exists() else 0o666, exist_ok=False)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            if not replace:
                raise SettingError(
                    f"{path} appeared during the work, and is kept. Choose another --out."
                )
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and DRAFT_PREFIX in str(error.filename or DRAFT_PREFIX):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: str | bytes, *, replace: bool = True) -> None:
    with replacing(path, replace=replace) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, content: Any) -> None:
    write(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def slug(text: str) -> str:
    """Text as a short file name that any system takes."""
    return re.sub(r"[^A-Za-z0-9_.=,+-]+", "_", text).strip("._")[:100] or "_"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

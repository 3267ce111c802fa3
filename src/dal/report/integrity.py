"""Writing a report's files without replacing any of the user's."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from dal import files
from dal.errors import FolderError

PAGE = "report.html"
_TITLE = b"<title>dal report</title>"
_WRITTEN = ".report.sha256"  # a line for each file that a report has written in this folder


def _refusal(path: Path) -> FolderError:
    return FolderError(
        f"{path} is not a file that dal wrote, and the report would replace it. Move it, or "
        "choose another folder with dal report --out."
    )


def check_page(out: Path) -> None:
    """Refuse a folder that is a file, or whose report.html is somebody else's."""
    page = out / PAGE
    if out.is_file():
        raise _refusal(out)
    if page.exists() and not (page.is_file() and _TITLE in page.read_bytes()[:1000]):
        raise _refusal(page)


def write_own(out: Path, contents: Mapping[str, bytes]) -> None:
    """Write these files under `out`, or none if one would replace a file that we did not write.

    The first release kept no list of its files, so all that lie beside its page count as ours.
    """
    check_page(out)
    record = out / _WRITTEN
    ours = set(record.read_text().split()) if record.is_file() else set()
    present = [out / name for name in contents if name != PAGE and (out / name).is_file()]
    if not record.is_file() and (out / PAGE).is_file():
        ours.update(map(files.digest, present))
    ours.update(_digests(content for name, content in contents.items() if name != PAGE))
    for path in present:
        if files.digest(path) not in ours:
            raise _refusal(path)
    files.write(record, "".join(f"{digest}\n" for digest in sorted(ours)))
    for name, content in contents.items():
        files.write(out / name, content)


def _digests(contents: Iterable[bytes]) -> list[str]:
    return [hashlib.sha256(content).hexdigest() for content in contents]

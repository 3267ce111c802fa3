"""Where the public sets live on disk, and how they get there."""

import hashlib
import os
import zlib
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from filelock import FileLock
from platformdirs import user_cache_path

from dal import progress
from dal.data.catalog import SOURCES
from dal.errors import MissingDataError
from dal.files import replacing

UCI = "https://archive.ics.uci.edu/static/public/"
ARCHIVE_FAULTS = (BadZipFile, zlib.error, EOFError, OSError, ValueError, KeyError)


def _cache() -> Path:
    return user_cache_path("dal")


def data_folder() -> Path:
    return Path(os.environ.get("DAL_DATA_DIR") or _cache()).expanduser()


def on_disk(name: str) -> Path | None:
    """The prepared copy, or else the publisher's archive under our name or its own."""
    names = (f"{name}.csv.gz", f"{name}.zip", PurePosixPath(SOURCES[name].address).name)
    paths = [data_folder() / file for file in names] + [_cache() / f"{name}.zip"]
    return next((path for path in paths if path.is_file()), None)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def obtain(name: str) -> Path:
    """The set's file, downloaded once if it is not on disk."""
    if path := on_disk(name):
        return path
    url = f"{os.environ.get('DAL_MIRROR', UCI).rstrip('/')}/{SOURCES[name].address}"
    try:
        if os.environ.get("DAL_OFFLINE"):
            raise OSError("DAL_OFFLINE is set")
        target = _writable_folder() / f"{name}.zip"
        with FileLock(target.with_suffix(".lock")):  # workers of a sweep wait for the first
            if not target.is_file():
                _download(url, target, SOURCES[name].sha256)
    except ARCHIVE_FAULTS as error:
        raise MissingDataError(
            f"The data set {name} is not on disk and could not be downloaded: {error}. "
            f"Try again, or fetch {url} and save it as {data_folder() / f'{name}.zip'}, or put a "
            f"prepared {name}.csv.gz in that folder. DAL_DATA_DIR names another folder."
        ) from error
    return target


def _writable_folder() -> Path:
    folder = data_folder()
    if not (folder.is_dir() and os.access(folder, os.W_OK) and folder.stat().st_mode & 0o222):
        folder = _cache()
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _download(url: str, target: Path, sha256: str | None) -> None:
    import requests

    with replacing(target) as draft:
        try:
            with requests.get(url, stream=True, timeout=(10, 60)) as reply:
                reply.raise_for_status()
                size = int(reply.headers.get("Content-Length", 0))
                with draft.open("wb") as file, progress.task(f"{target.name} bytes", size) as done:
                    for block in reply.iter_content(1 << 18):
                        done(file.write(block))
        except requests.exceptions.ChunkedEncodingError as error:
            raise OSError("the download was cut short") from error
        except (requests.ConnectionError, requests.Timeout) as error:
            raise OSError("the server did not answer") from error
        try:
            with ZipFile(draft) as archive:
                if member := archive.testzip():
                    raise BadZipFile(member)
        except (BadZipFile, zlib.error, EOFError) as error:
            raise OSError("the download is corrupt or was cut short") from error
        if sha256 and digest(draft) != sha256:
            raise OSError(f"the download's SHA-256 is {digest(draft)}, not {sha256}")

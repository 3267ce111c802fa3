"""Where the public sets live on disk, and how they get there."""

import os
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from filelock import FileLock
from platformdirs import user_cache_path

from dal import progress
from dal.datasets.campaigns import CAMPAIGNS
from dal.datasets.catalog import SOURCES
from dal.errors import MissingDataError
from dal.files import digest, replacing

UCI = "https://archive.ics.uci.edu/static/public/"
RETRIES = 3
BACKOFF_SECONDS = 1.0
ARCHIVE_FAULTS = (BadZipFile, zlib.error, EOFError, OSError, ValueError, KeyError)


def _cache() -> Path:
    return user_cache_path("dal")


def data_folder() -> Path:
    return Path(os.environ.get("DAL_DATA_DIR") or _cache()).expanduser()


def _campaign_path(name: str) -> Path:
    return data_folder() / ("families" if CAMPAIGNS[name].task else "campaigns") / f"{name}.csv"


def on_disk(name: str) -> Path | None:
    """The prepared copy, or else the publisher's archive under our name or its own."""
    if name in CAMPAIGNS:
        copies = (_campaign_path(name).with_suffix(own) for own in (".csv", ".csv.gz"))
        return next((path for path in copies if path.is_file()), None)
    source, names = SOURCES[name], [f"{name}.csv.gz"]
    if source.read:
        names += [f"{name}.zip", PurePosixPath(source.address).name]
    paths = (folder / file for folder in (data_folder(), _cache()) for file in names)
    return next((path for path in paths if path.is_file()), None)


def obtain(name: str) -> Path:
    """The set's file, downloaded once if it is not on disk."""
    if path := on_disk(name):
        return path
    if name in CAMPAIGNS:
        raise MissingDataError(f"Put a copy of {name} at {_campaign_path(name)}.")
    source, folder = SOURCES[name], data_folder()
    url = f"{os.environ.get('DAL_MIRROR', UCI).rstrip('/')}/{source.address}"
    cure = f"Put a prepared copy, with a header and a column 'target', at {folder / name}.csv.gz"
    if source.address:
        cure += f", or fetch {url} and save it as {folder / name}.zip"
    elif source.openml:
        cure += f". It is published at https://www.openml.org/d/{source.openml}"
    try:
        if not (source.address or source.openml):
            raise OSError("its publisher has withdrawn it")
        if os.environ.get("DAL_OFFLINE"):
            raise OSError("DAL_OFFLINE is set")
        target = _writable_folder() / f"{name}.{'zip' if source.address else 'csv.gz'}"
        with FileLock(target.with_suffix(".lock")):  # workers of a sweep wait for the first
            if target.is_file():
                return target
            if source.openml:
                _from_openml(source.openml, target)
            else:
                _download(url, target, source.sha256)
    except ARCHIVE_FAULTS as error:
        raise MissingDataError(
            f"The data set {name} is not on disk and could not be downloaded: {error}. {cure}. "
            "DAL_DATA_DIR names another folder."
        ) from error
    return target


def _from_openml(number: int, target: Path) -> None:
    from sklearn import datasets

    progress.notice(f"Fetching {target.name} from OpenML.")
    with TemporaryDirectory() as scratch:
        fetched = datasets.fetch_openml(data_id=number, as_frame=True, data_home=scratch)
    names = ["ID", "molecule_name", "conformation_name"]  # musk's, which give its class away
    table = fetched.data.drop(columns=names, errors="ignore").assign(target=fetched.target)
    with replacing(target) as draft:
        table.to_csv(draft, index=False, compression={"method": "gzip", "mtime": 0})


def _writable_folder() -> Path:
    """`DAL_DATA_DIR`, made if need be. A read-only one is left to its owner."""
    folder = data_folder()
    if folder.is_dir() and not (os.access(folder, os.W_OK) and folder.stat().st_mode & 0o222):
        progress.notice(f"{folder} is read-only, so downloads go to {_cache()}.")
        folder = _cache()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _fetch(url: str, path: Path, label: str) -> None:
    """A busy server is asked again. Any failure is an OSError that says what went wrong."""
    import requests
    from urllib3 import Retry

    retry = Retry(
        total=RETRIES,
        connect=1,
        read=1,
        other=0,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=BACKOFF_SECONDS,
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            with session.get(url, stream=True, timeout=(10, 60)) as reply:
                reply.raise_for_status()
                size = int(reply.headers.get("Content-Length", 0))
                with path.open("wb") as file, progress.task(label, size) as advance:
                    for block in reply.iter_content(1 << 18):
                        advance(file.write(block))
    except requests.exceptions.SSLError as error:
        cause = getattr(error.args[0], "reason", error)
        raise OSError(f"no secure connection could be made ({cause})") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise OSError("the download was cut short") from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise OSError("the server did not answer") from error


def _download(url: str, target: Path, sha256: str | None) -> None:
    with replacing(target) as draft:
        _fetch(url, draft, f"{target.name} bytes")
        try:
            with ZipFile(draft) as archive:
                if member := archive.testzip():
                    raise BadZipFile(member)
        except (BadZipFile, zlib.error, EOFError) as error:
            raise OSError("the download is corrupt or was cut short") from error
        if sha256 and digest(draft) != sha256:
            raise OSError(f"the download's SHA-256 is {digest(draft)}, not {sha256}")

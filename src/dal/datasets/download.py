"""Where the public sets and the campaigns live on disk, and how they get there."""

import os
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from filelock import FileLock
from platformdirs import user_cache_path

from dal import progress
from dal.datasets.campaigns import CAMPAIGNS
from dal.datasets.catalog import SOURCES
from dal.datasets.originals import ORIGINALS
from dal.datasets.preparation import Original, content_hash, prepare
from dal.errors import MissingDataError
from dal.files import digest, replacing

UCI = "https://archive.ics.uci.edu/static/public/"
GITHUB = "https://raw.githubusercontent.com/"
RETRIES = 3
BACKOFF_SECONDS = 1.0
ARCHIVE_FAULTS = (BadZipFile, zlib.error, EOFError, OSError, ValueError, KeyError)


def _cache() -> Path:
    return user_cache_path("dal")


def data_folder() -> Path:
    return Path(os.environ.get("DAL_DATA_DIR") or _cache()).expanduser()


def _campaign_file(name: str) -> Path:
    return Path("families" if CAMPAIGNS[name].task else "campaigns", f"{name}.csv")


def on_disk(name: str) -> Path | None:
    """The prepared copy, or else the publisher's archive under our name or its own."""
    if name in CAMPAIGNS:
        names = [f"{_campaign_file(name)}{packed}" for packed in ("", ".gz")]
    else:
        source, names = SOURCES[name], [f"{name}.csv.gz"]
        if source.read:
            names += [f"{name}.zip", PurePosixPath(source.address).name]
    paths = (folder / file for folder in (data_folder(), _cache()) for file in names)
    return next((path for path in paths if path.is_file()), None)


def obtain(name: str) -> Path:
    """The set's file, downloaded once if it is not on disk."""
    if path := on_disk(name):
        return path
    return _obtain_campaign(name) if name in CAMPAIGNS else _obtain_public_set(name)


def _obtain_campaign(name: str) -> Path:
    file = _campaign_file(name)
    cure = f"Put a copy of {name} at {data_folder() / file}"
    if not (original := ORIGINALS.get(name)):
        raise MissingDataError(f"{cure}.")
    urls = [_url(GITHUB, address) for address in original.addresses]
    cure += f", with the header {','.join(original.columns)}. It comes from {' and '.join(urls)}"
    return _download_once(name, file, partial(_from_github, original, urls), cure)


def _obtain_public_set(name: str) -> Path:
    source, folder = SOURCES[name], data_folder()
    cure = f"Put a prepared copy, with a header and a column 'target', at {folder / name}.csv.gz"
    if source.address:
        url = _url(UCI, source.address)
        cure += f", or fetch {url} and save it as {folder / name}.zip"
        return _download_once(
            name, Path(f"{name}.zip"), partial(_from_uci, url, source.sha256), cure
        )
    if source.openml:
        cure += f". It is published at https://www.openml.org/d/{source.openml}"
        return _download_once(
            name, Path(f"{name}.csv.gz"), partial(_from_openml, source.openml), cure
        )
    raise _missing(name, "its publisher has withdrawn it", cure)


def _url(root: str, address: str) -> str:
    return f"{os.environ.get('DAL_MIRROR', root).rstrip('/')}/{address}"


def _missing(name: str, cause: object, cure: str) -> MissingDataError:
    return MissingDataError(
        f"The data set {name} is not on disk and could not be downloaded: {cause}. {cure}. "
        "DAL_DATA_DIR names another folder."
    )


def _download_once(name: str, file: Path, save: Callable[[Path], None], cure: str) -> Path:
    if os.environ.get("DAL_OFFLINE"):
        raise _missing(name, "DAL_OFFLINE is set", cure)
    try:
        target = _writable_folder(file.parent) / file.name
        with FileLock(target.with_suffix(".lock")):  # workers of a sweep wait for the first
            if not target.is_file():
                save(target)
    except ARCHIVE_FAULTS as error:
        raise _missing(name, error, cure) from error
    return target


def _from_github(original: Original, urls: list[str], target: Path) -> None:
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{n}{PurePosixPath(url).suffix}") for n, url in enumerate(urls)]
        for url, file in zip(urls, files, strict=True):
            _fetch(url, file, f"{target.name} bytes")
        table = prepare(original, files)
    if (found := content_hash(table)) != original.sha256:
        raise OSError(f"the SHA-256 of the downloaded table is {found}, not {original.sha256}")
    with replacing(target) as draft:
        table.to_csv(draft, index=False, lineterminator="\n")


def _from_openml(number: int, target: Path) -> None:
    from sklearn import datasets

    progress.notice(f"Fetching {target.name} from OpenML.")
    with TemporaryDirectory() as scratch:
        fetched = datasets.fetch_openml(data_id=number, as_frame=True, data_home=scratch)
    names = ["ID", "molecule_name", "conformation_name"]  # musk's, which give its class away
    table = fetched.data.drop(columns=names, errors="ignore").assign(target=fetched.target)
    with replacing(target) as draft:
        table.to_csv(draft, index=False, compression={"method": "gzip", "mtime": 0})


def _writable_folder(inner: Path) -> Path:
    """A folder within `DAL_DATA_DIR`, made if need be. A read-only one is left to its owner."""
    root = data_folder()
    if any(_read_only(folder) for folder in (root, root / inner)):
        progress.notice(f"{root / inner} is read-only, so downloads go to {_cache() / inner}.")
        root = _cache()
    (root / inner).mkdir(parents=True, exist_ok=True)
    return root / inner


def _read_only(folder: Path) -> bool:
    return folder.is_dir() and not (os.access(folder, os.W_OK) and folder.stat().st_mode & 0o222)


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


def _from_uci(url: str, sha256: str | None, target: Path) -> None:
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

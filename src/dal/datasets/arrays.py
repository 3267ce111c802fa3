"""A researcher's own arrays, from a function or an .npz file. Nothing is unpickled."""

import hashlib
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dal.errors import DataError
from dal.plugins import load_plugin, users_code
from dal.settings import DatasetSettings

KEYS = ("x", "y", "x_test", "y_test")


class Arrays(NamedTuple):
    """`x` is float32, (rows, ...). The last `test_rows` of it and of `y` are a fixed test set."""

    name: str
    x: np.ndarray
    y: np.ndarray
    test_rows: int
    sha256: str


def _from_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise DataError(f"There is no file {path}. Check the path.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            return {key: archive[key] if key in KEYS else None for key in archive}
    except (ValueError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(
            f"Cannot read {path}: it is damaged, or holds Python objects, which are never loaded. "
            "Save plain arrays with numpy.savez."
        ) from error


def _checked(
    name: str, found: Mapping[str, Any], x_key: str, y_key: str
) -> tuple[np.ndarray, np.ndarray]:
    with users_code("data set", name):
        x, y = (np.asarray(found[key]) for key in (x_key, y_key))
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if x.dtype.kind not in "biuf" or not x.ndim or not x.size:
        raise DataError(
            f"{name}: {x_key} must be an array of numbers, with a row for each example."
        )
    if y.shape != (len(x),):
        raise DataError(
            f"{name}: {x_key} has shape {x.shape} and {y_key} has {y.shape}. Give one label for "
            "each row: a number, or a class and not its one-hot vector."
        )
    with np.errstate(over="ignore"):
        x = (x[:, None] if x.ndim == 1 else x).astype(np.float32) / (
            255 if x.dtype == np.uint8 and x.ndim > 2 else 1
        )
    for key, own in ((x_key, x), (y_key, y)):
        if own.dtype.kind == "f" and len(
            wrong := np.flatnonzero(~np.isfinite(own.reshape(len(own), -1)).all(1))
        ):
            raise DataError(f"{name}: row {wrong[0]} of {key} holds NaN or infinity. Mend it.")
    return x, y if y.dtype.kind in "iuf" else y.astype(str).astype(object)


def read_arrays(settings: DatasetSettings) -> Arrays:
    """Bytes of more than one dimension a row, as in images, are divided by 255."""
    if settings.path:
        name, found = Path(settings.path).stem, _from_file(Path(settings.path).expanduser())
    else:
        name = settings.name
        with users_code("data set", name):
            found = load_plugin(name, [], "data set")()
    keys = set(found).intersection(KEYS) if isinstance(found, Mapping) else set()
    if keys not in ({*KEYS[:2]}, {*KEYS}):
        has = (
            ", ".join(map(str, found))
            if isinstance(found, Mapping)
            else f"a {type(found).__name__}"
        )
        raise DataError(
            f"{name} must give the arrays x and y, and perhaps both x_test and y_test. "
            f"It gives {has}."
        )
    x, y = _checked(name, found, "x", "y")
    rows = len(y)
    if "x_test" in keys:
        x_test, y_test = _checked(name, found, "x_test", "y_test")
        if x_test.shape[1:] != x.shape[1:] or (y.dtype == object) != (y_test.dtype == object):
            raise DataError(
                f"{name}: a row of x has shape {x.shape[1:]}, and one of x_test "
                f"{x_test.shape[1:]}. They must agree, and so must the kinds of y and y_test."
            )
        x, y = np.concatenate([x, x_test]), np.concatenate([y, y_test])
    digest = hashlib.sha256(np.ascontiguousarray(x).data)
    digest.update(repr((x.shape, rows, y.tolist())).encode())
    return Arrays(name, x, y, len(y) - rows, digest.hexdigest())

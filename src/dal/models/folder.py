"""A model folder's two files. Wherever saving stops, the folder holds the old model or the new.

The record names the hash of its weights. New weights are first written under a name made from
that hash. Replacing the record is then the one step that changes the model, and the weights take
their usual name last.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.numpy

from dal import files
from dal.arrays import Arrays
from dal.errors import FolderError
from dal.models.records import require, require_finite

FORMAT = 3
RECORD, WEIGHTS = FILES = ("model.json", "model.safetensors")
DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, safetensors.SafetensorError)


def _staged(folder: Path, digest: str) -> Path:
    return folder / f"model.{digest[:16]}.safetensors"


def _is_our_record(path: Path) -> bool:
    try:
        return {"format", "sha256", "columns"} <= json.loads(path.read_bytes()).keys()
    except DAMAGE:
        return False


def _are_our_weights(path: Path) -> bool:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return file.metadata() == {"producer": "dal"} or {"starts", "bounds"} <= {*file.keys()}
    except DAMAGE:
        return False


def check_model_folder(folder: Path) -> None:
    """Refuse a place where saving would replace a file that is no part of a model of ours."""
    if folder.exists() and not folder.is_dir():
        raise FolderError(f"{folder} is a file, and a model is a folder. Choose another.")
    present = [folder / name for name in FILES if (folder / name).exists()]
    if present and not (_is_our_record(folder / RECORD) or _are_our_weights(folder / WEIGHTS)):
        raise FolderError(
            f"{present[0]} is not a model that dal wrote, and is never replaced. Choose another "
            "folder, or remove that file."
        )


def write_folder(folder: Path, record: dict[str, Any], arrays: Arrays) -> None:
    check_model_folder(folder)
    weights = safetensors.numpy.save(arrays, {"producer": "dal"})
    digest = hashlib.sha256(weights).hexdigest()
    files.write(_staged(folder, digest), weights)
    files.write_json(folder / RECORD, {"format": FORMAT, **record, "sha256": digest})
    files.write(folder / WEIGHTS, weights)
    for path in folder.glob("model.*.safetensors"):  # this save's, and any that were interrupted
        if path.is_file() and path == _staged(folder, files.digest(path)):
            path.unlink()


def read_folder(folder: Path) -> tuple[dict[str, Any], Arrays]:
    """A model folder's record and weights. Damage raises one of `DAMAGE`."""
    if not any((folder / name).is_file() for name in FILES):
        raise FolderError(f"{folder} is not a model folder. Make one with dal fit.")
    record = json.loads((folder / RECORD).read_bytes())
    require(type(record["format"]) is int and record["format"] > 0, "its format is no number")
    if record["format"] > FORMAT:
        raise FolderError(
            f"The model {folder} has format {record['format']}, and this dal reads up to "
            f"{FORMAT}. Upgrade dal."
        )
    staged = _staged(folder, record["sha256"])
    path = staged if staged.is_file() else folder / WEIGHTS
    require(files.digest(path) == record["sha256"], f"{WEIGHTS} is not the file that was saved")
    arrays = safetensors.numpy.load_file(path)
    require_finite(arrays)
    return record, arrays

"""A campaign file: the candidates, the files of results, and the flags, kept in one place."""

import re
from collections.abc import Sequence
from dataclasses import replace
from glob import escape, glob
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dal.errors import DataError, SettingError
from dal.problem.space import SearchSpace
from dal.problem.space_file import SUFFIXES, read_campaign_file, space_in
from dal.problem.space_inputs import mistake
from dal.settings import FLAGS, DatasetSettings, RunSettings, changed
from dal.tables.table import Source

LONGEST_PATH = 255


class Sources(NamedTuple):
    """What a campaign is opened with. `folders` are where a user's own strategy is sought."""

    candidates: Source | SearchSpace
    more: list[Source]
    settings: RunSettings
    folders: list[Path]

    @property
    def paths(self) -> list[Path]:
        pairs = self.settings.dataset.pairs
        curves = [own for k, own in pairs("match").items() if "*" in k and len(own) < LONGEST_PATH]
        named = (self.candidates, *self.more, *pairs("descriptors").values(), *curves)
        return [Path(own) for own in named if isinstance(own, str | PathLike)]


def gather(
    first: Any, more: Sequence[Source], settings: RunSettings, out: Path | None = None
) -> Sources:
    """With what `first` adds, if it is a campaign file. Its patterns never match `out`."""
    if isinstance(first, Sources):
        return first
    if not isinstance(first, str | PathLike | pd.DataFrame | SearchSpace):
        raise SettingError(
            "A campaign takes a data frame, the path of a file or a dal.SearchSpace, and not a "
            f"{type(first).__name__}."
        )
    if not isinstance(first, str | PathLike):
        return Sources(first, list(more), settings, [])
    path = Path(first).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        return Sources(path, list(more), settings, [path.parent])
    content, folder = read_campaign_file(path), path.parent
    candidates = _candidates(content, path)
    named = [own for own in (candidates, out, *more) if isinstance(own, str | PathLike)]
    taken = {Path(own).expanduser().resolve() for own in named}
    results = [own for own in _results(content, folder) if own.resolve() not in taken]
    return Sources(candidates, [*results, *more], _settings(content, folder, settings), [folder])


def is_listed(batch: Path, first: Path) -> bool:
    """Whether `first` is a campaign file that has this file among its results."""
    is_campaign = first.suffix.lower() in SUFFIXES
    return is_campaign and any(
        map(batch.samefile, _results(read_campaign_file(first), first.parent))
    )


def _results(content: dict[str, Any], folder: Path) -> list[Path]:
    entries = _texts(content, "results")
    return list(dict.fromkeys(own for entry in entries for own in _matches(folder, entry)))


def _candidates(content: dict[str, Any], path: Path) -> Path | SearchSpace:
    if "table" not in content:
        return SearchSpace(*space_in(content, path))
    tables = _texts(content, "table")
    has_space = isinstance(content.get("inputs"), dict) or {"constraints", "computed"} & {*content}
    if has_space or len(tables) != 1:
        raise SettingError(
            f"{path} takes one `table`, or else ranges under `inputs` with their `constraints` and "
            "`computed`. For a table, a limit on its columns goes under `require`."
        )
    return path.parent / Path(tables[0]).expanduser()


def _texts(content: dict[str, Any], key: str) -> list[str]:
    value = content.get(key) or []
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise SettingError(f"`{key}` takes names of files, such as [round*.xlsx].")
    return texts


def _matches(folder: Path, entry: str) -> list[Path]:
    """round2 comes before round10. A spreadsheet's lock files are no results."""
    path = folder / Path(entry).expanduser()
    if path.is_file():
        return [path]
    if not re.search(r"[*?]", entry):
        raise DataError(str(mistake(entry, f"There is no file {path}. Check the path.")))
    pattern = Path(escape(str(folder))) / Path(entry).expanduser()
    paths = [Path(own) for own in glob(str(pattern))]  # noqa: PTH207 (it may be absolute)
    return sorted(
        (own for own in paths if own.is_file() and not own.name.startswith("~$")),
        key=lambda own: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(own)),
    )


def _plain(value: Any) -> Any:
    """Without the places that words of a file carry."""
    if isinstance(value, dict):
        return {str(key): _plain(own) for key, own in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else str(value)


def _settings(content: dict[str, Any], folder: Path, settings: RunSettings) -> RunSettings:
    """A flag that is set replaces the file's entry of that name."""
    entries = {key: _plain(value) for key, value in content.items() if value != ""}
    if str(entries.get("header")).isdecimal():
        entries["header"] = int(entries["header"])
    if "table" not in entries:
        del entries["inputs"]
    stated = DatasetSettings().stating({key: own for key, own in entries.items() if key in FLAGS})
    tables = {k: folder / Path(own).expanduser() for k, own in stated.pairs("descriptors").items()}
    matches = {
        name: folder / own if (folder / own).is_file() and "*" in name else own
        for name, own in stated.pairs("match").items()
        if len(own) < LONGEST_PATH
    }
    stated = changed(
        stated,
        {"descriptors": tables} | ({"match": matches} if any("*" in k for k in matches) else {}),
    )
    unset = [k for k in FLAGS if getattr(settings.dataset, k) == getattr(DatasetSettings(), k)]
    dataset = replace(settings.dataset, **{key: getattr(stated, key) for key in unset})
    return replace(settings, dataset=dataset)

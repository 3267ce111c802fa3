"""Loading a user's own strategy: from a Python file, or from a package's entry point."""

import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from dal.errors import SettingError, look_up
from dal.seeds import derive


@cache
def _run_file(path: Path, source: bytes) -> ModuleType:
    """Cached by its `source`, so that an edited file is run again. It may import its neighbours."""
    spec = spec_from_file_location(f"dal_plugin_{derive(str(path)):08x}", path)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))
    finally:
        sys.path.remove(str(path.parent))
    return module


def _module(name: str, folders: Sequence[Path]) -> ModuleType:
    file = f"{name.removesuffix('.py')}.py"
    for folder in folders:
        if (path := folder / file).is_file():
            return _run_file(path.resolve(), path.read_bytes())
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name.partition(".")[0]:
            raise
        places = " or ".join(dict.fromkeys(str(folder.resolve()) for folder in folders))
        raise SettingError(f"There is no file {file} in {places}. Put it there.") from error


def load_plugin(name: str, folders: Iterable[Path], bundled: Iterable[str]) -> Any:
    """`module:attribute`, sought in `folders`, the working folder and the installed packages, or
    the name of a `dal.strategies` entry point."""
    try:
        if ":" not in name:
            offered = {point.name: point for point in entry_points(group="dal.strategies")}
            look_up({**dict.fromkeys(bundled), **offered}, name, "strategy")
            return offered[name].load()
        module, _, attribute = name.rpartition(":")
        names = vars(_module(module, [*folders, Path()]))
        return look_up({k: v for k, v in names.items() if k[0] != "_"}, attribute, "strategy")
    except SettingError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise SettingError(f"The strategy {name!r} failed to load: {error!r}.") from error

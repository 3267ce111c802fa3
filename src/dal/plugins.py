"""Loading a user's own strategy, model or data set, from a Python file or a package."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from dal.errors import DalError, SettingError, look_up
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


@contextmanager
def users_code(kind: str, name: str) -> Iterator[None]:
    """It may raise anything, and that becomes a message."""
    try:
        yield
    except DalError:
        raise
    except Exception as error:
        raise SettingError(f"The {kind} {name!r} failed to load: {error!r}.") from error


def load_plugin(name: str, folders: Iterable[Path], kind: str) -> Any:
    """`module:attribute`, sought in `folders`, the working folder and the installed packages."""
    module, _, attribute = name.rpartition(":")
    with users_code(kind, name):
        names = vars(_module(module, [*folders, Path()]))
    return look_up({k: v for k, v in names.items() if k[0] != "_"}, attribute, kind)

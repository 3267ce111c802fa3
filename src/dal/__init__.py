"""Choose which rows of a table to label next, and turn few labels into a small network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dal.errors import DalError

if TYPE_CHECKING:
    from dal.active.api import select
    from dal.active.strategies import Strategy
    from dal.estimators import DropoutRegressor, TutorClassifier, TutorRegressor

__all__ = [
    "DalError",
    "DropoutRegressor",
    "Strategy",
    "TutorClassifier",
    "TutorRegressor",
    "select",
]

# Imported on first use, so that `dal --help` and `dal list` never wait for torch.
_HOMES = {
    "select": "dal.active.api",
    "Strategy": "dal.active.strategies",
    **dict.fromkeys(["DropoutRegressor", "TutorClassifier", "TutorRegressor"], "dal.estimators"),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("dal-learn")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'dal' has no attribute {name!r}")

"""Choose which rows to measure next, and turn few labels into a small, accurate model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dal.errors import DalError

if TYPE_CHECKING:
    from dal.active.api import select
    from dal.active.strategies import Strategy
    from dal.campaign import Campaign
    from dal.estimators import (
        DropoutRegressor,
        GaussianProcessRegressor,
        TutorClassifier,
        TutorRegressor,
    )
    from dal.models.saved import load
    from dal.problem.space import SearchSpace

__all__ = [
    "Campaign",
    "DalError",
    "DropoutRegressor",
    "GaussianProcessRegressor",
    "SearchSpace",
    "Strategy",
    "TutorClassifier",
    "TutorRegressor",
    "load",
    "select",
]

# Imported on first use, so that `dal --help` and `dal list` never wait for torch.
_HOMES = {
    "Campaign": "dal.campaign",
    "SearchSpace": "dal.problem.space",
    "load": "dal.models.saved",
    "select": "dal.active.api",
    "Strategy": "dal.active.strategies",
    **{name: "dal.estimators" for name in __all__ if name.endswith(("Regressor", "Classifier"))},
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("dal-learn")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'dal' has no attribute {name!r}")

"""Reading the JSON of a model folder into dataclasses. A damaged value raises a ValueError."""

import math
from collections.abc import Mapping
from dataclasses import fields
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np

from dal.features.column import Column
from dal.features.schema import column_from
from dal.surrogates.transform import Transform

T = TypeVar("T")


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def has_type(value: Any, annotation: Any) -> bool:
    """Whether a JSON value has this type. A float must be finite, and may be a whole number."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(has_type(value, option) for option in arguments)
    if origin is list:
        return isinstance(value, list) and all(has_type(item, arguments[0]) for item in value)
    if annotation is float:
        return type(value) in (int, float) and math.isfinite(value)
    if annotation is Any:
        return isinstance(value, str | int | float)
    return type(value) is (origin or annotation)


def typed(instance: T) -> T:
    """The dataclass, once each field is seen to have its declared type."""
    annotations = get_type_hints(type(instance))
    for name in (own.name for own in fields(cast(Any, instance))):
        value = getattr(instance, name)
        require(has_type(value, annotations[name]), f"{name} cannot be {value!r:.40}")
    return instance


def columns_from(record: Mapping[str, Any]) -> list[Column]:
    columns = [typed(column_from(fields)) for fields in record["columns"]]
    require(len({column.name for column in columns}) == len(columns) > 0, "its columns repeat")
    for column in columns:
        require(not column.fault(), str(column.fault()))
    return columns


def scores_from(record: Mapping[str, Any]) -> dict[str, Any]:
    scores = record["scores"]
    for key in ("labels", "expected_error"):
        require(has_type(scores[key], float), f"{key} cannot be {scores[key]!r:.40}")
    require(
        all(isinstance(value, int | float) for value in scores.values()), "a score is no number"
    )
    return scores


def transform_fields(transform: Transform) -> dict[str, float]:
    return {key: float(value) for key, value in vars(transform).items()}


def transform_from(record: Mapping[str, Any]) -> Transform:
    """The record's transform, or the identity if it has none."""
    own = Transform(**transform_fields(typed(Transform(**record.get("transform", {})))))
    sound = own.scale and 0 < own.nearest <= own.farthest and own.low <= own.high
    require(sound, "its transform is impossible")
    return own


def require_finite(arrays: Mapping[str, np.ndarray]) -> None:
    require(all(np.isfinite(array).all() for array in arrays.values()), "a weight is not finite")

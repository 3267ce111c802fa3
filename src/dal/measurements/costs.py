"""What a run of each row costs, as a function of `x`."""

from collections.abc import Callable

import numpy as np

from dal.errors import DataError, SettingError, hint
from dal.features.schema import Schema
from dal.measurements.measurements import Measurements
from dal.problem.coding import Coding
from dal.problem.space import SearchSpace
from dal.tables.cells import parse

Costs = Callable[[np.ndarray], np.ndarray]


def table_costs(known: Measurements, name: str, x: np.ndarray) -> Costs:
    """From the first table's column. A row that it lacks costs as much as its dearest."""
    assert known.table
    costs = parse(known.table.cells(name), known.table.spelling, strict=True)
    is_wrong = ~(costs > 0) & (costs.notna() | np.isin(np.arange(len(costs)), known.candidates))
    if is_wrong.any():
        raise DataError(
            f"Line {is_wrong.idxmax()} of {known.files[0]} has no {name} above 0, which --run-cost "
            "needs for every candidate."
        )
    by_row = {row.tobytes(): own for row, own in zip(x, costs, strict=False) if own > 0}
    dearest = max(by_row.values(), default=1.0)
    return lambda rows: np.array([by_row.get(row.tobytes(), dearest) for row in rows], dtype=float)


def space_costs(space: SearchSpace, schema: Schema, name: str, sample: np.ndarray) -> Costs:
    if name not in (names := [*space.scope.computed, *space.names]):
        raise SettingError(
            f"--run-cost names {name!r}, which the space lacks. Give its formula under `computed`. "
            f"{hint(name, names)}"
        )
    costs = Coding(space, schema).function(name)
    if not (lowest := np.nanmin(costs(sample))) > 0:
        raise SettingError(f"The run cost {name} comes to {lowest:g}. It must be above 0.")
    return costs

"""The columns that a campaign adds to rows: predictions, and the reasons for a pick."""

from collections.abc import Mapping, Sequence

import numpy as np

from dal.active.improvement import modelled_goals
from dal.active.prospects import chance_to_beat
from dal.active.query import Round
from dal.digits import short
from dal.models.prediction import column_names
from dal.surrogates.protocol import Surrogate


def predicted_columns(
    surrogates: Mapping[str, Surrogate], targets: Sequence[str], x: np.ndarray
) -> dict[str, np.ndarray]:
    """A prediction and an uncertainty for each target. Those with no surrogate are empty."""
    columns = {}
    for name in targets:
        prediction, uncertainty = column_names(name, None, several=len(targets) > 1)
        surrogate = surrogates.get(name)
        if surrogate is None or not len(x):
            columns[prediction] = columns[uncertainty] = np.full(len(x), np.nan)
        elif surrogate.data.task == "regression":
            columns[prediction] = short(surrogate.predict(x))
            columns[uncertainty] = short(surrogate.half_width(x))
        else:
            probabilities = surrogate.predict(x)
            columns[prediction] = np.unique(surrogate.data.labels)[probabilities.argmax(1)]
            columns[uncertainty] = (1 - probabilities.max(1)).round(7)
    return columns


def reasons(state: Round, targets: Sequence[str], x: np.ndarray) -> dict[str, np.ndarray]:
    """With goals, each row also gets its `chance` to beat the best."""
    columns = predicted_columns(state.surrogates, targets, x)
    if state.goals:
        modelled = modelled_goals(state) and len(x)
        columns["chance"] = (
            chance_to_beat(state, x).round(3) if modelled else np.full(len(x), np.nan)
        )
    return columns

"""The columns that a campaign adds to rows: predictions, and the reasons for a pick."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dal.acquisition.round import Round
from dal.analysis.best_rows import judged_rows
from dal.analysis.gain import chance_to_beat
from dal.campaign_state import CampaignState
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
            columns[prediction], columns[uncertainty] = map(short, surrogate.interval(x))
        else:
            probabilities = surrogate.predict(x)
            columns[prediction] = np.unique(surrogate.data.labels)[probabilities.argmax(1)]
            columns[uncertainty] = (1 - probabilities.max(1)).round(7)
    return columns


def reasons(round_: Round, targets: Sequence[str], x: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of a batch: the predictions and, with goals, the `chance` to beat the best."""
    columns = predicted_columns(round_.surrogates, targets, x)
    return columns | (
        {"chance": chance_to_beat(round_, round_.given.at_true_fidelity(x)).round(3)}
        if round_.goals
        else {}
    )


def with_whole_numbers(inputs: pd.DataFrame) -> pd.DataFrame:
    numbers = inputs.select_dtypes(float)
    whole = numbers.columns[((numbers % 1 == 0) & (numbers.abs() < 1e15)).all()]
    return inputs.astype(dict.fromkeys(whole, int))


def best_table(state: CampaignState, count: int) -> pd.DataFrame:
    """What `Campaign.best` returns, indexed by position in the measurements."""
    measurements, goals = state.measurements, state.problem.goals
    if not len(state.rows.measured):
        return measurements.inputs.join(measurements.results)[:0]
    judged = judged_rows(state)
    rows = judged.ranked()[: None if len(goals.objectives) > 1 else count]
    inputs = with_whole_numbers(measurements.inputs).iloc[rows]
    readings = judged.readings.loc[rows].drop(columns=[*inputs, *goals.tests], errors="ignore")
    for place, name in enumerate(measurements.results):  # a bound is shown as it was typed
        if name in readings and (bounded := measurements.qualifiers[rows, place, 0] != 0).any():
            texts = [measurements.bounds_in(row).get(name) for row in rows]
            readings[name] = readings[name].astype(object).mask(bounded, texts)
    results = measurements.results.iloc[rows].assign(**readings)
    added = {"runs": judged.runs[rows].to_numpy()}
    added |= predicted_columns(state.surrogates, state.problem.targets, state.rows.x[rows])
    if goals.limits:
        added["chance"] = judged.chances[rows].to_numpy().round(3)
    return pd.concat([inputs, results, pd.DataFrame(added, index=rows)], axis=1)

"""A curve's model as columns, as a sentence and for the page."""

import numpy as np

from dal.analysis.importance import shares_of
from dal.campaign_state import CampaignState
from dal.digits import short
from dal.models.prediction import curve_columns
from dal.report.curves import CurveView, curve_line
from dal.surrogates.protocol import FEWEST_LABELS

SHOWN = (0.1, 0.5, 0.9, 1.0)  # quantiles of the held-out error, whose runs are drawn


def predicted_curves(state: CampaignState, x: np.ndarray) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for model in state.curves.values():
        columns |= curve_columns(model.basis.points, *model.interval(x))
    return {name: short(values) for name, values in columns.items()}


def curve_sentence(state: CampaignState, name: str) -> str:
    if not (model := state.curves.get(name)):
        return f"{name}: no model yet. It needs {FEWEST_LABELS} curves that are not all equal."
    runs, points = model.values.shape
    x = state.untried
    return curve_line(name, points, runs, model.expected_error(x), model.guess_error(x))


def curve_view(state: CampaignState, name: str) -> CurveView:
    model, rows = state.curves[name], state.measurements.curves[name].index
    predicted, half_widths = model.held_out
    order = np.argsort(np.nanmean((predicted - model.values) ** 2, axis=1))
    shown = order[np.unique(np.round(np.multiply(SHOWN, len(order) - 1)).astype(int))]
    places = [state.measurements.place(row) for row in rows[shown]]
    curves = model.values[shown], predicted[shown], half_widths[shown]
    shares = shares_of(model.scores, state.domain, pairs=False).total
    return CurveView(name, model.basis.points, places, *curves, shares)

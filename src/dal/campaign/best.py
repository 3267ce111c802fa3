"""The best rows so far, and how a campaign with goals is getting on."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dal.active.pareto import pareto_front
from dal.active.prospects import expected_gain, natural_range
from dal.campaign.columns import predicted_columns
from dal.surrogates.score import replicate_noise
from dal.surrogates.validation import replicate_groups

if TYPE_CHECKING:
    from dal.campaign.campaign import Campaign

SHOWN_INPUTS = 12


def _averaged(campaign: "Campaign", rows: np.ndarray) -> pd.DataFrame:
    """The goals' mean results and the `runs` of each distinct row, indexed by its first position.

    A label that the campaign left out as wild counts as empty.
    """
    learning, results = campaign.learning, campaign.measurements.results
    kept = {name: results[name].iloc[learning.rows[name]] for name in campaign.goals.targets}
    groups = pd.DataFrame(kept).reindex(rows).groupby(rows[replicate_groups(campaign.x[rows])])
    return groups.mean().set_index(groups.size().rename("runs"), append=True)


def _estimated(campaign: "Campaign", means: pd.DataFrame) -> pd.DataFrame:
    """The model's estimates, unless replicates show that measurements have no noise."""
    estimates, x = means.copy(), campaign.x[means.index.get_level_values(0)]
    for name in means:
        surrogate = campaign.surrogates.get(name)
        if surrogate and len(x) and replicate_noise(surrogate.data.x, surrogate.data.labels) != 0:
            estimates[name] = surrogate.predict(x)
    return estimates


def _ranked(campaign: "Campaign", rows: np.ndarray) -> pd.DataFrame:
    """Of these rows' averages, those that keep the limits, best first, or else the best trade-offs.

    A limit is judged by its measurement where there is one.
    """
    goals, means = campaign.goals, _averaged(campaign, rows)
    estimates = _estimated(campaign, means)
    whole = means[[own.target for own in goals.objectives]].notna().all(axis=1).to_numpy()
    kept = whole & goals.feasible(means.fillna(estimates))
    means, utilities = means[kept], goals.utilities(estimates[kept])
    if len(goals.objectives) > 1:
        return means.iloc[pareto_front(utilities)]
    return means.iloc[np.argsort(-utilities.sum(1), kind="stable")]


def best_rows(campaign: "Campaign", count: int) -> pd.DataFrame:
    """Indexed by position in the measurements."""
    measurements = campaign.measurements
    ranked = _ranked(campaign, measurements.measured)
    ranked = ranked if len(campaign.goals.objectives) > 1 else ranked[:count]
    rows = ranked.index.get_level_values(0).to_numpy(int)
    numbers = measurements.inputs.select_dtypes(float)
    whole = numbers.columns[((numbers % 1 == 0) & (numbers.abs() < 1e15)).all()]
    inputs = measurements.inputs.iloc[rows].astype(dict.fromkeys(whole, int))
    results = measurements.results.iloc[rows].assign(**ranked.set_axis(rows))
    added = {"runs": ranked.index.get_level_values(1)}
    added |= predicted_columns(campaign.surrogates, campaign.targets, campaign.x[rows])
    return pd.concat([inputs, results, pd.DataFrame(added, index=rows)], axis=1)


def _row_text(campaign: "Campaign", row: int) -> str:
    cells = campaign.measurements.inputs.iloc[row].dropna()
    texts = [f"{k} = {v:g}" if isinstance(v, float) else f"{k} = {v}" for k, v in cells.items()]
    more = ", ..." * (len(texts) > SHOWN_INPUTS)
    return f"{', '.join(texts[:SHOWN_INPUTS])}{more} ({campaign.learning.place(row)})"


def _earlier(campaign: "Campaign") -> np.ndarray:
    """The rows that were measured before the last file that brought results."""
    measured = campaign.measurements.measured
    sources = campaign.measurements.origin["source"].to_numpy()[measured]
    return measured[sources < sources.max()]


def _one_goal(campaign: "Campaign", ranked: pd.DataFrame, before: pd.DataFrame) -> list[str]:
    (objective,), (row, runs) = campaign.goals.objectives, ranked.index[0]
    name, x = objective.target, campaign.x[[row]]
    value = ranked[name].iloc[0]
    line = f"Best so far: {name} {value:.4g}" + f", as the mean of {runs} runs" * int(runs > 1)
    if surrogate := campaign.surrogates.get(name):
        estimate, margin = surrogate.predict(x)[0], surrogate.half_width(x)[0]
        line += f" (the model estimates {estimate:.4g} +- {margin:.2g})"
    lines = [f"{line}, at {_row_text(campaign, row)}."]
    luckiest = ranked[name].iloc[objective.utility(ranked[name].to_numpy()).argmax()]
    if f"{luckiest:.4g}" != f"{value:.4g}":
        lines.append(f"Another row read {luckiest:.4g}, which the model puts down partly to noise.")
    if len(before) and before.index[0][0] == row:
        lines.append("The last batch did not improve on it.")
    elif len(before):
        old = before[name].iloc[0]
        lines.append(f"Before the last batch it was {old:.4g}: a change of {value - old:+.3g}.")
    return lines


def _prospect(campaign: "Campaign", results: pd.Series, gain: float) -> str:
    """It names the end of the natural range where that is near enough to limit the gain."""
    goals, name = campaign.goals, str(results.name)
    bar = "that" if len(goals.objectives) == 1 else "the best so far"
    line = f"Expect the best untried row to beat {bar} by about {gain:.2g} in {name}"
    sense = goals.sense(name)
    end = natural_range(campaign.surrogates[name].data.labels)[sense > 0]
    is_near = sense and sense * end - (sense * results).max() < 4 * gain
    return f"{line}, if {name} cannot pass {end:g}." if is_near else f"{line}."


def describe_progress(campaign: "Campaign") -> str:
    """The best row or trade-offs, the change since the last batch, and the gain still expected."""
    goals, measured = campaign.goals, campaign.measurements.measured
    if not len(measured):
        return ""
    ranked, before = _ranked(campaign, measured), _ranked(campaign, _earlier(campaign))
    if ranked.empty:
        return "No measured row " + ("keeps the limits yet." if goals.limits else "has every goal.")
    if not goals.objectives:
        return f"{len(ranked):,} measured rows keep the limits."
    if len(goals.objectives) == 1:
        lines = _one_goal(campaign, ranked, before)
    else:
        rows, old = (own.index.get_level_values(0) for own in (ranked, before))
        new = f", and {len(rows.difference(old))} of them are new" * bool(len(old))
        lines = [f"{len(ranked):,} rows are best trade-offs{new}. The best in each goal:"]
        for objective, best in zip(
            goals.objectives, goals.utilities(ranked).argmax(0), strict=True
        ):
            values = ", ".join(f"{k} {v:.4g}" for k, v in ranked.iloc[best].dropna().items())
            lines.append(f"  {objective}: {values}, at {_row_text(campaign, rows[best])}")
    first = goals.objectives[0].target
    if first in campaign.surrogates and not np.isnan(gain := expected_gain(campaign.round)):
        lines.append(_prospect(campaign, ranked[first], gain))
    return "\n".join(lines)

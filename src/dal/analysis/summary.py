"""The numbers behind what `dal suggest` prints. `dal.report.summary` puts them into words."""

from dataclasses import asdict, replace

import numpy as np

from dal.analysis.best_rows import TRUSTED, Judged, judged_rows
from dal.analysis.calibration import calibrate
from dal.analysis.classes import warn_of_missed_classes
from dal.analysis.curves import curve_sentence
from dal.analysis.gain import expected_gain
from dal.campaign_state import CampaignState
from dal.measurements.earlier import in_words
from dal.measurements.measurements import Measurements
from dal.report import summary as text
from dal.report.curves import calibration_lines
from dal.report.summary import Earlier, GoalSummary, MeasuredRow, ModelSummary, Outlier
from dal.surrogates.protocol import FEWEST_LABELS, TrainingSet
from dal.surrogates.score import halving_ratio, score
from dal.surrogates.transfer import cheap_runs_tell_nothing, correlation_with_earlier

LITTLE = 0.02  # of the way from the median reading to the best: a gain that is hardly worth a batch
PENALTY_GAP = 100  # times the range of the other results


def outliers_of(state: CampaignState, name: str) -> list[Outlier]:
    found, labels = state.surrogates[name].outliers, state.rows.labels[name]
    return [
        Outlier(state.measurements.place(labels.rows[row]), value, value - miss, not reach)
        for row, value, miss, reach in zip(
            found.rows, labels.values[found.rows], found.misses, found.reaches, strict=True
        )
    ]


def _penalty(data: TrainingSet) -> float | None:
    """The worst label, if it recurs and lies far beyond the others."""
    levels, counts = np.unique(data.direction * data.labels, return_counts=True)
    is_far = len(levels) > 2 and levels[1] - levels[0] > PENALTY_GAP * np.ptp(levels[1:])
    return float(data.direction * levels[0]) if is_far and counts[0] > 1 else None


def model_summary(state: CampaignState, name: str, *, with_halving: bool = False) -> ModelSummary:
    """`with_halving` costs a trial on half the labels."""
    surrogate = state.surrogates[name]
    data, found = surrogate.data, score(surrogate, state.untried)
    summary = ModelSummary(data.task, **asdict(found), outliers=outliers_of(state, name))
    if with_halving and found.learned and not summary.at_floor:
        summary = replace(summary, halving=halving_ratio(surrogate))
    if not (current := data.is_current).all():
        campaign = in_words(state.rows.given, state.domain.schema)
        trust = correlation_with_earlier(surrogate)
        are_cheap = bool(state.rows.given.is_cheap(data.x[~current]).all())
        given_up = cheap_runs_tell_nothing(surrogate)
        earlier = Earlier(campaign, (~current).sum(), current.sum(), trust, are_cheap, given_up)
        summary = replace(summary, earlier=earlier)
    return replace(summary, penalty=_penalty(data)) if data.direction else summary


def _row(judged: Judged, measurements: Measurements, row: int) -> MeasuredRow:
    readings = judged.readings.loc[row]
    tested = {text: "holds" if readings[text] >= 0.5 else "fails" for text in judged.goals.tests}
    return MeasuredRow(
        measurements.inputs.iloc[row].dropna().to_dict(),
        measurements.place(row),
        int(judged.runs[row]),
        judged.readings.loc[row].to_dict(),
        judged.estimates.loc[row].to_dict(),
        judged.margins[row],
        judged.chances[row],
        measurements.bounds_in(row) | tested,
    )


def _before_last_batch(state: CampaignState) -> np.ndarray:
    sources = state.measurements.sources[state.rows.measured]
    return state.rows.measured[sources < sources.max()]


def goal_summary(state: CampaignState) -> GoalSummary:
    """Of a fitted state that has goals, and a measured row."""
    goals, known, judged = state.problem.goals, state.measurements, judged_rows(state)
    ranked, earlier = judged.ranked(), judged.ranked(_before_last_batch(state))
    modelled = goals.on(state.surrogates)
    unmodelled = [
        f"the goal to {own}" for own in goals.objectives if own not in modelled.objectives
    ]
    unmodelled += [f"the limit {own}" for own in goals.limits if own not in modelled.limits]
    if not goals.objectives:
        return GoalSummary(goals, len(ranked), [], unmodelled)

    read = judged.utilities(judged.readings)
    best = judged.utilities(judged.estimates).loc[ranked].idxmax().tolist() if len(ranked) else []
    best = ranked[:1].tolist() if len(goals.objectives) == 1 else best
    bar = [read.at[row, name] for row, name in zip(best, read, strict=False)] or -np.inf
    better = read[(read > bar).any(axis=1) & judged.read_in_spec]
    better = better.sort_values(list(read), ascending=False).index
    complete, doubted = judged.complete[better], judged.chances[better] < TRUSTED

    def rows(positions: np.ndarray | list[int]) -> list[MeasuredRow]:
        return [_row(judged, known, row) for row in positions[: text.SHOWN_ROWS + len(best)]]

    summary = GoalSummary(
        goals,
        len(ranked),
        rows(best),
        unmodelled,
        doubted=rows(better[complete & doubted]),
        awaited=rows(better[~complete]),
    )
    if not best:
        return summary
    if len(goals.objectives) > 1:
        new = len(np.setdiff1d(ranked, earlier)) if len(earlier) else None
        summary = replace(summary, new=new)
    else:
        estimated = judged.utilities(judged.estimates).iloc[:, 0]
        is_luck = estimated[better] < estimated[best[0]]
        riskier = better[complete & ~doubted & ~is_luck]
        summary = replace(
            summary,
            before=next(iter(rows(earlier[:1])), None),
            luckier=next(iter(rows(better[complete & ~doubted & is_luck][:1])), None),
            doubted=[*summary.doubted, *rows(riskier)],
        )
    gain, first_goal = expected_gain(state, state.rows.x[best[:1]]), goals.objectives[0].target
    is_unexplained = np.isnan(judged.margins[best[0]]) and goals.results_in(first_goal)
    if np.isnan(gain.mean) or is_unexplained:
        return summary
    first = read.iloc[:, 0]
    is_little = len(goals.objectives) == 1 and gain.most < LITTLE * (
        first[best[0]] - first.median()
    )
    return replace(summary, gain=gain, little_left=bool(is_little))


def counts(state: CampaignState) -> str:
    rows = state.rows
    line = f"{len(rows.measured):,} rows are labelled, {len(rows.pending):,} pending and "
    line += f"{len(rows.failed):,} failed"
    line += "." if state.space else f"; {len(rows.untried):,} are candidates."
    if others := len(state.measurements.measured) - len(rows.measured):
        campaign = in_words(rows.given, state.domain.schema)
        whose = "Other fidelities" if others == len(rows.cheaply_measured) else "Earlier campaigns"
        return f"With {campaign}, {line} {whose} have {others:,} labelled rows."
    return line


def describe(state: CampaignState) -> str:
    """The text that `dal suggest` prints of a fitted state."""
    goals, lines = state.problem.goals, [state.measurements.describe_columns(), counts(state)]
    for name in state.problem.targets:
        if name in state.surrogates:
            warn_of_missed_classes(name, state.surrogates[name])
            lines += text.model_lines(name, model_summary(state, name, with_halving=not goals))
        else:
            lines.append(
                f"{name}: no model yet. It needs {FEWEST_LABELS} labels that are not all equal."
            )
    lines += [curve_sentence(state, name) for name in state.problem.curves.names]
    if state.misfit:
        lines += calibration_lines(calibrate(state))
    if goals and len(state.rows.measured):
        lines += text.goal_lines(goal_summary(state))
    return "\n".join(lines)

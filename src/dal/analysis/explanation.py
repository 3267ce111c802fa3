"""Where a campaign stands and what its model has learned, for its page and for a notebook."""

import numpy as np

from dal.analysis.calibration import calibrate, nearest_runs
from dal.analysis.classes import confusion, missed_classes
from dal.analysis.curves import curve_sentence, curve_view
from dal.analysis.effects import Sweep, surface
from dal.analysis.held_out import held_out
from dal.analysis.importance import caution_on_ties, shares_of
from dal.analysis.predictions import best_table
from dal.analysis.progress import bounds_of, errors, fronts, history
from dal.analysis.recipe import find_recipe
from dal.analysis.summary import counts, goal_summary, model_summary
from dal.campaign_state import CampaignState
from dal.measurements.measurements import Measurements
from dal.progress import track
from dal.report.curves import calibration_lines
from dal.report.explanation import Explanation, Shares, TargetView
from dal.report.recipe import recipe_lines
from dal.report.summary import ModelSummary, goal_lines, model_lines
from dal.surrogates.protocol import Surrogate
from dal.words import counted, listed

BEST_ROWS = 5
MOST_EFFECTS = 6
IMPORTANT = 0.02  # the total share from which an input's effect is drawn
LABELS_PER_INPUT = 5  # with fewer for each input that matters, shares are called rough


def _row_counts(found: Measurements) -> str:
    """How many rows are in each state."""
    batches = found.origin["source"].iloc[found.measured].nunique()
    text = f"{counted(len(found.measured), 'row')} measured"
    parts = [f"{text} in {batches} batches" if batches > 1 else text]
    states = {"pending": found.pending, "failed": found.failed, "left to try": found.candidates}
    parts += [f"{len(rows):,} {state}" for state, rows in states.items() if len(rows)]
    return f"{listed(parts)}, with {counted(found.inputs.shape[1], 'input')}."


def _leading_inputs(name: str, shares: Shares) -> str:
    leaders = shares.total[shares.total >= max(IMPORTANT, shares.total.max() / 5)][:3]
    if leaders.empty:
        return f"No input stands out for {name}."
    named = listed([f"{leader} ({share:.0%})" for leader, share in leaders.items()])
    return f"By shares of its variance, {name} depends most on {named}."


def _add_shares(view: TargetView, surrogate: Surrogate, now: ModelSummary) -> None:
    view.shares = shares_of(surrogate.predict, surrogate.data.domain)
    matter = int((view.shares.total >= IMPORTANT).sum())
    if not now.learned:
        view.cautions.append(
            "The labels are too few to tell which inputs matter: the model does not yet beat a "
            "constant guess, so these shares and effects may be chance."
        )
        return
    view.sentences.append(_leading_inputs(view.name, view.shares))
    if len(surrogate.data) < max(LABELS_PER_INPUT * matter, 2 * len(view.shares.total)):
        view.cautions.append(
            f"{len(surrogate.data):,} labels are few for these inputs, so the shares are rough."
        )


def _add_effects(view: TargetView, surrogate: Surrogate, pending: np.ndarray) -> None:
    assert view.shares
    total = view.shares.total
    shown = max(2, int((total >= IMPORTANT).sum()))
    texts = [own.name for own in surrogate.data.domain.schema.columns if own.kind == "text"]
    names = total.index[total > 0].difference(texts, sort=False)[: min(shown, MOST_EFFECTS)]
    sweeps = [Sweep(surrogate, name, pending) for name in names]
    view.effects = [sweep.effect() for sweep in sweeps]
    if len(sweeps) > 1:
        view.surface = surface(sweeps[0], sweeps[1])


def _target_view(state: CampaignState, name: str, *, in_full: bool) -> TargetView:
    found, goals = state.measurements, state.problem.goals
    rows, labels = found.labels(name)
    origin = found.origin.iloc[rows]
    view = TargetView(name, labels, limits=bounds_of(goals, name))
    if found.tasks[name] == "classification":
        classes, view.labels = np.unique(labels, return_inverse=True)
        view.classes = [str(own) for own in classes]
    elif (current := state.training[name].is_current).any():
        view.history = history(goals, name, state.goal_columns.iloc[rows[current]], origin[current])
    if name not in state.surrogates:
        why = "all alike" if len(rows) > 1 and len(set(labels)) == 1 else "too few"
        view.sentences.append(f"{name} has {counted(len(rows), 'label')}: {why} for a model yet.")
        return view
    surrogate, candidates = state.surrogates[name], state.rows.x[state.rows.untried]
    now = model_summary(state, name)
    view.sentences += model_lines(name, now)
    _add_shares(view, surrogate, now)
    if view.classes:
        view.confusion = confusion(labels, surrogate.held_out)
        view.sentences += missed_classes(name, view.confusion)
    else:
        view.held_out = held_out(surrogate, origin)
    if in_full:
        view.errors = errors(surrogate, now, origin, candidates)
        _add_effects(view, surrogate, state.rows.x[found.pending])
    return view


def explain(state: CampaignState, *, in_full: bool = True) -> Explanation:
    """All that the page shows or, if not `in_full`, the part that a notebook shows."""
    found, goals = state.measurements, state.problem.goals
    views = [
        _target_view(state, name, in_full=in_full)
        for name in track(state.problem.targets, "explaining")
    ]
    ties = caution_on_ties(state.domain) if state.surrogates else []
    for view in views:
        view.cautions += ties
    curves = state.problem.curves
    learned = [k for k in state.problem.results if k not in (*goals.targets, *curves.measured)]
    aims = [*([str(goals)] if goals else []), *([f"learn {listed(learned)}"] if learned else [])]
    title = ", ".join([*(f"fit the measured {name}" for name in curves.measured), *aims])
    explanation = Explanation(
        title=title[0].upper() + title[1:] if title[0].isalpha() else title,
        sentences=[counts(state) if state.rows.given else _row_counts(found)],
        columns=found.describe_columns(),
        molecules=list(found.molecules),
        targets=views,
    )
    explanation.curves = [curve_view(state, name) for name in state.curves]
    explanation.sentences += [curve_sentence(state, name) for name in curves.names]
    if state.misfit:
        explanation.calibration = calibrate(state)
        explanation.advice = calibration_lines(explanation.calibration)
        explanation.best_rows = nearest_runs(state)[:BEST_ROWS]
    if in_full and goals and state.round().modelled_goals == goals:
        explanation.advice = recipe_lines(find_recipe(state).summary)
    if goals and len(state.rows.measured):
        explanation.sentences += goal_lines(goal_summary(state))
        explanation.best_rows = best_table(state, BEST_ROWS)
        explanation.fronts = fronts(goals, state.goal_columns.iloc[state.rows.measured])
    return explanation

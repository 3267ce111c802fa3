"""Where a campaign stands and what its model has learned, for its page and for a notebook."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dal import files, progress
from dal.campaign import explain_progress, explain_slips
from dal.campaign.best import describe_progress
from dal.campaign.explain_classes import confusion, missed_classes
from dal.campaign.explain_effects import Sweep, surface
from dal.campaign.importance import caution_on_ties, listed, shares_of
from dal.errors import SettingError
from dal.nets.device import neutral_torch
from dal.report.explanation import Explanation, HeldOut, Shares, TargetView
from dal.report.explanation_page import is_our_page, notebook_view, page
from dal.surrogates.protocol import Surrogate
from dal.surrogates.score import Score, describe_score, score

if TYPE_CHECKING:
    from dal.campaign.campaign import Campaign

SUFFIXES = (".html", ".htm")
MOST_EFFECTS = 6
IMPORTANT = 0.02  # the total share from which an input's effect is drawn
LABELS_PER_INPUT = 5  # with fewer for each input that matters, shares are called rough


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _standing(campaign: "Campaign") -> str:
    """How many rows are in each state."""
    found = campaign.measurements
    batches = found.origin["source"].iloc[found.measured].nunique()
    text = f"{_count(len(found.measured), 'row')} measured"
    parts = [f"{text} in {batches} batches" if batches > 1 else text]
    states = {"pending": found.pending, "failed": found.failed, "left to try": found.candidates}
    parts += [f"{len(rows):,} {state}" for state, rows in states.items() if len(rows)]
    return f"{listed(parts)}, with {_count(len(campaign.domain.schema.names), 'input')}."


def _leading_inputs(name: str, shares: Shares) -> str:
    leaders = shares.total[shares.total >= max(IMPORTANT, shares.total.max() / 5)][:3]
    if leaders.empty:
        return f"No input stands out for {name}."
    named = listed([f"{leader} ({share:.0%})" for leader, share in leaders.items()])
    return f"By shares of its variance, {name} depends most on {named}."


def _slips_sentence(name: str, found: HeldOut) -> list[str]:
    table = found.suspect_table
    places = [
        f"{file} line {line}" for file, line in zip(table["file"], table["line"], strict=True)
    ]
    if not places:
        return []
    return [f"Check {name} in {listed(places, 3)}: the other rows point to quite another value."]


def _add_shares(view: TargetView, surrogate: Surrogate, now: Score) -> None:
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
    names = total.index[total > 0][: min(shown, MOST_EFFECTS)]
    sweeps = [Sweep(surrogate, name, pending) for name in names]
    view.effects = [sweep.effect() for sweep in sweeps]
    if len(sweeps) > 1:
        view.surface = surface(sweeps[0], sweeps[1])


def _target_view(campaign: "Campaign", name: str, *, in_full: bool) -> TargetView:
    found, goals = campaign.measurements, campaign.goals
    rows, labels = found.labels(name)
    origin = found.origin.iloc[rows]
    view = TargetView(name, labels, limits=explain_progress.bounds_of(goals, name))
    if found.tasks[name] == "classification":
        classes, view.labels = np.unique(labels, return_inverse=True)
        view.classes = [str(own) for own in classes]
    elif len(rows):
        view.history = explain_progress.history(goals, name, found.results.iloc[rows], origin)
    if name not in campaign.surrogates:
        why = "all alike" if len(rows) > 1 and len(set(labels)) == 1 else "too few"
        view.sentences.append(f"{name} has {_count(len(rows), 'label')}: {why} for a model yet.")
        return view
    surrogate, candidates = campaign.surrogates[name], campaign.x[found.candidates]
    now = score(surrogate, candidates)
    view.sentences += describe_score(name, surrogate, now, with_verdict=False).splitlines()
    _add_shares(view, surrogate, now)
    if view.classes:
        view.confusion = confusion(labels, surrogate.held_out)
        view.sentences += missed_classes(name, view.confusion)
    else:
        view.held_out = explain_slips.held_out(surrogate, origin)
        view.sentences += _slips_sentence(name, view.held_out)
    if in_full:
        view.errors = explain_progress.errors(surrogate, now, origin, candidates)
        _add_effects(view, surrogate, campaign.x[found.pending])
    return view


@neutral_torch()
def explain(campaign: "Campaign", *, in_full: bool = True) -> Explanation:
    """All that the page shows or, if not `in_full`, the part that a notebook shows."""
    found, goals = campaign.measurements, campaign.goals
    views = [
        _target_view(campaign, name, in_full=in_full)
        for name in progress.track(campaign.targets, "explaining")
    ]
    ties = caution_on_ties(campaign.domain) if campaign.surrogates else []
    for view in views:
        view.cautions += ties
    learned = [name for name in campaign.targets if name not in goals.targets]
    aims = [*([str(goals)] if goals else []), *([f"learn {listed(learned)}"] if learned else [])]
    title = ", ".join(aims)
    explanation = Explanation(
        title=title[0].upper() + title[1:] if title[0].isalpha() else title,
        sentences=[_standing(campaign)],
        columns=found.describe_columns(),
        molecules=list(found.molecules),
        targets=views,
    )
    if goals and len(found.measured):
        explanation.sentences += describe_progress(campaign).splitlines()
        explanation.best_rows = campaign.best()
        explanation.fronts = explain_progress.fronts(goals, found.results)
    return explanation


def write_explanation(
    campaign: "Campaign", path: str | PathLike[str], *, force: bool = False
) -> Path:
    """Write the campaign's page. It replaces an earlier one, and another file only by `force`."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise SettingError(f"The page must be a file that ends in .html, and {path} is not.")
    if path.exists() and not force and not is_our_page(path):
        raise SettingError(f"{path} is not a page that dal wrote. Move it, or choose another name.")
    files.write(path, page(explain(campaign)))
    return path


def as_html(campaign: "Campaign") -> str:
    """The opening sentences, the best rows and the inputs that matter, for a notebook's cell."""
    return notebook_view(explain(campaign, in_full=False))

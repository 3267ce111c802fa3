"""Where a campaign stands, in a few lines of text."""

from typing import TYPE_CHECKING

from dal.active.round import FEWEST_LABELS
from dal.campaign.best import describe_progress
from dal.surrogates.score import describe_score, score

if TYPE_CHECKING:
    from dal.campaign.campaign import Campaign


def listed(names: list[str]) -> str:
    return " and ".join(map(repr, names))


def counts(campaign: "Campaign") -> str:
    own = campaign.measurements
    text = f"{len(own.measured):,} rows are labelled, {len(own.pending):,} pending and "
    text += f"{len(own.failed):,} failed"
    return f"{text}." if campaign.space else f"{text}; {len(own.candidates):,} are candidates."


def _model_text(campaign: "Campaign", name: str) -> str:
    surrogate = campaign.surrogates.get(name)
    if surrogate is None:
        return f"{name}: no model yet. It needs {FEWEST_LABELS} labels that are not all equal."
    if surrogate.data.task == "classification":
        from dal.campaign.explain_classes import warn_of_missed_classes

        warn_of_missed_classes(name, surrogate)
    found = score(surrogate, campaign.learning.candidates)
    return describe_score(name, surrogate, found, with_verdict=not campaign.goals)


def describe(campaign: "Campaign") -> str:
    lines = [campaign.measurements.describe_columns(), counts(campaign)]
    lines += [_model_text(campaign, name) for name in campaign.targets]
    if campaign.goals:
        lines.append(describe_progress(campaign))
    return "\n".join(filter(None, lines))

"""How many rows to take in a round, and when to take no more. No test row is in sight here."""

from collections.abc import Sequence

import numpy as np

from dal.settings import ActiveSettings

LEAST_GAIN = 0.02  # a round that lowers the estimated error by less than this share is flat


def look_ahead(labelled: int) -> int:
    """The most that an automatic batch takes: it may double the labels."""
    return min(max(labelled, 16), 4096)


def goal_batch(labelled: int) -> int:
    """An automatic batch for goals. Small ones waste least, since each round steers the next."""
    return min(max(5, labelled // 10), 384)


def worth_taking(values: np.ndarray, falloff: float) -> int:
    """How many picks are worth `falloff` times the one a tenth of the way down.

    The very first values are no yardstick: a few odd rows dwarf all others.
    """
    least = -(-len(values) // 10)
    yardstick = np.sort(values)[-least]
    return max(least, int((values >= falloff * yardstick).sum())) if yardstick > 0 else least


def needs_estimates(rules: ActiveSettings) -> bool:
    return rules.target_error is not None or rules.patience is not None


def reason_to_stop(rules: ActiveSettings, labelled: int, estimates: Sequence[float]) -> str | None:
    """`estimates` are the cross-validated errors of the rounds so far."""
    if rules.max_labels is not None and labelled >= rules.max_labels:
        return "the label budget is spent"
    if rules.target_error is not None and estimates[-1] <= rules.target_error:
        return "the estimated error has reached its target"
    if rules.patience is not None and len(estimates) > rules.patience:
        before, since = estimates[: -rules.patience], estimates[-rules.patience :]
        if min(since) >= (1 - LEAST_GAIN) * min(before):
            return "the estimated error has stopped falling"
    return None

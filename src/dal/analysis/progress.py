"""A campaign batch by batch: its best result, its error, and its trade-offs.

Each source of measurements is a batch. Within one, rows count in the order of their lines.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from dal.analysis.importance import domain_sample
from dal.features.targets import fit_target
from dal.problem.goals import Goals
from dal.problem.pareto import pareto_front
from dal.report.explanation import Errors, Front, History
from dal.report.summary import ModelSummary
from dal.surrogates.protocol import Surrogate, can_learn_from

MOST_STAGES = 4  # earlier counts of labels at which the model is fitted again
QUICK_LABELS = 300  # up to here, a Gaussian process is cross-validated at each of them too
SCORED_ROWS = 2000
MOST_FRONTS = 6


def in_order(origin: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """These rows' positions by batch and line, and the count of rows after each batch."""
    sources = origin["source"].to_numpy()
    order = np.lexsort([origin["line"].to_numpy(), sources])
    return order, np.unique(sources, return_counts=True)[1].cumsum()


def bounds_of(goals: Goals, target: str) -> list[float]:
    ends = [end for own in goals.limits if own.target == target for end in (own.low, own.high)]
    return [end for end in ends if np.isfinite(end)]


def history(goals: Goals, target: str, results: pd.DataFrame, origin: pd.DataFrame) -> History:
    """`results` and `origin` have the rows in which the target is filled in."""
    order, batch_ends = in_order(origin)
    values = results[target].to_numpy(float)[order]
    feasible = goals.feasible(results)[order] if goals else np.ones(len(order), dtype=bool)
    objective = next((own for own in goals.objectives if own.target == target), None)
    if objective is None:
        return History(values, feasible, None, batch_ends)
    utility = np.where(feasible, objective.utility(values), -np.inf)
    record = np.maximum.accumulate(utility)
    leader = np.maximum.accumulate(np.where(utility == record, np.arange(len(values)), 0))
    best = np.where(np.isfinite(record), values[leader], np.nan)
    return History(values, feasible, best, batch_ends)


def _stages(labels: np.ndarray, batch_ends: np.ndarray, task: str) -> list[int]:
    """The ends of earlier batches or, in a lone batch, of its quarters. A model of classes needs
    to have seen them all."""
    ends = batch_ends[:-1] if len(batch_ends) > 1 else len(labels) * np.arange(1, 4) // 4
    usable = [
        int(end)
        for end in ends
        if can_learn_from(labels[:end])
        and (task == "regression" or set(labels[:end]) == set(labels))
    ]
    kept = np.linspace(0, len(usable) - 1, min(len(usable), MOST_STAGES)).round()
    return [usable[int(index)] for index in kept]


def errors(
    surrogate: Surrogate, now: ModelSummary, origin: pd.DataFrame, x: np.ndarray
) -> Errors | None:
    """The errors of the model as it was after earlier batches. `x` are the candidates."""
    data = surrogate.data
    order, batch_ends = in_order(origin)
    stages = _stages(data.labels[order], batch_ends, data.task)
    if not stages:
        return None
    x = x[:: -(-len(x) // SCORED_ROWS)] if len(x) else domain_sample(data.domain, SCORED_ROWS)
    target = fit_target(data.labels, data.task)
    expected, later = [], []
    for count, model in zip(stages, surrogate.refit([order[:end] for end in stages]), strict=True):
        rest = order[count:]
        losses = target.row_losses(model.predict(data.x[rest]), data.labels[rest])
        later.append(target.error(losses))
        is_quick = count <= QUICK_LABELS and not model.networks()
        expected.append(model.expected_error(x) if is_quick else np.nan)
    counts = np.array([*stages, len(data)])
    return Errors(counts, np.array([*expected, now.error]), np.array([*later, np.nan]), now.guess)


def fronts(goals: Goals, results: pd.DataFrame) -> list[Front]:
    """Each objective against each other result that a goal names, over the measured rows."""
    results = results.dropna(subset=goals.targets) if goals else results[:0]
    if results.empty:
        return []
    feasible = goals.feasible(results)
    best = np.zeros(len(results), dtype=bool)
    if goals.objectives:
        best[np.flatnonzero(feasible)[pareto_front(goals.utilities(results)[feasible])]] = True
    found = []
    for upright, level in list(combinations(goals.quantities, 2))[:MOST_FRONTS]:
        limits = bounds_of(goals, level), bounds_of(goals, upright)
        values = np.column_stack([goals.values(name, results) for name in (level, upright)])
        found.append(Front((level, upright), values, feasible, best, limits))
    return found

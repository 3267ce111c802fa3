"""What one repeat of a replay searches: the whole table, or one task of a family of campaigns."""

from dataclasses import dataclass

import numpy as np

from dal.errors import DataError, SettingError, hint
from dal.measurements.earlier import value_in
from dal.problem.given import Given
from dal.problem.problem import Problem
from dal.settings import ActiveSettings
from dal.surrogates.protocol import Domain


@dataclass(frozen=True)
class Task:
    """Each array holds positions in the table.

    Attributes:
        rows: Those that may be chosen.
        earlier: Those of other tasks that are known from the start.
        sources: For each of those, the row whose results it shows. That is itself, unless the
            earlier results are shuffled within their tasks, as a test of misleading data.
    """

    given: Given
    rows: np.ndarray
    earlier: np.ndarray
    sources: np.ndarray


def _given(problem: Problem, domain: Domain, random: np.random.Generator) -> Given:
    """The stated values, and those of a random task for the inputs that have none."""
    names, rows = domain.schema.names, domain.x
    for name in (*problem.given, *problem.shared):
        if name not in names and name != "none":
            raise SettingError(f"There is no input {name!r}. {hint(name, names)}")
    columns = [at for at, name in enumerate(names) if name in problem.given]
    for at in columns:
        if text := problem.given[names[at]]:
            rows = rows[rows[:, at] == value_in(domain.schema.columns[at], text)]
    if not len(rows):
        raise DataError(f"No row has the given values, {dict(problem.given)}.")
    values = random.choice(np.unique(rows[:, columns], axis=0)) if columns else np.zeros(0)
    ordered = tuple(domain.schema.columns[at].ordered for at in columns)
    return Given(tuple(columns), tuple(values.tolist()), ordered)


def draw_task(problem: Problem, domain: Domain, rules: ActiveSettings, seed: int) -> Task:
    random = np.random.default_rng(seed)
    given = _given(problem, domain, random)
    is_allowed = given.is_current(domain.x)
    others, earlier = np.flatnonzero(~is_allowed), [np.zeros(0, dtype=np.int64)]
    if len(others):
        tasks = np.unique(domain.x[others][:, given.columns], axis=0, return_inverse=True)[1]
        for task in random.permutation(tasks.max() + 1)[: rules.earlier_campaigns]:
            earlier.append(random.permutation(others[tasks == task])[: rules.earlier_rows])
    sources = list(map(random.permutation, earlier)) if rules.earlier_shuffled else earlier
    if limits := problem.known_limits:
        is_allowed &= limits.feasible(domain.known(limits.inputs, domain.x))
    return Task(given, np.flatnonzero(is_allowed), np.concatenate(earlier), np.concatenate(sources))

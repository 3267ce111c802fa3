"""A search space under a problem's given values and known limits."""

import numpy as np

from dal.errors import SettingError, hint
from dal.features.smiles import canonical_smiles
from dal.problem.goals import Goals
from dal.problem.problem import Problem
from dal.problem.space import SearchSpace
from dal.problem.space_inputs import Input, Levels, Word, read_input
from dal.tables.levels import loose_key


def as_stated(space: SearchSpace, problem: Problem) -> SearchSpace:
    """A given input that the space lacks is added to it, with its one value."""
    values = {name: value for name, value in problem.given.items() if value}
    added = {name: [Word(value)] for name, value in values.items() if name not in space.names}
    if added or problem.known_limits:
        space = space.extended(added, _as_constraints(problem.known_limits))
    for name, value in values.items():
        column = space.names.index(name)
        space = space.narrowed(column, [_as_point(space.inputs[column], value)])
        if space.is_empty:
            raise SettingError(f"No row of the space keeps its constraints with {name} = {value}.")
    return space


def at_true_fidelity(space: SearchSpace, problem: Problem) -> SearchSpace:
    for name, value in problem.fidelity.items():
        column = space.names.index(name)
        space = space.narrowed(column, [_as_point(space.inputs[column], value)])
    return space


def _as_constraints(known: Goals) -> list[str]:
    texts = []
    for limit in known.limits:
        term = f"({limit.target})" if limit.target in known.formulas else f"`{limit.target}`"
        for sign, end, is_open in (
            (">", limit.low, limit.open_low),
            ("<", limit.high, limit.open_high),
        ):
            texts += [f"{term} {sign}{'=' * (not is_open)} {end!r}"] * bool(np.isfinite(end))
    return texts


def _as_point(own: Input, text: str) -> float:
    if isinstance(own, Levels):
        key = canonical_smiles(text) if own.molecules else loose_key(text)
        keys = list(own.texts if own.molecules else map(loose_key, own.texts))
        if key not in keys:
            raise SettingError(f"The space has no {own.name} {text!r}. {hint(text, own.texts)}")
        return own.texts.index(text) if text in own.texts else keys.index(key)
    value = read_input(own.name, [Word(text)])
    if isinstance(value, Levels) or not own.low <= value.low <= own.high:
        raise SettingError(
            f"The value {own.name}={text} lies outside the space, which has {own.low:g} to "
            f"{own.high:g}. Change one of them."
        )
    return value.low

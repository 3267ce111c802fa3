"""Columns that are results, like the target, and so would leak it into the inputs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from dal.tables.sheet import fold

_REPLICATE = re.compile(r"(?i)(.*[\W_])?(rep|replicate|repeat)[\W_]*\d+(\W.*)?")
_STATISTIC = r"r?sd|std|stdev|sem|se|cv|err(or)?|dev(iation)?|var(iance)?"
_SPREAD = re.compile(rf"(?i)(.*[\W_])?({_STATISTIC})")
_TIMESTAMP = re.compile(r"(?i).*(measur|record|logged|finish|complet|stamp).*|.*[\W_]at")
_RESULT = re.compile(
    r"(?i)(.*[\W_])?(yield|purity|conversion|selectivity|ee|result|score|loss|measured|observed"
    r"|observations?|reading|operator|analyst|initials|by|date|day|file)([\W_].*)?"
)
_SETTING = re.compile(
    r"(?i)(.*[\W_])?(temp(erature)?|heat|pressure|dose|loading|conc(entration)?|speed|rpm|stir"
    r"|hours|equiv|ratio|solvent|catalyst|ligand|base)([\W_].*)?"
)
_QUALIFIER = re.compile(rf"mean|avg|average|median|min|max|raw|log|pct|percent|m?g|{_STATISTIC}")
_SAMPLED_ROWS = 1000
_MOST_REPLICATES = 24


def only_where_measured(filled: np.ndarray, measured: np.ndarray, waiting: np.ndarray) -> bool:
    """Whether a column with these `filled` cells is filled in when a row is measured."""
    if not (measured.any() and waiting.any()):
        return False
    after, before = filled[measured].mean(), filled[waiting].mean()
    if before == 0:
        return bool(after == 1 or waiting.sum() >= 3)
    # A few runs may have given this result and not the target.
    return bool(
        after >= 0.8 and before <= 0.2 and filled[waiting].sum() <= filled[measured].sum() / 4
    )


def after_a_target(order: Sequence[str], inputs: Sequence[str], targets: Sequence[str]) -> set[str]:
    """The columns that a target parts from most of the inputs, which is where results stand."""
    places = {name: place for place, name in enumerate(order)}
    middle = sorted(places[name] for name in inputs)[(len(inputs) - 1) // 2] if inputs else -1
    return {
        name
        for name, place in places.items()
        if any(min(middle, place) < places[own] < max(middle, place) for own in targets)
    }


def seems_a_result(column: pd.Series, targets: Sequence[str], *, after_target: bool) -> bool:
    """For a column that only measured rows have: by its name, or else by where it stands."""
    name = str(column.name)
    named = any(form.fullmatch(name) for form in (_RESULT, _REPLICATE, _SPREAD, _TIMESTAMP))
    if named or column.dtype.kind == "M" or any(_is_named_after(name, own) for own in targets):
        return True
    return after_target and not _SETTING.fullmatch(name)


def _is_named_after(name: str, target: str) -> bool:
    """As "yield 2" and "yield_sd" are after "yield (%)" or "mean yield". "Initial yield" is not."""
    own, stem = (
        {word for word in re.findall(r"[^\W\d_]+", fold(text)) if not _QUALIFIER.fullmatch(word)}
        for text in (name, target)
    )
    return bool(stem) and stem == own


def leaks(frame: pd.DataFrame, targets: Mapping[str, pd.Series]) -> dict[str, str]:
    """In a table with no candidates: each column that gives a target away, with the reason."""
    numbers, found = frame.head(_SAMPLED_ROWS).select_dtypes(float), dict[str, str]()
    for target, column in targets.items():
        if column.dtype != float:
            continue
        labels = pd.Series(column.to_numpy()[: len(numbers)], numbers.index)
        with np.errstate(all="ignore"):
            close = numbers.loc[:, numbers.apply(_follows, labels=labels).to_numpy(bool)]
        copies = [name for name in numbers if _REPLICATE.fullmatch(name)]
        copies += [*_averaged(close, labels), *(n for n in close if _is_named_after(n, target))]
        found |= dict.fromkeys(copies, f"it is a reading of {target!r}")
        for name in filter(_SPREAD.fullmatch, numbers):
            if copies or _is_named_after(name, target):
                found[name] = f"it is the spread of {target!r}"
    times = filter(_TIMESTAMP.fullmatch, frame.select_dtypes(["datetime", "timedelta"]))
    return found | dict.fromkeys(times, "it says when a row was measured")


def _follows(column: pd.Series, labels: pd.Series) -> bool:
    return column.corr(labels, min_periods=4) > 0.8


def _averaged(columns: pd.DataFrame, labels: pd.Series) -> Iterator[str]:
    """The neighbouring columns whose mean or median the labels are, but for rounding."""
    for start, stop in combinations(range(min(columns.shape[1], _MOST_REPLICATES) + 1), 2):
        gaps = columns.iloc[:, start:stop].sub(labels, axis=0)
        error = min(gaps.mean(axis=1).abs().mean(), gaps.median(axis=1).abs().mean())
        spreads = gaps.abs().mean()
        if error < 0.2 * spreads.min() and spreads.max() < 4 * spreads.min():
            yield from gaps.columns

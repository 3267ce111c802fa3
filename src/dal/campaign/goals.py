"""Goals as users write them. A limit is parsed as text, and never executed."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dal.active.objectives import Goals, Limit, Objective
from dal.errors import SettingError

Names = str | Iterable[str] | None

MAX_OBJECTIVES = 8

# A comparison that has an even number of backticks after it, and so is no part of a name.
_COMPARISON = re.compile(r"(<=|>=|=<|=>|==|!=|≤|≥|<|>)(?=(?:[^`]*`[^`]*`)*[^`]*$)")
_SPELLINGS = {"≤": "<=", "=<": "<=", "≥": ">=", "=>": ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_LONGEST_LIMIT = 1000


def parse_goals(
    maximize: Names = None,
    minimize: Names = None,
    match: Mapping[str, float] | Names = None,
    require: Names = None,
) -> Goals:
    """The goals of these flags or keywords. Each takes one item or a list.

    `match` takes `{"pH": 7}` or `"pH=7"`. `require` takes `"purity >= 95"` or `"6 < pH < 8"`.
    """
    objectives = [
        *(Objective(name, "maximize") for name in as_texts(maximize, "maximize")),
        *(Objective(name, "minimize") for name in as_texts(minimize, "minimize")),
        *_matches(match),
    ]
    by_target: dict[str, Objective] = {}
    for objective in objectives:
        earlier = by_target.setdefault(objective.target, objective)
        if earlier != objective:
            raise SettingError(
                f"Column {objective.target!r} has two goals, {earlier} and {objective}. Keep one."
            )
    if len(by_target) > MAX_OBJECTIVES:
        raise SettingError(
            f"There are {len(by_target)} goals, and the limit is {MAX_OBJECTIVES}: with more, "
            "nearly every row is a best trade-off. Turn some into limits, with --require."
        )
    limits: dict[str, Limit] = {}
    for text in as_texts(require, "require"):
        for bound in _bounds(text):
            limits[bound.target] = _intersect(limits.get(bound.target, bound), bound)
    for objective in by_target.values():
        _check_match(objective, limits.get(objective.target))
    return Goals(tuple(by_target.values()), tuple(limits.values()))


def as_texts(items: Any, keyword: str) -> list[str]:
    if items is None:
        return []
    if isinstance(items, str) or not isinstance(items, Iterable):
        items = [items]
    texts = list(items)
    named = all(isinstance(text, str | int | float | np.number) for text in texts)
    if isinstance(items, Mapping) or not named or any(isinstance(text, bool) for text in texts):
        example = {"require": "purity >= 95", "match": "pH=7"}.get(keyword, "yield")
        raise SettingError(f"{keyword} takes text such as {example!r}, or a list of such texts.")
    if not all(str(text).strip() for text in texts):
        raise SettingError(f"--{keyword} was given an empty text. Name a column.")
    return [str(text) for text in texts]


def _number(text: Any) -> float | None:
    try:
        number = float(text.replace("\N{MINUS SIGN}", "-") if isinstance(text, str) else text)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def _not_a_number(text: Any, goal: str) -> SettingError:
    return SettingError(
        f"In {goal}, {text!r} is not a number. Write one as in 95 or 0.5: with a decimal point, "
        "and with no unit or % sign."
    )


def _name(text: str) -> str:
    text = text.strip()
    quoted = len(text) > 2 and text[0] == text[-1] and text[0] in "`'\""
    return text[1:-1] if quoted else text


def _matches(match: Mapping[str, float] | Names) -> list[Objective]:
    pairs: list[tuple[str, Any]] = []
    if isinstance(match, Mapping):
        pairs = [(str(name), value) for name, value in match.items()]
    else:
        for text in as_texts(match, "match"):
            name, _, value = text.rpartition("=")
            name = _name(name.removesuffix("="))
            if not name:
                raise SettingError(f"--match takes COLUMN=VALUE, such as pH=7, not {text!r}.")
            if name[-1] in "<>":
                raise SettingError(f"{text!r} is a limit. Give it to --require, not to --match.")
            pairs.append((name, value.strip()))
    objectives = []
    for name, value in pairs:
        number = _number(value)
        if number is None:
            raise _not_a_number(value, f"the goal to match {name!r}")
        objectives.append(Objective(name, "match", number))
    return objectives


def _bounds(text: str) -> list[Limit]:
    """The one or two one-sided limits that the text states."""
    if len(text) > _LONGEST_LIMIT:
        raise SettingError(f"A limit has at most {_LONGEST_LIMIT:,} characters. Shorten it.")
    parts = [part.strip() for part in _COMPARISON.split(text)]
    terms = parts[::2]
    signs = [_SPELLINGS.get(sign, sign) for sign in parts[1::2]]
    if "==" in signs or (not signs and "=" in text):
        raise SettingError(
            f"The limit {text!r} asks for an exact value. Give a range, such as '6.9 <= pH <= 7.1'"
            ", or come as near as possible with --match."
        )
    if all(terms) and "!=" not in signs:
        numbers = [_number(term) for term in terms]
        if len(terms) == 2 and numbers[1] is not None:
            return [_bound(terms[0], signs[0], numbers[1])]
        if len(terms) == 2 and numbers[0] is not None:
            return [_bound(terms[1], _MIRRORED[signs[0]], numbers[0])]
        if len(terms) == 2 and re.match(r"[-+.]?\d", terms[1]):
            raise _not_a_number(terms[1], f"the limit {text!r}")
        if len(terms) == 3 and numbers[0] is not None and numbers[2] is not None:
            return [
                _bound(terms[1], _MIRRORED[signs[0]], numbers[0]),
                _bound(terms[1], signs[1], numbers[2]),
            ]
    raise SettingError(
        f"Cannot read the limit {text!r}. Compare one column with a number, as in 'purity >= 95' "
        "or '6 <= pH <= 8', and repeat --require for more limits. In a shell, put the limit in "
        "quotes. Put a name that holds < or > in `backticks`."
    )


def _bound(name: str, sign: str, number: float) -> Limit:
    if sign.startswith(">"):
        return Limit(_name(name), low=number, open_low=sign == ">")
    return Limit(_name(name), high=number, open_high=sign == "<")


def _intersect(first: Limit, second: Limit) -> Limit:
    low, open_low = max((first.low, first.open_low), (second.low, second.open_low))
    high, closed = min((first.high, not first.open_high), (second.high, not second.open_high))
    if low > high:
        raise SettingError(f"No result can keep both {first} and {second}. Mend one of them.")
    if low == high:
        raise SettingError(
            f"The limits {first} and {second} leave no range. Widen them, or use --match."
        )
    return replace(first, low=low, high=high, open_low=open_low, open_high=not closed)


def _check_match(objective: Objective, limit: Limit | None) -> None:
    if objective.kind == "match" and limit and not limit.low <= objective.value <= limit.high:
        raise SettingError(f"The goal to {objective} breaks the limit {limit}. Mend one of them.")

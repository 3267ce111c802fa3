"""From the texts of goals, limits and bounds to `Goals`. Nothing is executed."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from dal.errors import SettingError
from dal.problem.curves import is_calibration
from dal.problem.goals import ClassTest, Goals, Limit, Objective
from dal.problem.parser import MAX_CHARACTERS, split_comparison
from dal.settings import DatasetSettings

MAX_OBJECTIVES = 8

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_CLASS = re.compile(r"""'[^']*'|"[^"]*"|[^\s,][^,]*""")
_CLASS_TEST = re.compile(
    r"\s*(?P<column>`[^`]+`|[^<>=!`]+?)"
    r"""(\s*(?P<sign>==?|!=)\s*(?P<one>'[^']+'|"[^"]+"|[^\W\d][^<>=!]*?)"""
    r"|\s+(?P<not>not\s+)?in\s*\[(?P<many>.*)])\s*"
)


def parse_goals(stated: DatasetSettings) -> Goals:
    """The objectives and limits, each on the text that names its column or formula."""
    objectives = [
        *(Objective(column_name(text), "maximize") for text in stated.maximize),
        *(Objective(column_name(text), "minimize") for text in stated.minimize),
        *(_match(text) for text in stated.match if not is_calibration(*text.partition("=")[::2])),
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
    tests = {text: test for text in [*by_target, *stated.require] if (test := _class_test(text))}
    limits: dict[str, Limit] = {}
    for text in stated.require:
        for bound in [Limit(text, low=0.5, is_test=True)] if text in tests else _one_sided(text):
            limits[bound.target] = _intersect(limits.get(bound.target, bound), bound)
    if len(objectives) == 1 and objectives[0].kind == "maximize" and objectives[0].target in tests:
        text = by_target.popitem()[0]  # one row of a class is as good as another
        limits[text] = Limit(text, low=0.5, is_test=True)
    for objective in by_target.values():
        _check_match(objective, limits.get(objective.target))
    return Goals(tuple(by_target.values()), tuple(limits.values()), tests=tests)


def _class_test(text: str) -> ClassTest | None:
    """As in "phase == 'crystal'" or "phase not in [oil, gel]". A number needs its quotes."""
    if len(text) > MAX_CHARACTERS or not (found := _CLASS_TEST.fullmatch(text)):
        return None
    words = _CLASS.findall(found["many"]) if found["many"] else [found["one"]]
    if not words or (found["one"] and _number(found["one"]) is not None):
        return None
    negated = found["sign"] == "!=" or bool(found["not"])
    return ClassTest(column_name(found["column"]), tuple(map(column_name, words)), negated)


def parse_bounds(texts: Sequence[str]) -> dict[str, tuple[float, float]]:
    """The lowest and highest value of each result, from texts such as "yield=0:100"."""
    bounds = {}
    for text in texts:
        name, _, ends = text.rpartition("=")
        if not name or ends.count(":") != 1:
            raise SettingError(
                f"--bounds takes RESULT=LOW:HIGH, such as yield=0:100 or titre=0:, not {text!r}."
            )
        low, high = (
            _required_number(end, f"the bounds {text!r}") if end.strip() else open_end
            for end, open_end in zip(ends.split(":"), (-math.inf, math.inf), strict=True)
        )
        if low >= high:
            raise SettingError(f"In the bounds {text!r}, the lower end must come first.")
        bounds[column_name(name)] = low, high
    return bounds


def _number(text: str) -> float | None:
    try:
        number = float(text.replace("\N{MINUS SIGN}", "-").strip().removesuffix("%"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _required_number(text: str, where: str) -> float:
    if (number := _number(text)) is None:
        raise SettingError(
            f"In {where}, {text!r} is not a number. Write one as in 95 or 0.5: with a decimal "
            "point, and with no unit."
        )
    return number


def column_name(text: str) -> str:
    """The text without the quotes or backticks around the whole of it."""
    text = text.strip()
    if not text:
        raise SettingError("A goal or target was given an empty text. Name a column.")
    quoted = len(text) > 2 and text[0] == text[-1] and text[0] in "`'\""
    return text[1:-1] if quoted and text[0] not in text[1:-1] else text


def _match(text: str) -> Objective:
    name, _, value = text.rpartition("=")
    name = name.removesuffix("=").strip()
    if not name:
        raise SettingError(f"--match takes COLUMN=VALUE, such as pH=7, not {text!r}.")
    if name[-1] in "<>":
        raise SettingError(f"{text!r} is a limit. Give it to --require, not to --match.")
    name = column_name(name)
    return Objective(name, "match", _required_number(value.strip(), f"the goal to match {name!r}"))


def _one_sided(text: str) -> list[Limit]:
    """The one or two one-sided limits that the text states."""
    if len(text) > MAX_CHARACTERS:
        raise SettingError(f"A limit has at most {MAX_CHARACTERS:,} characters. Shorten it.")
    terms, signs = split_comparison(text)
    if "==" in signs:
        raise SettingError(
            f"The limit {text!r} asks for an exact value. Give a range, such as '6.9 <= pH <= 7.1'"
            ", come as near as possible with --match, or put quotes around a class."
        )
    if all(terms) and "!=" not in signs:
        numbers = [_number(term) for term in terms]
        if len(terms) == 2 and numbers[1] is not None:
            return [_bound(terms[0], signs[0], numbers[1])]
        if len(terms) == 2 and numbers[0] is not None:
            return [_bound(terms[1], _MIRRORED[signs[0]], numbers[0])]
        if len(terms) == 2 and re.match(r"[-+.]?\d", terms[1]):
            _required_number(terms[1], f"the limit {text!r}")
        if len(terms) == 3 and numbers[0] is not None and numbers[2] is not None:
            return [
                _bound(terms[1], _MIRRORED[signs[0]], numbers[0]),
                _bound(terms[1], signs[1], numbers[2]),
            ]
    raise SettingError(
        f"Cannot read the limit {text!r}. Compare a column or a formula with a number, as in "
        "'purity >= 95' or '6 <= pH <= 8', and repeat --require for more limits. In a shell, "
        "put the limit in quotes. Put a name that holds < or > in `backticks`."
    )


def _bound(name: str, sign: str, number: float) -> Limit:
    if sign.startswith(">"):
        return Limit(column_name(name), low=number, open_low=sign == ">")
    return Limit(column_name(name), high=number, open_high=sign == "<")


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

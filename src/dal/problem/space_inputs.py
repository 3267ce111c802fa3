"""The kinds of input of a search space, and how a user's description becomes one.

A point of a space holds a number for each input: its value, or the position of its level.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from dal.errors import SettingError, hint
from dal.features.categories import MAX_CATEGORIES, name_of
from dal.features.smiles import canonical_smiles

MAX_MOLECULES = 10_000
LARGEST = 1e30
_NUMBER = re.compile(r"[-+]?(\d+(_\d{3})*\.?\d*|\.\d+)([eE][-+]?\d+)?")
_CODE = re.compile(r"0\d|.*_|\d{16}")  # such as 007: a number would not keep its spelling
_KEYS = ("min", "max", "step", "log", "periodic", "values", "smiles", "only_if")
_SYNONYMS = {
    "low": "min",
    "lower": "min",
    "from": "min",
    "high": "max",
    "upper": "max",
    "to": "max",
}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Word(str):
    """Text from a space file. Unless it is quoted, it may stand for a number."""

    place = ""
    quoted = False


def mistake(where: Any, message: str) -> SettingError:
    """With the file and the line, if `where` is a word of a file."""
    return SettingError(f"{where.place}: {message}" if isinstance(where, Word) else message)


def tidy(values: np.ndarray, digits: int = 15) -> np.ndarray:
    """Rounded to significant digits, so that 0.1 + 0.2 is written 0.3."""
    places = digits - 1 - np.floor(np.log10(np.abs(values).clip(1e-100)))
    up, down = 10 ** places.clip(0), 10 ** (-places).clip(0)
    return np.rint(values * up / down) * down / up + 0.0


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`: all of them, or with a `step`, low + k * step.

    With a `period`, the range ends where it begins.
    """

    name: str
    low: float
    high: float
    step: float = 0.0
    log: bool = False
    period: float = 0.0

    @property
    def size(self) -> float:
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf

    @property
    def whole(self) -> bool:
        return self.step > 0 and _are_whole(self.low, self.step, self.high)

    @property
    def _shift(self) -> float:
        """Is added before a logarithm, lest a coarse first step take most of the range."""
        return max(0.0, self.step - self.low)

    def _scaled(self, values: Any) -> Any:
        return np.log(values + self._shift) if self.log else values

    def _ends(self) -> tuple[float, float]:
        """Half a step wider, so that the end values are as likely as the others."""
        return self._scaled(self.low - self.step / 2), self._scaled(self.high + self.step / 2)

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The values at these shares of the range. Those beyond it give its ends, or go round."""
        start, end = self._ends()
        values = start + (shares % 1 if self.period else shares.clip(0, 1)) * (end - start)
        return (np.exp(values) - self._shift if self.log else values).clip(self.low, self.high)

    def shares(self, values: np.ndarray) -> np.ndarray:
        start, end = self._ends()
        return (self._scaled(values.clip(self.low, self.high)) - start) / (end - start)

    def spacing(self, digits: int, near: Any) -> Any:
        """The distance between two rounded values. On a log range it grows with `near`."""
        length = np.minimum(near, self.high - self.low) if self.log else self.high - self.low
        return self.step or 10.0 ** (np.floor(np.log10(length) + 1e-9) + 1 - digits)

    def rounded(self, values: np.ndarray, digits: int) -> np.ndarray:
        """To the step, or else to `digits` digits of the range's length."""
        values = values.clip(self.low, self.high)
        if self.step:
            steps = np.rint((values - self.low) / self.step)
            places = max(_places(self.low), _places(self.step))
            values = np.round(self.low + steps * self.step, places)
        else:
            spacing = self.spacing(digits, values)
            ends = (values == self.low) | (values == self.high)
            values = np.where(ends, values, np.rint(values / spacing) * spacing)
        values = tidy(values).clip(self.low, self.high)
        return np.where(values == self.low + self.period, self.low, values)

    def every(self) -> np.ndarray:
        return self.rounded(self.low + np.arange(self.size) * self.step, 0)


@dataclass(frozen=True)
class Choice:
    """A list of numbers, in rising order. A fixed number is a list of one."""

    name: str
    values: tuple[float, ...]

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def low(self) -> float:
        return self.values[0]

    @property
    def high(self) -> float:
        return self.values[-1]

    @property
    def whole(self) -> bool:
        return not isinstance(self, Levels) and _are_whole(*self.values)

    def every(self) -> np.ndarray:
        return np.array(self.values, dtype=float)

    def _nearest(self, values: np.ndarray) -> np.ndarray:
        every = self.every()
        return np.searchsorted((every[1:] + every[:-1]) / 2, values)

    def at(self, shares: np.ndarray) -> np.ndarray:
        return self.every()[(shares * self.size).astype(int).clip(0, self.size - 1)]

    def shares(self, values: np.ndarray) -> np.ndarray:
        return (self._nearest(values) + 0.5) / self.size

    def spacing(self, digits: int, near: Any) -> float:
        return float(min(np.diff(self.values), default=1.0))

    def rounded(self, values: np.ndarray, digits: int) -> np.ndarray:
        return self.every()[self._nearest(values)]


@dataclass(frozen=True)
class Levels(Choice):
    """A list of texts, whose `values` are their positions.

    `given` has them as the user gave them, and `texts` as a model knows them: SMILES are canonical.
    """

    texts: tuple[str, ...]
    given: tuple[Any, ...]
    molecules: bool = False


Input = Range | Choice


def _are_whole(*numbers: float) -> bool:
    return all(number % 1 == 0 and abs(number) < 1e15 for number in numbers)


def _places(number: float) -> int:
    return max(0, -int(Decimal(repr(number)).as_tuple().exponent))


def _as_number(value: Any) -> float | None:
    if isinstance(value, str):
        value = value.strip().replace("\N{MINUS SIGN}", "-")
        return float(value) if _NUMBER.fullmatch(value) else None
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        return float(str(value)) if isinstance(value, np.floating) else float(value)
    return None


def _number(name: str, key: str, value: Any) -> float:
    number = _as_number(value)
    if number is None or not (number == 0 or 1 / LARGEST <= abs(number) <= LARGEST):
        raise mistake(
            value if isinstance(value, Word) else name,
            f"The {key} of {name!r} is {_shown(value)}. Give a number such as 20, 0.5 or 1e-5, "
            f"with no unit, and of a size between {1 / LARGEST:g} and {LARGEST:g}.",
        )
    return number


def _shown(value: Any) -> str:
    return "a list or a mapping" if isinstance(value, list | dict) else repr(value)


def read_input(name: str, description: Any) -> Input:
    """`description` is a mapping of `_KEYS`, a list, or one fixed value."""
    pair = isinstance(description, tuple) and len(description) == 2
    if pair and all(map(_is_number, description)):
        raise SettingError(
            f"Input {name!r} is the pair {description}. Write a range as "
            "{'min': 0, 'max': 1}, and two values as a list: [0, 1]."
        )
    if not isinstance(description, Mapping):
        return _list(name, description)
    for key in description:
        if key not in _KEYS:
            raise mistake(key, f"Input {name!r} has the unknown key {key!r}. {_cure(str(key))}")
    keys = {key: value for key, value in description.items() if key != "only_if"}
    if not (kind := next((key for key in ("smiles", "values") if key in keys), None)):
        return _range(name, keys)
    if len(keys) > 1:
        raise mistake(name, f"Input {name!r} has `{kind}`, which takes no range. Remove that.")
    return _list(name, keys[kind], molecules=kind == "smiles")


def _cure(key: str) -> str:
    if ":" in key:
        return "Put a space after the colon."
    if key.isdigit():
        return "Write numbers with a decimal point, and with no comma."
    if key in ("type", "int", "integer", "levels", "choices"):
        return "Whole numbers are a range with `step: 1`, and levels are a list: [a, b]."
    return hint(_SYNONYMS.get(key.lower(), key.lower()), _KEYS)


def _truth(name: str, key: str, value: Any) -> bool:
    if (truth := _TRUTHS.get(str(value).lower())) is None:
        raise mistake(name, f"The key {key} of {name!r} takes true or false.")
    return truth


def _range(name: str, keys: Mapping[str, Any]) -> Input:
    if missing := [key for key in ("min", "max") if key not in keys]:
        raise mistake(name, f"Input {name!r} lacks {missing[0]}. Write {{min: 20, max: 90}}.")
    low, high = (_number(name, key, keys[key]) for key in ("min", "max"))
    step = _number(name, "step", keys["step"]) if "step" in keys else None
    log, periodic = (_truth(name, key, keys.get(key, False)) for key in ("log", "periodic"))
    period = (high - low) * periodic
    if log and periodic:
        raise mistake(name, f"Input {name!r} cannot be both log and periodic. Keep one.")
    if low > high:
        raise mistake(name, f"Input {name!r} has a min of {low:g} above its max. Swap them.")
    if log and low <= 0:
        raise mistake(name, f"Input {name!r} is a log range, so give it a min above 0.")
    if low == high:
        return Choice(name, (low,))
    finest = 1e-13 * max(abs(low), abs(high))
    if high - low < 1e4 * finest and step is None:
        raise mistake(name, f"The range of {name!r} is too narrow to compute with. Shift it to 0.")
    if step is None:
        return Range(name, low, high, log=log, period=period)
    if not finest < step <= (high - low) * (1 + 1e-9):
        raise mistake(
            name, f"The step of {name!r} must lie between {finest:.0g} and {high - low:g}. Mend it."
        )
    start, stride = Decimal(repr(low)), Decimal(repr(step))
    steps = int((Decimal(repr(high)) - start) / stride + Decimal("1e-9"))
    if periodic and steps > 1 and math.isclose(steps * step, period):  # the last is the first again
        steps -= 1
    return Range(name, low, min(high, float(start + steps * stride)), step, log, period)


def _is_number(level: Any) -> bool:
    if isinstance(level, str) and (not isinstance(level, Word) or level.quoted):
        return False
    return _as_number(level) is not None and not (isinstance(level, str) and _CODE.match(level))


def _list(name: str, description: Any, *, molecules: bool = False) -> Choice:
    fixed = isinstance(description, str) or not isinstance(description, Iterable)
    if fixed and isinstance(description, Word) and not description.quoted:
        _check_fixed(name, description)
    most = MAX_MOLECULES if molecules else MAX_CATEGORIES
    levels = [description] if fixed else list(islice(description, most + 1))
    if isinstance(description, set | frozenset):
        levels.sort(key=str)
    if not 0 < len(levels) <= most:
        raise mistake(
            name,
            f"Input {name!r} needs from 1 to {most:,} values. For more, give a range with a step, "
            "or a table of candidates.",
        )
    for level in levels:
        if not isinstance(level, str | Real | Decimal | np.bool_) or not str(level).strip():
            raise mistake(
                name,
                f"Input {name!r} has an empty or nested value. Give a range such as {{min: 20, "
                "max: 90}, a list such as [a, b], or one value. Quote a value that has brackets.",
            )
    if all(map(_is_number, levels)) and not molecules:
        numbers = [_number(name, "value", level) for level in levels]
        _check_distinct(name, levels, numbers)
        return Choice(name, tuple(sorted(numbers)))
    texts = [_canonical(name, own) if molecules else name_of(own).strip() for own in levels]
    _check_distinct(name, levels, texts)
    given = tuple(str(level) if isinstance(level, str) else level for level in levels)
    return Levels(name, tuple(range(len(texts))), tuple(texts), given, molecules)


def _check_fixed(name: str, word: Word) -> None:
    """A range or a list that lacks its brackets would silently be one fixed text."""
    if re.search(r",\s|\d[,;]\d|\d\s*(-|\N{EN DASH}|\.\.+|to|:)\s*-?\d|^min\b|^\(.*,", word):
        raise mistake(
            word,
            f"Input {name!r} would be fixed at the text {word!r}. Write a range as "
            "{min: 20, max: 90} and a list as [a, b], or put a fixed text in quotes.",
        )


def _canonical(name: str, level: Any) -> str:
    if smiles := canonical_smiles(str(level).strip()):
        return smiles
    raise mistake(level, f"Input {name!r} lists {level!r}, which is no SMILES. Mend it.")


def _check_distinct(name: str, levels: list[Any], keys: list[Any]) -> None:
    seen = set()
    for level, key in zip(levels, keys, strict=True):
        if key in seen:
            raise mistake(level, f"Input {name!r} lists {level!r} twice. Keep one.")
        seen.add(key)

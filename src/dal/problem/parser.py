"""The one parser of constraints, limits and formulas, by recursive descent. Nothing is executed.

rule       = "if" either "then" either | either
either     = both {"or" both}
both       = negation {"and" negation}
negation   = "not" negation | comparison
comparison = sum {("<" | "<=" | "==" | "!=" | ">=" | ">") sum} | sum ["not"] "in" list
sum        = product {("+" | "-") product}
product    = signed {("*" | "/") signed}
signed     = ("+" | "-") signed | atom ["**" signed]
atom       = number | name | text | "(" rule ")" | function list
function   = "abs" | "log" | "exp" | "sqrt" | "min" | "max" | "count"
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dal.errors import SettingError, hint
from dal.features.categories import name_of
from dal.problem.conditions import (
    Among,
    AtLeast,
    Condition,
    Linear,
    Nonlinear,
    all_of,
    any_of,
)
from dal.problem.space_inputs import Input, Levels, Range, mistake

MAX_CHARACTERS = 2000
MAX_NESTING = 20
MAX_WORK = 1000  # comparisons evaluated for one point

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))|(?P<word>\w+)
    |`(?P<name>[^`]*)`|["“”](?P<text>[^"“”]*)["“”]|['\u2018](?P<single>[^'\u2019]*)['\u2019]
    |(?P<sign>\*\*|[<>=!]=|=[<>]|&&|\|\||\S))""",
    re.VERBOSE,
)
_SPELLINGS = {
    **{
        "=": "==",
        "≤": "<=",
        "=<": "<=",
        "≥": ">=",
        "=>": ">=",
        "≠": "!=",
        "^": "**",
        "&&": "and",
        "||": "or",
    },
    **{"\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*"},
}
_KEYWORDS = ("and", "or", "not", "in", "if", "then")
_UNARY = {"abs": np.abs, "log": np.log, "exp": np.exp, "sqrt": np.sqrt}
_FUNCTIONS = (*_UNARY, "min", "max", "count")
_COMPARISONS = ("<", "<=", "==", "!=", ">=", ">")
_OPERATIONS: dict[str, Any] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power},
    **{"min": np.minimum, "max": np.maximum},
}


class _Token(NamedTuple):
    """`kind` is number, word, name (in backticks), text (in quotes), sign or end."""

    kind: str
    text: str


@dataclass(frozen=True)
class _Affine:
    """weights . point + constant"""

    weights: np.ndarray
    constant: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ self.weights + self.constant

    def times(self, factor: float) -> "_Affine":
        return _Affine(self.weights * factor, self.constant * factor)


@dataclass(frozen=True)
class _Tally:
    """How many of some conditions hold, as in (a > 0) + (b > 0)."""

    parts: tuple[Condition, ...]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.sum([part.holds(points) for part in self.parts], axis=0, dtype=float)


_Number = Callable[[np.ndarray], np.ndarray]
_Term = _Token | _Number | Condition  # a token's meaning depends on what it is compared with


def _constant(number: _Number) -> float | None:
    return number.constant if isinstance(number, _Affine) and not number.weights.any() else None


def _combined(left: _Number, sign: str, right: _Number) -> _Number:
    """It stays affine where it can, since only linear conditions can be solved for."""
    if isinstance(left, _Tally) and isinstance(right, _Tally) and sign == "+":
        return _Tally(left.parts + right.parts)
    if isinstance(left, _Affine) and isinstance(right, _Affine):
        first, second = _constant(left), _constant(right)
        if first is not None and second is not None:
            return _Affine(left.weights, float(_OPERATIONS[sign](first, second)))
        if sign in ("+", "-"):
            right = right.times(1 if sign == "+" else -1)
            return _Affine(left.weights + right.weights, left.constant + right.constant)
        if sign == "*" and first is not None:
            return right.times(first)
        if sign in ("*", "/") and second is not None:
            return left.times(_OPERATIONS[sign](1.0, second))
    steps = left.steps if isinstance(left, _Chain) else [("+", left)]
    return _Chain([*steps, (sign, right)])


@dataclass(frozen=True)
class _Chain:
    """Operations from left to right. It is flat, so that a long sum needs no deep recursion."""

    steps: list[tuple[str, _Number]]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        values = np.zeros(len(points))
        for sign, operand in self.steps:
            values = _OPERATIONS[sign](values, operand(points))
        return values


def _tallied(tally: _Tally, sign: str, bound: float) -> Condition:
    """tally >= bound, or >, or ==."""
    enough = AtLeast(math.floor(bound) + 1 if sign == ">" else math.ceil(bound), tally.parts)
    return all_of([enough, _tallied(tally, ">", bound).negated()]) if sign == "==" else enough


@dataclass(frozen=True)
class Scope:
    """The names that a text may use.

    Attributes:
        switches: By position, the condition under which an input exists. Otherwise it counts as 0,
            or as no level. It is None while that condition has not been read.
        computed: Further numbers, by name, and `costs` the work that each one takes.
    """

    inputs: Sequence[Input] = ()
    switches: dict[int, Condition | None] = field(default_factory=dict)
    computed: dict[str, _Number] = field(default_factory=dict)
    costs: dict[str, int] = field(default_factory=dict)

    def define(self, name: str, text: str) -> None:
        parser = _Parser(text, self, "formula")
        self.computed[name], self.costs[name] = parser.number(), parser.work


class _Parser:
    def __init__(self, text: str, scope: Scope, kind: str = "constraint") -> None:
        if len(text) > MAX_CHARACTERS:
            raise mistake(text, f"A {kind} has at most {MAX_CHARACTERS:,} characters. Split it.")
        self.text, self.scope, self.inputs, self.kind = text, scope, scope.inputs, kind
        self.columns = {own.name: column for column, own in enumerate(scope.inputs)}
        self.tokens = [*map(self._token, _TOKEN.finditer(text)), _Token("end", "")]
        self.position = self.depth = self.work = 0

    def _token(self, match: re.Match[str]) -> _Token:
        kind = str(match.lastgroup)
        text = match[kind]
        if kind == "word" and text.lower() in _KEYWORDS and text not in self.columns:
            return _Token("sign", text.lower())
        if kind == "sign":
            return _Token(kind, _SPELLINGS.get(text, text))
        return _Token("text" if kind == "single" else kind, text)

    def _error(self, problem: str) -> SettingError:
        bare = re.sub(r"`[^`]*`", "", self.text)
        if odd := [name for name in self.columns if name in bare and not name.isidentifier()]:
            problem += f" Put such a name in backticks: `{odd[0]}`."
        shown = self.text if len(self.text) <= 200 else f"{self.text[:200]}..."
        return mistake(self.text, f"In the {self.kind} {shown!r}: {problem}")

    def _unexpected(self) -> SettingError:
        token = self.tokens[self.position]
        found = "it ends too soon" if token.kind == "end" else f"{token.text!r} is out of place"
        return self._error(
            f'{found}. Compare inputs, as in `a + 2 * b <= 100` or `a < 5 or solvent != "water"`.'
        )

    def _take(self, *signs: str) -> str | None:
        token = self.tokens[self.position]
        if token.kind != "sign" or token.text not in signs:
            return None
        self.position += 1
        return token.text

    def _expect(self, *signs: str) -> str:
        if sign := self._take(*signs):
            return sign
        raise self._unexpected()

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self._error(f"it is nested more than {MAX_NESTING} deep. Split it.")
        yield
        self.depth -= 1

    def _whole(self) -> _Term:
        with np.errstate(all="ignore"):
            term = self._rule()
        if self.tokens[self.position].kind != "end":
            raise self._unexpected()
        return term

    def condition(self) -> Condition:
        return self._condition(self._whole())

    def number(self) -> _Number:
        return self._number(self._whole())

    def _rule(self) -> _Term:
        if not self._take("if"):
            return self._either()
        premise = self._condition(self._either())
        self._expect("then")
        return any_of([premise.negated(), self._condition(self._either())])

    def _either(self) -> _Term:
        terms = [self._both()]
        while self._take("or"):
            terms.append(self._both())
        return any_of([*map(self._condition, terms)]) if terms[1:] else terms[0]

    def _both(self) -> _Term:
        terms = [self._negation()]
        while self._take("and"):
            terms.append(self._negation())
        return all_of([*map(self._condition, terms)]) if terms[1:] else terms[0]

    def _negation(self) -> _Term:
        if not self._take("not"):
            return self._comparison()
        with self._nested():
            return self._condition(self._negation()).negated()

    def _comparison(self) -> _Term:
        """`in`, == and chains use a term more than once, so nesting them multiplies the work."""
        before = self.work
        term, uses = self._chain()
        self.work = before + uses * (self.work - before) + 1
        if self.work > MAX_WORK:
            raise self._error("it nests too many comparisons in others. Split it.")
        return term

    def _chain(self) -> tuple[_Term, int]:
        """The comparison, and the most times that it evaluates one of its terms."""
        terms, signs = [self._sum()], []
        if word := self._take("in", "not"):
            if word == "not":
                self._expect("in")
            options = self._list()
            among = self._among(terms[0], options)
            return (among if word == "in" else among.negated()), 2 * len(options)
        while sign := self._take(*_COMPARISONS):
            signs.append(sign)
            terms.append(self._sum())
        pairs = zip(pairwise(terms), signs, strict=True)
        parts = [self._compared(left, sign, right) for (left, right), sign in pairs]
        return (all_of(parts), 2 * min(2, len(parts))) if parts else (terms[0], 1)

    def _list(self) -> list[_Term]:
        closing = "]" if self._expect("[", "(") == "[" else ")"
        with self._nested():
            terms = [self._rule()]
            while self._take(","):
                terms.append(self._rule())
        self._expect(closing)
        return terms

    def _sum(self) -> _Term:
        term = self._product()
        while sign := self._take("+", "-"):
            term = _combined(self._number(term), sign, self._number(self._product()))
        return term

    def _product(self) -> _Term:
        term = self._signed()
        while sign := self._take("*", "/"):
            term = _combined(self._number(term), sign, self._number(self._signed()))
        return term

    def _signed(self) -> _Term:
        if sign := self._take("+", "-"):
            with self._nested():
                return _combined(self._fixed(0.0), sign, self._number(self._signed()))
        term = self._atom()
        if not self._take("**"):
            return term
        with self._nested():
            return _combined(self._number(term), "**", self._number(self._signed()))

    def _atom(self) -> _Term:
        if self._take("("):
            with self._nested():
                term = self._rule()
            self._expect(")")
            return term
        token = self.tokens[self.position]
        if token.kind in ("sign", "end"):
            raise self._unexpected()
        self.position += 1
        if token.kind == "word" and self.tokens[self.position] == ("sign", "("):
            return self._call(token.text)
        return token

    def _call(self, function: str) -> _Number:
        if function not in _FUNCTIONS:
            raise self._error(f"there is no function {function!r}. {hint(function, _FUNCTIONS)}")
        if function == "count":
            return _Tally(tuple(map(self._counted, self._list())))
        numbers = [*map(self._number, self._list())]
        if function not in _UNARY:
            return reduce(lambda left, right: _combined(left, function, right), numbers)
        if len(numbers) > 1:
            raise self._error(f"{function} takes one number.")
        return lambda points: _UNARY[function](numbers[0](points))

    def _counted(self, term: _Term) -> Condition:
        """A number counts where it is not 0, so count(a, b) is count(a != 0, b != 0)."""
        return term if isinstance(term, Condition) else self._compared(term, "!=", self._fixed(0))

    def _fixed(self, value: float) -> _Affine:
        return _Affine(np.zeros(len(self.inputs)), value)

    def _column(self, term: _Term) -> int | None:
        named = isinstance(term, _Token) and term.kind in ("word", "name")
        return self.columns.get(term.text) if isinstance(term, _Token) and named else None

    def _levels(self, term: _Term) -> Levels | None:
        column = self._column(term)
        own = None if column is None else self.inputs[column]
        return own if isinstance(own, Levels) else None

    def _number(self, term: _Term) -> _Number:
        if isinstance(term, Condition):
            return _Tally((term,))
        if not isinstance(term, _Token):
            return term
        if term.kind == "number":
            return self._fixed(float(term.text))
        if term.kind == "text":
            raise self._error(
                f"the text {term.text!r} is no number. Only a list of levels compares with text, "
                "and the name of an input goes in `backticks`."
            )
        if self._levels(term):
            raise self._error(f"{term.text!r} is a list of texts. Compare it by ==, != or in.")
        if term.text in self.scope.computed:
            self.work += self.scope.costs[term.text]
            return self.scope.computed[term.text]
        if (column := self._column(term)) is None:
            names = [*self.columns, *self.scope.computed]
            raise self._error(f"there is no input {term.text!r}. {hint(term.text, names)}")
        switches = self._switches(column)
        if switches and self.inputs[column].low != 0:  # an input that is off rests at its low end
            return lambda points: points[:, column] * switches[0].holds(points)
        return _Affine((np.arange(len(self.inputs)) == column).astype(float), 0.0)

    def _switches(self, column: int) -> list[Condition]:
        """The condition under which this input exists, if it has one."""
        if column not in self.scope.switches:
            return []
        if (switch := self.scope.switches[column]) is None:
            name = self.inputs[column].name
            raise self._error(f"{name!r} has an only_if itself. It must stand above this input.")
        return [switch]

    def _condition(self, term: _Term) -> Condition:
        if isinstance(term, Condition):
            return term
        if not self._levels(term):
            self._number(term)  # a misspelt name is the better message
        raise self._error('a comparison is missing, such as <= 100 or == "water".')

    def _position(self, levels: Levels, term: _Term) -> int:
        text = term.text if isinstance(term, _Token) else name_of(_constant(self._number(term)))
        spellings = [name_of(level).strip() for level in levels.given]
        for known in (spellings, levels.texts):
            if text in known:
                return known.index(text)
        raise self._error(f"{levels.name!r} has no level {text!r}. {hint(text, spellings)}")

    def _among(self, term: _Term, options: list[_Term]) -> Condition:
        if not (levels := self._levels(term)):
            return any_of([self._compared(term, "==", option) for option in options])
        positions = [self._position(levels, option) for option in options]
        column = self.columns[levels.name]
        return all_of([Among(column, np.isin(levels.values, positions)), *self._switches(column)])

    def _same_level(self, first: Levels, second: Levels) -> Condition:
        positions = {text: position for position, text in enumerate(second.texts)}
        twins = np.array([positions.get(text, -1) for text in first.texts])
        left, right = self.columns[first.name], self.columns[second.name]
        return Nonlinear(
            lambda points: twins[points[:, left].astype(int)], "==", lambda points: points[:, right]
        )

    def _compared(self, left: _Term, sign: str, right: _Term) -> Condition:
        if sign == "!=":
            return self._compared(left, "==", right).negated()
        first, second = self._levels(left), self._levels(right)
        if sign == "==" and first and second:
            return self._same_level(first, second)
        if sign == "==" and (first or second):
            return self._among(left, [right]) if first else self._among(right, [left])
        if sign in (">", ">="):
            return self._compared(right, sign.replace(">", "<"), left)
        return self._ordered(self._number(left), sign, self._number(right))

    def _ordered(self, left: _Number, sign: str, right: _Number) -> Condition:
        """`sign` is <, <= or ==."""
        for side in (left, right):
            if (
                isinstance(side, _Affine)
                and not np.abs([*side.weights, side.constant]).max() < 1e60
            ):
                raise self._error("it divides by 0, or has too large a number. Mend it.")
        if isinstance(right, _Tally) and (bound := _constant(left)) is not None:
            return _tallied(right, sign.replace("<", ">"), bound)
        if isinstance(left, _Tally) and (bound := _constant(right)) is not None:
            if sign == "==":
                return _tallied(left, sign, bound)
            return _tallied(left, ">" if sign == "<=" else ">=", bound).negated()
        if isinstance(left, _Affine) and isinstance(right, _Affine):
            return Linear(left.weights - right.weights, sign, right.constant - left.constant)
        return Nonlinear(left, sign, right)


def parse_constraint(text: str, scope: Scope) -> Condition:
    """The condition that the text puts on the points of a space."""
    return _Parser(text, scope).condition()


def parse_number(text: str, scope: Scope) -> Callable[[np.ndarray], np.ndarray]:
    """The function of a space's points that the text states."""
    return _Parser(text, scope, "formula").number()


def split_comparison(text: str) -> tuple[list[str], list[str]]:
    """The sides of "6 <= pH < 8" as they were typed, and the signs between them."""
    sides, signs, start = [], [], 0
    for match in _TOKEN.finditer(text):
        if (sign := _SPELLINGS.get(match["sign"], match["sign"])) in _COMPARISONS:
            sides.append(text[start : match.start()].strip())
            signs.append(sign)
            start = match.end()
    return [*sides, text[start:].strip()], signs


@dataclass(frozen=True, eq=False)
class Formula:
    """Arithmetic on the columns `names`, such as "yield / cost"."""

    names: tuple[str, ...]
    _compute: _Number

    @classmethod
    def parse(cls, text: str) -> "Formula":
        tokens = _Parser(text, Scope(), "formula").tokens
        names = dict.fromkeys(
            token.text
            for token, following in pairwise(tokens)
            if token.kind == "name" or (token.kind == "word" and following != ("sign", "("))
        )
        columns = [Range(name, -math.inf, math.inf) for name in names]
        return cls(tuple(names), parse_number(text, Scope(columns)))

    def __call__(self, columns: Mapping[str, Any]) -> np.ndarray:
        """The columns may have any shapes that broadcast. It is NaN where it is undefined."""
        arrays = np.broadcast_arrays(*(np.asarray(columns[name], float) for name in self.names))
        with np.errstate(all="ignore"):
            values = self._compute(np.column_stack([own.ravel() for own in arrays]))
        return np.where(np.isfinite(values), values, np.nan).reshape(arrays[0].shape)

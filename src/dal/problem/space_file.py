"""A campaign file as mappings, lists and words. YAML gives its structure, and no value a type."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from dal.errors import DataError, SettingError, hint
from dal.problem.space_inputs import Word, mistake
from dal.settings import FLAGS

SUFFIXES = (".yaml", ".yml")
KEYS = ("inputs", "constraints", "computed", "table", "results", *FLAGS)
MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_NESTING = 8
EXAMPLE = "inputs:\n  heat: {min: 20, max: 90}\n  solvent: [water, ethanol]"
_BRITISH = {"maximise": "maximize", "minimise": "minimize"}
# As in 1,4-dioxane, N,N-dimethylformamide, butane-1,4-diol and (R,R)-DIPAMP.
_LOCANT = r"(\d+[a-z]?|[^\W\d_]|cis|trans)['\u2032]*"
_ONE_NAME = re.compile(rf"(.*[-( ])?{_LOCANT},{_LOCANT}-.*[^\W\d_].*|.*\([^),]*,.*")


class _Loader(yaml.BaseLoader):
    def check_plain(self) -> bool:
        """A constraint may begin with a name in backticks."""
        return self.peek() == "`" or super().check_plain()


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.values = path, 0

    def word(self, text: str, node: yaml.Node) -> Word:
        word = Word(text.strip())
        word.place = f"{self.path}, line {node.start_mark.line + 1}"
        word.quoted = bool(getattr(node, "style", None))
        return word

    def check_commas(self, items: list[yaml.Node]) -> None:
        """In brackets, YAML cuts at every comma, also at one in a name or a number."""
        pairs = [
            (left, right, right.start_mark.index - left.end_mark.index == 1)
            for left, right in pairwise(items)
            if all(isinstance(own, yaml.ScalarNode) and not own.style for own in (left, right))
        ]
        spaced = len(items) - 1 > sum(tight for _, _, tight in pairs)
        for left, right, tight in pairs:
            text = f"{left.value},{right.value}"
            in_number = left.value[-1:].isdigit() and right.value[:1].isdigit() and spaced
            if tight and (in_number or _ONE_NAME.fullmatch(text[:200])):
                raise mistake(
                    self.word("", left),
                    f"{text} would be cut in two at its comma. Put quotes around a whole name that "
                    "has commas, write a number with a decimal point, or put a space after the "
                    "comma if these are two values.",
                )

    def read(self, node: yaml.Node, depth: int = 0) -> Any:
        """Aliases can repeat a part without end, so what they expand to is counted."""
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_NESTING:
            raise mistake(
                self.word("", node),
                f"A space has at most {MAX_VALUES:,} values, {MAX_NESTING} deep. Shorten it.",
            )
        if node.tag.startswith("!") or "python" in node.tag:
            raise mistake(self.word("", node), f"{node.tag} is a YAML tag. Put the text in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return self.word(node.value, node)
        if isinstance(node, yaml.SequenceNode):
            self.check_commas(node.value)
            return [self.read(item, depth + 1) for item in node.value]
        mapping = {}
        for key_node, value in node.value:
            key = self.read(key_node, depth + 1)
            if not isinstance(key, Word):
                raise mistake(self.word("", key_node), "Put a name that has brackets in quotes.")
            if key in mapping:
                raise mistake(key, f"{key!r} is given twice. Keep one.")
            mapping[key] = self.read(value, depth + 1)
        return mapping


def _document(path: Path) -> yaml.Node | None:
    if not path.is_file():
        raise DataError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is too large: a space file has at most {MAX_BYTES:,} bytes.")
    try:
        return yaml.compose(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        marks = [mark for mark in (error.context_mark, error.problem_mark) if mark]
        lines = " to ".join(map(str, sorted({mark.line + 1 for mark in marks})))
        raise DataError(
            f"{path}, line {lines}: this is not YAML: {error.problem}. Indent with spaces, close "
            "each bracket, and put quotes around a whole value that holds any of [ ] { } : , % @"
        ) from None
    except yaml.YAMLError:
        raise DataError(f"{path} is not plain UTF-8 text. Save it as that.") from None
    except RecursionError:
        raise DataError(f"{path} is nested more than {MAX_NESTING} deep. Flatten it.") from None


def read_campaign_file(path: Path) -> dict[str, Any]:
    """Its entries, by `KEYS`."""
    document = _document(path)
    content = _Reader(path).read(document) if document else None
    if not isinstance(content, dict):
        raise SettingError(f"{path} is no search space. One looks like this:\n{EXAMPLE}")
    content = {_BRITISH.get(key, key): value for key, value in content.items()}
    for key in content:
        if key not in KEYS:
            cure = hint(key.lower(), KEYS)
            if not {"inputs", "table"} & content.keys() and "?" not in cure:
                cure = f"Indent the inputs under `inputs:`, like this:\n{EXAMPLE}"
            raise mistake(key, f"A space has no key {key!r}. {cure}")
    return content


def space_in(content: dict[str, Any], path: Path) -> tuple[Any, Any, Any]:
    """The arguments of `SearchSpace`."""
    if not isinstance(content.get("inputs"), dict):
        raise SettingError(f"{path} must name each input under `inputs:`, like this:\n{EXAMPLE}")
    return content["inputs"], content.get("constraints") or [], content.get("computed") or {}

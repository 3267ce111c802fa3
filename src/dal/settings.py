"""Every setting, with its default and range. The files in conf/ hold only differences.

docs/config.md says what each key means.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from os import PathLike, fspath
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from dal.errors import SettingError, hint, look_up

S = TypeVar("S")

Size = int | float | None  # a count of rows, a share of the table, or sized to the table


def within(key: str, value: float | None, low: float, high: float = math.inf) -> None:
    """Require low <= value < high, which also refuses nan and inf. None means unset."""
    if value is not None and not low <= value < high:
        limit = "" if high == math.inf else f" and below {high:g}"
        raise SettingError(f"{key} must be at least {low:g}{limit}, not {value}.")


def one_of(key: str, value: str, *options: str) -> None:
    if value not in options:
        raise SettingError(f"{key} cannot be {value!r}. {hint(value, options)}")


def _size(key: str, value: Size | str) -> None:
    if value is None:
        return
    if isinstance(value, str) or not (0 < value < 1 or (value >= 1 and value % 1 == 0)):
        raise SettingError(
            f"{key} must be a whole number of rows or a fraction between 0 and 1, not {value!r}."
        )


def _widths(key: str, widths: list[int]) -> None:
    if not widths or not all(0 < width <= 8192 for width in widths):
        raise SettingError(f"{key} must list layer widths from 1 to 8192, not {widths}.")


@dataclass(frozen=True)
class Flag:
    """How a key of `DatasetSettings` is spelt on the command line.

    Attributes:
        group: "goals", "bench", "columns" or "files". `synth` takes only the last two, and
            `predict` the last.
        name: The flag without its dashes, where that is not the key.
        choices: The values allowed, if they are few.
        pairs: Whether it holds NAME=VALUE texts, which Python may give as a dict.
    """

    group: str
    metavar: str
    help: str
    name: str = ""
    choices: tuple[str, ...] = ()
    pairs: bool = False


def _many(*flag: Any, **more: Any) -> Any:
    return field(default_factory=list, metadata={"flag": Flag(*flag, **more)})


def _one(default: Any, *flag: Any, **more: Any) -> Any:
    return field(default=default, metadata={"flag": Flag(*flag, **more)})


@dataclass
class DatasetSettings:
    """The problem as the user states it, before `dal.problem.problem.Problem` parses it.

    A field with a `Flag` is at once a flag, a keyword of `Campaign` and a key of `dal run`.
    """

    name: str = "friedman"
    rows: int | None = None
    path: str | None = None
    # One name or a list of them, which Hydra has no type for.
    target: Any = _one(None, "columns", "COL", "a result to learn everywhere")
    maximize: list[str] = _many("goals", "COL", "find where it is highest; or a formula")
    minimize: list[str] = _many("goals", "COL", "or lowest; several goals give trade-offs")
    match: list[str] = _many("goals", "COL=VALUE", "come near to a value", pairs=True)
    require: list[str] = _many("goals", "LIMIT", 'a limit on a result: "purity >= 95"')
    bounds: list[str] = _many("goals", "COL=LOW:HIGH", "the values it can take", pairs=True)
    given: list[str] = _many("bench", "COL[=VALUE]", "an input that you do not choose", pairs=True)
    shared: list[str] = _many("bench", "COL[=N]", "one value, or N, in a batch", pairs=True)
    noise: list[str] = _many("bench", "RESULT=COL", "known standard deviations", pairs=True)
    descriptors: list[str] = _many("bench", "COL=FILE", "numbers for each level", pairs=True)
    periodic: list[str] = _many("bench", "COL=PERIOD", "such as angle=360", pairs=True)
    run_cost: str | None = _one(None, "bench", "COL", "what each run costs", name="run-cost")
    fidelity: list[str] = _many("bench", "COL=VALUE", "where a result is true", pairs=True)
    task: str = _one(
        "auto", "columns", "TASK", "%(choices)s", choices=("auto", "regression", "classification")
    )
    inputs: list[str] = _many("columns", "COL", "learn from only these columns", name="input")
    ignore: list[str] = _many("columns", "COL", "columns not to learn from")
    categorical: list[str] = _many("columns", "COL", "columns that hold categories")
    text: list[str] = _many("columns", "COL", "columns of free text to learn from")
    text_model: str = _one(
        "auto", "columns", "NAME", "a model or its folder, or tfidf", name="text-model"
    )
    smiles: list[str] = _many("columns", "COL", "columns that hold molecules")
    failed: list[str] = _many("columns", "WORD", "a result that means: not measurable")
    pending: list[str] = _many("columns", "WORD", "a result that means: still to come")
    missing: list[str] = _many("files", "CODE", "a code for no value, such as -200")
    sheet: list[str] = _many("files", "NAME", "the sheets of a workbook to read")
    header: int | None = _one(None, "files", "LINE", "the line with the columns' names")
    skip: list[str] = _many("files", "FILE=LINES", "lines that are no rows, such as t.csv=2,12-14")
    keep: list[str] = _many("files", "FILE=LINES", "lines that are rows, whatever they look like")
    encoding: str = _one("utf-8-sig", "files", "NAME", "such as cp1252, or FILE=NAME for one file")
    decimal: str = _one("auto", "files", "MARK", "point or comma, or FILE=MARK for one file")
    dates: str = _one(
        "auto", "files", "ORDER", "%(choices)s", choices=("auto", "day-first", "month-first")
    )

    def __post_init__(self) -> None:
        for key, flag in FLAGS.items():
            if flag.choices:
                one_of(f"dataset.{key}", getattr(self, key), *flag.choices)
        for entry in self.decimal.split(","):
            one_of("dataset.decimal", entry.rpartition("=")[2].strip(), "auto", "point", "comma")
        within("dataset.rows", self.rows, 10, 5_000_001)
        within("dataset.header", self.header, 1)
        named = self.target or self.maximize or self.minimize or self.match or self.has_arrays
        if self.name == "table" and not (self.path and named):
            raise SettingError(
                "dataset=table needs dataset.path=FILE, and dataset.target=COLUMN or a goal such "
                "as dataset.maximize=COLUMN."
            )
        if self.name != "table" and self.path:
            raise SettingError("dataset.path needs dataset=table beside it.")

    @property
    def has_arrays(self) -> bool:
        """Whether the data set is the user's own arrays, from a function or an .npz file."""
        return ":" in self.name or (self.path or "").lower().endswith(".npz")

    @property
    def targets(self) -> list[str]:
        return _checked("dataset.target", self.target, list[str])

    def pairs(self, key: str) -> dict[str, str]:
        """The NAME=VALUE texts of a flag, by name. A lone NAME has an empty value."""
        found = (
            re.fullmatch(r"(?s)\s*(?:`([^`]*)`|([^=]*))=?(.*)", own) for own in getattr(self, key)
        )
        return {(own[1] or own[2] or "").strip(): own[3].strip() for own in found if own}

    def stating(self, keywords: Mapping[str, Any]) -> "DatasetSettings":
        """A copy with these flags or keywords. What they list is added to what is listed here."""
        for key in keywords:
            look_up(FLAGS, key, "keyword")
        given = {key: value for key, value in keywords.items() if value is not None}
        stated = changed(self, given, "dataset.")
        lists: dict[str, Any] = {
            key: [*before, *getattr(stated, key)]
            for key in given
            if isinstance(before := getattr(self, key), list)
        }
        return replace(stated, **lists)


FLAGS: dict[str, Flag] = {
    own.name: own.metadata["flag"] for own in fields(DatasetSettings) if own.metadata
}


@dataclass
class SurrogateSettings:
    name: str = "auto"  # checked against the registry in `dal.surrogates.fitting`


@dataclass
class ModelSettings:
    hidden: list[int] = field(default_factory=lambda: [512, 256])
    activation: str = "relu"
    dropout: float = 0.1
    members: int = 1
    scaling: str = "white"
    bins: int = 32
    link: str = "auto"
    form: str = "auto"
    module: str | None = None

    def __post_init__(self) -> None:
        _widths("model.hidden", self.hidden)
        one_of("model.activation", self.activation, "leaky_relu", "relu", "silu")
        within("model.dropout", self.dropout, 0, 1)
        within("model.members", self.members, 1, 257)
        one_of("model.scaling", self.scaling, "standard", "robust", "white")
        within("model.bins", self.bins, 0, 257)
        one_of("model.link", self.link, "identity", "auto")
        one_of("model.form", self.form, "auto", "fixed")


@dataclass
class TrainSettings:
    steps: int = 800
    initial_steps: int | None = None
    min_epochs: int = 50
    epochs: int | None = None
    batch_size: int = 128
    lr: float = 7e-3
    l2: float = 0.0
    weight_decay: float = 0.2
    scale_gain: float = 15.0
    warm_start: bool = True
    cuda_graph: bool = False

    def __post_init__(self) -> None:
        for key in ("steps", "initial_steps", "epochs", "batch_size"):
            within(f"train.{key}", getattr(self, key), 1)
        within("train.lr", self.lr, 1e-12)
        for key in ("min_epochs", "l2", "weight_decay", "scale_gain"):
            within(f"train.{key}", getattr(self, key), 0)

    def steps_for(self, rows: int, *, initial: bool = False) -> int:
        epoch = math.ceil(rows / self.batch_size)
        if self.epochs is not None:
            return self.epochs * epoch
        steps = self.initial_steps if initial and self.initial_steps else self.steps
        return max(steps, self.min_epochs * epoch)


@dataclass
class StrategySettings:
    name: str = "best"
    passes: int | None = None
    dropout: float | None = None
    k: int = 4
    sketch: int = 256

    def __post_init__(self) -> None:
        within("strategy.passes", self.passes, 2, 4097)
        within("strategy.dropout", self.dropout, 1e-6, 1)
        within("strategy.k", self.k, 1)
        within("strategy.sketch", self.sketch, 1, 8193)


@dataclass
class ActiveSettings:
    initial: Size = None
    batch: int | float | str | None = None
    rounds: int = 6
    pool: Size = None
    test: Size = None
    falloff: float = 0.5
    max_labels: int | None = None
    target_error: float | None = None
    patience: int | None = None
    random_until: float = 1.0
    coverage: bool = False
    estimates: bool = False
    fit_sizes: bool = False
    earlier_campaigns: int = 3
    earlier_rows: int = 30
    earlier_shuffled: bool = False

    def __post_init__(self) -> None:
        for key in ("initial", "pool", "test", *(() if self.batch == "auto" else ["batch"])):
            _size(f"active.{key}", getattr(self, key))
        for key in ("rounds", "earlier_campaigns", "earlier_rows"):
            within(f"active.{key}", getattr(self, key), 0)
        within("active.falloff", self.falloff, 0, 1)
        within("active.max_labels", self.max_labels, 2)
        within("active.target_error", self.target_error, 0)
        within("active.patience", self.patience, 1)
        within("active.random_until", self.random_until, 1)


@dataclass
class SamplerSettings:
    name: str = "neighbours"
    rows: int = 50_000
    integrity: bool = False
    epochs: int = 300

    def __post_init__(self) -> None:
        within("sampler.rows", self.rows, 100, 5_000_001)
        within("sampler.epochs", self.epochs, 1)


@dataclass
class TeacherSettings:
    name: str = "blend"
    soft: bool = True
    members: list[str] = field(
        default_factory=lambda: ["trees", "boosting", "kernel", "networks", "stepped"]
    )

    def __post_init__(self) -> None:
        one_of("teacher.name", self.name, "forest", "blend")
        if not self.members:
            raise SettingError("teacher.members must name at least one member.")


@dataclass
class SchemeSettings:
    name: str = "student"

    def __post_init__(self) -> None:
        one_of("scheme.name", self.name, "a", "b", "best", "student")


@dataclass
class GrowthSettings:
    iterations: int = 5
    epochs: int = 20
    ways: list[str] = field(default_factory=lambda: ["gradient", "neuron", "full"])
    percentile: float = 70.0
    keep: float = 0.21
    stage_width: int = 64

    def __post_init__(self) -> None:
        for key in ("iterations", "epochs", "stage_width"):
            within(f"growth.{key}", getattr(self, key), 1)
        for way in self.ways or [""]:
            one_of("growth.ways", way, "gradient", "neuron", "full")
        within("growth.percentile", self.percentile, 0, 100)
        within("growth.keep", self.keep, 1e-4)


@dataclass
class TutorSettings:
    labelled: Size = None
    share: float = 1.0
    validation: float = 0.2
    scaling: str = "robust"
    pca: float = 1.0
    shrink: str = "gradual"
    max_params: int | None = None
    price: float = 0.004
    pool: bool = False
    sharing: bool = False
    refit: bool = True
    effort: float = 1.0

    def __post_init__(self) -> None:
        _size("tutor.labelled", self.labelled)
        if not 0 < self.share <= 1:
            raise SettingError(f"tutor.share must be above 0 and at most 1, not {self.share}.")
        within("tutor.validation", self.validation, 0.01, 0.9)
        one_of("tutor.scaling", self.scaling, "standard", "robust")
        within("tutor.pca", self.pca, 1)
        one_of("tutor.shrink", self.shrink, "gradual", "grow_and_prune", "none")
        within("tutor.max_params", self.max_params, 2)
        within("tutor.price", self.price, 0)
        within("tutor.effort", self.effort, 1e-3, 1000)


@dataclass
class RunSettings:
    experiment: str = "custom"
    budget: str = "laptop"
    protocol: str = "active"
    seed: int = 0
    repeats: int = 3
    device: str = "auto"
    out: str | None = None
    dataset: DatasetSettings = field(default_factory=DatasetSettings)
    datasets: list[str] = field(default_factory=list)
    surrogate: SurrogateSettings = field(default_factory=SurrogateSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    train: TrainSettings = field(default_factory=TrainSettings)
    strategy: StrategySettings = field(default_factory=StrategySettings)
    baselines: list[str] = field(default_factory=lambda: ["random"])
    active: ActiveSettings = field(default_factory=ActiveSettings)
    sampler: SamplerSettings = field(default_factory=SamplerSettings)
    teacher: TeacherSettings = field(default_factory=TeacherSettings)
    scheme: SchemeSettings = field(default_factory=SchemeSettings)
    growth: GrowthSettings = field(default_factory=GrowthSettings)
    tutor: TutorSettings = field(default_factory=TutorSettings)
    variants: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        within("seed", self.seed, 0)
        within("repeats", self.repeats, 1, 1001)
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise SettingError(
                f"device must be auto, cpu, cuda, cuda:N or mps, not {self.device!r}."
            )

    @property
    def strategies(self) -> list[str]:
        """The strategy under study, then its baselines."""
        return list(dict.fromkeys([self.strategy.name, *self.baselines]))

    def expanded(self) -> dict[str, "RunSettings"]:
        """The settings of each variant by name, or these alone under an empty name."""
        return {str(name): changed(self, c) for name, c in self.variants.items()} or {"": self}


_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    dict: "a dict",
    NoneType: "None",
}
_types_of: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def _as_pairs(pairs: Mapping[Any, Any]) -> list[str]:
    """{"pH": 7} as "`pH`=7", and {"yield": (0, None)} as "`yield`=0:". A data frame becomes CSV."""

    def text(value: Any) -> str:
        if hasattr(value, "columns"):
            has_levels = value.index.name is not None or value.index.dtype.kind not in "iu"
            return value.to_csv(index=has_levels, lineterminator="\n")
        ends = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return ":".join("" if end is None else str(end) for end in ends)

    return [f"`{name}`={text(value)}" for name, value in pairs.items()]


def _checked(key: str, value: Any, kind: Any) -> Any:
    """The value as the annotated type. A lone item makes a list, and a number is taken as text."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if get_origin(kind) is list:
        if isinstance(value, Mapping) and getattr(
            FLAGS.get(key.rpartition(".")[2]), "pairs", False
        ):
            return _as_pairs(value)
        lone = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
        items = [] if value is None else [value] if lone else value
        return [_checked(key, item, *get_args(kind)) for item in items]
    kinds = get_args(kind) if isinstance(kind, UnionType) else [get_origin(kind) or kind]
    if kind is Any or type(value) in kinds:
        return value
    if isinstance(value, PathLike) and str in kinds:
        return fspath(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        for number in (float, int, str):
            if number in kinds and (number is not int or value % 1 == 0):
                return number(value)
    if isinstance(value, str) and str in kinds:
        return str(value)
    wanted = " or ".join(_TYPE_NAMES[own] for own in kinds)
    raise SettingError(f"{key} takes {wanted}, not {value!r}.")


def changed(settings: S, changes: Mapping[str, Any], prefix: str = "") -> S:
    """A copy of any settings with these changes, whose keys are nested or dotted.

    Every spelling of a setting ends here, and has its name, type and range checked.
    """
    if not isinstance(changes, Mapping):
        raise SettingError(f"{prefix[:-1] or 'settings'} takes a dict of keys, not {changes!r}.")
    kinds, values = _types_of(type(settings)), {}
    for key, value in changes.items():
        name, dot, rest = str(key).partition(".")
        if name not in kinds or (dot and not is_dataclass(kinds[name])):
            known = [prefix + own for own in kinds]
            raise SettingError(
                f"There is no setting {prefix + str(key)!r}. {hint(prefix + name, known)}"
            )
        if not is_dataclass(kinds[name]):
            values[name] = _checked(prefix + name, value, kinds[name])
        elif dot or isinstance(value, Mapping):
            values.setdefault(name, {}).update({rest: value} if dot else value)
        else:
            raise SettingError(f"{prefix}{name} takes a dict of keys, not {value!r}.")
    for name in values:
        if is_dataclass(kinds[name]):
            values[name] = changed(getattr(settings, name), values[name], f"{prefix}{name}.")
    return replace(settings, **values)  # type: ignore[type-var]

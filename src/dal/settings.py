"""Every setting, with its default and range. The files in conf/ hold only differences.

docs/config.md says what each key means.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from dal.errors import SettingError, hint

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
    if not widths or not all(isinstance(width, int) and 0 < width <= 8192 for width in widths):
        raise SettingError(f"{key} must list layer widths from 1 to 8192, not {widths}.")


@dataclass
class DatasetSettings:
    name: str = "friedman"
    task: str = "auto"
    rows: int | None = None
    path: str | None = None
    target: str | None = None
    ignore: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    encoding: str = "utf-8-sig"
    decimal: str = "auto"
    dates: str = "auto"

    def __post_init__(self) -> None:
        one_of("dataset.task", self.task, "auto", "regression", "classification")
        one_of("dataset.decimal", self.decimal, "auto", "point", "comma")
        one_of("dataset.dates", self.dates, "auto", "day-first", "month-first")
        within("dataset.rows", self.rows, 10, 5_000_001)
        if self.name == "table" and not (self.path and self.target):
            raise SettingError("dataset=table needs dataset.path=FILE and dataset.target=COLUMN.")
        if self.name != "table" and (self.path or self.target):
            raise SettingError("dataset.path and dataset.target need dataset=table beside them.")


@dataclass
class ModelSettings:
    hidden: list[int] = field(default_factory=lambda: [256, 128, 64])
    activation: str = "leaky_relu"
    dropout: float = 0.0
    members: int = 1

    def __post_init__(self) -> None:
        _widths("model.hidden", self.hidden)
        one_of("model.activation", self.activation, "leaky_relu", "relu", "silu")
        within("model.dropout", self.dropout, 0, 1)
        within("model.members", self.members, 1, 257)


@dataclass
class TrainSettings:
    steps: int = 1000
    initial_steps: int | None = None
    epochs: int | None = None
    batch_size: int = 256
    lr: float = 3e-3
    l2: float = 0.0
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        for key in ("steps", "initial_steps", "epochs", "batch_size"):
            within(f"train.{key}", getattr(self, key), 1)
        within("train.lr", self.lr, 1e-12)
        within("train.l2", self.l2, 0)
        within("train.weight_decay", self.weight_decay, 0)

    def steps_for(self, rows: int, *, initial: bool = False) -> int:
        if self.epochs is not None:
            return self.epochs * math.ceil(rows / self.batch_size)
        return self.initial_steps if initial and self.initial_steps else self.steps


@dataclass
class StrategySettings:
    name: str = "mcdue"
    passes: int | None = None
    dropout: float | None = None
    k: int = 4
    sketch: int = 512

    def __post_init__(self) -> None:
        within("strategy.passes", self.passes, 2, 4097)
        within("strategy.dropout", self.dropout, 1e-6, 1)
        within("strategy.k", self.k, 1)
        within("strategy.sketch", self.sketch, 1, 8193)


@dataclass
class ActiveSettings:
    initial: Size = None
    batch: Size = None
    rounds: int = 6
    pool: Size = None
    test: Size = None

    def __post_init__(self) -> None:
        for key in ("initial", "batch", "pool", "test"):
            _size(f"active.{key}", getattr(self, key))
        within("active.rounds", self.rounds, 0)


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
    model: ModelSettings = field(default_factory=ModelSettings)
    train: TrainSettings = field(default_factory=TrainSettings)
    strategy: StrategySettings = field(default_factory=StrategySettings)
    baselines: list[str] = field(default_factory=lambda: ["random"])
    active: ActiveSettings = field(default_factory=ActiveSettings)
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


def changed(settings: S, changes: Mapping[str, Any]) -> S:
    """A checked copy of any settings, with the changes of a nested mapping."""
    values = {
        key: changed(getattr(settings, key), value) if isinstance(value, Mapping) else value
        for key, value in changes.items()
    }
    return replace(settings, **values)  # type: ignore[type-var]

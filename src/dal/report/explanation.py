"""What the page of a campaign shows, as plain data. `dal.analysis.explanation` computes it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from dal.report.curves import Calibration, CurveView


@dataclass(frozen=True)
class Axis:
    """The places along one input at which the model was asked, and those of the known rows.

    A date is in days since 1970. A level, which is a category or a molecule, is a position in
    `levels`, and NaN for a row whose level is not among them.
    """

    name: str
    kind: Literal["linear", "log", "date", "category", "molecule"]
    grid: np.ndarray
    measured: np.ndarray
    pending: np.ndarray
    levels: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Effect:
    """The partial dependence on one input: `mean` is (grid,), or (grid, classes).

    `half_width` is that of a 90% band, (grid,). Classes have none.
    """

    axis: Axis
    mean: np.ndarray
    half_width: np.ndarray | None


@dataclass(frozen=True)
class Surface:
    """The partial dependence on two inputs: (down, across), or (down, across, classes)."""

    across: Axis
    down: Axis
    mean: np.ndarray


@dataclass(frozen=True)
class Shares:
    """Sobol indices: `first` and `total` by input, `pairs` by two inputs, the largest first."""

    first: pd.Series
    total: pd.Series
    pairs: dict[tuple[str, str], float]


@dataclass(frozen=True)
class History:
    """A target's results in the order of their batches. Each array has shape (labels,).

    `best` is the best result so far among rows that keep the limits, if the target has a goal.
    `batch_ends` counts the labels after each batch.
    """

    results: np.ndarray
    feasible: np.ndarray
    best: np.ndarray | None
    batch_ends: np.ndarray


@dataclass(frozen=True)
class Errors:
    """By count of labels: the error that was expected, and the error on the rows that came later.

    Either is NaN where it is not known. `guess` is a constant's error.
    """

    labels: np.ndarray
    expected: np.ndarray
    later: np.ndarray
    guess: float


@dataclass(frozen=True)
class HeldOut:
    """Each labelled row's prediction by a model that did not see it, with its 90% interval.

    `suspects` are the positions of rows that look mismeasured, and `suspect_table` describes them.
    """

    measured: np.ndarray
    predicted: np.ndarray
    half_width: np.ndarray
    suspects: np.ndarray
    suspect_table: pd.DataFrame


@dataclass(frozen=True)
class Confusion:
    """Held-out predictions of classes. `counts` has true classes down and predicted ones across.

    `calibration` has a row for each bin of confidence: its `confidence`, `accuracy` and `rows`.
    """

    classes: list[str]
    counts: np.ndarray
    calibration: pd.DataFrame

    @property
    def recall(self) -> np.ndarray:
        return self.counts.diagonal() / self.counts.sum(1)


@dataclass
class TargetView:
    """One target. All but its name is missing until there are labels enough.

    `labels` go with the `measured` places of each axis; classes are positions in `classes`.
    `limits` are the finite bounds that a goal sets, and `cautions` are said beside the shares.
    """

    name: str
    labels: np.ndarray
    classes: list[str] = field(default_factory=list)
    limits: list[float] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    history: History | None = None
    errors: Errors | None = None
    shares: Shares | None = None
    effects: list[Effect] = field(default_factory=list)
    surface: Surface | None = None
    held_out: HeldOut | None = None
    confusion: Confusion | None = None


@dataclass(frozen=True)
class Front:
    """Two results of the measured rows, (rows, 2), with the bounds that limits set on each."""

    names: tuple[str, str]
    results: np.ndarray
    feasible: np.ndarray
    best: np.ndarray
    limits: tuple[list[float], list[float]]


@dataclass
class Explanation:
    """`molecules` names the columns that hold SMILES. `columns` says how the files were read.

    `advice` is the recipe, and what to do next.
    """

    title: str
    sentences: list[str]
    columns: str
    molecules: list[str]
    targets: list[TargetView]
    advice: list[str] = field(default_factory=list)
    best_rows: pd.DataFrame | None = None
    fronts: list[Front] = field(default_factory=list)
    curves: list[CurveView] = field(default_factory=list)
    calibration: Calibration | None = None

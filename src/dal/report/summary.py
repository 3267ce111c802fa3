"""Where a campaign stands, as plain data and as the text that `dal suggest` prints.

`dal.analysis.summary` computes the data.
"""

from dataclasses import dataclass, field

import numpy as np

from dal.problem.goals import Goals
from dal.words import caution_on_reach, error_text, listed

NEAR_FLOOR = 1.25  # an error within this factor of the noise between replicates
FLAT = 1.1  # halving the labels raises the error by less than this factor
TESTED = 8  # labels of the current campaign, from which the trust in earlier ones has had a test
SHOWN_INPUTS, SHOWN_ROWS = 12, 3

_STRATEGIES = {
    "improvement": "Bayesian optimisation with noisy expected improvement",
    "ucb": "Bayesian optimisation with the upper confidence bound",
    "variance": "the largest fall in the model's uncertainty",
    "diverse_margin": "clusters of the least certain rows, and a search for new classes",
    "medoids": "the medoids of the network's gradients",
}


@dataclass(frozen=True)
class Outlier:
    """A label that the other rows do not explain. `place` is its line and file."""

    place: str
    value: float
    expected: float
    contradicted: bool


@dataclass(frozen=True)
class Earlier:
    """The labels of earlier campaigns and of the `current` one, and their learned correlation.

    They may be runs at other fidelities instead, which `are_cheap`, and may be `given_up`.
    """

    campaign: str
    labels: int
    current: int
    correlation: float
    are_cheap: bool = False
    given_up: bool = False


@dataclass(frozen=True)
class ModelSummary:
    """One target's surrogate. The numbers are those of `dal.surrogates.score.Score`.

    Attributes:
        halving: The held-out error from half the labels over that from all, with its interval.
        penalty: A value that looks like a code for a failed run, if there is one.
    """

    task: str
    error: float
    guess: float
    noise: float
    learned: bool
    unreached: float
    outliers: list[Outlier]
    halving: tuple[float, float, float] | None = None
    penalty: float | None = None
    earlier: Earlier | None = None

    @property
    def at_floor(self) -> bool:
        return self.error < NEAR_FLOOR * self.noise


@dataclass(frozen=True)
class MeasuredRow:
    """A row with its replicates averaged.

    Attributes:
        readings, estimates: By column or formula of the goals. A reading that is awaited is NaN.
        margin: The half-width of a 90% interval for the first objective's true value.
        chance: That it truly keeps the limits.
        bounds: The readings that are no numbers, in words: bounds, and tests of a class.
    """

    inputs: dict[str, object]
    place: str
    runs: int
    readings: dict[str, float]
    estimates: dict[str, float]
    margin: float
    chance: float
    bounds: dict[str, str]


@dataclass(frozen=True)
class GoalSummary:
    """How the search is getting on.

    Attributes:
        best: The best row in each objective, among the `count` that are ranked at all.
        before: With one objective, the best row before the last batch.
        new: With several, how many of the trade-offs the last batch brought.
        luckier: A row with a better reading than the best, which the model puts down to noise.
        doubted: Rows that read better and in spec, but that are probably out of it.
        awaited: Rows that read better in an objective, but lack another result.
        gain: The mean and the 90% quantile of what the best untried row would add.
        unmodelled: The goals and limits that play no part yet.
    """

    goals: Goals
    count: int
    best: list[MeasuredRow]
    unmodelled: list[str]
    before: MeasuredRow | None = None
    new: int | None = None
    luckier: MeasuredRow | None = None
    doubted: list[MeasuredRow] = field(default_factory=list)
    awaited: list[MeasuredRow] = field(default_factory=list)
    gain: tuple[float, float] | None = None
    little_left: bool = False


def verdict_on_more_labels(ratio: float, low: float, high: float) -> str:
    """Only an interval that lies wholly on one side gives a verdict."""
    factor = f"{ratio:.2f} times" if ratio < 100 else "over 100 times"
    evidence = f"with half of them, the held-out error is {factor} as large."
    if low > 1 and ratio >= FLAT:
        return f"More labels are still helping: {evidence}"
    if high < FLAT:
        return f"More labels have nearly stopped helping: {evidence}"
    return "It is too early to tell whether more labels are helping."


def outlier_lines(name: str, outliers: list[Outlier]) -> list[str]:
    lines = []
    for own in outliers:
        reading = f"The {name} of {own.value:.4g} on {own.place}"
        if own.contradicted:
            lines.append(
                f"{reading} is an outlier: a repeat of that row gave about {own.expected:.3g}."
            )
        else:
            lines.append(
                f"{reading} is an outlier that the model cannot explain: the other rows point to "
                f"about {own.expected:.3g}. It may be real. Check it, or measure that row again."
            )
    return lines


def _trust(name: str, earlier: Earlier) -> str:
    weight = (
        "much"
        if earlier.correlation > 0.6
        else "somewhat"
        if earlier.correlation > 0.3
        else "little"
    )
    whose = "Cheap runs" if earlier.are_cheap else "Earlier campaigns"
    line = (
        f"{whose} count {weight}: their {name} is taken to correlate by about "
        f"{max(earlier.correlation, 0):.1f} with that at {earlier.campaign}."
    )
    if earlier.given_up:
        return f"{line} No more are suggested for it."
    untested = " That is hardly tested until there are more results there."
    return line + untested if earlier.current < TESTED else line


def model_lines(name: str, model: ModelSummary) -> list[str]:
    trust = (
        [_trust(name, model.earlier)]
        if model.earlier and not np.isnan(model.earlier.correlation)
        else []
    )
    if model.earlier and model.earlier.current < TESTED:
        line = f"{name}: expect {error_text(model.error, model.task)}, as a rough guess."
        return [line, *trust, *outlier_lines(name, model.outliers)]
    lines = [
        f"{name}: by cross-validation, expect {error_text(model.error, model.task)} on new rows. "
        f"A constant guess has {error_text(model.guess, model.task)}.",
        *caution_on_reach(model.unreached),
        *trust,
    ]
    if not model.learned:
        lines.append("The model knows nothing yet: it cannot be told from a constant guess.")
    if model.at_floor:
        lines.append(
            f"Replicates differ by {model.noise:.3g}, and that noise is the floor: more labels "
            "cannot lower this error much."
        )
    elif not np.isnan(model.noise):
        lines.append(f"Replicates differ by {model.noise:.3g}, which no model can go below.")
    if model.halving:
        lines.append(verdict_on_more_labels(*model.halving))
    if model.penalty is not None:
        lines.append(
            f"The {name} of {model.penalty:g} recurs far beyond all other results, like a code for "
            f"failure. If it is one, say so with --failed {model.penalty:g}."
        )
    return lines + outlier_lines(name, model.outliers)


def settings_of(inputs: dict[str, object], most: int = SHOWN_INPUTS) -> str:
    """As in "heat = 60, solvent = water"."""
    texts = [f"{k} = {v:g}" if isinstance(v, float) else f"{k} = {v}" for k, v in inputs.items()]
    return ", ".join(texts[:most]) + ", ..." * (len(texts) > most)


def _where(row: MeasuredRow) -> str:
    return f"{settings_of(row.inputs)} ({row.place})"


def _readings(row: MeasuredRow) -> str:
    return ", ".join(
        f"{name} awaited" if np.isnan(value) else f"{name} {row.bounds.get(name, f'{value:.4g}')}"
        for name, value in row.readings.items()
    )


def as_percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def _one_objective(summary: GoalSummary) -> list[str]:
    (row,), name, before = summary.best, summary.goals.objectives[0].target, summary.before
    line = f"Best so far: {_readings(row)}" + f", as the mean of {row.runs} runs" * (row.runs > 1)
    if not np.isnan(row.margin):
        which = f"{name} at " * (len(row.readings) > 1)
        line += f" (the model estimates {which}{row.estimates[name]:.4g} +- {row.margin:.2g})"
    lines = [f"{line}, at {_where(row)}."]
    if summary.goals.has_uncertain_limit and not np.isnan(row.chance):
        lines.append(f"Its chance to be truly in spec is {as_percent(row.chance)}.")
    if summary.luckier:
        reading = summary.luckier.readings[name]
        lines.append(f"Another row read {reading:.4g}, which the model puts down partly to noise.")
    if before and before.place == row.place:
        lines.append("The last batch did not improve on it.")
    elif before:
        old, new = before.estimates[name], row.estimates[name]
        lines.append(
            f"By the same model, the best row before the last batch has {old:.4g}: a change of "
            f"{new - old:+.3g}."
        )
    return lines


def _trade_offs(summary: GoalSummary) -> list[str]:
    new = "" if summary.new is None else f", and {summary.new} of them are new"
    return [
        f"{summary.count:,} rows are best trade-offs{new}. The best in each goal:",
        *(
            f"  {objective}: {_readings(row)}, at {_where(row)}"
            for objective, row in zip(summary.goals.objectives, summary.best, strict=True)
        ),
    ]


def goal_lines(summary: GoalSummary) -> list[str]:
    goals = summary.goals
    if not summary.count:
        surely = "can be trusted to keep" if summary.doubted else "keeps"
        lines = [
            "No measured row "
            + (f"{surely} the limits yet." if goals.limits else "has every goal.")
        ]
    elif not goals.objectives:
        lines = [f"{summary.count:,} measured rows keep the limits."]
    else:
        lines = _one_objective(summary) if len(goals.objectives) == 1 else _trade_offs(summary)
    lines += [
        f"Doubtful: {_readings(row)}, at {_where(row)}. Its chance to be truly in spec is "
        f"{as_percent(row.chance)}, so measure it again before you rely on it."
        for row in summary.doubted[:SHOWN_ROWS]
    ]
    lines += [
        f"Not complete yet: {_readings(row)}, at {_where(row)}."
        for row in summary.awaited[:SHOWN_ROWS]
    ]
    if summary.unmodelled:
        lines.append(
            f"With too few results for a model, {listed(summary.unmodelled)} can play no part yet "
            "in the choice of rows, and no chance is given."
        )
    if summary.gain:
        lines.append(
            f"Expect the best untried row to beat the best so far by about {summary.gain[0]:.2g} "
            f"in {goals.objectives[0].target}, and one time in three by over {summary.gain[1]:.2g}."
        )
    if summary.little_left:
        lines.append("Little is left to gain by the model, so further rows confirm and explore.")
    return lines


def how_chosen(strategy: str | None) -> str:
    if strategy is None:
        return "With no model to go by yet, the rows are spread over the candidates."
    how = (
        f"{_STRATEGIES[strategy]} (strategy={strategy})"
        if strategy in _STRATEGIES
        else f"strategy={strategy}"
    )
    return f"Chosen by {how}."

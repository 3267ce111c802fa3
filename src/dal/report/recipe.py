"""The recipe to use and what to do next, as plain data and as the text that `dal best` prints."""

from dataclasses import dataclass
from typing import Literal

from dal.report.summary import as_percent, settings_of
from dal.words import comma_list, counted, listed

Step = Literal["go on", "confirm", "stop"]


@dataclass(frozen=True)
class Window:
    """The values of one input that stay near the recipe: `ends` for a number, or else `levels`.

    `against` is "lowest" or "highest" if the recipe lies at that end, and would gain beyond it.
    """

    name: str
    ends: tuple[float, float] | None
    levels: list[str]
    is_whole: bool
    against: str | None = None


@dataclass(frozen=True)
class RecipeSummary:
    """The row that the model expects to be best.

    Attributes:
        estimates: By result, the prediction and the half-width of a 90% interval for a new run.
        computed: The goals' formulas and known columns there.
        chance: That it truly keeps the limits, or None if none is on a result.
        tolerance: The first objective's name, and the loss in it that counts as near.
        gain: What the best untried row is expected to add to that objective, and its 90% quantile.
        doubt: Why it is not yet to be relied on, as a clause.
    """

    inputs: dict[str, object]
    runs: int
    estimates: dict[str, tuple[float, float]]
    computed: dict[str, float]
    has_limits: bool
    chance: float | None
    windows: list[Window]
    tolerance: tuple[str, float] | None
    gain: tuple[float, float] | None
    step: Step
    doubt: str


def _window(window: Window) -> str:
    if window.ends is None:
        values = comma_list(window.levels)
    else:
        low, high = window.ends
        values = f"{low:.4g} to {high:.4g}" if low != high else f"only {low:.4g}"
    return f"  {window.name}: {values}" + " (all that it can be)" * window.is_whole


def _next_step(recipe: RecipeSummary) -> list[str]:
    if recipe.step == "go on" and recipe.gain and recipe.tolerance:
        line = (
            f"Next: go on. The best untried row may beat it by about {recipe.gain[0]:.2g} in "
            f"{recipe.tolerance[0]}, and one time in three by over {recipe.gain[1]:.2g}."
        )
    elif recipe.step == "go on":
        line = f"Next: go on, since {recipe.doubt}."
    elif recipe.step == "confirm":
        line = f"Next: confirm it, since {recipe.doubt}. `dal best --confirm N` writes the runs."
    else:
        line = "Next: stop. By the model, little is left to gain among these candidates."
    ends = [f"the {own.against} {own.name}" for own in recipe.windows if own.against]
    if not ends:
        return [line]
    widen = (
        f"widen the range if you can: the recipe has {listed(ends)}, and is still gaining there."
    )
    return [f"Next: {widen} Otherwise stop."] if recipe.step == "stop" else [line, f"Also {widen}"]


def recipe_lines(recipe: RecipeSummary) -> list[str]:
    measured = (
        f"It has had {counted(recipe.runs, 'run')}." if recipe.runs else "It has not been run."
    )
    results = [f"{k} {value:.4g} +- {half:.2g}" for k, (value, half) in recipe.estimates.items()]
    results += [f"{name} {value:.4g}" for name, value in recipe.computed.items()]
    lines = [
        f"Recipe: {settings_of(recipe.inputs, len(recipe.inputs))}.",
        measured + f" Expect {', '.join(results)}. An interval holds 9 runs in 10." * bool(results),
    ]
    if recipe.chance is not None:
        lines.append(f"Its chance to be truly in spec is {as_percent(recipe.chance)}.")
    lines += _next_step(recipe)
    if recipe.windows:
        kept = ["keeps the limits"] * recipe.has_limits
        if recipe.tolerance:
            kept.insert(0, f"loses at most {recipe.tolerance[1]:.2g} in {recipe.tolerance[0]}")
        lines.append(f"With one input moved within its window, it probably {listed(kept)}:")
        lines += map(_window, recipe.windows)
    return lines

"""What a report is made of: sections that hold tables and plots."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
GREY = "#777777"


@dataclass(frozen=True)
class Table:
    """A `headline` table is also printed when a run ends."""

    name: str
    caption: str
    rows: pd.DataFrame
    headline: bool = False


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    figure: Figure


@dataclass
class Section:
    title: str
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")


def panels(count: int, columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(5.5, 3.8 * columns), 0.5 + 2.9 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
    return figure, axes


def variants_plot(finals: pd.DataFrame, values: pd.Series, label: str) -> Plot:
    """A panel for each data set of `finals`, with a line for each variant."""
    datasets = list(finals.assign(value=values).groupby("dataset", sort=False))
    figure, axes = panels(len(datasets), 2)
    height = math.ceil(len(datasets) / 2) * (1 + 0.28 * finals["variant"].nunique())
    figure.set_size_inches(figure.get_figwidth() * 1.4, height)
    for ax, (dataset, rows) in zip(axes, datasets, strict=True):
        own = rows.groupby("variant", sort=False)["value"]
        names = [literal(name) for name, _ in own]
        ax.errorbar(own.mean(), names, xerr=own.std().fillna(0), fmt="o", ms=4)
        ax.set(title=literal(dataset), xlabel=label, ylim=(len(names) - 0.5, -0.5))
    return Plot("variants", "Each variant's mean and standard deviation over repeats.", figure)


def legend_below(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = min(len(entries), int(figure.get_figwidth() / 1.8))
    options: dict[str, Any] = {"loc": "outside lower center", "ncols": columns, "frameon": False}
    figure.legend(entries.values(), entries, **options)


def log_labels(ax: Axes, counts: Iterable[int]) -> None:
    """A logarithmic axis of labelled rows along x, marked at these counts."""
    ax.set(xscale="log", xlabel="labelled rows")
    ax.set_xticks(list(counts), [f"{count:,}" for count in counts])
    ax.minorticks_off()


def colours(names: Iterable[str], baseline: str = "random") -> dict[str, str]:
    others = [name for name in dict.fromkeys(names) if name != baseline]
    return {baseline: GREY, **{name: _COLOURS[i % len(_COLOURS)] for i, name in enumerate(others)}}

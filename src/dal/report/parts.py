"""What a report is made of: sections of tables and plots, and the one style of every plot.

Make and render figures inside `house_style()`, as `write_report` does for each section.
"""

import io
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#777777"
_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
_MARKERS = "os^Dv<>Ph*p"
_DASHES = ((), (5, 1.5), (4, 1.2, 1, 1.2), (2.5, 1.2), (8, 1.5), (4, 1, 1, 1, 1, 1), (8, 1, 2, 1))
_MOST_MARKERS = 12  # on one line

_SETTINGS = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # a fixed place saves measuring every tick label
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "svg.fonttype": "none",  # real text, which the browser sets in a font that has its glyphs
    "svg.hashsalt": "dal",
}

_READABLE = {
    "best": "dal (default)",
    "random": "Random",
    "mcdue": "MCDUE",
    "mcdue_diverse": "Diverse MCDUE",
    "maxmin": "Max-min",
    "batch_maxmin": "Batch max-min",
    "maxdet": "MaxDet",
    "lcmd": "LCMD",
    "bait": "BAIT",
    "bald": "BALD",
    "margin": "Margin",
    "entropy": "Entropy",
    "batchbald": "BatchBALD",
    "badge": "BADGE",
    "coreset": "Core-set",
    "typiclust": "TypiClust",
    "diverse_margin": "Diverse margin",
    "ensemble": "Ensemble",
}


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


class Curve(NamedTuple):
    """A line, and the ends of its spread if it has one. All have shape (points,)."""

    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


def filled_columns(lines: Iterable[Mapping[Any, Any]] | pd.DataFrame) -> pd.DataFrame:
    """A table of these lines, with blanks for gaps and without the columns that are all blank."""
    table = pd.DataFrame(lines).astype(object)
    table = table.where(table.notna(), "")
    return table.loc[:, (table != "").any()]


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings on top of matplotlib's own. The caller's are back when the block ends."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _letter_widths(text: str) -> np.ndarray:
    return np.array([1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text])


def display_width(text: str) -> int:
    """In letters, of which a Chinese one is two."""
    return int(_letter_widths(text).sum())


def literal(text: str, width: int = 60) -> str:
    """Text that matplotlib will not read as mathematics, on one line of `width` letters at most.

    Long text loses its middle, since names often differ at their ends.
    """
    text = " ".join(re.sub(r"[\x00-\x1f]", " ", text).split())
    widths = _letter_widths(text)
    if widths.sum() > width:
        head = np.searchsorted(widths.cumsum(), 0.6 * width, side="right")
        tail = np.searchsorted(widths[::-1].cumsum(), 0.4 * width - 1, side="right")
        text = f"{text[:head]}…{text[len(text) - tail :]}"
    return text.replace("$", r"\$")


def readable(name: str) -> str:
    """A strategy as a paper would name it. A variant may follow it, after a space."""
    strategy, _, variant = name.partition(" ")
    if strategy not in _READABLE:
        return name
    return f"{_READABLE[strategy]}, {variant}" if variant else _READABLE[strategy]


def styles(names: Iterable[str], baseline: str = "random") -> dict[str, dict[str, Any]]:
    """For each name the keywords of `ax.plot`. Markers and dashes tell lines apart in greyscale."""
    found: dict[str, dict[str, Any]] = {}
    found[baseline] = {"color": GREY, "marker": "x", "linestyle": (0, (1, 1.2))}
    for index, name in enumerate(name for name in dict.fromkeys(names) if name != baseline):
        found[name] = {
            "color": _COLOURS[index % len(_COLOURS)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "linestyle": (0, _DASHES[index % len(_DASHES)]),
        }
    return found


def draw_curves(ax: Axes, curves: Mapping[str, Curve], style: Mapping[str, dict[str, Any]]) -> None:
    """Named lines. A lone one's spread is a band. Several get thin bars, set a little apart."""
    for index, (name, curve) in enumerate(curves.items()):
        x, colour = np.asarray(curve.x, dtype=float), style[name]["color"]
        step = math.ceil(len(x) / _MOST_MARKERS)
        marked = slice(index % step, None, step)
        label = literal(readable(name))
        ax.plot(x, np.asarray(curve.y), markevery=marked, label=label, **style[name])
        if curve.low is None or curve.high is None:
            continue
        low, high = np.asarray(curve.low, dtype=float), np.asarray(curve.high, dtype=float)
        if len(curves) == 1 and len(x) > 1:
            ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        else:
            spacing = np.gradient(x) * step if len(x) > 1 else np.zeros(1)
            shift = min(0.06, 0.3 / len(curves)) * (index - (len(curves) - 1) / 2) * spacing
            bars = (x + shift)[marked], low[marked], high[marked]
            ax.vlines(*bars, color=colour, linewidth=0.8, alpha=0.7, zorder=1.5)


def panels(count: int, columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(5.5, 3.5 * columns), 0.5 + 2.7 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend_below(figure: Figure) -> None:
    """One legend for all panels, with as many columns as fit."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    inches = 0.75 + 0.075 * max(map(len, entries))
    rows = math.ceil(len(entries) / max(1, int(figure.get_figwidth() / inches)))
    figure.set_figheight(figure.get_figheight() + 0.2 * (rows - 1))
    columns = math.ceil(len(entries) / rows)
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def log_axis(ax: Axes, which: Literal["x", "y"]) -> None:
    """Make an axis logarithmic, once its data are drawn, and mark it with plain numbers."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = ax.get_xlim() if which == "x" else ax.get_ylim()
    if high < 4 * low:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        subs = (1, 2, 5) if high < 60 * low else (1, 3) if high < 1000 * low else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=subs))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_locator(ticker.NullLocator())


def log_labels(ax: Axes, counts: Iterable[int]) -> None:
    """A logarithmic axis of labelled rows along x, marked at these counts."""
    ax.set(xscale="log", xlabel="labelled rows")
    ax.set_xticks(list(counts), [f"{count:,}" for count in counts])
    ax.minorticks_off()


def variants_plot(finals: pd.DataFrame, values: pd.Series, label: str) -> Plot:
    """A panel for each data set of `finals`, with a line for each variant."""
    datasets = list(finals.assign(value=values).groupby("dataset", sort=False))
    figure, axes = panels(len(datasets), 2)
    height = math.ceil(len(datasets) / 2) * (1 + 0.28 * finals["variant"].nunique())
    figure.set_size_inches(figure.get_figwidth() * 1.4, height)
    for ax, (dataset, rows) in zip(axes, datasets, strict=True):
        own = rows.groupby("variant", sort=False)["value"]
        names = [literal(name) for name, _ in own]
        ax.errorbar(own.mean(), range(len(names)), xerr=own.std().fillna(0), fmt="o", color=BLUE)
        ax.set_yticks(range(len(names)), names)
        ax.set(title=literal(dataset), xlabel=label, ylim=(len(names) - 0.5, -0.5))
    return Plot("variants", "Each variant's mean and standard deviation over repeats.", figure)


def render(figure: Figure, *formats: str) -> dict[str, bytes]:
    """The figure as a file of each format. It is laid out once, which is most of the cost."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    pictures = {}
    for kind in formats:
        undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
        figure.savefig(picture := io.BytesIO(), format=kind, dpi=130, metadata=undated)
        pictures[kind] = picture.getvalue()
    return pictures


def inline_svg(figure: Figure) -> str:
    """As an element of a page: with no prologue, no styles of its own and no ids that repeat."""
    drawing = render(figure, "svg")["svg"].decode()
    element = drawing[drawing.find("<svg") :]
    element = re.sub(r"<(metadata|style)\b.*?</\1>", "", element, flags=re.DOTALL)
    return re.sub(r'<g id="[^"]*"', "<g", element)

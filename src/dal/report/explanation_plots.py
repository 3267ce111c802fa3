"""The plots on a campaign's page. Each is one small panel, so that a phone can stack them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from dal.report.curves import Calibration, CurveView
from dal.report.explanation import (
    Axis,
    Confusion,
    Effect,
    Errors,
    Front,
    HeldOut,
    History,
    Surface,
    TargetView,
)
from dal.report.parts import BLUE, GREY, ORANGE, display_width, literal, log_axis, styles

WIDTH, HEIGHT = 3.9, 3.0  # inches
LETTER = 0.072  # inches, for a letter of a tick label
MOST_POINTS = 600
MOST_CLASSES = 6


def _panel(*, levels: Sequence[str] = (), below: float = 0.5, beside: float = 0.15) -> Axes:
    """Margins are set by counting letters: a browser sets the text, in fonts that we lack."""
    longest = max((display_width(level) for level in levels), default=6)
    left = 0.35 + LETTER * max(longest, 3)
    height = HEIGHT + below - 0.5
    figure = Figure(figsize=(WIDTH, height))
    size = (WIDTH - left - beside) / WIDTH, (height - below - 0.42) / height
    return figure.add_axes((left / WIDTH, below / height, *size))


def _finish(ax: Axes, across: str, upright: str) -> Figure:
    """Name the axes, and put any legend above them."""
    ax.set(xlabel=literal(across, 40), ylabel=literal(upright, 30))
    for axis in (ax.xaxis, ax.yaxis):
        if type(axis.get_major_locator()) is ticker.AutoLocator:
            axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
        if type(axis.get_major_formatter()) is ticker.ScalarFormatter:
            axis.get_major_formatter().set_powerlimits((-3, 5))  # type: ignore[attr-defined]
    figure = ax.get_figure(root=True)
    assert figure
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        figure.legend(
            handles,
            labels,
            loc="upper right",
            ncols=3,
            fontsize="small",
            handlelength=1.8,
            handletextpad=0.4,
            columnspacing=1,
            labelspacing=0.2,
            borderaxespad=0,
        )
    return figure


def _thinned(count: int) -> slice:
    return slice(None, None, max(1, -(-count // MOST_POINTS)))


def _dots(ax: Axes, x: np.ndarray, y: np.ndarray, label: str, **style: object) -> None:
    if len(x):
        style = {"color": GREY, "marker": "o", "markersize": 3, "alpha": 0.55} | style
        kept = _thinned(len(x))
        ax.plot(x[kept], y[kept], linestyle="", label=label, **style)  # type: ignore[arg-type]


def _limits(ax: Axes, bounds: Iterable[float], *, upright: bool = False) -> None:
    for bound in bounds:
        label = "_" if "limit" in ax.get_legend_handles_labels()[1] else "limit"
        (ax.axvline if upright else ax.axhline)(bound, color="black", ls="--", lw=1, label=label)


def _label_counts(ax: Axes) -> None:
    ax.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, min_n_ticks=1))


def history_plot(view: TargetView, history: History) -> Figure:
    ax, counts, kept = _panel(), np.arange(1, len(history.results) + 1), history.feasible
    ends = history.batch_ends[:-1]
    if len(ends) <= 30:
        ax.xaxis.grid(False)
        ax.vlines(ends + 0.5, 0, 1, transform=ax.get_xaxis_transform(), color="#ccc", lw=0.8)
    _dots(ax, counts[kept], history.results[kept], "measured")
    _dots(ax, counts[~kept], history.results[~kept], "outside limits", marker="x", color=ORANGE)
    if history.best is not None:
        ax.step(counts, history.best, where="post", color=BLUE, linewidth=2, label="best so far")
    _limits(ax, view.limits)
    _label_counts(ax)
    return _finish(ax, "rows measured", view.name)


def errors_plot(view: TargetView, errors: Errors) -> Figure:
    ax, known = _panel(), ~np.isnan(errors.expected)
    ax.plot(errors.labels[known], errors.expected[known], "o-", color=BLUE, label="expected")
    ax.plot(errors.labels, errors.later, "s--", color=ORANGE, label="on later rows")
    ax.axhline(errors.guess, color=GREY, linestyle=":", label="a constant")
    ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
    _label_counts(ax)
    if view.classes:
        ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    return _finish(ax, "rows measured", "wrong classes" if view.classes else "RMSE")


def front_plot(front: Front) -> Figure:
    ax, (x, y) = _panel(), front.results.T
    others, broken = front.feasible & ~front.best, ~front.feasible
    _dots(ax, x[others], y[others], "measured")
    _dots(ax, x[broken], y[broken], "outside limits", marker="x", color=ORANGE)
    _dots(ax, x[front.best], y[front.best], "best", marker="D", color=BLUE, markersize=5, alpha=1)
    _limits(ax, front.limits[0], upright=True)
    _limits(ax, front.limits[1])
    return _finish(ax, *front.names)


def _level_names(axis: Axis, width: int = 18) -> list[str]:
    """Molecules are numbered, as their drawings are."""
    if axis.kind == "molecule":
        return [str(number + 1) for number in range(len(axis.levels))]
    return [literal(level, width) for level in axis.levels]


def _scale(ax: Axes, axis: Axis, which: str) -> None:
    own = ax.xaxis if which == "x" else ax.yaxis
    if axis.levels and which == "y":
        ax.set_yticks(axis.grid, _level_names(axis))
        ax.set_ylim(len(axis.grid) - 0.5, -0.5)
    elif axis.levels:
        ax.set_xticks(axis.grid, _level_names(axis, 12), rotation=90 * (axis.kind == "category"))
    elif axis.kind == "log":
        log_axis(ax, "x" if which == "x" else "y")
    elif axis.kind == "date":
        own.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=6))
        own.set_major_formatter(dates.ConciseDateFormatter(locator))


def _spread(axis: Axis, places: np.ndarray, seed: int = 0) -> np.ndarray:
    """Rows of one level are set a little apart, so that they can be counted."""
    if not axis.levels:
        return places
    return places + np.random.default_rng(seed).uniform(-0.25, 0.25, len(places))


def _class_styles(view: TargetView) -> dict[int, dict[str, object]]:
    """The keywords of `ax.plot`, by the positions of the commonest classes."""
    shown = np.sort(np.argsort(-np.bincount(view.labels), kind="stable")[:MOST_CLASSES])
    style = styles(map(str, shown))
    # A leading space keeps a name that starts with an underscore in the legend.
    return {own: style[str(own)] | {"label": f" {literal(view.classes[own], 12)}"} for own in shown}


def effect_plot(view: TargetView, effect: Effect) -> Figure:
    """Levels run down the side, where there is room for their names."""
    axis = effect.axis
    sideways = bool(axis.levels)
    ax = _panel(levels=_level_names(axis))

    def placed(inputs: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (outputs, inputs) if sideways else (inputs, outputs)

    if effect.half_width is None:
        for index, style in _class_styles(view).items():
            style |= {"linestyle": ""} if sideways else {"markevery": 0.2}
            ax.plot(*placed(axis.grid, effect.mean[:, index]), **style)  # type: ignore[arg-type]
        ax.set(**{"xlim" if sideways else "ylim": (-0.03, 1.03)})
    else:
        _dots(ax, *placed(_spread(axis, axis.measured), view.labels), "measured")
        if sideways:
            ax.errorbar(
                effect.mean, axis.grid, xerr=effect.half_width, fmt="D", color=BLUE, label="model"
            )
        else:
            low, high = effect.mean - effect.half_width, effect.mean + effect.half_width
            ax.fill_between(axis.grid, low, high, color=BLUE, alpha=0.2, linewidth=0)
            ax.plot(axis.grid, effect.mean, color=BLUE, linewidth=2, label="model")
        _limits(ax, view.limits, upright=sideways)
    _scale(ax, axis, "y" if sideways else "x")
    result = "probability" if view.classes else view.name
    return _finish(ax, result, axis.name) if sideways else _finish(ax, axis.name, result)


def _edges(axis: Axis) -> np.ndarray:
    """The borders of a cell around each place of the grid."""
    grid = np.log(axis.grid) if axis.kind == "log" else axis.grid
    steps = np.diff(grid) if len(grid) > 1 else np.ones(1)
    edges = np.r_[grid[0] - steps[0] / 2, (grid[1:] + grid[:-1]) / 2, grid[-1] + steps[-1] / 2]
    return np.exp(edges) if axis.kind == "log" else edges


def surface_plot(view: TargetView, surface: Surface) -> Figure:
    across, down, mean = surface.across, surface.down, surface.mean
    if across.kind == "category" and down.kind != "category":
        across, down, mean = down, across, mean.swapaxes(0, 1)
    names = _level_names(across, 12) if across.kind == "category" else []
    below = 0.5 + LETTER * max(map(display_width, names), default=0)
    ax = _panel(levels=_level_names(down), below=below, beside=0.15 if view.classes else 0.8)
    x, y = _spread(across, across.measured), _spread(down, down.measured, 1)
    cells = _edges(across), _edges(down)
    if view.classes:
        style = _class_styles(view)
        colours = [style.get(own, {"color": GREY})["color"] for own in range(len(view.classes))]
        palette = ListedColormap(colours)  # type: ignore[arg-type]
        top = len(colours) - 0.5
        ax.pcolormesh(
            *cells, mean.argmax(-1), cmap=palette, vmin=-0.5, vmax=top, alpha=0.25, rasterized=True
        )
        for index, own in style.items():
            rows, label = view.labels == index, str(own.pop("label"))
            _dots(ax, x[rows], y[rows], label, color=own["color"], marker=own["marker"], alpha=1)
    else:
        mesh = ax.pcolormesh(*cells, mean, cmap="viridis", rasterized=True)
        place = ax.get_position()
        scale = ax.figure.add_axes((place.x1 + 0.025, place.y0, 0.03, place.height))
        ax.figure.colorbar(mesh, cax=scale, ticks=ticker.MaxNLocator(5), format="{x:.4g}")
        _dots(ax, x, y, "measured", color="white", mec="black", mew=0.6, markersize=3.5, alpha=1)
    waiting = _spread(across, across.pending), _spread(down, down.pending, 1)
    _dots(
        ax,
        *waiting,
        "pending",
        marker="*",
        color="#ff5a36",
        mec="black",
        mew=0.5,
        markersize=9,
        alpha=1,
    )
    ax.grid(False)
    _scale(ax, across, "x")
    _scale(ax, down, "y")
    return _finish(ax, across.name, down.name)


def held_out_plot(view: TargetView, found: HeldOut) -> Figure:
    ax, kept = _panel(), _thinned(len(found.measured))
    x, y, half_width = found.measured[kept], found.predicted[kept], found.half_width[kept]
    ax.vlines(x, y - half_width, y + half_width, color=BLUE, alpha=0.25, linewidth=0.8)
    _dots(ax, x, y, "held out", color=BLUE, alpha=0.8)
    odd = found.suspects
    ring = {"markersize": 8, "mfc": "none", "color": ORANGE, "alpha": 1, "mew": 1.5}
    _dots(ax, found.measured[odd], found.predicted[odd], "to check", **ring)
    ends = [found.measured.min(), found.measured.max()]
    ax.plot(ends, ends, color="black", linewidth=0.8, label="perfect")
    return _finish(ax, f"measured {view.name}", "predicted")


def calibration_plot(found: Confusion) -> Figure:
    """The bars are 90% Wilson intervals."""
    ax, z = _panel(), 1.645
    confidence, accuracy, rows = found.calibration.to_numpy().T
    centre = (accuracy * rows + z**2 / 2) / (rows + z**2)
    half = z * np.sqrt(accuracy * (1 - accuracy) * rows + z**2 / 4) / (rows + z**2)
    ax.plot([0, 1], [0, 1], color="black", linewidth=0.8, label="perfect")
    ax.vlines(confidence, centre - half, centre + half, color=BLUE, linewidth=0.8)
    ax.plot(confidence, accuracy, "o-", color=BLUE, label="held out")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    return _finish(ax, "probability given to the likeliest class", "share that was right")


def _along(view: CurveView) -> tuple[np.ndarray, slice]:
    """The numbers in the points' names, if they rise, and the points that are drawn."""
    found = [re.findall(r"-?\d+\.?\d*", name) for name in view.points]
    places = np.array([float(own[-1]) if own else np.nan for own in found])
    drawn = slice(None, None, -(-len(places) // MOST_POINTS))
    return (places if (np.diff(places) > 0).all() else np.arange(len(places)))[drawn], drawn


def curve_plot(view: CurveView, run: int) -> Figure:
    ax, (places, drawn) = _panel(), _along(view)
    centres, reach = view.predicted[run, drawn], view.half_widths[run, drawn]
    ax.fill_between(places, centres - reach, centres + reach, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(places, centres, color=BLUE, label="predicted")
    ax.plot(places, view.measured[run, drawn], color=ORANGE, linestyle="--", label="run")
    return _finish(ax, "point", view.name)


def fit_plot(view: CurveView, found: Calibration) -> Figure:
    ax, (places, drawn) = _panel(), _along(view)
    ax.plot(places, found.measured[drawn], ".", color=ORANGE, markersize=4, label="measured")
    ax.plot(places, found.fitted[drawn], color=BLUE, label="fitted")
    return _finish(ax, "point", view.name)

"""The search for the best rows: what each strategy had found, by the experiments that it ran."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from dal.datasets.functions import FUNCTIONS
from dal.report import stats
from dal.report.active import CASE, costs, mean_curve, metrics_of
from dal.report.dolan_more import draw_profiles
from dal.report.pairs import pair_tables
from dal.report.parts import (
    Curve,
    Plot,
    Section,
    Table,
    draw_curves,
    filled_columns,
    legend_below,
    literal,
    log_axis,
    panels,
    readable,
    styles,
)
from dal.report.runs import Group

ARM = [*CASE[:-1], "strategy"]
LEAST_SHORTFALL = 1e-3  # of the hypervolume, so that reaching the whole front has a finite ratio
LIBRARY = 2000  # from this many rows on, the top 100 is a harder test than the top 5%

# What a search has yet to find. Lower is better, and ratios of these compare strategies.
REGRETS = {"rank": "rank of the best row", "shortfall": "hypervolume missed"}


def _scopes(metrics: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The tables that defaults were tuned on, and apart from them those that were held out."""
    if metrics["dataset"].nunique() == 1:
        return [(metrics["dataset"].iloc[0], metrics)]
    names = {False: "all", True: "all held out"}
    if metrics["held_out"].any():
        names[False] = "all others"
    return [(names[bool(held)], rows) for held, rows in metrics.groupby("held_out")]


def log_ratios(metrics: pd.DataFrame, regret: str, strategy: str, baseline: str) -> pd.Series:
    """For each round after the shared start, the log of the baseline's regret over ours."""
    later = metrics[metrics["round"] > 0].set_index([*CASE, "n_train"])
    ours, theirs = (later.loc[later["strategy"] == name, regret] for name in (strategy, baseline))
    return (np.log(theirs) - np.log(ours)).dropna()


def _last(metrics: pd.DataFrame) -> pd.DataFrame:
    return metrics.sort_values("round", kind="stable").groupby(ARM).tail(1)


def _matched_after(rows: pd.DataFrame, regret: str, strategy: str) -> str:
    """The experiments after which the strategy's typical regret is as low as random's last."""
    curves = rows.groupby(["strategy", "n_train"])[regret].agg(stats.geometric_mean)
    ours = curves[strategy].drop(0, errors="ignore")  # a start with no row has no logarithm
    needed = stats.labels_to_reach(ours, curves["random"].iloc[-1])
    return f"{np.ceil(needed - 1e-9):,.0f}" if np.isfinite(needed) else "never"


def _summary_lines(name: str, scope: pd.DataFrame, regret: str) -> Iterator[dict[str, object]]:
    lone = scope["dataset"].nunique() == 1
    for (variant, strategy), own in scope.groupby(["variant", "strategy"], sort=False):
        rows, last = scope[scope["variant"] == variant], _last(own)
        line: dict[str, object] = {"dataset": name, "variant": variant, "strategy": strategy}
        line["experiments"] = f"{last['n_train'].mean():,.0f}"
        if regret == "rank":
            line["best"] = f"{last['best'].mean():.4g}" if lone else ""
            line["rank"] = f"{stats.geometric_mean(last['rank']):,.1f}"
            line["top 5%"] = f"{last['top_share'].mean():.0%}"
            library = lone and last["rows"].min() >= LIBRARY and last["n_train"].min() >= 100
            line["top 100"] = f"{last['top_100'].mean():.1f}" if library else ""
        else:
            line["hypervolume"] = f"{last['hypervolume'].mean():.1%}"
        if strategy != "random" and (rows["strategy"] == "random").any():
            ratio = stats.across_repeats(log_ratios(rows, regret, strategy, "random")).exp()
            line["gain over random"] = f"{ratio:.2f}"
            line["matches random after"] = _matched_after(rows, regret, strategy) if lone else ""
        yield line


def _summary(metrics: pd.DataFrame, regret: str) -> Table:
    lines: list[dict[str, object]] = []
    for name, scope in _scopes(metrics):
        parts = list(scope.groupby("dataset", sort=False))
        for dataset, rows in parts + [(name, scope)] * (len(parts) > 1):
            marked = (
                rows["held_out"].all() and metrics["dataset"].nunique() > 1 and rows is not scope
            )
            lines += _summary_lines(f"{dataset} (held out)" if marked else dataset, rows, regret)
    if regret == "rank":
        caption = (
            "After the last round, over repeats: the best result, its rank among all rows (1 is "
            "the true best), and the share found of the top 5% of rows, of as many as could be. "
            "The gain is random's rank over the strategy's"
        )
    else:
        caption = (
            "After the last round, over repeats: the share reached of the true front's "
            "hypervolume, above each objective's median. The gain is the share that random "
            "misses over the share that the strategy misses"
        )
    caption += (
        ", through all rounds, with a paired 95% interval: above 1 is better. The last column "
        "counts the experiments after which the strategy is as good as random is at the end."
    )
    name = "summary" if regret == "rank" else "trade_offs"
    return Table(name, caption, filled_columns(lines), headline=True)


def _pairs(metrics: pd.DataFrame, regret: str) -> list[Table]:
    def lead(rows: pd.DataFrame, strategy: str, baseline: str) -> pd.Series:
        return log_ratios(rows, regret, strategy, baseline)

    about = f"the other's {REGRETS[regret]} over the strategy's"
    return pair_tables(metrics, lead, about, is_ratio=True)


def _prospects(metrics: pd.DataFrame) -> Table:
    """Gains are in each table's own units, so tables are joined by their ratios."""
    final = metrics.groupby(ARM)["gain_left"].transform("last")
    rounds = metrics.assign(found=metrics["gain_left"] - final).dropna(subset="expected_gain")
    gains = {"expected_gain": "expected", "found": "found later", "gain_left": "truly left"}
    means = rounds.groupby(["dataset", "variant", "strategy"], sort=False)[list(gains)].mean()
    ratios = pd.DataFrame(
        {
            "expected / found": means["expected_gain"] / means["found"],
            "expected / left": means["expected_gain"] / means["gain_left"],
        }
    ).replace(np.inf, np.nan)
    cells = means.rename(columns=gains).map("{:.3g}".format)
    table = cells.join(ratios.map("{:.2f}".format, "ignore")).reset_index()
    lines = table.to_dict("records")
    if metrics["dataset"].nunique() > 1:
        typical = ratios.groupby(["variant", "strategy"]).agg(stats.geometric_mean)
        lines += typical.map("{:.2f}".format).reset_index().assign(dataset="all").to_dict("records")
    caption = (
        "The gain over the best so far that the model expected from all remaining rows, beside "
        "the gain that the later rounds found and the gain that was truly left: means over rounds."
    )
    return Table("prospects", caption, filled_columns(lines), headline=True)


def _experiments_axis(ax: Axes, title: str) -> None:
    ax.set(title=literal(title, 40), xlabel="experiments run")
    ax.locator_params(axis="x", integer=True, nbins=6)


def _quartile_curve(rows: pd.DataFrame, measure: str) -> Curve:
    by_count = rows.groupby("n_train")[measure]
    return Curve(by_count.median().index, *(by_count.quantile(q) for q in (0.5, 0.25, 0.75)))


def _best_label(goal: str) -> str:
    """The one result of a test function is called `target`, which says nothing."""
    kind, _, column = goal.partition(" ")
    column = "result" if column == "target" else column
    word = {"maximize": "highest", "minimize": "lowest"}.get(kind, "nearest to")
    return literal(f"{word} {column} so far", 36)


def _draw_optimum(ax: Axes, rows: pd.DataFrame) -> None:
    known = rows.dropna(subset="best")
    sign = {"maximize": 1, "minimize": -1}.get(rows["goal"].iloc[0].partition(" ")[0])
    if sign and len(known):
        optimum = known["best"].iloc[0] + sign * known["gain_left"].iloc[0]
        ax.axhline(optimum, color="black", linewidth=0.8, label="The true best", zorder=1)


def _progress(metrics: pd.DataFrame, measure: str, name: str, caption: str) -> Plot:
    names = (metrics["strategy"] + " " + metrics["variant"]).str.strip()
    datasets = list(metrics.sort_values("held_out", kind="stable").groupby("dataset", sort=False))
    figure, axes = panels(len(datasets), 3)
    for ax, (dataset, rows) in zip(axes, datasets, strict=True):
        arms = rows.groupby(names, sort=False)
        draw_curves(ax, {arm: _quartile_curve(own, measure) for arm, own in arms}, styles(names))
        marked = len(datasets) > 1 and rows["held_out"].all()
        _experiments_axis(ax, f"{dataset} (held out)" if marked else dataset)
        if measure == "best":
            ax.set_ylabel(_best_label(rows["goal"].iloc[0]))
            _draw_optimum(ax, rows)
        else:
            ax.set_ylabel("top 5% of rows found" if measure == "top_share" else "hypervolume")
            ax.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    legend_below(figure)
    return Plot(name, f"{caption} Lines are medians over repeats, and bars quartiles.", figure)


def _ratios(metrics: pd.DataFrame, regret: str, ours: str) -> Plot:
    scopes = _scopes(metrics)
    figure, axes = panels(len(scopes))
    for ax, (name, rows) in zip(axes, scopes, strict=True):
        start = pd.DataFrame({"round": [0], "n_train": rows["n_train"].min(), "gain": 0.0})
        curves = {}
        for baseline in rows.loc[rows["strategy"] != ours, "strategy"].unique():
            gains = log_ratios(rows, regret, ours, baseline).rename("gain").reset_index()
            gains = pd.concat([start, gains[start.columns]], ignore_index=True)
            curves[baseline] = mean_curve(gains, gains["gain"], logs=True)
        draw_curves(ax, curves, styles(metrics["strategy"]))
        ax.axhline(1, color="black", linewidth=0.8)
        _experiments_axis(ax, name)
        ax.set_ylabel(f"ratio: {REGRETS[regret]}")
        log_axis(ax, "y")
    legend_below(figure)
    caption = (
        f"Each baseline's {REGRETS[regret]} over that of {readable(ours)}: the geometric mean, "
        f"and one standard deviation. Above the line at 1, {readable(ours)} is better."
    )
    return Plot(f"ratios_{regret}", caption, figure)


def _profiles(metrics: pd.DataFrame, regret: str) -> Plot:
    scopes = _scopes(metrics[metrics["round"] > 0])
    figure, axes = panels(len(scopes))
    for ax, (name, rows) in zip(axes, scopes, strict=True):
        regrets = np.exp(np.log(rows.set_index(ARM)[regret]).groupby(ARM).mean())
        ratios = stats.performance_ratios(regrets.unstack("strategy"))
        draw_profiles(ax, ratios, styles(metrics["strategy"]))
        ax.set(title=literal(name, 40), xlabel=f"τ: {REGRETS[regret]}, over the least")
    caption = (
        f"Dolan-More curves: the share of searches in which a strategy's {REGRETS[regret]}, as a "
        "geometric mean over rounds, is within a factor τ of the best strategy's."
    )
    return Plot(f"dolan_more_{regret}", caption, figure)


def _notes(metrics: pd.DataFrame) -> list[str]:
    notes = [
        f"This is one example: {name} is a smooth simulator with no noise. On measured campaigns "
        "the gain is usually smaller. To replay those: dal run experiment=best_rows"
        for name in metrics["dataset"].unique()
        if name in FUNCTIONS
    ]
    if metrics["held_out"].any() and metrics["dataset"].nunique() > 1:
        notes.append("No default was tuned on the tables that are marked as held out.")
    return notes


def section(group: Group) -> Section:
    everything, ours = metrics_of(group), group.config["strategy"]["name"]
    everything["shortfall"] = (1 - everything["hypervolume"]).clip(lower=LEAST_SHORTFALL)
    result = Section(group.title, _notes(everything))
    for several, metrics in everything.groupby(everything["objectives"] > 1):
        regret = "shortfall" if several else "rank"
        result.tables.append(_summary(metrics, regret))
        result.tables += _pairs(metrics, regret)
        if several:
            caption = "The share reached of the true front's hypervolume."
            result.plots.append(_progress(metrics, "hypervolume", "hypervolume", caption))
        else:
            result.plots.append(_progress(metrics, "best", "best_so_far", "The best result found."))
            caption = "The share found of the top 5% of rows, of as many as could be."
            result.plots.append(_progress(metrics, "top_share", "top_rows", caption))
        compared = metrics.dropna(subset=regret)
        if (compared["round"] > 0).any() and {ours} < set(compared["strategy"]):
            result.plots += [_ratios(compared, regret, ours), _profiles(compared, regret)]
    if "expected_gain" in everything:
        result.tables.append(_prospects(everything))
    if everything["round"].max():
        result.tables.append(Table("costs", "The mean cost of a round.", costs(everything)))
    return result

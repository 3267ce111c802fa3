"""Active learning: each strategy against random, learning curves and ratio plots."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dal.report import stats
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
    variants_plot,
)
from dal.report.runs import Group

TITLES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "maxae": "MaxAE",
    "accuracy": "accuracy",
    "log_loss": "log-loss",
}
CASE = ["dataset", "variant", "seed", "repeat", "round"]
MANY_DATASETS = 5  # from here on each gets one panel, of the first measure alone
ESTIMATE_FACTOR = 1.5
COVERAGE_FROM = 20  # labels

Panel = tuple[Axes, pd.DataFrame, str]  # with its data set's rows, and its measure


def metrics_of(group: Group) -> pd.DataFrame:
    return group.table("metrics", "repeat", "strategy", "round")


def measures(metrics: pd.DataFrame) -> list[str]:
    return [name for name in TITLES if name in metrics and metrics[name].notna().any()]


def by_task(metrics: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of regression tables, and those of classification tables."""
    return [part for _, part in metrics.groupby(metrics["rmse"].isna())]


def advantage(metrics: pd.DataFrame, measure: str, strategy: str, baseline: str) -> pd.Series:
    """For each round after the shared start, at equal labels: the log of the baseline's error
    over the strategy's or, for accuracy, the strategy's lead."""
    later = metrics[metrics["round"] > 0].set_index([*CASE, "n_train"])
    ours, theirs = (later.loc[later["strategy"] == name, measure] for name in (strategy, baseline))
    return (
        ours - theirs if measure == "accuracy" else stats.log(theirs) - stats.log(ours)
    ).dropna()


def _final(metrics: pd.DataFrame, rounds: int) -> pd.DataFrame:
    """Each arm's last round, but for those that random alone goes on to."""
    regular = metrics[metrics["round"] <= rounds]
    return regular.sort_values("round").groupby([*CASE[:-1], "strategy"]).tail(1)


def typical(values: pd.Series) -> float:
    return float(values.mean()) if values.name == "accuracy" else stats.geometric_mean(values)


def labels_for_random(metrics: pd.DataFrame, strategy: str) -> pd.Series:
    """By data set, the labels that random needs for the strategy's final error, as a multiple.

    Where it never gets there, the most that it was given, negated.
    """
    measure, multiples = "rmse" if metrics["rmse"].notna().any() else "log_loss", {}
    for dataset, rows in metrics.groupby("dataset"):
        curves = rows.groupby(["strategy", "round"]).agg({"n_train": "mean", measure: typical})
        labels, error = curves.loc[strategy].iloc[-1]
        random = curves.loc["random"].set_index("n_train")[measure]
        needed = stats.labels_to_reach(random, error)
        multiples[dataset] = (needed if np.isfinite(needed) else -random.index.max()) / labels
    return pd.Series(multiples)


def _summary(metrics: pd.DataFrame, rounds: int) -> pd.DataFrame:
    scopes = list(metrics.groupby("dataset", sort=False))
    if len(scopes) > 1:
        scopes.append(("all", metrics))
    lines = []
    for dataset, scope in scopes:
        for (variant, strategy), own in scope.groupby(["variant", "strategy"], sort=False):
            rows, last = scope[scope["variant"] == variant], _final(own, rounds)
            line = {"dataset": dataset, "variant": variant, "strategy": strategy}
            line["labels"] = f"{last['n_train'].mean():,.0f}"
            if variant:
                line["rounds"] = f"{last['round'].mean():.3g}"
            line |= {TITLES[m]: f"{typical(last[m]):.4g}" for m in measures(metrics)}
            if strategy != "random" and (rows["strategy"] == "random").any():
                line |= _against_random(rows, strategy, rounds)
            if "coverage" in last and "estimated_error" not in last:
                line["coverage"] = f"{last['coverage'].mean():.1%}"
            lines.append(line)
    return filled_columns(lines)


def _against_random(rows: pd.DataFrame, strategy: str, rounds: int) -> dict[str, str]:
    cells = {}
    for measure in measures(rows):
        gain = advantage(rows, measure, strategy, "random")
        if measure == "accuracy":
            cells["points gained"] = f"{stats.across_repeats(100 * gain):+.1f}"
        else:
            cells[f"{TITLES[measure]} ratio"] = f"{stats.across_repeats(gain).exp():.2f}"
    if rows["round"].max() > rounds:
        needs = labels_for_random(rows, strategy)
        bound = "over " if (needs < 0).any() else ""
        cells["random needs"] = f"{bound}{stats.geometric_mean(needs.abs()):.2f}x"
    return cells


def _pairs(metrics: pd.DataFrame) -> list[Table]:
    is_ratio = bool(metrics["rmse"].notna().any())
    measure, unit = ("rmse", 1) if is_ratio else ("accuracy", 100)

    def lead(rows: pd.DataFrame, strategy: str, baseline: str) -> pd.Series:
        return unit * advantage(rows, measure, strategy, baseline)

    about = "the other's RMSE over the strategy's" if is_ratio else "the points of accuracy gained"
    return pair_tables(metrics, lead, about, is_ratio=is_ratio)


def _trust(metrics: pd.DataFrame) -> Table:
    """What the model said of its own error, against the test rows."""
    error = metrics["rmse"] if metrics["rmse"].notna().any() else 1 - metrics["accuracy"]
    log_ratio = stats.log(metrics["estimated_error"]) - stats.log(error)
    coverage = metrics.get("coverage", pd.Series(np.nan, metrics.index))
    rounds = metrics.assign(
        within=(log_ratio.abs() <= np.log(ESTIMATE_FACTOR)).astype(float).where(log_ratio.notna()),
        log_ratio=log_ratio,
        coverage=coverage.where(metrics["n_train"] >= COVERAGE_FROM),
    )
    if rounds["dataset"].nunique() > 1:
        rounds = pd.concat([rounds, rounds.assign(dataset="all")])
    arms = rounds.groupby(["dataset", "variant", "strategy"], sort=False)
    means = arms[["within", "log_ratio", "coverage"]].mean()
    columns = {
        f"within {ESTIMATE_FACTOR}x": means["within"].map("{:.0%}".format, "ignore"),
        "estimate / error": np.exp(means["log_ratio"]).map("{:.2f}".format, "ignore"),
        "coverage": means["coverage"].map("{:.1%}".format, "ignore"),
    }
    table = filled_columns(pd.DataFrame(columns).reset_index())
    caption = (
        "The model's estimate of its own error, against the test error: the share of rounds in "
        f"which they are within a factor of {ESTIMATE_FACTOR}, and their typical ratio. Coverage "
        f"is the share of test labels inside the 90% intervals, from {COVERAGE_FROM} labels on."
    )
    return Table("trust", caption, table, headline=True)


def costs(metrics: pd.DataFrame) -> pd.DataFrame:
    later = metrics[metrics["round"] > 0]
    spent = later.filter(["select_seconds", "train_seconds", "train_steps"])
    spent = spent.loc[:, (spent > 0).any()]  # a Gaussian process takes no steps
    means = spent.groupby([later["dataset"], later["strategy"]], sort=False).mean()
    cells = means.map(lambda value: f"{value:,.0f}" if value >= 100 else f"{value:.3g}", "ignore")
    return cells.astype(object).fillna("").reset_index()


def mean_curve(rows: pd.DataFrame, values: pd.Series, *, logs: bool) -> Curve:
    """By round, the mean of `values` and one standard deviation. `logs` are given back as exp."""
    by_round = values.groupby(rows["round"])
    mean, spread = by_round.mean(), by_round.std().fillna(0)
    lines = np.array([mean, mean - spread, mean + spread])
    return Curve(rows.groupby("round")["n_train"].mean(), *(np.exp(lines) if logs else lines))


def _grid(metrics: pd.DataFrame, shown: list[str]) -> tuple[Figure, list[Panel]]:
    """A panel for each data set and measure."""
    datasets = list(metrics.groupby("dataset", sort=False))
    many = len(datasets) >= MANY_DATASETS
    shown = shown[:1] if many else shown
    figure, axes = panels(len(datasets) * len(shown), 4 if many else len(shown))
    cells = [(dataset, rows, measure) for dataset, rows in datasets for measure in shown]
    for ax, (dataset, _, _) in zip(axes, cells, strict=True):
        ax.set(title=literal(dataset, 40), xlabel="labelled rows")
        ax.locator_params(axis="x", integer=True, nbins=6)
    return figure, [(ax, *cell[1:]) for ax, cell in zip(axes, cells, strict=True)]


def _widen(ax: Axes) -> None:
    """Errors or ratios that span more than a factor of 5 go on a logarithmic axis."""
    if ax.dataLim.ymax > 5 * ax.dataLim.ymin:
        log_axis(ax, "y")


def _curves(metrics: pd.DataFrame) -> Plot:
    shown = measures(metrics)
    names = (metrics["strategy"] + " " + metrics["variant"]).str.strip()
    figure, cells = _grid(metrics, shown)
    for ax, rows, measure in cells:
        logs = measure != "accuracy"
        curves = {
            name: mean_curve(own, stats.log(own[measure]) if logs else own[measure], logs=logs)
            for name, own in rows.groupby(names, sort=False)
        }
        draw_curves(ax, curves, styles(names))
        ax.set_ylabel(TITLES[measure])
        if logs:
            _widen(ax)
    legend_below(figure)
    caption = (
        "Test results by labelled rows: the mean over repeats, which for errors is geometric, and "
        "one standard deviation."
    )
    return Plot(f"learning_curves{'' if 'rmse' in shown else '_classes'}", caption, figure)


def _ratios(metrics: pd.DataFrame, name: str, ours: str) -> Plot:
    style = styles(metrics["strategy"])
    figure, cells = _grid(metrics, [m for m in measures(metrics) if m != "accuracy"])
    for ax, rows, measure in cells:
        start = pd.DataFrame({"round": [0], "n_train": rows["n_train"].min(), "gain": 0.0})
        curves = {}
        for baseline in rows.loc[rows["strategy"] != ours, "strategy"].unique():
            gains = advantage(rows, measure, ours, baseline).rename("gain").reset_index()
            gains = pd.concat([start, gains[start.columns]], ignore_index=True)
            curves[baseline] = mean_curve(gains, gains["gain"], logs=True)
        draw_curves(ax, curves, style)
        ax.axhline(1, color="black", linewidth=0.8)
        ax.set_ylabel(literal(f"{TITLES[measure]} over that of {readable(ours)}", 40))
        _widen(ax)
    legend_below(figure)
    caption = (
        f"Each baseline's error over that of {readable(ours)}: the geometric mean over repeats, "
        f"and one standard deviation. Above the line at 1, {readable(ours)} is better."
    )
    return Plot(f"ratios_{name}", caption, figure)


def _ratio_plots(metrics: pd.DataFrame, ours: str) -> list[Plot]:
    compared = {
        dataset: rows
        for dataset, rows in metrics[metrics["variant"] == ""].groupby("dataset", sort=False)
        if rows["round"].max() and {ours} < set(rows["strategy"])
    }
    if len(compared) >= MANY_DATASETS:
        compared = {"all": pd.concat(compared.values())}
    return [_ratios(rows, name, ours) for name, rows in compared.items()]


def section(group: Group) -> Section:
    result, everything = Section(group.title), metrics_of(group)
    rounds, ours = group.config["active"]["rounds"], group.config["strategy"]["name"]
    for metrics in by_task(everything):
        caption = (
            "Final test errors, as geometric means over repeats. A ratio is random's error over "
            "the strategy's through all rounds, with a paired 95% interval: above 1 is better."
        )
        result.tables.append(Table("summary", caption, _summary(metrics, rounds), headline=True))
        if "estimated_error" in metrics and metrics["estimated_error"].notna().any():
            result.tables.append(_trust(metrics))
        result.tables += _pairs(metrics)
        crowded = metrics["variant"].nunique() > 4
        if not crowded:
            result.plots.append(_curves(metrics))
        result.plots += _ratio_plots(metrics, ours)
        if crowded:
            last = _final(metrics[metrics["strategy"] == ours], rounds).sort_index()
            measure = measures(last)[0]
            result.plots.append(variants_plot(last, last[measure], f"final {TITLES[measure]}"))
    if everything["round"].max():
        result.tables.append(Table("costs", "The mean cost of a round.", costs(everything)))
    return result

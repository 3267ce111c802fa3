"""Active learning: each strategy against random, learning curves and ratio plots."""

import numpy as np
import pandas as pd

from dal.report import stats
from dal.report.parts import (
    Plot,
    Section,
    Table,
    colours,
    legend_below,
    literal,
    panels,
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
            if "coverage" in last:
                line["coverage"] = f"{last['coverage'].mean():.1%}"
            lines.append(line)
    table = pd.DataFrame(lines).fillna("")
    return table.loc[:, (table != "").any()]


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


def _costs(metrics: pd.DataFrame) -> pd.DataFrame:
    later = metrics[metrics["round"] > 0].groupby(["dataset", "strategy"], sort=False)
    means = later[["select_seconds", "train_seconds", "train_steps"]].mean()
    return means.map(
        lambda value: f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    ).reset_index()


def _curves(metrics: pd.DataFrame) -> Plot:
    shown, datasets = measures(metrics), list(metrics.groupby("dataset", sort=False))
    names = (metrics["strategy"] + " " + metrics["variant"]).str.strip()
    colour = colours(names)
    figure, axes = panels(len(shown) * len(datasets), len(shown))
    cells = [(dataset, rows, measure) for dataset, rows in datasets for measure in shown]
    for ax, (dataset, rows, measure) in zip(axes, cells, strict=True):
        for name, own in rows.groupby(names, sort=False):
            by_round = own.groupby("round")
            x, y = by_round["n_train"].mean(), by_round[measure].mean()
            spread = by_round[measure].std().fillna(0)
            style = "--" if name.startswith("random") else "-"
            ax.plot(x, y, style, marker="o", ms=3, color=colour[name], label=literal(name))
            ax.fill_between(x, y - spread, y + spread, color=colour[name], alpha=0.12, lw=0)
        ax.set(title=literal(dataset), xlabel="labelled rows", ylabel=TITLES[measure])
    legend_below(figure)
    caption = "Test error by labelled rows: the mean and standard deviation over repeats."
    return Plot(f"learning_curves{'' if 'rmse' in shown else '_classes'}", caption, figure)


def _ratios(metrics: pd.DataFrame, dataset: str, ours: str, baselines: list[str]) -> Plot:
    shown = [measure for measure in measures(metrics) if measure != "accuracy"]
    colour = colours([ours, *baselines])
    figure, axes = panels(len(shown) * len(baselines), len(shown))
    cells = [(baseline, measure) for baseline in baselines for measure in shown]
    start = metrics["n_train"].min()
    for ax, (baseline, measure) in zip(axes, cells, strict=True):
        ratio = np.exp(advantage(metrics, measure, ours, baseline)).rename("ratio").reset_index()
        by_round = ratio.groupby("round")
        x, y = np.r_[start, by_round["n_train"].mean()], np.r_[1, by_round["ratio"].mean()]
        spread = np.r_[0, by_round["ratio"].std().fillna(0)]
        ax.plot(x, y, marker="o", ms=3, color=colour[ours])
        ax.fill_between(x, y - spread, y + spread, color=colour[ours], alpha=0.15, lw=0)
        ax.axhline(1, color="black", linestyle="--", linewidth=1)
        ax.set(title=literal(f"{dataset}: {TITLES[measure]}"), xlabel="labelled rows")
        ax.set_ylabel(literal(f"{baseline} / {ours}"))
    caption = (
        f"On {dataset}, each baseline's error over that of {ours}: the mean and standard "
        f"deviation over repeats. Above the line at 1, {ours} is better."
    )
    return Plot(f"ratios_{dataset}", caption, figure)


def section(group: Group) -> Section:
    result, everything = Section(group.title), metrics_of(group)
    rounds, ours = group.config["active"]["rounds"], group.config["strategy"]["name"]
    for metrics in by_task(everything):
        caption = (
            "Final test errors, as geometric means over repeats. A ratio is random's error over "
            "the strategy's through all rounds, with a paired 95% interval: above 1 is better."
        )
        result.tables.append(Table("summary", caption, _summary(metrics, rounds), headline=True))
        crowded = metrics["variant"].nunique() > 4
        if not crowded:
            result.plots.append(_curves(metrics))
        for dataset, rows in metrics[metrics["variant"] == ""].groupby("dataset", sort=False):
            baselines = [name for name in rows["strategy"].unique() if name != ours][:3]
            if baselines and rows["round"].max():
                result.plots.append(_ratios(rows, dataset, ours, baselines))
        if crowded:
            last = _final(metrics[metrics["strategy"] == ours], rounds).sort_index()
            measure = measures(last)[0]
            result.plots.append(variants_plot(last, last[measure], f"final {TITLES[measure]}"))
    if everything["round"].max():
        result.tables.append(Table("costs", "The mean cost of a round.", _costs(everything)))
    return result

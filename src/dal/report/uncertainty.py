"""The standard deviation of dropout passes against the true error."""

import numpy as np
import pandas as pd

from dal.report import stats
from dal.report.parts import BLUE, ORANGE, Plot, Section, Table, literal, log_axis, panels
from dal.report.runs import Group


def _describe(points: pd.DataFrame) -> pd.Series:
    spread, error = points["std"], points["error"]
    cut = spread.quantile(0.99)
    with np.errstate(invalid="ignore", divide="ignore"):
        pearson, spearman = spread.corr(error), spread.rank().corr(error.rank())
    top = error[spread >= cut].median()
    return pd.Series(
        {"pearson": pearson, "spearman": spearman, "cut": cut, "top": top}
        | {"percentile": (error <= top).mean()}
    )


def points_of(group: Group) -> pd.DataFrame:
    return group.table("uncertainty", "repeat", "row")


def statistics(points: pd.DataFrame) -> pd.DataFrame:
    repeats = points.groupby(["dataset", "seed", "repeat"], sort=False)
    return repeats[["std", "error"]].apply(_describe)


def section(group: Group) -> Section:
    points = points_of(group)
    if points.empty:
        return Section(group.title, ["No test row has been scored yet."])
    datasets = list(statistics(points).groupby("dataset", sort=False))
    figure, axes = panels(len(datasets))
    lines = []
    for ax, (dataset, own) in zip(axes, datasets, strict=True):
        first = points.set_index(["dataset", "seed", "repeat"]).sort_index().loc[own.index[0]]
        ax.scatter(first["std"], first["error"], s=4, alpha=0.3, color=ORANGE, rasterized=True)
        ax.axvline(first["std"].median(), color="black", linestyle="--", linewidth=1)
        ax.axhline(first["error"].median(), color="black", linestyle="--", linewidth=1)
        ax.axvline(own["cut"].iloc[0], color=BLUE, linewidth=1)
        ax.axhline(own["top"].iloc[0], color=BLUE, linewidth=1)
        if first["std"].max() > 0 and first["error"].max() > 0:
            log_axis(ax, "x")
            log_axis(ax, "y")
        ax.set(xlabel="standard deviation of the passes", ylabel="absolute error")
        ax.set_title(literal(f"{dataset}: r = {own['pearson'].iloc[0]:.2f}"))
        lines.append(
            {
                "dataset": dataset,
                "Pearson": f"{stats.estimate(own['pearson']):.3f}",
                "Spearman": f"{stats.estimate(own['spearman']):.3f}",
                "percentile": f"{stats.estimate(own['percentile']):.3f}",
            }
        )
    about_table = (
        "The correlation of standard deviation and absolute error on test rows, and where the "
        "median error of the most uncertain 1% lies among all errors, with 95% intervals."
    )
    about_plot = (
        "Test rows of the first repeat. Dashed lines are medians. Solid lines mark the most "
        "uncertain 1% of rows, and their median error."
    )
    return Section(
        group.title,
        tables=[Table("correlations", about_table, pd.DataFrame(lines), headline=True)],
        plots=[Plot("uncertainty", about_plot, figure)],
    )

"""Dolan-More curves: how often each strategy comes within a factor of the best."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from dal.report import stats
from dal.report.active import CASE, TITLES, measures, metrics_of
from dal.report.parts import Plot, Section, Table, literal, panels, readable, styles
from dal.report.runs import Group


def ratios(metrics: pd.DataFrame, measure: str) -> pd.DataFrame:
    errors = metrics[metrics["round"] == 1].pivot(index=CASE, columns="strategy", values=measure)
    return stats.performance_ratios(errors)


def draw_profiles(ax: Axes, table: pd.DataFrame, style: Mapping[str, dict[str, Any]]) -> None:
    """A curve for each strategy, from performance ratios of problems by strategies."""
    areas, largest = stats.profile_shares(table).mean(), table.max(axis=None)
    for strategy, own in table.items():
        taus = np.unique(np.r_[1, own, largest])
        shares = np.searchsorted(np.sort(own), taus, side="right") / len(own)
        label = literal(f"{readable(strategy)} ({areas[strategy]:.3f})")
        ax.step(taus, shares, where="post", label=label, markevery=0.15, **style[strategy])
    ax.set(xscale="log", ylim=(0, 1.02), ylabel="share of problems")
    ticks = np.unique(np.geomspace(1, largest, 5))
    ax.set_xticks(ticks, [f"{tick:,.0f}" if tick >= 100 else f"{tick:.3g}" for tick in ticks])
    ax.minorticks_off()
    ax.legend(title="area", loc="lower right", fontsize="small")


def section(group: Group) -> Section:
    metrics = metrics_of(group)
    shown = [measure for measure in measures(metrics) if measure != "accuracy"]
    if not metrics["round"].max():
        return Section(group.title, ["No problem has been solved yet."])
    style = styles(metrics["strategy"])
    figure, axes = panels(len(shown))
    columns = {}
    for ax, measure in zip(axes, shown, strict=True):
        table = ratios(metrics, measure)
        areas = stats.profile_shares(table).mean()
        columns[f"{TITLES[measure]} area"] = areas.map("{:.3f}".format)
        columns[f"{TITLES[measure]} wins"] = (table == 1).mean().map("{:.0%}".format)
        draw_profiles(ax, table, style)
        ax.set(title=TITLES[measure], xlabel="τ: error over the best strategy's")
    caption = (
        f"{len(table)} one-round problems on {', '.join(metrics['dataset'].unique())}. The area "
        "is under the curve over log tau, as a share of the plot: larger is better."
    )
    return Section(
        group.title,
        tables=[Table("areas", caption, pd.DataFrame(columns).reset_index(), headline=True)],
        plots=[Plot("dolan_more", caption, figure)],
    )

"""Simulated labs: the regret of the row that is named best, and the truth of what is printed."""

import numpy as np
import pandas as pd

from dal.report.parts import BLUE, GREY, Plot, Section, Table, filled_columns, panels
from dal.report.runs import Group
from dal.report.stats import geometric_mean

REGRET_FLOOR = 0.01  # is added, so that one exact hit cannot decide a geometric mean

_OPTIONAL = (
    *("error_told", "error_true", "best_covered", "spec_chance", "in_spec"),
    *("gain_most", "gain_left", "typos", "typos_named", "others_named"),
    *("recipe_regret", "recipe_covered", "next_step", "window_ends", "ends_near"),
)


def mean_regret(regrets: pd.Series) -> float:
    return geometric_mean(regrets + REGRET_FLOOR)


def _share(part: pd.Series, whole: pd.Series) -> float:
    return part.sum() / whole.sum() if whole.sum() else np.nan


def statements(lines: pd.DataFrame) -> pd.Series:
    """What was said in these rounds, beside what was true."""
    lines = lines.reindex(columns=[*lines.columns.difference(_OPTIONAL), *_OPTIONAL])
    gains = lines.dropna(subset="gain_most")
    return pd.Series(
        {
            "near copies": _share(lines["near_copies"], lines["picks"]),
            "mean chance": _share(lines["chance_sum"], lines["chances"]),
            "came true": _share(lines["came_true"], lines["chances"]),
            "90% intervals hold": _share(lines["covered"], lines["intervals"]),
            "error told over true": (lines["error_told"] / lines["error_true"]).median(),
            "best's interval holds": lines["best_covered"].mean(),
            "best's chance in spec": lines["spec_chance"].mean(),
            "best is in spec": lines["in_spec"].mean(),
            "gain's limit holds": (gains["gain_left"] <= gains["gain_most"]).mean(),
            "typos named": _share(lines["typos_named"], lines["typos"]),
            "other labels named": _share(lines["others_named"], lines["n_train"]),
        }
    )


def recipes(lines: pd.DataFrame) -> pd.Series:
    """What `dal best` said after the last of these rounds, beside what was true."""
    last = lines.reindex(columns=[*lines.columns.difference(_OPTIONAL), *_OPTIONAL])
    last = last.dropna(subset="recipe_regret")
    is_over = last["next_step"] != "go on"
    return pd.Series(
        {
            "regret of the recipe": mean_regret(last["recipe_regret"]),
            "of the best measured row": mean_regret(last["regret"]),
            "its interval holds": last["recipe_covered"].mean(),
            "windows' ends are near": _share(last["ends_near"], last["window_ends"]),
            "told not to go on": is_over.mean(),
            "then regret is under 0.05": (last["recipe_regret"][is_over] < 0.05).mean(),
        }
    )


def _with_totals(metrics: pd.DataFrame) -> pd.DataFrame:
    """Each line once more under "tuned on" or "held out", and once more under "all"."""
    sides = metrics.assign(dataset=np.where(metrics["held_out"], "held out", "tuned on"))
    kinds = (metrics["dataset"] + " " + metrics["variant"]).str.strip()
    return pd.concat([metrics.assign(dataset=kinds), sides, metrics.assign(dataset="all")])


def _table(name: str, caption: str, values: pd.DataFrame) -> Table:
    texts = values.map(lambda value: "" if np.isnan(value) else f"{value:.3g}")
    return Table(name, caption, filled_columns(texts.rename_axis("lab").reset_index()), True)


def section(group: Group) -> Section:
    metrics = _with_totals(group.table("metrics", "repeat", "strategy", "round"))
    studied = metrics[metrics["strategy"] == group.config["strategy"]["name"]]
    regrets = metrics.pivot_table("regret", "dataset", "strategy", mean_regret, sort=False)
    by_lab = studied.groupby("dataset", sort=False)
    told = by_lab.apply(statements, include_groups=False)
    figure, (ax,) = panels(1)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1)
    ax.scatter(told["mean chance"], told["came true"], color=BLUE)
    ax.set(xlabel="mean chance of a pick", ylabel="how often it came true", xlim=0, ylim=0)
    about_regret = (
        "The regret of the row that is named best: 0 at the optimum, and 1 at the median or out of "
        f"spec. Each figure is the geometric mean of regret + {REGRET_FLOOR}, over rounds and labs."
    )
    about_told = (
        "What was printed, beside the truth. A near copy lies within 1% of another row of its "
        "batch. Intervals are said to hold 9 times in 10, and the limit on the gain left 2 in 3."
    )
    about_recipes = (
        "What `dal best` said after the last round, in labs with one objective. The ends of a "
        "window are meant to stay near the recipe 80% of the time."
    )
    return Section(
        group.title,
        tables=[
            _table("regret", about_regret, regrets),
            _table("statements", about_told, told),
            _table("recipes", about_recipes, by_lab.apply(recipes, include_groups=False)),
        ],
        plots=[Plot("chances", "Each point is one kind of lab, or a group of them.", figure)],
    )

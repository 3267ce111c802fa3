"""TUTOR: accuracy and size beside DNN 1, and the paper's studies."""

import numpy as np
import pandas as pd

from dal.report import stats
from dal.report.active import TITLES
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
    log_labels,
    panels,
    styles,
    variants_plot,
)
from dal.report.runs import Group

NAMES = {
    "teacher": "teacher",
    "dnn1": "DNN 1",
    "scheme_a": "Scheme A",
    "scheme_b": "Scheme B",
    "dnn2": "DNN 2",
    "dnn3": "DNN 3",
}
CASE = ["dataset", "variant", "seed", "repeat"]


def metrics_of(group: Group) -> pd.DataFrame:
    """With each repeat's details beside its models."""
    metrics = group.table("metrics", "repeat", "model")
    return metrics.merge(group.table("details", "repeat"), on=CASE, how="left")


def column(metrics: pd.DataFrame, model: str, name: str) -> pd.Series:
    return metrics[metrics["model"] == model].set_index(CASE)[name]


def leads(metrics: pd.DataFrame, model: str) -> pd.Series:
    """Points of test accuracy over DNN 1, in each case."""
    return 100 * (
        column(metrics, model, "test_accuracy") - column(metrics, "dnn1", "test_accuracy")
    )


def points_over(metrics: pd.DataFrame, model: str) -> stats.Estimate:
    return stats.across_repeats(leads(metrics, model))


def times_less(metrics: pd.DataFrame, model: str, name: str) -> stats.Estimate:
    """DNN 1's value over the model's, as a geometric mean."""
    least = 1 if name == "flops" else 0  # a network that is pruned to a constant has none
    ours, theirs = (stats.log(column(metrics, m, name).clip(lower=least)) for m in (model, "dnn1"))
    return stats.across_repeats(theirs - ours).exp()


def _models(metrics: pd.DataFrame) -> list[str]:
    return [model for model in NAMES if (metrics["model"] == model).any()]


def _against_dnn1(metrics: pd.DataFrame, classes: bool) -> pd.DataFrame:
    lines = []
    for variant, rows in metrics.groupby("variant", sort=False):
        for model in _models(rows)[-1:] if variant else _models(rows):
            own, line = rows[rows["model"] == model], {"variant": variant, "model": NAMES[model]}
            if classes:
                line["accuracy"] = (
                    f"{100 * stats.across_repeats(column(rows, model, 'test_accuracy')).mean:.2f}"
                )
            else:
                line |= {
                    TITLES[m]: f"{stats.geometric_mean(own[m]):.4g}"
                    for m in ("rmse", "mae", "maxae")
                }
            for name, title in (("params", "parameters"), ("flops", "FLOPs")):
                if model != "teacher":
                    line[title] = f"{stats.geometric_mean(own[name].clip(lower=1)):,.0f}"
            if model != "dnn1":
                gain = (
                    f"{points_over(rows, model):+.2f}"
                    if classes
                    else f"{times_less(rows, model, 'rmse'):.2f}"
                )
                line["points gained" if classes else "times less RMSE"] = gain
                line["times fewer parameters"] = f"{times_less(rows, model, 'params'):.1f}"
                line["times fewer FLOPs"] = f"{times_less(rows, model, 'flops'):.1f}"
            lines.append(line)
    table = pd.DataFrame(lines)
    order = ["variant", "model", "accuracy", "RMSE", "MAE", "MaxAE", "parameters", "FLOPs"]
    table = table[
        [*(name for name in order if name in table), *table.columns.difference(order, sort=False)]
    ].fillna("")
    return table.loc[:, (table != "").any()]


def _by_dataset(metrics: pd.DataFrame, classes: bool) -> pd.DataFrame:
    lines = []
    for (dataset, variant), rows in metrics.groupby(["dataset", "variant"], sort=False):
        line, models = {"dataset": dataset, "variant": variant}, _models(rows)
        for model in models:
            mean = column(rows, model, "test_accuracy" if classes else "rmse").mean()
            line[NAMES[model]] = f"{100 * mean:.1f}" if classes else f"{mean:.4g}"
        for model in ("dnn1", models[-1]):
            for name, title in (("params", "parameters"), ("flops", "FLOPs")):
                line[f"{NAMES[model]} {title}"] = f"{column(rows, model, name).mean():,.0f}"
        if "shared" in rows:
            line["synthetic only"] = (
                f"{100 * rows['shared'].mean():.1f}" if classes else f"{rows['shared'].mean():.4g}"
            )
        if not classes and "coverage" in rows:
            line["coverage"] = f"{rows['coverage'].mean():.1%}"
        lines.append(line)
    return filled_columns(lines)


def data_need(metrics: pd.DataFrame, model: str) -> pd.Series:
    """By data set, how many times fewer labels the model needs to match DNN 1 on all of them.

    Where DNN 1 is the better on all labels, the roles are swapped, and the ratio is below 1.
    Either way it stops at the range of the sizes tried.
    """
    ratios = {}
    for dataset, rows in metrics.groupby("dataset", sort=False):
        errors = 1 - rows.groupby(["model", "labelled"])["test_accuracy"].mean()
        ours, theirs = (stats.never_rising(errors[name]) for name in (model, "dnn1"))
        most = theirs.index.max()
        if ours[most] <= theirs[most]:
            ratios[dataset] = most / stats.labels_to_reach(ours, theirs[most])
        else:
            ratios[dataset] = stats.labels_to_reach(theirs, ours[most]) / most
    return pd.Series(ratios)


def _need(metrics: pd.DataFrame) -> tuple[Table, Plot]:
    models = [model for model in _models(metrics) if model.startswith("dnn")]
    needs = pd.DataFrame({NAMES[model]: data_need(metrics, model) for model in models[1:]})
    needs.loc["geometric mean"] = needs.apply(stats.geometric_mean)
    datasets = list(metrics.groupby("dataset", sort=False))
    style = styles([NAMES[model] for model in reversed(models)], NAMES["dnn1"])
    figure, axes = panels(len(datasets))
    for ax, (dataset, rows) in zip(axes, datasets, strict=True):
        curves = 100 * rows.groupby(["model", "labelled"])["test_accuracy"].mean()
        lines = {NAMES[model]: Curve(curves[model].index, curves[model]) for model in models}
        draw_curves(ax, lines, style)
        ax.axhline(curves["dnn1"].iloc[-1], color="black", linestyle="--", linewidth=1)
        ax.set(title=literal(dataset), ylabel="test accuracy (%)")
        log_labels(ax, curves["dnn1"].index)
    legend_below(figure)
    caption = (
        "How many times fewer labels each model needs to match DNN 1 on all of them, between the "
        "sizes tried. Below 1, DNN 1 is the one that needs fewer."
    )
    table = needs.map("{:.2f}".format).rename_axis("dataset").reset_index()
    about = "Accuracy on a fixed test set as the labels shrink. The dashed line is DNN 1 on all."
    return Table("data_need", caption, table, headline=True), Plot("data_need", about, figure)


def _sizes(metrics: pd.DataFrame, sizes: pd.DataFrame, classes: bool) -> Plot:
    measure, factor = ("test_accuracy", 100) if classes else ("rmse", 1)
    datasets = list(metrics.groupby("dataset", sort=False))
    style = styles(["dnn3", "dnn2", "teacher"], "dnn1")
    figure, axes = panels(len(datasets))
    for ax, (dataset, rows) in zip(axes, datasets, strict=True):
        for _, path in sizes[sizes["dataset"] == dataset].groupby(CASE) if len(sizes) else ():
            ax.plot(
                path["params"],
                factor * path[measure],
                lw=1,
                alpha=0.5,
                color=style["dnn3"]["color"],
                label="pruned students",
            )
        for model in (model for model in _models(rows) if model.startswith("dnn")):
            own = rows[rows["model"] == model]
            ax.scatter(
                own["params"],
                factor * own[measure],
                s=22,
                color=style[model]["color"],
                marker=style[model]["marker"],
                label=NAMES[model],
                zorder=3,
            )
        teacher = factor * column(rows, "teacher", measure).mean()
        ax.axhline(
            teacher, color=style["teacher"]["color"], linestyle="--", linewidth=1, label="teacher"
        )
        ax.set(xscale="log", title=literal(dataset), xlabel="parameters")
        low, high = np.log10(ax.get_xlim())
        ax.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
        log_axis(ax, "x")
        ax.set_ylabel("test accuracy (%)" if classes else "test RMSE")
    legend_below(figure)
    return Plot(
        f"sizes{'' if classes else '_regression'}", "Each repeat's networks, by their size.", figure
    )


def _variants(metrics: pd.DataFrame, classes: bool) -> Plot:
    finals = metrics.groupby(CASE, sort=False).tail(1)
    if classes:
        return variants_plot(finals, 100 * finals["test_accuracy"], "test accuracy (%)")
    return variants_plot(finals, finals["rmse"], "test RMSE")


def section(group: Group) -> Section:
    result, everything = Section(group.title), metrics_of(group)
    for classes, metrics in everything.groupby(everything["test_accuracy"].notna()):
        caption = (
            "Test results beside DNN 1, with paired 95% intervals over repeats. Accuracies are "
            "means over data sets. Errors, sizes and ratios are geometric means."
        )
        result.tables.append(
            Table("summary", caption, _against_dnn1(metrics, classes), headline=True)
        )
        caption = f"By data set: test {'accuracy (%)' if classes else 'RMSE'} and size."
        lone = metrics["variant"].nunique() == 1
        several = metrics["dataset"].nunique() > 1 or "shared" in metrics
        result.tables.append(
            Table("datasets", caption, _by_dataset(metrics, classes), lone and several)
        )
        shares = metrics.groupby("dataset")["labelled"].nunique()
        if lone:
            result.plots.append(_sizes(metrics, group.table("sizes", "repeat", "step"), classes))
        elif classes and (shares == metrics["variant"].nunique()).all():
            table, plot = _need(metrics)
            result.tables.append(table)
            result.plots.append(plot)
        else:
            result.plots.append(_variants(metrics, classes))
    details = group.table("details", "repeat").map(
        lambda v: f"{v:.4g}" if isinstance(v, float) and v < 1e4 else v
    )
    details = details.replace({"nan": "", np.nan: ""})
    caption = "What each repeat chose, and how many synthetic rows its integrity check rejected."
    result.tables.append(Table("details", caption, details.loc[:, (details != "").any()]))
    return result

"""Real against synthetic rows under t-SNE, and AIC against the number of mixture components."""

import pandas as pd

from dal.report.parts import BLUE, Plot, Section, Table, legend_below, literal, panels
from dal.report.runs import Group

SAMPLERS = {
    "normal": "multivariate normal",
    "mixture": "Gaussian mixture",
    "kde": "kernel density",
    "ctgan": "CTGAN",
}


def _tsne(points: pd.DataFrame) -> Plot:
    cells = []
    for dataset, rows in points.groupby("dataset", sort=False):
        first = next(iter(rows.groupby(["variant", "seed", "repeat"])))[1]
        real = first[first["sampler"] == "real"]
        cells += [
            (dataset, real, *own) for own in first.drop(real.index).groupby("sampler", sort=False)
        ]
    figure, axes = panels(len(cells))
    for ax, (dataset, real, name, made) in zip(axes, cells, strict=True):
        ax.scatter(real["x"], real["y"], s=9, color="#bbbbbb", lw=0, label="real rows")
        ax.scatter(made["x"], made["y"], s=9, color=BLUE, marker="+", lw=0.6, label="synthetic")
        ax.set(title=literal(f"{dataset}: {SAMPLERS.get(name, name)}"), xticks=[], yticks=[])
    legend_below(figure)
    return Plot("tsne", "Training rows and each sampler's rows, in one t-SNE embedding.", figure)


def section(group: Group) -> Section:
    fits = group.table("metrics", "repeat", "components")
    datasets, lines = list(fits.groupby("dataset", sort=False)), []
    figure, axes = panels(len(datasets))
    for ax, (dataset, rows) in zip(axes, datasets, strict=True):
        means = rows.groupby("components")[["aic", "log_likelihood"]].mean()
        ax.plot(means["aic"], marker="o", color=BLUE)
        ax.axvline(means["aic"].idxmin(), color="black", linestyle="--", linewidth=1)
        ax.set(title=literal(dataset), xlabel="mixture components", ylabel="AIC")
        best = {"by AIC": means["aic"].idxmin(), "by validation": means["log_likelihood"].idxmax()}
        lines.append({"dataset": dataset, **best})
    table = Table("components", "The best number of mixture components.", pd.DataFrame(lines), True)
    aic = Plot("aic", "AIC on the training rows. The dashed line marks the least.", figure)
    return Section(group.title, [], [table], [_tsne(group.table("tsne", "repeat", "point")), aic])

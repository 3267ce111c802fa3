"""With hundreds of labels and more: the default beside the plain network and the released one."""

import numpy as np
import pandas as pd
from few_labels import error_on, fitted
from harness import command_cost, experiment, released, show, tuned_and_held_out, with_means

from dal.cli.config import composed
from dal.datasets.loading import HELD_OUT, load_dataset
from dal.datasets.splits import split_for_active
from dal.report.stats import geometric_mean
from dal.settings import DatasetSettings

TABLES = ("kegg", "sgemm", "protein", "bike", "cpu_act", "house_16h", "wind", "news", "blog")
PLAIN = ["surrogate=network", "model.scaling=standard", "model.bins=0", "model.link=identity"]


def beside_plain(options):
    """1,500 random labels, and 5,000 test rows."""
    lines = []
    for name in TABLES:
        data = load_dataset(DatasetSettings(name))
        for repeat in range(min(3, options.repeats)):
            rows = np.random.default_rng(repeat).permutation(len(data))
            ours, plain = (
                error_on(
                    fitted(data, rows[:1500], 1500, composed(own), options.device),
                    data,
                    rows[1500:6500],
                )
                for own in (["experiment=active"], ["experiment=active", *PLAIN])
            )
            lines.append((name, ours / plain))
    table = pd.DataFrame(lines, columns=["table", "ours over plain"]).groupby("table")
    groups = tuned_and_held_out(TABLES, HELD_OUT)
    show(options, "many_labels", with_means(table.agg(geometric_mean), groups))


def beside_released(options):
    """`experiment=label_savings`, beside random rows and the released default."""
    settings, repeats = composed(["experiment=label_savings"]), f"repeats={options.repeats}"
    out = experiment(options, "label_savings", repeats)
    parts = [pd.read_csv(out / "metrics.csv")]
    for name in settings.datasets:
        data, old = load_dataset(DatasetSettings(name)), options.out / "released" / name
        old.parent.mkdir(exist_ok=True)
        path = old.with_suffix(".parquet")
        data.features.assign(target=data.labels).to_parquet(path, index=False)
        split = split_for_active(len(data), settings.active, 0)
        sizes = [f"active.{part}={len(rows)}" for part, rows in vars(split).items()]
        words = ["experiment=active", "dataset=table", "dataset.target=target", "baselines=[]"]
        words += ["dataset.task=regression", "active.batch=256", repeats, *sizes]
        command_cost(
            "run",
            *words,
            f"dataset.path={path}",
            f"out={old}",
            environment=released(options),
        )
        parts.append(pd.read_csv(old / "metrics.csv").assign(strategy="released"))
    metrics = pd.concat(parts).query("1 <= round <= 6")
    errors = metrics.pivot_table(["rmse", "maxae"], "dataset", "strategy", geometric_mean)
    table = (errors.xs("random", level=1, axis=1) / errors.xs("best", level=1, axis=1)).add_prefix(
        "random over ours: "
    )
    table["ours over released: rmse"] = errors["rmse", "best"] / errors["rmse", "released"]
    groups = {"first four": settings.datasets[:4]} | tuned_and_held_out(settings.datasets, HELD_OUT)
    show(options, "savings", with_means(table, groups))

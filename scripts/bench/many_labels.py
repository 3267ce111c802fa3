"""With hundreds of labels and more: the default beside the plain network."""

import numpy as np
import pandas as pd
from few_labels import error_on, fitted
from harness import show, tuned_and_held_out, with_means

from dal.cli.config import composed
from dal.datasets.loading import HELD_OUT, load_dataset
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

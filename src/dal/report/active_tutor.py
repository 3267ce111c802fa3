"""Random or active labels, with a plain or a tutored network."""

import pandas as pd

from dal.report import active, stats
from dal.report.parts import Section, Table
from dal.report.runs import Group


def section(group: Group) -> Section:
    result, rows = active.section(group), group.table("tutored", "repeat", "strategy", "model")
    if rows.empty:
        return result
    classes = rows.get("rmse", pd.Series(index=rows.index)).isna()
    for _, part in rows.groupby(classes):
        measure = active.measures(part)[0]
        error = (part[measure] if measure == "rmse" else 1 - part[measure]).rename("error")
        cases = pd.concat([part, error], axis=1).set_index(["dataset", "variant", "seed", "repeat"])
        plain = cases.loc[(cases["strategy"] == "random") & (cases["model"] == "plain"), "error"]
        lines = []
        for (strategy, model), own in cases.groupby(["strategy", "model"]):
            means = own.groupby("dataset", sort=False)[measure].mean().map("{:.4g}".format)
            gain = stats.across_repeats(stats.log(plain) - stats.log(own["error"])).exp()
            line = {"labels": strategy, "count": f"{own['n_train'].mean():,.0f}", "network": model}
            line["parameters"] = f"{stats.geometric_mean(own['params']):,.0f}"
            lines.append(line | means.to_dict() | {"times less error": f"{gain:.2f}"})
        caption = (
            f"Test {active.TITLES[measure]} at equal label counts, and how many times less error "
            "that is than a plain network's (DNN 1) on random labels, with a paired 95% interval."
        )
        result.tables.insert(0, Table("tutored", caption, pd.DataFrame(lines), headline=True))
    return result

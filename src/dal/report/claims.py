"""The papers' claims and ours beside what the runs measured, each with a computed verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dal.report import active, dolan_more, stats, tutor, uncertainty
from dal.report.parts import Section, Table
from dal.report.runs import Group, Run, pooled
from dal.report.stats import Estimate


class NotRun(Exception):
    """The runs do not hold what a claim needs."""


class Measured(NamedTuple):
    what: str
    value: Estimate


@dataclass(frozen=True)
class Claim:
    """It holds if the measured value lies above `bar` or, if `below`, under it.

    `measure` takes the runs of `experiment`, and then those of any experiment `beside` it. A value
    that a setting decides is shown, and not judged: `set_by` names that setting.
    """

    paper: str
    says: str
    experiment: str
    measure: Callable[..., Measured]
    bar: float
    below: bool = False
    beside: str | None = None
    set_by: str | None = None


def verdict(value: Estimate, bar: float, below: bool = False) -> str:
    """Only an interval that lies wholly on one side of the bar decides."""
    if value.low >= bar or value.high < bar:
        return "reproduced" if (value.low >= bar) != below else "not reproduced"
    return "inconclusive"


def _ratio(measure: str, baseline: str, ours: str = "mcdue") -> Callable[[Group], Measured]:
    def measured(group: Group) -> Measured:
        gain = active.advantage(active.metrics_of(group), measure, ours, baseline)
        return Measured(
            f"{baseline}'s {active.TITLES[measure]} over {ours}'s", stats.across_repeats(gain).exp()
        )

    return measured


def _faster(group: Group) -> Measured:
    gain = active.advantage(active.metrics_of(group), "select_seconds", "mcdue", "maxmin")
    return Measured("our max-min's time over mcdue's", stats.across_repeats(gain).exp())


def _area(measure: str) -> Callable[[Group], Measured]:
    def measured(group: Group) -> Measured:
        shares = stats.profile_shares(dolan_more.ratios(active.metrics_of(group), measure))
        rival = shares.drop(columns="mcdue").mean().idxmax()
        return Measured(
            f"mcdue's area less {rival}'s", stats.estimate(shares["mcdue"] - shares[rival])
        )

    return measured


def _correlation(dataset: str) -> Callable[[Group], Measured]:
    def measured(group: Group) -> Measured:
        table = uncertainty.statistics(uncertainty.points_of(group))
        if dataset not in table.index:
            raise NotRun(f"{dataset} was not on disk, and could not be downloaded")
        return Measured("Pearson's r", stats.estimate(table.loc[dataset, "pearson"]))

    return measured


def _points(model: str) -> Callable[[Group], Measured]:
    return lambda group: Measured(
        "points over DNN 1", tutor.points_over(tutor.metrics_of(group), model)
    )


def _points_on_all_labels(model: str) -> Callable[[Group], Measured]:
    def measured(group: Group) -> Measured:
        metrics = tutor.metrics_of(group)
        most = metrics["labelled"] == metrics.groupby("dataset")["labelled"].transform("max")
        leads = tutor.leads(metrics[most], model)
        by_table = leads.groupby("dataset").mean()
        return Measured("points over DNN 1, interval over tables", stats.estimate(by_table))

    return measured


def _points_from_longer(model: str) -> Callable[[Group, Group], Measured]:
    def measured(*groups: Group) -> Measured:
        longer, usual = (tutor.column(tutor.metrics_of(g), model, "test_accuracy") for g in groups)
        by_table = (100 * (longer - usual)).dropna().groupby("dataset").mean()
        return Measured(
            "points from 3 times the steps, interval over tables", stats.estimate(by_table)
        )

    return measured


def _ratio_from_longer(*groups: Group) -> Measured:
    longer, usual = (
        active.metrics_of(group).query("strategy == 'random'").set_index(active.CASE)["rmse"]
        for group in groups
    )
    return Measured(
        "random's RMSE over that from 5 times the steps",
        stats.across_repeats(stats.log(usual) - stats.log(longer)).exp(),
    )


def _fewer(name: str) -> Callable[[Group], Measured]:
    return lambda group: Measured(
        "times fewer", tutor.times_less(tutor.metrics_of(group), "dnn3", name)
    )


def _need(model: str) -> Callable[[Group], Measured]:
    def measured(group: Group) -> Measured:
        needs = stats.log(tutor.data_need(tutor.metrics_of(group), model))
        return Measured("times fewer labels, interval over tables", stats.estimate(needs).exp())

    return measured


def _variant_lead(variant: str, other: str) -> Callable[[Group], Measured]:
    def measured(group: Group) -> Measured:
        accuracy = 100 * tutor.column(tutor.metrics_of(group), "dnn2", "test_accuracy")
        lead = (
            accuracy.xs(variant, level="variant") - accuracy.xs(other, level="variant")
        ).dropna()
        tables = ", ".join(lead.index.unique("dataset"))
        return Measured(f"points of {variant} over {other}, on {tables}", stats.estimate(lead))

    return measured


def _shared(group: Group) -> Measured:
    metrics = tutor.metrics_of(group)
    lead = tutor.column(metrics, "dnn1", "shared") - tutor.column(metrics, "dnn1", "test_accuracy")
    return Measured("points over DNN 1", stats.across_repeats(100 * lead))


PAPERS = [
    Claim("MCDUE", "lower RMSE than random", "kegg_mcdue", _ratio("rmse", "random"), 1),
    Claim("MCDUE", "lower MaxAE than random", "kegg_mcdue", _ratio("maxae", "random"), 1),
    Claim("MCDUE", "lower RMSE than max-min", "kegg_mcdue", _ratio("rmse", "maxmin"), 1),
    Claim("MCDUE", "lower MaxAE than max-min", "kegg_mcdue", _ratio("maxae", "maxmin"), 1),
    Claim("MCDUE", "the largest Dolan-More area, for RMSE", "dolan_more", _area("rmse"), 0),
    Claim("MCDUE", "the largest Dolan-More area, for MaxAE", "dolan_more", _area("maxae"), 0),
    Claim(
        "MCDUE", "deviation tracks error on ct (r = 0.93)", "uncertainty", _correlation("ct"), 0.5
    ),
    Claim(
        "MCDUE", "but not on news (r = 0.056)", "uncertainty", _correlation("news"), 0.5, below=True
    ),
    Claim("MCDUE", "faster than max-min", "kegg_mcdue", _faster, 1),
    Claim(
        "MCDUE",
        "lower RMSE than random, trained longer",
        "kegg_longer",
        _ratio("rmse", "random"),
        1,
    ),
    Claim(
        "check",
        "KEGG's network has converged",
        "kegg_longer",
        _ratio_from_longer,
        1.05,
        below=True,
        beside="kegg_mcdue",
    ),
    Claim("TUTOR", "DNN 2 gains 2.6 points", "tutor_table", _points("dnn2"), 2.6),
    Claim("TUTOR", "DNN 3 gains 3.4 points", "tutor_table", _points("dnn3"), 3.4),
    *(
        Claim(
            "TUTOR",
            f"DNN {n} gains {bar} points, {regime}",
            experiment,
            _points_on_all_labels(f"dnn{n}"),
            bar,
        )
        for regime, experiment in (
            ("with 4,000 labels", "tutor_many_labels"),
            ("trained longer", "tutor_longer"),
        )
        for n, bar in ((2, 2.6), (3, 3.4))
    ),
    *(
        Claim(
            "check",
            f"DNN {n} has converged",
            "tutor_longer",
            _points_from_longer(f"dnn{n}"),
            1,
            below=True,
            beside="tutor_table",
        )
        for n in (1, 2, 3)
    ),
    Claim(
        "TUTOR",
        "4.7 times fewer parameters",
        "tutor_table",
        _fewer("params"),
        4.7,
        set_by="growth.keep",
    ),
    Claim(
        "TUTOR", "4.3 times fewer FLOPs", "tutor_table", _fewer("flops"), 4.3, set_by="growth.keep"
    ),
    Claim("TUTOR", "DNN 2 needs 3.6 times less data", "tutor_many_labels", _need("dnn2"), 3.6),
    Claim("TUTOR", "5.9 times less data", "tutor_many_labels", _need("dnn3"), 5.9),
    Claim(
        "TUTOR",
        "mostly better than CTGAN",
        "tutor_ctgan",
        _variant_lead("paper's samplers", "ctgan"),
        0,
    ),
    Claim("TUTOR", "PCA helps", "tutor_pca", _variant_lead("2 times fewer", "no PCA"), 0),
    Claim("TUTOR", "synthetic rows alone come within a point of DNN 1", "tutor_table", _shared, -1),
]
OURS = [
    Claim("dal", "lower RMSE than random", "label_savings", _ratio("rmse", "random", "best"), 1),
    Claim("dal", "the final network gains 2.6 points", "plus_table", _points("dnn3"), 2.6),
    Claim("dal", "with 10 times fewer parameters", "plus_table", _fewer("params"), 10),
    Claim("dal", "and half the labels", "plus_data_need", _need("dnn3"), 2),
]


def judged(
    source: str, says: str, measured: Measured, bar: float, *, below: bool = False
) -> dict[str, str]:
    """A line of the table of claims."""
    what, value = measured
    return {
        "from": source,
        "claim": says,
        "measured": f"{value.mean:.2f} ({what})",
        "95% interval": "" if np.isnan(value.low) else f"{value.low:.2f} to {value.high:.2f}",
        "bar": f"{'below' if below else 'above'} {bar:g}",
        "verdict": verdict(value, bar, below),
    }


def _not_run(source: str, says: str, reason: object) -> dict[str, str]:
    blank = dict.fromkeys(("measured", "95% interval", "bar"), "")
    return {"from": source, "claim": says, **blank, "verdict": f"not run: {reason}"}


def _finished(experiment: str, groups: list[Group], failures: Mapping[str, str]) -> Group:
    own = [group for group in groups if group.config["experiment"] == experiment]
    if experiment in failures:
        raise NotRun(failures[experiment].removeprefix("dal: "))
    if not own:
        raise NotRun(f"there is no run of experiment={experiment}")
    if len(own) > 1:
        raise NotRun(f"the runs of experiment={experiment} differ in their settings")
    for run in own[0].runs:
        if run.record["status"] != "done":
            raise NotRun(run.record.get("error") or f"{run.path.name} is unfinished")
    return own[0]


def _line(claim: Claim, groups: list[Group], failures: Mapping[str, str]) -> dict[str, str]:
    try:
        own = [
            _finished(name, groups, failures) for name in (claim.experiment, claim.beside) if name
        ]
        line = judged(claim.paper, claim.says, claim.measure(*own), claim.bar, below=claim.below)
    except NotRun as reason:
        return _not_run(claim.paper, claim.says, reason)
    if claim.set_by:
        return line | {"bar": "", "verdict": f"not tested: {claim.set_by} sets it"}
    if own[0].config["budget"] == "smoke":
        return line | {"verdict": "inconclusive: budget=smoke trains next to nothing"}
    return line


def section(
    runs: Sequence[Run], failures: Mapping[str, str], claims: Sequence[Claim] = PAPERS
) -> Section:
    """`failures` say, by experiment, why one could not be run."""
    groups = pooled(runs)
    caption = (
        "A claim is reproduced if the whole interval clears its bar, not reproduced if the whole "
        "interval misses it, and otherwise inconclusive."
    )
    table = pd.DataFrame([_line(claim, groups, failures) for claim in claims])
    return Section("Claims", tables=[Table("claims", caption, table, headline=True)])

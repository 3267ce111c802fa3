"""A cheap measure beside a costly one: against costly runs alone, a shuffled one, and BoTorch."""

import time

import numpy as np
import pandas as pd
from harness import answers, ask, judge, one_thread, show, with_means

import dal
from dal.datasets.download import data_folder
from dal.report.stats import geometric_mean
from dal.seeds import derive

# By table: the sign of its goal, its cheap column, and what that costs beside a costly run.
TABLES = {
    "cofs": (1, "henry_y", 0.065),
    "freesolv": (-1, "calc", 0.1),
    "perovskite_gaps": (-1, "bandgap_gga", 0.1),
    "concrete_by_age": (1, "Strength (Mean) day 3", 3 / 28),
    "polarizability": (1, "HF/6-311G**", 0.167),
}
BUDGET, BATCH, PEER_SEEDS = 12, 3, 1


def load(name):
    """The inputs, and the cheap and the costly score. Higher is better."""
    (sign, cheap, _), table = TABLES[name], pd.read_csv(data_folder() / f"fidelity/{name}.csv")
    inputs = table.iloc[:, :-1].drop(columns=cheap).filter(regex="^(?!Strength)")
    return inputs, sign * table[cheap].to_numpy(float), sign * table.iloc[:, -1].to_numpy(float)


def _rank(costly, rows):
    return (costly > max(costly[rows], default=-np.inf)).sum() + 1


def play(name, way, seed):
    """The true rank of the best costly run, and the seconds for each run."""
    inputs, cheap, costly = load(name)
    random = np.random.default_rng(derive(name, seed))
    scores = np.r_[costly, random.permutation(cheap) if way == "shuffled" else cheap]
    table = pd.concat(
        [inputs.assign(way="costly", cost=1.0), inputs.assign(way="cheap", cost=TABLES[name][2])]
    )
    table, keywords = table.reset_index(drop=True).assign(y=np.nan), {"fidelity": {"way": "costly"}}
    if way == "costly only":
        table, keywords = table[: len(inputs)].drop(columns="way"), {}
    table["id"] = range(len(table))
    campaign = dal.Campaign(
        table, maximize="y", run_cost="cost", ignore="id", seed=seed, **keywords
    )
    began = time.process_time()
    runs = campaign.run(lambda row: scores[row["id"]], BUDGET, batch=BATCH if keywords else 1)
    rows = runs["id"][runs["id"] < len(inputs)].to_numpy(int)
    return _rank(costly, rows), (time.process_time() - began) / len(runs), len(runs) - len(rows)


def main(options):
    ways, seeds = ("costly only", "both", "shuffled"), range(min(options.seeds, 4))
    with one_thread():
        found = {(k, s, way): play(k, way, s) for k in TABLES for s in seeds for way in ways}
    found = pd.DataFrame(found, ["rank", "seconds", "cheap runs"]).T.rename_axis(
        ["table", "seed", "way"]
    )
    ranks, tasks = found["rank"].unstack(), {}
    for name in TABLES:
        inputs, cheap, costly = load(name)
        given = {
            "inputs": inputs.to_dict("list"),
            "cheap": cheap.tolist(),
            "costly": costly.tolist(),
        }
        for seed in seeds[:PEER_SEEDS]:
            more = {"cost": TABLES[name][2], "budget": BUDGET, "seed": seed}
            tasks[name, seed] = ask(options, "botorch_fidelity", **given, **more)
    theirs = answers(options, tasks)
    ranks["BoTorch"] = pd.Series(
        {k: _rank(load(k[0])[2], own["rows"]) for k, own in theirs.items()}
    )
    seconds = pd.Series({k: own["seconds"] for k, own in theirs.items()})
    ranks["times faster"] = seconds.reindex(ranks.index) / found["seconds"].unstack()["both"]
    table = ranks.groupby("table").agg(lambda own: geometric_mean(own.dropna()))
    show(options, "fidelity", with_means(table, {"all": list(TABLES)}))
    logs = np.log(ranks["costly only"] / ranks["both"])
    judge(options, "fidelity", ("a cheap measure helps", "the rank without it over ours", logs, 1))

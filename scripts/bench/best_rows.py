"""Finding the best rows of fully measured campaigns, beside BayBE from the same starts."""

import time

import numpy as np
import pandas as pd
from few_labels import error_on, fitted
from harness import (
    answers,
    ask,
    experiment,
    judge,
    one_thread,
    show,
    tuned_and_held_out,
    with_means,
)

import dal
from dal.cli.config import composed
from dal.datasets.campaigns import CAMPAIGNS
from dal.datasets.loading import HELD_OUT, load_dataset
from dal.datasets.splits import random_start
from dal.experiments.best_rows import Judge
from dal.problem.problem import Problem
from dal.report.stats import geometric_mean
from dal.seeds import derive
from dal.settings import DatasetSettings, RunSettings

START, BATCH, ROUNDS, SEEDS = 10, 5, 10, 10


def scored(name):
    """The campaign, and its first goal's results on a scale where higher is better."""
    data = load_dataset(DatasetSettings(name))
    first, kind = next(iter(CAMPAIGNS[name].goals.items()))
    return data, Problem.of(**{kind: first}).goals.utilities(data.results)[:, 0]


def baybe_tasks(options, names, seeds):
    tasks = {}
    for name in names:
        data, scores = scored(name)
        given = {"inputs": data.features.to_dict("list"), "molecules": data.molecules}
        given |= {"scores": scores.tolist(), "batch": BATCH, "rounds": ROUNDS}
        for repeat in range(seeds):
            start = random_start(len(data), START, derive(0, repeat, "split")).tolist()
            tasks[name, repeat] = ask(options, "baybe", **given, start=start, seed=repeat)
    return tasks


def measures(scores, rows):
    """The best row's rank, as a geometric mean over rounds, and the top rows that picks found."""
    truth = Judge(Problem.of(maximize="score").goals, pd.DataFrame({"score": scores}))
    rows, top = np.asarray(rows), int(np.ceil(0.05 * len(scores)))
    ends = range(START + BATCH, len(rows) + 1, BATCH)
    found = {"rank": geometric_mean(pd.Series([truth.measure(rows[:end])["rank"] for end in ends]))}
    left = top - truth.top_found(scores[rows[:START]], top)
    for picks in (25, 50):
        hits = truth.top_found(scores[rows[: START + picks]], top) - (top - left)
        found[f"found {picks}"] = hits / max(1, min(picks, left))
    return found


def main(options):
    """By each campaign's first goal. Also how true the gain that we say to expect is."""
    names = composed(["experiment=best_rows"]).datasets
    out = experiment(
        options,
        "best_rows",
        "protocol=best_rows_first",
        "active.estimates=true",
        f"repeats={options.seeds}",
    )
    picks, scores, places = pd.read_csv(out / "picks.csv"), {}, {}
    for name in names:
        data, scores[name] = scored(name)
        places[name] = pd.Index(data.rows)  # replicates are one row
    runs = {
        (name, method): places[name].get_indexer(own["row"])
        for (name, method), own in picks.groupby(
            ["dataset", picks["strategy"] + picks["repeat"].map(" {}".format)]
        )
    }
    theirs = answers(options, baybe_tasks(options, names, options.seeds))
    runs |= {(name, f"BayBE {seed}"): own["rows"] for (name, seed), own in theirs.items()}
    lines = pd.DataFrame(
        dict(zip(("table", "method", "seed"), (name, *method.split()), strict=True))
        | measures(scores[name], rows)
        for (name, method), rows in runs.items()
    )
    ways = {"rank": geometric_mean, "found 25": "mean", "found 50": "mean"}
    table = lines.groupby(["table", "method"]).agg(ways).unstack()
    table.columns = [" ".join(column) for column in table.columns]
    groups = tuned_and_held_out(names, HELD_OUT)
    means = {
        k: table[table.index.isin(v)].agg({c: ways[c.rsplit(" ", 1)[0]] for c in table})
        for k, v in groups.items()
    }
    show(options, "best_rows", pd.concat([table, pd.DataFrame(means).T]).reset_index())

    told = pd.read_csv(out / "metrics.csv").query("strategy == 'best'")
    last = told.groupby(["dataset", "repeat"])["gain_left"].transform("last")
    told = told.assign(found_later=told["gain_left"] - last).dropna(subset="expected_gain")
    gains = told.groupby("dataset")[["expected_gain", "gain_left", "found_later"]].mean()
    gains["told over left"] = gains["expected_gain"] / gains["gain_left"]
    show(options, "expected_gain", with_means(gains, groups))

    by_seed = np.log(lines.groupby(["method", "seed"]).agg(ways)).unstack("method")
    found, rank = by_seed["found 25"], by_seed["rank"]
    judge(
        options,
        "best_rows",
        (
            "25 picks find 5 times as many top rows as random ones",
            "ours over random's",
            found["best"] - found["random"],
            5,
        ),
        ("and more than BayBE's", "ours over BayBE's", found["best"] - found["BayBE"], 1),
        (
            "our best row ranks higher than BayBE's",
            "its rank over ours",
            rank["BayBE"] - rank["best"],
            1,
        ),
    )


def round_time(options):
    """From results to the next batch, in CPU seconds on one thread, with no cached replay."""
    lines = []
    for name in composed(["experiment=best_rows"]).datasets[1::4]:  # BayBE is slow
        data, scores = scored(name)
        (task,) = baybe_tasks(options, [name], 1).values()
        (theirs,) = answers(options, {name: task}, fresh=True).values()
        smiles = {"dataset.smiles": data.molecules}
        campaign, seconds = dal.Campaign(data.features, maximize="score", settings=smiles), []
        rows = theirs["rows"][:START]
        with one_thread():
            for _ in range(ROUNDS):
                began = time.process_time()
                campaign.add(pd.DataFrame({"row": rows, "score": scores[rows]}))
                rows = campaign.suggest(BATCH)["row"].to_numpy()
                seconds.append(time.process_time() - began)
        lines.append((name, np.median(seconds), np.median(theirs["seconds"])))
    table = pd.DataFrame(lines, columns=["table", "dal", "BayBE"]).set_index("table")
    table["times faster"] = table["BayBE"] / table["dal"]
    show(options, "round_time", with_means(table, {"all": table.index}))
    claim = "a round is 10 times faster than BayBE's", "its time over ours, interval over tables"
    judge(options, "round_time", (*claim, np.log(table["times faster"]), 10))


def beside_published(options):
    """The figures that papers give for direct_arylation, enamine10k and photoswitch, and fronts."""
    data, scores = scored("direct_arylation")
    best = []
    for seed in range(3 * SEEDS):
        campaign = dal.Campaign(data.features, maximize="score", seed=seed)
        found = []
        for _ in range(10):
            rows = campaign.suggest(BATCH)["row"].to_numpy()
            campaign.add(pd.DataFrame({"row": rows, "score": scores[rows]}))
            found += scores[rows].tolist()
        best.append(np.maximum.accumulate(found))
    lines = {f"direct_arylation, best of {n}": np.mean(best, 0)[n - 1] for n in (20, 30, 50)}

    several = "datasets=[arylation_yield_cost,redoxmers,steels]"
    fronts = pd.read_csv(experiment(options, "best_rows", several, folder="fronts") / "metrics.csv")
    volumes = fronts.query("n_train == 60").groupby(["dataset", "strategy"])["hypervolume"].mean()
    lines |= {f"{name}, hypervolume, {way}": share for (name, way), share in volumes.items()}
    library = pd.read_csv(experiment(options, "best_rows_library") / "metrics.csv")
    top = library.query("round == 5").groupby("strategy")["top_100"].mean()
    lines |= {f"enamine10k, top 100, {way}": count for way, count in top.items()}

    data, errors = scored("photoswitch")[0], []
    for seed in range(SEEDS):
        rows = np.random.default_rng(seed).permutation(len(data))
        train, test = np.split(rows, [round(0.8 * len(data))])
        surrogate = fitted(data, train, len(train), RunSettings(), options.device)
        errors.append(error_on(surrogate, data, test))
    lines["photoswitch, RMSE"] = np.mean(errors)
    show(options, "published", pd.Series(lines, name="measured").reset_index())

"""A new task beside earlier campaigns: against a cold start, shuffled results, and BayBE."""

import numpy as np
import pandas as pd
import torch
from best_rows import scored
from harness import answers, ask, experiment, judge, show, tuned_and_held_out, with_means

from dal.cli.config import composed
from dal.datasets.campaigns import CAMPAIGNS
from dal.datasets.loading import HELD_OUT
from dal.experiments.tasks import draw_task
from dal.report.stats import geometric_mean
from dal.seeds import derive
from dal.surrogates.protocol import Domain

OURS = "earlier campaigns"
PEER_SEEDS = 2  # at most, since BayBE is slow


def peer_tasks(options):
    """By family and repeat: BayBE's task, and the scores of the rows that it is given."""
    settings, found = composed(["experiment=transfer"]), {}
    for name in settings.datasets:
        data, scores = scored(name)
        schema = data.schema(data.features)
        domain = Domain(schema, schema.matrix(data.features), torch.device("cpu"))
        for repeat in range(min(options.seeds, PEER_SEEDS)):
            task = draw_task(data.problem, domain, settings.active, derive(0, repeat, "task"))
            rows, batch = np.r_[task.earlier, task.rows], settings.active.batch
            given = {
                "inputs": data.features.iloc[rows].to_dict("list"),
                "molecules": data.molecules,
            }
            given |= {"scores": scores[rows].tolist(), "task": CAMPAIGNS[name].task, "batch": batch}
            given |= {"rounds": min(settings.active.rounds, -(-len(task.rows) // batch))}
            job = ask(options, "baybe_transfer", **given, earlier=len(task.earlier), seed=repeat)
            found[name, repeat] = job, scores[rows], len(task.earlier)
    return found


def main(options):
    out = experiment(options, "transfer", "active.estimates=true", f"repeats={options.seeds}")
    metrics = pd.read_csv(out / "metrics.csv")
    played = metrics.query("round > 0")
    ranks = played.pivot_table("rank", ["dataset", "repeat"], "variant", geometric_mean)
    tasks = peer_tasks(options)
    for key, rows in answers(options, {key: own[0] for key, own in tasks.items()}).items():
        _, scores, earlier = tasks[key]
        ends = played.query(f"dataset == '{key[0]}'")["n_train"].unique()
        beaten = [(scores[earlier:] > scores[rows[:end]].max()).sum() + 1 for end in ends]
        ranks.loc[key, "BayBE"] = geometric_mean(pd.Series(beaten))
    ratios = pd.DataFrame(
        {
            "cold start over ours": ranks["cold start"] / ranks[OURS],
            "cold start over shuffled": ranks["cold start"] / ranks["shuffled"],
            "BayBE over ours": ranks["BayBE"] / ranks[OURS],
        }
    )
    table = ratios.groupby("dataset").agg(lambda own: geometric_mean(own.dropna()))
    first = (
        metrics.query(f"round < 2 and variant == '{OURS}'").groupby("dataset")["coverage"].mean()
    )
    groups = tuned_and_held_out(list(table.index), HELD_OUT)
    table = with_means(table, groups).set_index("problem")
    table["coverage"] = pd.concat(
        [first, pd.Series({k: first[first.index.isin(v)].mean() for k, v in groups.items()})]
    )
    show(options, "transfer", table.reset_index())
    logs = np.log(ratios).groupby("repeat").mean()
    by_family = np.log(ratios["BayBE over ours"]).groupby("dataset").mean()
    judge(
        options,
        "transfer",
        ("earlier campaigns help", "a cold start's rank over ours", logs.iloc[:, 0], 1),
        ("and more than in BayBE", "its rank over ours, by family", by_family, 1),
    )

"""Finding the best rows of fully measured campaigns, beside BayBE from the same starts."""

from harness import ask

from dal.campaign.goals import parse_goals
from dal.datasets.campaigns import CAMPAIGNS
from dal.datasets.loading import load_dataset
from dal.datasets.splits import random_start
from dal.seeds import derive
from dal.settings import DatasetSettings

START, BATCH, ROUNDS, SEEDS = 10, 5, 10, 10


def scored(name):
    """The campaign, and its first goal's results on a scale where higher is better."""
    data = load_dataset(DatasetSettings(name))
    first, kind = next(iter(CAMPAIGNS[name].goals.items()))
    return data, parse_goals(**{kind: first}).utilities(data.results)[:, 0]


def baybe_tasks(options, names, seeds=SEEDS):
    tasks = {}
    for name in names:
        data, scores = scored(name)
        given = {"inputs": data.features.to_dict("list"), "molecules": data.molecules}
        given |= {"scores": scores.tolist(), "batch": BATCH, "rounds": ROUNDS}
        for repeat in range(seeds):
            start = random_start(len(data), START, derive(0, repeat, "split")).tolist()
            tasks[name, repeat] = ask(options, "baybe", **given, start=start, seed=repeat)
    return tasks

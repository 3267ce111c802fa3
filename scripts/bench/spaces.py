"""Searching ranges, beside Optuna, BoTorch and Sobol points."""

import time

import numpy as np
import pandas as pd
from few_labels import rmse
from harness import answers, ask, one_thread, show, tuned_and_held_out, with_means
from scipy.stats import qmc

import dal
from dal.datasets.functions import FUNCTIONS
from dal.datasets.objectives import PROBLEMS
from dal.report.stats import geometric_mean

BUDGET, SEEDS = 60, 10
LEAST_REGRET = 1e-6  # so that one exact hit cannot decide a geometric mean
PEERS = {
    "Optuna GP": ("optuna", {"sampler": "gp"}),
    "Optuna TPE": ("optuna", {"sampler": "tpe"}),
    "BoTorch": ("botorch", {}),
}


def peer_tasks(options, seeds):
    return {
        (method, name, seed): ask(options, job, **own, problem=name, budget=BUDGET, seed=seed)
        for seed in range(seeds)
        for name in PROBLEMS
        for method, (job, own) in PEERS.items()
        if job != "botorch" or seed < options.repeats  # it takes a minute for each
    }


def search(name, seed):
    """Our rows in the order measured, and the CPU time before each."""
    problem, random, clock = PROBLEMS[name], np.random.default_rng(seed), [time.process_time()]
    limits = [f"{limit} <= 0" for limit in problem.limits]
    space = dal.SearchSpace(problem.space)

    def measure(row):
        clock.append(time.process_time())
        return problem.measure(row, random)

    runs = dal.Campaign(space, minimize="value", require=limits, seed=seed).run(measure, BUDGET)
    return {"rows": runs.to_dict("records"), "seconds": np.diff(clock)}


def _by_problem(lines):
    frame = pd.DataFrame(lines, columns=["method", "problem", "value"])
    return frame.pivot_table("value", "problem", "method", geometric_mean)


def main(options):
    runs = answers(options, peer_tasks(options, options.seeds))
    for name, problem in PROBLEMS.items():
        for seed in range(options.seeds):
            points = dal.SearchSpace(problem.space).sample(BUDGET, seed).to_dict("records")
            runs["Sobol", name, seed], runs["dal", name, seed] = (
                {"rows": points},
                search(name, seed),
            )
    lines = [
        (method, name, np.clip(PROBLEMS[name].regret(own["rows"]), LEAST_REGRET, 1e9))
        for (method, name, _), own in runs.items()
    ]
    table = _by_problem(lines)
    table["best peer over ours"] = table.drop(columns="dal").min(axis=1) / table["dal"]
    held_out = [name for name, problem in PROBLEMS.items() if problem.held_out]
    show(options, "spaces", with_means(table, tuned_and_held_out(PROBLEMS, held_out)))


def choice_time(options):
    """CPU seconds on one thread to choose one row after 50 results, with no cached replay."""
    runs = answers(options, peer_tasks(options, 1), fresh=True)
    with one_thread():
        runs |= {("dal", name, 0): search(name, 0) for name in PROBLEMS}
    lines = [(way, name, np.median(own["seconds"][50:])) for (way, name, _), own in runs.items()]
    table = _by_problem(lines)
    show(options, "choice_time", with_means(table, {"all": table.index}))


def beside_latin_hypercube(options):
    """The same model of borehole, from our 60 rows and from a Latin hypercube's."""
    borehole, lines = FUNCTIONS["borehole"], []
    low, high = np.transpose(borehole.bounds)
    inputs = {f"x{i}": {"min": a, "max": b} for i, (a, b) in enumerate(borehole.bounds)}
    test = pd.DataFrame(np.random.default_rng(0).uniform(low, high, (2000, 8)), columns=[*inputs])
    for seed in range(SEEDS):
        ours, theirs = (dal.Campaign(dal.SearchSpace(inputs), target="y", seed=seed) for _ in "ab")
        ours.run(lambda row: borehole.evaluate(np.array([[*row.values()]]))[0], BUDGET, 10)
        cube = qmc.scale(qmc.LatinHypercube(8, seed=seed).random(BUDGET), low, high)
        theirs.add(pd.DataFrame(cube, columns=[*inputs]).assign(y=borehole.evaluate(cube)))
        truth = borehole.evaluate(test.to_numpy())
        lines.append([rmse(own.predict(test)["prediction"], truth) for own in (ours, theirs)])
    table = pd.DataFrame(lines, columns=["dal", "hypercube"]).eval("ratio = hypercube / dal")
    show(options, "design", with_means(table, {"all": table.index}))

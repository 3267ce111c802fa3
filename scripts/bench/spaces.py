"""Searching ranges, beside Optuna, BoTorch and Sobol points."""

from harness import ask

from dal.datasets.objectives import PROBLEMS

BUDGET, SEEDS = 60, 10
PEERS = {
    "Optuna GP": ("optuna", {"sampler": "gp"}),
    "Optuna TPE": ("optuna", {"sampler": "tpe"}),
    "BoTorch": ("botorch", {}),
}


def peer_tasks(options, seeds=SEEDS):
    return {
        (method, name, seed): ask(options, job, **own, problem=name, budget=BUDGET, seed=seed)
        for seed in range(seeds)
        for name in PROBLEMS
        for method, (job, own) in PEERS.items()
    }

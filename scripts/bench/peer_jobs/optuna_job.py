"""Optuna's GPSampler or TPE, at their defaults, on a test problem."""

import time

import numpy as np
import optuna

from dal.datasets.objectives import PROBLEMS

optuna.logging.set_verbosity(optuna.logging.ERROR)


def _ask(trial, name, spec):
    if isinstance(spec, list):
        return trial.suggest_categorical(name, spec)
    if "step" in spec:
        return trial.suggest_int(name, spec["min"], spec["max"], step=spec["step"])
    return trial.suggest_float(name, spec["min"], spec["max"])


def run(sampler, problem, budget, seed):
    """Returns the rows in the order measured, and the CPU time that choosing each took."""
    problem, random = PROBLEMS[problem], np.random.default_rng(seed)
    kind = {"gp": optuna.samplers.GPSampler, "tpe": optuna.samplers.TPESampler}[sampler]
    limits = (lambda trial: trial.user_attrs["limits"]) if problem.limits else None
    study = optuna.create_study(sampler=kind(seed=seed, constraints_func=limits))
    rows, seconds = [], []
    for _ in range(budget):
        began = time.process_time()
        trial = study.ask()
        rows.append({name: _ask(trial, name, spec) for name, spec in problem.space.items()})
        seconds.append(time.process_time() - began)
        results = problem.measure(rows[-1], random)
        trial.set_user_attr("limits", [results[name] for name in problem.limits])
        study.tell(trial, results["value"])
    return {"rows": rows, "seconds": seconds}

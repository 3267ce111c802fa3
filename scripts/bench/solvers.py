"""Curves beside principal components with scikit-learn, and calibration beside least squares."""

import time
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from harness import one_thread, show, tuned_and_held_out, with_means
from scipy import optimize
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import dal
from dal.datasets.download import data_folder
from dal.datasets.solvers import CURVE, HELD_OUT, SOLVERS
from dal.report.stats import geometric_mean
from dal.seeds import derive

RUNS, MOST_RUNS = 60, 60
NEAR, NOISE = 1e-3, 0.02  # of a measured curve's deviation


def _scikit_learn(rows, curves, new):
    """As many components as we take, each with a Matérn kernel and a length scale by input."""
    low, span, pca = rows.min(), rows.max() - rows.min(), PCA(12).fit(curves)
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(rows.shape[1]), nu=2.5)
    model = GaussianProcessRegressor(
        kernel + kernels.WhiteKernel(0.01, (1e-9, 1)), normalize_y=True
    )
    with warnings.catch_warnings(action="ignore"):
        scores = [
            model.fit((rows - low) / span, own).predict((new - low) / span)
            for own in pca.transform(curves).T
        ]
    return pca.inverse_transform(np.column_stack(scores))


def _fitted(table, target):
    began = time.process_time()
    return dal.Campaign(table, target=target).fit(), time.process_time() - began


def curves(options):
    gold, lines = pd.read_csv(data_folder() / "curves/gold_spectra.csv"), []
    for name in [*SOLVERS, "gold_spectra"]:
        for seed in range(min(options.seeds, 3)):
            if solver := SOLVERS.get(name):
                rows = solver.random_rows(RUNS + 300, np.random.default_rng(derive(name, seed)))
                truth, target = solver.curves(rows), CURVE
            else:
                order = gold.sample(frac=1, random_state=seed).reset_index(drop=True)
                rows, truth, target = order.iloc[:, :2], order.iloc[:, 2:], "abs_*"
            with one_thread():
                model, seconds = _fitted(rows.join(truth)[:RUNS], target)
                lone = _fitted(rows.assign(y=truth.iloc[:, 50])[:RUNS], "y")[1]
            centres, half_widths = np.hsplit(model.predict(rows[RUNS:]).to_numpy(), 2)
            theirs = _scikit_learn(rows[:RUNS], truth[:RUNS].to_numpy(), rows[RUNS:])
            misses, others = (np.abs(own - truth[RUNS:].to_numpy()) for own in (centres, theirs))
            error = np.sqrt(np.mean(misses**2))
            line = {"problem": name, "their RMSE over ours": np.sqrt(np.mean(others**2)) / error}
            line |= {"time over one number's": seconds / lone}
            line |= {"told over true": model.scores["expected_error"] / error}
            lines.append(line | {"coverage": (misses <= half_widths).mean()})
    table = pd.DataFrame(lines).groupby("problem", sort=False).agg(geometric_mean)
    groups = tuned_and_held_out(list(table.index), (*HELD_OUT, "gold_spectra"))
    show(options, "curves", with_means(table, groups))


class _Reached(Exception):
    pass


def _least_squares_runs(solver, measured):
    """From the middle of the ranges, with its differences counted."""
    low, high = np.array(list(solver.ranges.values()), float).T
    runs = []

    def residuals(shares):
        runs.append(solver.formula(*(low + shares * (high - low))) - measured)
        if np.sqrt(np.mean(runs[-1] ** 2)) <= NEAR * measured.std():
            raise _Reached
        return runs[-1]

    with suppress(_Reached):
        optimize.least_squares(residuals, np.full(len(low), 0.5), bounds=(0, 1))
        return np.nan
    return len(runs)


def our_runs(solver, measured, seed):
    campaign = dal.Campaign(dal.SearchSpace(solver.inputs), match={CURVE: measured}, seed=seed)
    runs = campaign.run(
        lambda row: solver.formula(**row), MOST_RUNS, until=f"misfit <= {NEAR * measured.std()}"
    )
    return len(runs)


def _covered(solver, truth, seed):
    """Whether each input's interval holds the truth, after 30 runs against a noisy curve."""
    curve = solver.formula(**truth)
    noisy = np.random.default_rng(seed).normal(curve, NOISE * curve.std())
    campaign = dal.Campaign(dal.SearchSpace(solver.inputs), match={CURVE: noisy}, seed=seed)
    campaign.run(lambda row: solver.formula(**row), 30, batch=5)
    found = campaign.recommend().iloc[0]
    return [found[f"{k}_low"] <= value <= found[f"{k}_high"] for k, value in truth.items()]


def calibration(options):
    lines = []
    for name, solver in SOLVERS.items():
        for seed in range(min(options.seeds, 3)):
            truth = solver.random_rows(1, np.random.default_rng(derive(name, seed, "fit"))).iloc[0]
            measured = solver.formula(**truth)
            line = {"problem": name, "dal": our_runs(solver, measured, seed)}
            line |= {"least_squares": _least_squares_runs(solver, measured)}
            lines.append(line | {"coverage": np.mean(_covered(solver, truth, seed))})
    table = pd.DataFrame(lines).groupby("problem", sort=False).mean()
    groups = tuned_and_held_out(list(table.index), HELD_OUT)
    means = pd.DataFrame({k: table[table.index.isin(own)].mean() for k, own in groups.items()}).T
    table = pd.concat([table, means]).eval("ratio = least_squares / dal")
    show(options, "calibration", table.rename_axis("problem").reset_index())

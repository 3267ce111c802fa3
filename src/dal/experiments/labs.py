"""Whole campaigns in simulated labs, played through `Campaign`, with every statement checked."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from dal import progress
from dal.active.strategies import Strategy
from dal.analysis.summary import goal_summary
from dal.campaign import Campaign
from dal.datasets.bench_labs import draw_lab
from dal.datasets.labs import HELD_OUT, Lab
from dal.experiments.study import Study, each_repeat
from dal.problem.space import SearchSpace
from dal.seeds import derive
from dal.settings import DatasetSettings, RunSettings

NEAR = 0.01  # of every range: rows that a lab could not tell apart
SCORED_ROWS = 500

Line = dict[str, Any]


@contextmanager
def _quietly() -> Iterator[None]:
    """A simulated user reads no notices and no progress bars."""
    level = progress.LOG.level
    progress.LOG.setLevel(logging.ERROR)
    try:
        with progress.shown(False):
            yield
    finally:
        progress.LOG.setLevel(level)


def _near_copies(lab: Lab, batch: pd.DataFrame) -> int:
    """The rows that lie within `NEAR` of another in their batch."""
    levels = [batch[name].factorize()[0] for name in lab.inputs if name not in lab.numbers]
    points = np.c_[np.nan_to_num(batch[lab.numbers].to_numpy(float)) / lab.spans, *levels]
    return int(((cdist(points, points, "chebyshev") < NEAR).sum(1) > 1).sum())


def _check_batch(
    lab: Lab, batch: pd.DataFrame, readings: pd.DataFrame, before: pd.DataFrame
) -> Line:
    """What a batch's columns said, beside what came true. `before` were measured earlier."""
    ours, theirs = lab.utilities(batch), lab.utilities(before)
    wins = np.isfinite(ours).all(1) & np.all(np.any(ours[:, None] > theirs, axis=2), axis=1)
    has_chance = batch["chance"].notna().to_numpy()
    readings = readings.rename(columns={"y": lab.result})
    targets = readings.columns.intersection(lab.problem.targets, sort=False)
    centres, half_widths = (
        np.c_[*(batch.get(f"{word}_{name}", batch.get(word)) for name in targets)].astype(float)
        for word in ("prediction", "uncertainty")
    )
    misses = np.abs(readings[list(targets)].to_numpy() - centres)
    checked = ~np.isnan(misses) & ~readings[["mistyped"]].to_numpy(bool)
    return {
        "picks": len(batch),
        "near_copies": _near_copies(lab, batch),
        "chances": int(has_chance.sum()),
        "chance_sum": float(batch["chance"].sum()),
        "came_true": int(wins[has_chance].sum()),
        "intervals": int(checked.sum()),
        "covered": int((misses <= half_widths)[checked].sum()),
    }


def _check_summary(lab: Lab, campaign: Campaign, mistyped: list[float]) -> Line:
    """The numbers that `describe` prints, beside the truth."""
    line: Line = {}
    if surrogate := campaign.surrogates.get(lab.result):
        rows = lab.table.iloc[:SCORED_ROWS].assign(**lab.keywords.get("given", {}))
        misses = campaign.predict(rows).filter(regex="^prediction(_y)?$").iloc[:, 0].to_numpy()
        misses = (misses - lab.measure(rows, -1)["y"]).dropna()
        line["error_told"] = float(campaign.score()["error"][lab.result])
        line["error_true"] = float(np.sqrt(np.mean(misses**2)))
        named = np.isin(surrogate.data.labels[surrogate.outliers.rows], mistyped)
        line |= {
            "typos": len(mistyped),
            "typos_named": int(named.sum()),
            "others_named": int((~named).sum()),
        }
    summary = goal_summary(campaign.state)
    if len(summary.best) != 1 or len(summary.goals.objectives) > 1:
        return line
    (best,), (objective,) = summary.best, summary.goals.objectives
    truth = lab.truth(pd.DataFrame([best.inputs], columns=lab.inputs))
    value = summary.goals.values(objective.target, truth)
    if not np.isnan(best.margin):
        line["best_covered"] = float(
            abs(best.estimates[objective.target] - value[0]) <= best.margin
        )
    if summary.goals.limits and not np.isnan(best.chance):
        line |= {"spec_chance": best.chance, "in_spec": float(summary.goals.feasible(truth)[0])}
    if summary.gain:
        left = max(0.0, lab.optimum - float(objective.utility(value)[0]))
        line |= {"gain_told": summary.gain[0], "gain_most": summary.gain[1], "gain_left": left}
        line["little_left"] = float(summary.little_left)
    return line


def _check_recipe(lab: Lab, campaign: Campaign) -> Line:
    """What `dal best` prints after the last round, beside the truth."""
    if len(lab.problem.goals.objectives) > 1:
        return {}
    recipe = campaign.recipe()
    row, summary = recipe.table[lab.inputs], recipe.summary
    (own,), (centre, half_width) = lab.utilities(row), summary.estimates[lab.result]
    line = {"recipe_regret": lab.regret(row), "next_step": summary.step}
    line["recipe_covered"] = float(abs(lab.measure(row, -2)["y"][0] - centre) <= half_width)
    ends = [
        row.assign(**{window.name: end})
        for window in summary.windows
        for end in set(window.ends or ()) - {row.iloc[0].get(window.name)}
    ]
    if ends and summary.tolerance and lab.traits.region != "mixture" and np.isfinite(own[0]):
        losses = own[0] - lab.utilities(pd.concat(ends))[:, 0]
        line |= {"window_ends": len(ends), "ends_near": int((losses <= summary.tolerance[1]).sum())}
    return line


def play(
    lab: Lab,
    settings: RunSettings,
    strategy: str | Strategy = "best",
    *,
    rounds: int | None = None,
    in_full: bool = True,
) -> list[Line]:
    """A line for each round: the regret after it and, `in_full`, the truth of what was said."""
    inputs = lab.inputs
    candidates = lab.table if lab.traits.table else SearchSpace(*lab.space)
    settings = replace(settings, dataset=DatasetSettings(failed=["failed"]))
    campaign = Campaign(
        candidates, *lab.earlier, strategy=strategy, settings=settings, **lab.keywords
    )
    batch, lines, mistyped = lab.start(), [], []
    awaited = measured = batch[:0]
    for turn in range(1 + min(lab.rounds, rounds or lab.rounds)):
        batch = campaign.suggest(lab.traits.batch) if turn else batch
        readings = lab.measure(batch, turn)
        line = _check_batch(lab, batch, readings, measured) if turn else {}
        mistyped += readings["y"][readings["mistyped"]].tolist()
        results = lab.as_reported(batch, readings.drop(columns="mistyped"), turn)
        filled = batch.filter([*inputs, "row"]).reset_index(drop=True).join(results)
        if len(awaited):
            campaign.add(awaited)
        if lab.traits.mishap == "late" and turn:  # every other row's last result comes a round late
            awaited = filled[::2].copy()
            filled.iloc[::2, -1] = None
        campaign.add(filled)
        measured = pd.concat([measured, lab.counted(batch[inputs])])
        if turn:
            best = campaign.best(1)
            line |= {"round": turn, "n_train": len(measured), "regret": lab.regret(best[inputs])}
            lines.append(line | (_check_summary(lab, campaign, mistyped) if in_full else {}))
    if in_full and lines and campaign.surrogates.keys() >= {*campaign.state.problem.goals.targets}:
        lines[-1] |= _check_recipe(lab, campaign)
    return lines


def repeats(study: Study) -> None:
    """Each repeat draws one lab of the study's kind, which every strategy meets."""
    settings, kind = study.settings, study.data.name

    def work(repeat: int) -> dict[str, list[Line]]:
        lab, lines = draw_lab(kind, derive(settings.seed, repeat)), []
        for name in settings.strategies:
            with _quietly():
                in_full = name == settings.strategy.name
                played = play(
                    lab,
                    settings,
                    study.strategy(name),
                    rounds=settings.active.rounds,
                    in_full=in_full,
                )
            lines += [{"strategy": name, "held_out": kind in HELD_OUT} | line for line in played]
        return {"metrics": lines}

    each_repeat(study, work, {})

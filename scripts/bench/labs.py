"""Simulated labs: beside BoTorch's qLogNEI, and a shared value beside a random one."""

from dataclasses import replace

import numpy as np
import pandas as pd
from harness import answers, ask, experiment, judge, show

import dal
from dal.datasets.bench_labs import draw_lab
from dal.datasets.labs import BASIC
from dal.report.labs import REGRET_FLOOR, mean_regret
from dal.seeds import derive


def peer_tasks(options):
    return {
        (kind, repeat): ask(options, "botorch_labs", kind=kind, seed=derive(0, repeat))
        for repeat in range(options.seeds)
        for kind in BASIC
    }


def main(options):
    kinds = f"datasets=[{','.join(BASIC)}]"
    out = experiment(
        options, "labs", kinds, "baselines=[]", f"repeats={options.seeds}", folder="basic_labs"
    )
    ours = pd.read_csv(out / "metrics.csv").set_index(["dataset", "repeat", "round"])["regret"]
    theirs = {
        (*lab, turn): regret
        for lab, regrets in answers(options, peer_tasks(options)).items()
        for turn, regret in enumerate(regrets, start=1)
    }
    both = pd.DataFrame({"dal": ours, "BoTorch": pd.Series(theirs).reindex(ours.index)})
    table = both.groupby("dataset", sort=False).agg(mean_regret)
    table.loc["all"] = both.agg(mean_regret)
    show(options, "labs_botorch", table.eval("ratio = BoTorch / dal").reset_index())
    logs = np.log(both + REGRET_FLOOR).eval("BoTorch - dal").groupby("repeat").mean()
    judge(options, "labs", ("our regret is below BoTorch's", "its regret over ours", logs, 1))


def _plates(lab, *, at_random):
    """The regrets when each batch's `x0` is chosen by us, or is that of a random row."""
    candidates = lab.table if lab.traits.table else dal.SearchSpace(*lab.space)
    random, rows, regrets = np.random.default_rng(lab.seed), lab.start(), []
    files = [rows.reset_index(drop=True).join(lab.measure(rows, 0)["y"])]
    for turn in range(1, lab.rounds + 1):
        value = round(random.choice(lab.sample["x0"]), 2)
        near = {"require": f"{value - 0.006} <= x0 <= {value + 0.006}"}
        campaign = dal.Campaign(candidates, *files, **lab.keywords)
        if at_random:  # the limit narrows the candidates, and the best row may still lie anywhere
            narrow = dal.Campaign(candidates, *files, maximize="y", given="none", **near).state
            problem = replace(narrow.problem, goals=campaign.state.problem.goals)
            campaign.state = replace(narrow, problem=problem)
        batch = campaign.suggest(lab.traits.batch)[lab.inputs]
        files.append(batch.join(lab.measure(batch, turn)["y"]))
        regrets.append(lab.regret(dal.Campaign(candidates, *files, maximize="y").best(1)))
    return mean_regret(pd.Series(regrets))


def shared(options):
    labs = [draw_lab("shared", derive(0, repeat)) for repeat in range(2 * options.seeds)]
    both = pd.DataFrame(
        {way: [_plates(lab, at_random=way) for lab in labs] for way in (False, True)}
    )
    claim = "a shared value that we choose beats a random one", "its regret over ours"
    judge(options, "shared", (*claim, np.log(both[True] / both[False]), 1))

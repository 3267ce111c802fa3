"""The four basic kinds of simulated lab, beside BoTorch's qLogNEI from the same starts."""

import numpy as np
import pandas as pd
from harness import answers, ask, experiment, judge, show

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

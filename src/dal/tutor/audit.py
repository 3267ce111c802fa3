"""Whether synthetic rows are of use, and whether they give away which real rows were used."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import stats

from dal.nets.distances import nearest_distance

MOST_AUC = 0.60
MOST_LOSS = {"classification": 0.01, "regression": 0.1}  # of accuracy, or as a share of the RMSE
_TESTED = 4000


class Audit(NamedTuple):
    """Errors are of one kind of forest on the `held_out` real rows. `noise` is the standard error
    of their difference."""

    held_out: int
    synthetic_error: float
    real_error: float
    noise: float
    membership_auc: float

    def faults(self, task: str) -> list[str]:
        faults = []
        if self.membership_auc > MOST_AUC:
            faults.append(
                f"with a membership AUC above {MOST_AUC:.2f}, the table shows which real rows were "
                "used. Do not share it. More real rows, or the default sampler, may mend that."
            )
        allowed = MOST_LOSS[task] * (self.real_error if task == "regression" else 1)
        if self.synthetic_error - self.real_error - self.noise > allowed:
            faults.append(
                "a model learns clearly less from it than from the real rows. Try more rows."
            )
        return faults


def column_scales(x: np.ndarray) -> np.ndarray:
    """Standard deviations, but 1 for flags and constants."""
    spread = x.std(0)
    return np.where(np.isin(x, (0, 1)).all(0) | (spread == 0), np.float32(1), spread)


def membership_auc(synthetic: np.ndarray, members: np.ndarray, others: np.ndarray) -> float:
    """How often a row that was used lies nearer to a synthetic row than one that was not."""
    scale = column_scales(np.concatenate([members, others]))
    centres = torch.from_numpy(synthetic / scale).double()
    used, unused = (
        nearest_distance(torch.from_numpy(rows[:: -(-len(rows) // _TESTED)] / scale), centres)
        .numpy()
        .round(9)
        for rows in (members, others)
    )
    return float(stats.mannwhitneyu(unused, used).statistic / (len(used) * len(unused)))

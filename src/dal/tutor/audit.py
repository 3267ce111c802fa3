"""Whether synthetic rows are of use, copy real ones, or give away which of those were used."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import stats

from dal.nets.distances import nearest_distance
from dal.tutor.relations import Relations, has_many_values
from dal.words import quoted_list

MOST_AUC = 0.60
MOST_COPIED = 0.1  # the share of whole rows, beyond those that match a real one by chance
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
                "used. Do not share it. More real rows, or sampler=local, may mend that."
            )
        allowed = MOST_LOSS[task] * (self.real_error if task == "regression" else 1)
        if self.synthetic_error - self.real_error - self.noise > allowed:
            faults.append(
                "a model learns clearly less from it than from the real rows. Try more rows."
            )
        return faults


def _copied(made: pd.DataFrame, real: pd.DataFrame) -> float:
    """The share of the synthetic rows that equal a real row in all of its columns."""
    both = pd.concat([real, made[real.columns]], ignore_index=True)
    groups = both.groupby(list(real), dropna=False, sort=False).ngroup().to_numpy()
    return float(np.isin(groups[len(real) :], groups[: len(real)]).mean())


def copy_faults(
    made: pd.DataFrame, real: pd.DataFrame, identifying: Sequence[list[str]]
) -> list[str]:
    """The faults of a synthetic table that copies real values of any `identifying` set of columns,
    or whole rows of inputs. Chance is what its columns copy when each is shuffled."""
    faults = [
        f"{round(share * len(made)):,} rows copy real values of {quoted_list(names)}, which "
        "single out a person or a few rows. Do not share it, unless they are no secret."
        for names in identifying
        if (share := _copied(made, real[names].dropna(how="all")))
    ]
    free, random = Relations.find(real).free, np.random.default_rng(0)
    shuffled = made[free.columns].apply(lambda cells: cells.array[random.permutation(len(made))])
    share, chance = _copied(made, free), _copied(shuffled, free)
    if share > chance + MOST_COPIED and has_many_values(pd.util.hash_pandas_object(free, False)):
        faults.append(
            f"{share:.0%} of the rows copy all the inputs of a real row, where chance copies "
            f"{chance:.0%}. Do not share it, unless the inputs are no secret."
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

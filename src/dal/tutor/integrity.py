"""The semantic integrity check: a synthetic row's categories must suit its numbers."""

import numpy as np

from dal.progress import notice
from dal.seeds import derive
from dal.tutor.data import TrainingData

SKILL = 0.5  # a column is checked if its forest makes at most this share of a blind guess's errors
RECALL = 0.5  # and a category if the forest finds this share of its real rows
LEAST_KEPT = 0.02


def plausible(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    """Which rows agree with the forests that predict each category from the numbers.

    A column or category that cannot be predicted is not checked, since the check would leave
    only the commonest value. If next to no row passes, all are kept, with a notice.
    """
    from sklearn.ensemble import RandomForestClassifier

    layout, passed = data.layout, np.ones(len(rows), dtype=bool)
    if not len(layout.numbers):
        return passed
    numbers, synthetic = data.x[data.train][:, layout.numbers], rows[:, layout.numbers]
    columns = zip(layout.codes(data.x[data.train]).T, layout.codes(rows).T, strict=True)
    for index, (real, claimed) in enumerate(columns):
        values, counts = np.unique(real, return_counts=True)
        if not 1 < len(values) <= len(real) / 2:
            continue
        forest = RandomForestClassifier(60, oob_score=True, random_state=derive(data.seed, index))
        forest.fit(numbers, real)
        found = values[forest.oob_decision_function_.argmax(1)] == real
        if (~found).sum() > SKILL * (len(real) - counts.max()):
            continue
        checked = [value for value in values if found[real == value].mean() >= RECALL]
        passed &= (forest.predict(synthetic) == claimed) | ~np.isin(claimed, checked)
    if passed.mean() < LEAST_KEPT:
        notice(
            f"The integrity check would reject {(~passed).sum():,} of {len(rows):,} synthetic "
            "rows: the sampler does not tie categories to numbers as real rows do. It is skipped."
        )
        return np.ones(len(rows), dtype=bool)
    return passed

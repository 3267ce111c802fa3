"""How well a surrogate tells classes apart, by its held-out predictions."""

import numpy as np
import pandas as pd

from dal.progress import notice
from dal.report.explanation import Confusion
from dal.surrogates.protocol import Surrogate
from dal.words import listed

RARE = 0.5  # of the labels that the commonest class has
MISSED = 0.5  # the recall below which a class is being missed
ROWS_PER_BIN, MOST_BINS = 20, 8


def confusion(labels: np.ndarray, probabilities: np.ndarray) -> Confusion:
    """`probabilities` are of the sorted classes, (rows, classes). Bins hold equally many rows."""
    classes, truth = np.unique(labels, return_inverse=True)
    predicted, confidence = probabilities.argmax(1), probabilities.max(1)
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (truth, predicted), 1)
    count = int(np.clip(len(labels) // ROWS_PER_BIN, 1, MOST_BINS))
    bins = [
        (confidence[rows].mean(), np.mean(predicted[rows] == truth[rows]), len(rows))
        for rows in np.array_split(np.argsort(confidence, kind="stable"), count)
    ]
    calibration = pd.DataFrame(bins, columns=["confidence", "accuracy", "rows"])
    return Confusion([str(own) for own in classes], counts, calibration)


def missed_classes(name: str, found: Confusion) -> list[str]:
    """One sentence on the rare classes that are mostly missed, or none."""
    sizes = found.counts.sum(1)
    is_rare = sizes < RARE * sizes.max()
    missed = [
        f"{found.classes[index]!r} ({found.counts[index, index]:,} of {sizes[index]:,} found)"
        for index in np.argsort(sizes, kind="stable")
        if is_rare[index] and found.recall[index] < MISSED
    ]
    if not missed:
        return []
    what = "rare classes" if len(missed) > 1 else "rare class"
    return [
        f"{name}: in cross-validation the model misses the {what} {listed(missed)}, whatever its "
        "accuracy. Label more such rows, or go by the probabilities in place of the prediction."
    ]


def warn_of_missed_classes(name: str, surrogate: Surrogate) -> None:
    """Give a notice if a rare class is mostly missed. A numeric target gives none."""
    if surrogate.data.task == "classification":
        for sentence in missed_classes(name, confusion(surrogate.data.labels, surrogate.held_out)):
            notice(sentence)

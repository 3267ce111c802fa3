"""Labels that are more likely slips than measurements."""

import numpy as np

FAR = 100.0  # times the range of the other labels
FEWEST = 8


def wild_label(labels: np.ndarray) -> int | None:
    """The position of one label that lies far beyond all the others, such as 1e9 among 1 to 5.

    A long tail is no slip: the label must stand out on a logarithmic scale as well.
    """
    if len(labels) < FEWEST:
        return None
    order = np.argsort(np.abs(labels - np.median(labels)))
    suspect, others = labels[order[-1]], labels[order[:-1]]
    if len(np.unique(others)) < 3:
        return None
    distances = np.abs(others - np.median(others))
    tail = distances.max() / np.median(distances[distances > 0])
    is_wild = abs(suspect - np.median(others)) > max(FAR, tail) * np.ptp(others)
    return int(order[-1]) if is_wild else None

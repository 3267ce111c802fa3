"""Active learning by the narrowest margins, for any scikit-learn classifier."""

import numpy as np


def by_margins(model, x, labels, test, truth, sizes):
    """The test accuracy at each number of labels. The first rows are the start."""
    labelled, found = np.arange(sizes[0]), []
    for size, then in zip(sizes, [*sizes[1:], sizes[-1]], strict=True):
        model.fit(x[labelled], labels[labelled])
        found.append(float(np.mean(np.ravel(model.predict(test)) == truth)))
        margins = np.diff(np.sort(model.predict_proba(x), 1)[:, -2:])[:, 0]
        margins[labelled] = np.inf
        labelled = np.r_[labelled, np.argsort(margins, kind="stable")[: then - size]]
    return found

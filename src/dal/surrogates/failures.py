"""Where measurements fail, learned from the rows that did."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from dal.surrogates.gp.priors import FOR_ACCURACY
from dal.surrogates.gp.surrogate import fit_gps
from dal.surrogates.protocol import Domain, TrainingSet

CAUTION = 3  # a failure teaches nothing of the target, so the model's doubt there never shrinks
MOST_ROWS = 500
RECIPE = replace(FOR_ACCURACY, members=FOR_ACCURACY.members[:1])
HOPELESS, LAST_RESORT = 0.25, 1000.0  # below this chance a row comes last, whatever it promises


def log_success_weight(
    domain: Domain, measured: np.ndarray, failed: np.ndarray, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from rows to CAUTION * log(the chance of success), to add to a log value.

    The chance is that of a Gaussian process of the outcomes, 1 or 0, coming out above a half.
    """
    if not len(failed):
        return lambda x: np.zeros(len(x))
    rows = np.concatenate([measured, failed])
    outcomes = np.r_[np.ones(len(measured)), np.zeros(len(failed))]
    kept = np.random.default_rng(seed).permutation(len(rows))[:MOST_ROWS]
    data = TrainingSet(domain, rows[kept], outcomes[kept], seed=seed)
    mixture = fit_gps([data], RECIPE, robust=False, on_cpu=True)[0].mixture

    def weight(x: np.ndarray) -> np.ndarray:
        moments = mixture.moments(x)
        log_chance = special.log_ndtr((moments.mean - 0.5) / moments.deviation.clip(0.05))
        return CAUTION * log_chance - LAST_RESORT * (log_chance < np.log(HOPELESS))

    return weight

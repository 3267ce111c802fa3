"""A cheap first look at a large pool, so that only its promising rows are scored in full."""

from dataclasses import replace

import numpy as np

from dal.acquisition.improvement import NoisyImprovement
from dal.acquisition.protocol import values_of
from dal.acquisition.round import Round
from dal.surrogates.fitting import approximated

SAMPLES = 64


def rough_values(round_: Round, x: np.ndarray) -> np.ndarray:
    """The expected improvement under sparse approximations of the surrogates, from few samples.

    What an approximation cannot represent stays in its variance, so it errs towards optimism.
    """
    surrogates = {name: approximated(own) for name, own in round_.surrogates.items()}
    rough = replace(round_, surrogates=surrogates, pending=round_.pending[:0])
    return values_of(NoisyImprovement(rough, SAMPLES), x)

"""The value of using a row, as opposed to measuring it: its utility's posterior mean."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dal.acquisition.draws import Draws
from dal.acquisition.improvement import NoisyImprovement
from dal.acquisition.round import Round

SHARPNESS = 100  # local search stops at gains that matter to an acquisition, and these are smaller


class ExpectedUtility(NoisyImprovement):
    """A row that breaks a limit is as bad as the worst. Several objectives count alike."""

    def __init__(self, round_: Round) -> None:
        super().__init__(replace(round_, pending=round_.pending[:0]))
        self.directions = np.ones_like(self.directions)
        self.marginals = Draws(round_, self.draws.targets, heavy_tails=False)

    def scorer(self, x: np.ndarray) -> Callable[[], np.ndarray]:
        means = self.utilities(self.marginals.at(x).samples()).mean(1)
        values = SHARPNESS * (np.log(means + 1e-300) + self.success(x))
        return lambda: values

"""Labels that the other rows cannot explain. Each may be an error, or a real and narrow feature."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Outliers:
    """Each field has one entry for each outlier.

    Attributes:
        rows: Its position among the training data.
        misses: Its label less the prediction there, in the target's units.
        reaches: The squared distance to the nearest other label, which is as far as a real
            feature could extend unseen. It is 0 if a replicate contradicts the outlier.
    """

    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    misses: np.ndarray = field(default_factory=lambda: np.zeros(0))
    reaches: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def open_to_doubt(self) -> "Outliers":
        """Those that no replicate has contradicted, and that may therefore be real."""
        kept = self.reaches > 0
        return Outliers(self.rows[kept], self.misses[kept], self.reaches[kept])

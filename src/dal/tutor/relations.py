"""Rules between a table's columns: lookups, and linear relations such as parts that sum to 100.

A column that follows from others is not sampled. It is worked out for the synthetic rows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dal.features.decoding import like_real

MOST_KEYS = 1000
MOST_COLUMNS = 300
LEAST_EVIDENCE = 6  # rows that could have broken a lookup, and did not
TIGHT = 0.005  # a linear relation's residual, as a share of its column's deviation


@dataclass(frozen=True)
class Relations:
    """`lookups` give a column's key. `sums` give its intercept, and its weight for each other."""

    real: pd.DataFrame
    lookups: dict[str, str]
    sums: dict[str, tuple[float, pd.Series]]

    @classmethod
    def find(cls, real: pd.DataFrame) -> "Relations":
        lookups = _lookups(real.iloc[:, :MOST_COLUMNS])
        numbers = real.drop(columns=list(lookups)).select_dtypes("number").dropna(axis=1)
        varied = numbers.loc[:, numbers.nunique() > 1].iloc[:, :MOST_COLUMNS]
        sums = _sums(varied.astype(float)) if len(varied) > 2 * varied.shape[1] + 5 else {}
        return cls(real, lookups, sums)

    @property
    def free(self) -> pd.DataFrame:
        """The real rows, without the columns that follow from others."""
        return self.real.drop(columns=[*self.lookups, *self.sums])

    def completed(self, made: pd.DataFrame) -> pd.DataFrame:
        """With all columns, and without the rows in which one would leave its real range."""
        made, possible = made.copy(), np.ones(len(made), dtype=bool)
        for key in set(self.lookups.values()).intersection(made.select_dtypes("number")):
            known = np.unique(self.real[key])
            made[key] = known[np.searchsorted((known[1:] + known[:-1]) / 2, made[key])]
        for name, (intercept, weights) in self.sums.items():
            values, real = intercept + made[weights.index] @ weights, self.real[name].to_numpy()
            made[name] = like_real(values.to_numpy(), real.astype(float))
            possible &= np.isclose(made[name], values, 0, 2 * TIGHT * real.std())
        for name, key in self.lookups.items():
            made[name] = made[key].map(self.real.drop_duplicates(key).set_index(key)[name])
        return made.loc[possible, self.real.columns]


def has_many_values(cells: pd.Series) -> bool:
    """Whether a column has more values than rows for each, as one of patients has and one of
    diagnoses has not. Values count by their shares, so that a few rare ones change nothing."""
    counts = cells.value_counts().to_numpy(float)
    return bool(np.square(counts).sum() ** 2 < counts.sum() ** 3)


def _lookups(real: pd.DataFrame) -> dict[str, str]:
    """The key that gives each column. Text is tried first, and the more levels the sooner.

    A key that gives the whole row, among many that are replicated, would only copy real rows.
    """
    codes = {name: pd.factorize(cells, use_na_sentinel=False)[0] for name, cells in real.items()}
    most = min(MOST_KEYS, len(real) // 2)
    keys = [name for name in codes if 0 < codes[name].max() < most and real[name].notna().all()]
    distinct = len(real.drop_duplicates()) if keys else 0
    keys = [n for n in keys if codes[n].max() + 1 < distinct or not has_many_values(real[n])]
    keys.sort(key=lambda name: (real[name].dtype.kind in "iuf", -codes[name].max()))
    found: dict[str, str] = {}
    for key in keys:
        if key in found:
            continue
        first = np.unique(codes[key], return_index=True)[1][codes[key]]
        repeats = first != np.arange(len(real))
        for name, own in codes.items():
            taken = name == key or name in found or name in found.values()
            if not taken and (own == own[first]).all():
                evidence = repeats & (own != np.bincount(own).argmax())
                found |= {name: key} if evidence.sum() >= LEAST_EVIDENCE else {}
    return found


def _sums(numbers: pd.DataFrame) -> dict[str, tuple[float, pd.Series]]:
    """In a QR decomposition, a column that the earlier ones explain has no diagonal left."""
    centred, deviations = numbers - numbers.mean(), numbers.std(ddof=0)
    left = np.abs(np.diag(np.linalg.qr(centred / deviations, "r"))) / np.sqrt(len(numbers))
    free, found = numbers.columns[left >= TIGHT], {}
    for name in numbers.columns[left < TIGHT]:
        scaled = np.linalg.lstsq(centred[free] / deviations[free], centred[name])[0]
        weights = pd.Series(scaled, free) / deviations[free]
        if (centred[free] @ weights.round() - centred[name]).std() < TIGHT * deviations[name]:
            weights = weights.round()
        found[name] = float((numbers[name] - numbers[free] @ weights).median()), weights
    return found

"""Sizes in rows, and seeded splits of a table."""

from dataclasses import dataclass, replace

import numpy as np

from dal.errors import SettingError
from dal.settings import ActiveSettings, Size, TutorSettings

FEWEST_LABELS = 10  # for a small network


@dataclass(frozen=True)
class Split:
    """Positions among the table's rows."""

    initial: np.ndarray
    pool: np.ndarray
    test: np.ndarray


def count_rows(size: Size, rows: int, default: int) -> int:
    """Rows for a count or a share of the table. A share is rounded down, but not to zero."""
    if size is None:
        return default
    return max(1, int(size * rows + 1e-9)) if size < 1 else int(size)


def default_batch(rows: int) -> int:
    return min(256, max(2, rows // 12))


def random_start(rows: int, count: int, seed: int) -> np.ndarray:
    """The positions of the `count` random rows with which a replay of a campaign starts."""
    return np.random.default_rng(seed).permutation(rows)[:count]


def split_with_fixed_test(rows: int, test_rows: int, active: ActiveSettings, seed: int) -> Split:
    """The last `test_rows` are the test set, and the others are split as usual."""
    others = rows - test_rows
    initial = count_rows(active.initial, others, default_batch(others))
    pool = count_rows(active.pool, others, others - initial)
    if initial < 2 or pool < 1 or initial + pool > others:
        raise SettingError(
            f"active.initial ({initial:,}) and active.pool ({pool:,}) do not fit the {others:,} "
            "rows beside the fixed test set. Lower them."
        )
    order = np.random.default_rng(seed).permutation(others)
    return Split(order[:initial], order[initial:][:pool], np.arange(others, rows))


def split_for_active(rows: int, active: ActiveSettings, seed: int) -> Split:
    """With `active.fit_sizes`, a table too small for the given pool and test gets the defaults."""
    initial = count_rows(active.initial, rows, default_batch(rows))
    test = count_rows(active.test, rows, min(5000, max(1, rows // 5)))
    pool = count_rows(active.pool, rows, max(1, rows - initial - test))
    if initial < 2:
        raise SettingError(f"active.initial gives {initial} row, and training needs at least 2.")
    if initial + pool + test > rows:
        if active.fit_sizes:
            defaults = replace(active, pool=None, test=None, fit_sizes=False)
            return split_for_active(rows, defaults, seed)
        raise SettingError(
            f"active.initial ({initial:,}), active.pool ({pool:,}) and active.test ({test:,}) "
            f"need {initial + pool + test:,} rows, and the table has {rows:,}. Lower them, or "
            "give them as fractions of the table."
        )
    order = np.random.default_rng(seed).permutation(rows)
    return Split(order[test : test + initial], order[test + initial :][:pool], order[:test])


def split_for_tutor(rows: int, tutor: TutorSettings, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Labelled rows and test rows. `tutor.share` thins the first, though not below the fewest that
    a model needs, and leaves the second alone."""
    labelled = count_rows(tutor.labelled, rows, min(1000, rows * 3 // 4))
    if labelled >= rows:
        raise SettingError(
            f"tutor.labelled asks for {labelled:,} rows, and the table has {rows:,}, some of which "
            "must be left for testing. Lower it."
        )
    order = np.random.default_rng(seed).permutation(rows)
    kept = max(round(tutor.share * labelled), min(labelled, FEWEST_LABELS))
    return order[:kept], order[labelled:]

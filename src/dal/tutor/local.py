"""Rows for sharing: draws from the spread of a few like rows, kept away from every real one."""

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors

from dal.features.layout import Layout
from dal.nets.distances import nearest_centre
from dal.tutor.audit import column_scales, membership_auc
from dal.tutor.data import TrainingData

# From faithful to safe: rows in a group, and the room kept clear around each real row, as a share
# of the distance to its nearest neighbour.
LADDER = ((10, 0.6), (10, 0.8), (10, 0.9), (15, 1.0), (40, 1.0), (150, 1.0))
SAFE_AUC = 0.58
SPREAD = 1.1
MOST_ROWS = 10_000
_MOST_TRIED = 50_000  # more rows give more away, so the trial is as large as the table, up to this
_TRIES = 10
FEW_VALUES = 10
QUOTA = 0.85  # of a rare level's real share; mixing neighbours would vote it away


def _on_few_lines(x: np.ndarray) -> bool:
    """Whether rows differ mainly in a single number. A clearance would then leave room only in its
    widest gaps, and all synthetic rows would crowd there."""
    many = np.array([len(np.unique(column)) > FEW_VALUES for column in x.T])
    return many.sum() == 1 and 5 * len(np.unique(x * ~many, axis=0)) <= len(x)


def _draw(
    x: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    rung: tuple[int, float],
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Fewer than `count` rows if the clearance leaves too little room."""
    size, scale = min(rung[0], len(x)), column_scales(x)
    z = x / scale
    clearance = 0.0 if _on_few_lines(x) else rung[1]
    placed = np.column_stack([z, (100 if y.shape[1] > 1 else 1) * y])  # a group keeps to one class
    groups = NearestNeighbors(n_neighbors=size).fit(placed).kneighbors(placed)[1]
    distinct = np.unique(z, axis=0)
    gaps = NearestNeighbors(n_neighbors=min(2, len(distinct))).fit(distinct).kneighbors(distinct)[0]
    real = torch.from_numpy(distinct).float()
    margins = real.square().sum(1) - torch.from_numpy(clearance * gaps[:, -1]).float().square()
    kept = x[:0]
    for _ in range(_TRIES):
        shares = random.standard_normal((size, count), dtype=np.float32)
        shares = (shares - shares.mean(0)) * (SPREAD / (size - 1) ** 0.5) + 1 / size
        members = groups[random.integers(len(x), size=count)].T
        rows = np.zeros((count, x.shape[1]), dtype=np.float32)
        for share, member in zip(shares, members, strict=True):
            rows += share[:, None] * x[member]
        rows = layout.tidy(rows, QUOTA)
        made = torch.from_numpy(rows / scale).float()
        clear = nearest_centre(made, real, margins)[0] + made.square().sum(1) > 0
        kept = np.concatenate([kept, rows[clear.numpy()] if clearance else rows])
        kept = _in_proportion(kept, x, count) if rung[1] else kept
        if len(kept) >= count:
            break
    return random.permutation(kept[:count])


def _in_proportion(rows: np.ndarray, real: np.ndarray, count: int) -> np.ndarray:
    """There is most room around rare values, so the clearance favours them. Each is capped near
    its real share of `count` rows."""
    for column, values in enumerate(real.T):
        levels, counts = np.unique(values, return_counts=True)
        if len(levels) > FEW_VALUES:
            continue
        for level, expected in zip(levels, count * counts / len(real), strict=True):
            has = rows[:, column] == level
            surplus = has & (has.cumsum() > 1.2 * expected + 3 * np.sqrt(expected))
            rows = rows[~surplus] if surplus.any() else rows
    return rows


def local_rows(data: TrainingData, count: int, random: np.random.Generator) -> np.ndarray:
    """On the first rung of the ladder at which the membership test, on validation rows, is safe."""
    train, others = random.permutation(data.train)[:MOST_ROWS], data.x[data.validation]
    doubt = max(0.0, 0.3 / np.sqrt(len(others)) - 0.02)  # few rows may pass by luck
    every, tried = random.permutation(len(data.x))[:MOST_ROWS], min(count, _MOST_TRIED)

    def draw(rows: np.ndarray, rung: tuple[int, float], count: int) -> np.ndarray:
        return _draw(data.x[rows], data.y[rows], data.layout, rung, count, random)

    for rung in LADDER[:-1]:
        trial = draw(train, rung, tried)
        if len(trial) < tried or membership_auc(trial, data.x[train], others) > SAFE_AUC - doubt:
            continue
        if len(rows := draw(every, rung, count)) == count:
            return rows
    rows = draw(every, LADDER[-1], count)
    # A table of few combinations may leave too little room. The audit then has the last word.
    return rows if len(rows) == count else draw(every, (LADDER[-1][0], 0.0), count)

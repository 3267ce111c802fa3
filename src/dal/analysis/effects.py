"""How inputs act: the surrogate's partial dependence on one of them, or on two."""

from typing import Literal

import numpy as np
import torch
from scipy import special

from dal.analysis.importance import DOMAIN_ROWS, domain_sample
from dal.features.column import Column
from dal.report.explanation import Axis, Effect, Surface
from dal.surrogates.protocol import LEVEL, Surrogate

GRID = 21
MOST_LEVELS = 12
TRIED_LEVELS = 48  # of more, those with the most labels are tried
BACKGROUND = 48  # the rows over which the other inputs are averaged
SURFACE_BACKGROUND = 16


def _spliced(background: np.ndarray, columns: list[int], settings: np.ndarray) -> np.ndarray:
    """Each of the `settings`, (count, columns), in every background row: (count * rows, inputs)."""
    rows = np.tile(background, (len(settings), 1))
    rows[:, columns] = np.repeat(settings, len(background), axis=0)
    return rows


def _dependence(
    surrogate: Surrogate, columns: list[int], settings: np.ndarray, rows: int
) -> np.ndarray:
    """The mean prediction at each setting: (count,), or (count, classes)."""
    background = domain_sample(surrogate.data.domain, rows)
    predicted = surrogate.predict(_spliced(background, columns, settings))
    return predicted.reshape(len(settings), len(background), *predicted.shape[1:]).mean(1)


def _number_grid(column: Column, values: np.ndarray) -> tuple[Literal["linear", "log"], np.ndarray]:
    """A column that crowds at its low end is spaced by ratios."""
    levels = np.unique(values)
    low, high = levels[0], levels[-1]
    crowded = low > 0 and high > 50 * low and np.median(values) < low + 0.15 * (high - low)
    if crowded and column.kind == "number":
        return "log", levels if len(levels) <= MOST_LEVELS else np.geomspace(low, high, GRID)
    return "linear", levels if len(levels) <= MOST_LEVELS else np.linspace(low, high, GRID)


def _level_grid(surrogate: Surrogate, index: int, values: np.ndarray) -> np.ndarray:
    """Levels by their effect, the highest first. Of many, those at the two ends are kept."""
    levels = np.unique(values)
    if len(levels) > TRIED_LEVELS:
        levels, counts = np.unique(surrogate.data.x[:, index], return_counts=True)
        levels = levels[np.argsort(-counts, kind="stable")]
        levels = (
            levels[~np.isnan(levels)][:TRIED_LEVELS] if np.isfinite(levels).any() else values[:1]
        )
    effect = _dependence(surrogate, [index], levels[:, None], SURFACE_BACKGROUND)
    levels = levels[np.argsort(-effect.reshape(len(levels), -1)[:, 0], kind="stable")]
    if len(levels) > MOST_LEVELS:
        return np.r_[levels[: MOST_LEVELS // 2], levels[-MOST_LEVELS // 2 :]]
    return levels


class Sweep:
    """One input of a surrogate, and the `values` of `x` at which to ask for it."""

    def __init__(self, surrogate: Surrogate, name: str, pending: np.ndarray) -> None:
        domain = surrogate.data.domain
        self.surrogate, self.index = surrogate, domain.schema.names.index(name)
        column = domain.schema.columns[self.index]
        measured, under_way = surrogate.data.x[:, self.index], pending[:, self.index]
        seen = np.r_[domain_sample(domain, DOMAIN_ROWS)[:, self.index], measured]
        seen = seen[~np.isnan(seen)]
        if column.ordered:
            spacing, self.values = _number_grid(column, seen)
            kind = "date" if column.kind == "date" else spacing
            self.axis = Axis(name, kind, self.values, measured, under_way)
        else:
            self.values = _level_grid(surrogate, self.index, seen)
            self.axis = Axis(
                name,
                "molecule" if column.kind == "molecule" else "category",
                np.arange(len(self.values), dtype=float),
                self._positions(measured),
                self._positions(under_way),
                [*map(column.text, self.values)],
            )

    def _positions(self, cells: np.ndarray) -> np.ndarray:
        matches = cells[:, None] == self.values
        return np.where(matches.any(1), matches.argmax(1), np.nan)

    def effect(self) -> Effect:
        """The band is the posterior's, for the mean over the background rows."""
        surrogate, settings = self.surrogate, self.values[:, None]
        mean = _dependence(surrogate, [self.index], settings, BACKGROUND)
        if surrogate.data.task != "regression":
            return Effect(self.axis, mean, None)
        background = domain_sample(surrogate.data.domain, BACKGROUND)
        posterior = surrogate.posterior(_spliced(background, [self.index], settings))
        blocks = torch.arange(len(posterior.mean), device=posterior.mean.device)
        variances = [
            float(posterior.covariance(rows, rows).mean()) for rows in blocks.split(len(background))
        ]
        deviation = np.sqrt(np.clip(variances, 0, None))
        return Effect(self.axis, mean, special.ndtri((1 + LEVEL) / 2) * deviation)


def surface(across: Sweep, down: Sweep) -> Surface:
    first, second = np.meshgrid(across.values, down.values)
    settings = np.column_stack([first.ravel(), second.ravel()])
    columns = [across.index, down.index]
    mean = _dependence(across.surrogate, columns, settings, SURFACE_BACKGROUND)
    return Surface(across.axis, down.axis, mean.reshape(*first.shape, *mean.shape[1:]))

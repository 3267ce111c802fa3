"""Each input's window: the values that it can take, by itself, while the result stays near."""

from dataclasses import dataclass

import numpy as np

from dal.acquisition.draws import Draws
from dal.acquisition.expected_utility import ExpectedUtility
from dal.campaign_state import CampaignState
from dal.problem.coding import Coding
from dal.problem.space_inputs import Range
from dal.report.recipe import Window

GRID = 101
NEAR = 0.05  # of the way from the recipe down to a typical row
PROBABLY = 0.8
INSIDE, SLOPE = (
    0.15,
    0.01,
)  # so far from its end, a range worth widening has lost so much of that way


@dataclass(frozen=True)
class Sweep:
    """The recipe with one input moved: its window, and the rows of `x` at the window's `ends`.

    `share` is the part of the input's values that lie in it.
    """

    window: Window
    ends: np.ndarray
    share: float


def _in_space(state: CampaignState, recipe: np.ndarray, column: int) -> np.ndarray:
    """In a mixture, the other parts make up for the move."""
    assert state.space
    region, coding = state.space.region, Coding(state.space, state.domain.schema)
    own, random = region.inputs[column], np.random.default_rng(0)
    values = own.every() if own.size <= GRID else own.at(np.linspace(0, 1, GRID))
    points = np.repeat(coding.cells(recipe, (region.low + region.high) // 2), len(values), 0)
    points[:, column] = own.rounded(values, 3)
    points = (
        region.repaired(points, random)
        if region.equal[region.binding].any()
        else region.at_rest(points)
    )
    return coding.x(points[region.holds(points)])


def _in_table(state: CampaignState, recipe: np.ndarray, column: int) -> np.ndarray:
    """The table's own rows that differ only there or in known columns, or else made-up ones."""
    rows, names = state.rows.x[state.rows.given.is_current(state.rows.x)], state.domain.schema.names
    others = [
        at for at, name in enumerate(names) if at != column and name not in state.problem.known
    ]
    alike = rows[np.isclose(rows[:, others], recipe[:, others], 0, 0, equal_nan=True).all(1)]
    if len(np.unique(alike[:, column])) > 1:
        return alike[np.unique(alike[:, column], return_index=True)[1]][
            :: -(-len(alike) // (10 * GRID))
        ]
    values = np.unique(rows[:, column])
    if not state.domain.schema.columns[column].ordered and len(values) > GRID:
        return recipe
    moved = np.repeat(recipe, min(GRID, len(values)), 0)
    moved[:, column] = values[np.linspace(0, len(values) - 1, len(moved)).round().astype(int)]
    return moved


class Neighbourhood:
    """Joint samples at the recipe, (1, columns), and at rows near it.

    `tolerance` is the loss in each objective that counts as near, on the scale it is modelled on.
    """

    def __init__(self, state: CampaignState, utility: ExpectedUtility, recipe: np.ndarray) -> None:
        self.state, self.utility, self.recipe, round_ = state, utility, recipe, state.round()
        self.draws = Draws(round_, utility.draws.targets, heavy_tails=False)
        samples = self.draws.anchor(recipe)
        self.in_spec, self.own = utility.goals.feasible(samples)[0], utility.objectives(samples)[0]
        typical = utility.objectives(round_.predict(round_.typical(GRID)))
        way = np.median(self.own, 0) - np.nanmedian(typical, 0)
        self.tolerance = NEAR * np.fmax(way, np.nanstd(typical, 0))

    def sweep(self, column: int) -> Sweep | None:
        """None for an input that is off, or has no other value."""
        state, recipe, kind = self.state, self.recipe, self.state.domain.schema.columns[column]
        moved = (_in_space if state.space else _in_table)(state, recipe, column)
        x = np.r_[recipe, moved[~np.isnan(moved[:, column])]]
        x = x[np.unique(x[:, column], return_index=True)[1]]
        if np.isnan(recipe[0, column]) or len(x) < 2:
            return None
        samples, here = (
            self.draws.at(x).samples(),
            int(np.searchsorted(x[:, column], recipe[0, column])),
        )
        losses = (self.own - self.utility.objectives(samples)) / self.tolerance.clip(1e-300)
        is_near = (losses <= 1).all(2) & self.utility.goals.feasible(samples)
        near = is_near.mean(1) >= PROBABLY * max(self.in_spec.mean(), 1e-9)
        near[here] = True
        if not kind.ordered:
            levels = [kind.text(value) for value in x[near, column]]
            return Sweep(Window(kind.name, None, levels, bool(near.all())), x[:0], near.mean())
        order = np.arange(len(x))
        if not kind.linear and not near.all():  # a window may run through the end of a period
            order = np.roll(order, -int(near.argmin()))
        stretches = np.cumsum(~near[order])
        inside = order[near[order] & (stretches == stretches[order == here])]
        ends = x[inside[[0, -1]]]
        against = self._against(column, x[:, column], here, losses) if kind.linear else None
        window = Window(kind.name, tuple(ends[:, column].tolist()), [], bool(near.all()), against)
        return Sweep(window, ends, len(inside) / len(x))

    def _against(
        self, column: int, values: np.ndarray, here: int, losses: np.ndarray
    ) -> str | None:
        """The end of its range that the recipe lies at, if it probably gained on the way there."""
        own = self.state.space.inputs[column] if self.state.space else None
        every = self.state.rows.x[self.state.rows.given.is_current(self.state.rows.x), column]
        low, high = (own.low, own.high) if own else (np.nanmin(every), np.nanmax(every))
        value, is_range = values[here], isinstance(own, Range) or len(values) > 2
        if not (is_range and losses.shape[2] and value in (low, high)) or value == low == 0:
            return None
        distances = np.abs(np.abs(values - value) / (high - low) - INSIDE)
        distances[here] = np.inf
        has_gained = (losses[distances.argmin()].sum(1) * NEAR > SLOPE).mean() >= PROBABLY
        return ("lowest" if value == low else "highest") if has_gained else None

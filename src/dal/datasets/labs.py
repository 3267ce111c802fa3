"""Simulated labs: optimisation problems that are drawn from a seed, and whose truth is known.

A lab's results are built from smooth random functions of its inputs. A *kind* of lab fixes some
`Traits`, and the seed draws the others.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dal.problem.pareto import hypervolume
from dal.problem.problem import Problem
from dal.seeds import derive

START = 10  # random rows, before the first batch
TABLE_ROWS, SAMPLE_ROWS, WAVES = 1000, 4000, 64
LEVELS = ("a", "b", "c", "d")
NOISE = 0.1  # of a result's deviation over the space


@dataclass(frozen=True)
class Traits:
    """What a lab is like. `CHOICES` has the values that the seed draws from."""

    table: bool = False
    categories: int = 0
    region: str = "box"
    batch: int = 8
    noise: str = "none"
    shape: str = "plain"
    goal: str = "one"
    mishap: str = "none"
    feature: str = "none"  # see `dal.datasets.bench_labs`


CHOICES: dict[str, tuple[Any, ...]] = {
    "table": (False, True),
    "categories": (0, 0, 1, 2),
    "batch": (4, 8, 12),
    "noise": ("none", "even", "growing"),
    "region": ("box", "limited sum", "mixture"),
    "shape": ("plain", "skewed", "bounded", "wide", "cliff", "rare hit", "corner"),
    "goal": ("one", "limit", "window", "trade-off", "match", "ratio"),
    "mishap": ("none", "failed", "late", "mistyped"),
}
_ORDINARY = {"region": "box", "shape": "plain", "goal": "one", "mishap": "none"}
_BASIC = vars(Traits())

# Each kind's fixed traits.
KINDS: dict[str, dict[str, Any]] = {
    "noisy": _BASIC | {"noise": "even"},
    "window": _BASIC | {"goal": "window"},
    "wide": _BASIC | {"shape": "wide"},
    "limited_sum": _BASIC | {"region": "limited sum"},
    "limit": _ORDINARY | {"goal": "limit"},
    "trade_off": _ORDINARY | {"goal": "trade-off"},
    "skewed": _ORDINARY | {"shape": "skewed"},
    "corner": _ORDINARY | {"shape": "corner"},
    "rare_hit": _ORDINARY | {"shape": "rare hit"},
    "mistyped": _ORDINARY | {"mishap": "mistyped"},
    "failed": _ORDINARY | {"mishap": "failed"},
    "one_by_one": _ORDINARY | {"batch": 1},
    "plate": _ORDINARY | {"batch": 96},
    "mixture": _ORDINARY | {"region": "mixture"},
    "bounded": _ORDINARY | {"shape": "bounded"},
    "cliff": _ORDINARY | {"shape": "cliff"},
    "match": _ORDINARY | {"goal": "match"},
    "ratio": _ORDINARY | {"goal": "ratio"},
    "late": _ORDINARY | {"goal": "limit", "mishap": "late"},
    "crossed": {},
    "earlier": _ORDINARY | {"feature": "earlier"},
    "known_cost": _ORDINARY | {"feature": "known cost"},
    "shared": _ORDINARY | {"feature": "shared"},
    "conditional": _ORDINARY | {"feature": "conditional", "categories": 1},
    "periodic": _ORDINARY | {"feature": "periodic"},
    "censored": _ORDINARY | {"feature": "censored"},
    "known_noise": _ORDINARY | {"feature": "known noise", "noise": "none"},
    "descriptors": _ORDINARY | {"feature": "descriptors", "categories": 1},
    "phases": _ORDINARY | {"feature": "phases"},
    "fidelity": _ORDINARY | {"feature": "fidelity"},
    "curve": _ORDINARY | {"feature": "curve"},
}
BASIC = tuple(KINDS)[:4]
HELD_OUT = tuple(KINDS)[13:]  # no default was tuned on these


class _Smooth:
    """A draw from a Gaussian process with an RBF kernel, by random Fourier features."""

    def __init__(self, numbers: int, categories: int, random: np.random.Generator) -> None:
        lengths = np.sqrt(numbers) * 0.25 * np.exp(random.normal(0, 0.3, numbers))
        self.rates = random.standard_normal((numbers, WAVES)) / lengths[:, None]
        self.phases = random.uniform(0, 2 * np.pi, WAVES)
        self.level_phases = random.normal(0, 0.6, (categories, len(LEVELS), WAVES))
        self.weights = random.standard_normal(WAVES) * np.sqrt(2 / WAVES)

    def __call__(self, shares: np.ndarray, levels: np.ndarray) -> np.ndarray:
        angles = shares @ self.rates + self.phases
        for phases, column in zip(self.level_phases, levels.T, strict=True):
            angles += phases[column]
        return np.cos(angles) @ self.weights


class Lab:
    """One lab. Its main result is `y`, and a goal that needs a second result has `z`."""

    result = "y"  # as the goals name it

    def __init__(self, kind: str, seed: int) -> None:
        self.seed = derive(kind, seed)
        random = np.random.default_rng(self.seed)
        drawn = {key: values[random.integers(len(values))] for key, values in CHOICES.items()}
        self.traits = traits = Traits(**drawn | KINDS[kind])
        self.numbers = [
            f"x{index}" for index in range(random.integers(3, 7) - traits.categories // 2)
        ]
        self.categories = [f"c{index}" for index in range(traits.categories)]
        count = len(self.numbers)
        self.spans = (
            np.full(count, 100) if traits.region != "box" else random.choice([5, 40, 200], count)
        )
        self.most = 1.0 if traits.region == "mixture" else count / 4  # of the shares' sum
        self.functions = [_Smooth(count, traits.categories, random) for _ in range(3)]
        self.slopes = random.choice([-1, 1], count) * random.uniform(1.5, 3, count)
        self.centre = random.dirichlet(np.full(count, 4)) * self.most * 0.6
        self.sample = self.random_rows(TABLE_ROWS if traits.table else SAMPLE_ROWS, random)
        self.hit = self._shares(self.sample)[0]
        raw = self._raw(self.sample)
        self.means, self.deviations = raw.mean(1, keepdims=True), raw.std(1, keepdims=True)

    @property
    def rounds(self) -> int:
        return {1: 16, 96: 2}.get(self.traits.batch, 4)

    @property
    def inputs(self) -> list[str]:
        """The columns that say which row was run."""
        return [*self.numbers, *self.categories]

    @property
    def table(self) -> pd.DataFrame:
        return self.sample

    @property
    def earlier(self) -> list[pd.DataFrame]:
        """The files that exist before the campaign starts."""
        return []

    def counted(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of the rows whose results are true ones."""
        return rows

    def as_reported(self, rows: pd.DataFrame, results: pd.DataFrame, turn: int) -> pd.DataFrame:
        """The cells that the lab fills in for these readings."""
        return results.astype(object).fillna("failed")

    @property
    def space(self) -> tuple[Any, ...]:
        """The arguments of `dal.SearchSpace`."""
        inputs: dict[str, Any] = {name: list(LEVELS) for name in self.categories}
        inputs |= {
            k: {"min": 0, "max": int(span)}
            for k, span in zip(self.numbers, self.spans, strict=True)
        }
        sign = {"limited sum": "<=", "mixture": "=="}.get(self.traits.region)
        return inputs, [f"{' + '.join(self.numbers)} {sign} {100 * self.most:g}"] if sign else []

    def random_rows(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        """Rows that are spread evenly over the space."""
        shares = random.random((count, len(self.numbers)))
        if self.traits.region != "box":
            parts = len(self.numbers) + (self.traits.region == "limited sum")  # the last is slack
            shares = self.most * random.dirichlet(np.ones(parts), 3 * count)[:, : len(self.numbers)]
            shares = shares[shares.max(1) <= 1][:count]
        rows = pd.DataFrame((shares * self.spans).round(6), columns=self.numbers)
        return rows.assign(**{name: random.choice(LEVELS, count) for name in self.categories})

    def start(self) -> pd.DataFrame:
        random = np.random.default_rng(derive(self.seed, "start"))
        return self.sample.iloc[1 + random.permutation(len(self.sample) - 1)[:START]]

    def _shares(self, rows: pd.DataFrame) -> np.ndarray:
        return np.nan_to_num(rows[self.numbers].to_numpy(float)) / self.spans

    def _raw(self, rows: pd.DataFrame) -> np.ndarray:
        """The three functions behind y, z and failures, (3, rows)."""
        shares, names = self._shares(rows), rows[self.categories].to_numpy(str)
        raw = np.array([own(shares, np.searchsorted(LEVELS, names)) for own in self.functions])
        if self.traits.shape == "corner":
            raw[0] = raw[0] / 3 + shares @ self.slopes
        elif self.traits.region == "limited sum":  # the optimum then lies inside
            raw[0] = raw[0] / 3 - 6 * np.square(shares - self.centre).sum(1)
        return raw

    def _latent(self, rows: pd.DataFrame) -> np.ndarray:
        """Those functions standardised, with any cliff or hit in the first. Higher is better."""
        latent = (self._raw(rows) - self.means) / self.deviations
        if self.traits.shape == "cliff":
            latent[0] -= 3 * (latent[2] > 0.7)
        elif self.traits.shape == "rare hit":
            squares = np.square(self._shares(rows) - self.hit).mean(1)
            latent[0] += 8 * np.exp(-squares / (2 * 0.12**2))
        return latent

    def _results(self, latent: np.ndarray) -> pd.DataFrame:
        shapes = {
            "skewed": lambda t: 10 * np.exp(t),
            "bounded": lambda t: 100 * special.expit(1.5 * t),
            "wide": lambda t: 10 ** (4 - 1.5 * t),
        }
        results = {"y": shapes.get(self.traits.shape, lambda t: 50 + 10 * t)(latent[0])}
        if self.traits.goal not in ("one", "match"):  # z falls as y gets better
            results["z"] = 20 + 3 * (0.85 * latent[1] - 0.5 * latent[0])
        return pd.DataFrame(results)

    def truth(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The noise-free results."""
        return self._results(self._latent(rows))

    def measure(self, rows: pd.DataFrame, turn: int) -> pd.DataFrame:
        """What a round's rows read. Failed rows are NaN, and `mistyped` marks a typing error."""
        random, latent = np.random.default_rng(derive(self.seed, turn)), self._latent(rows)
        sizes = {"none": 0, "even": 1, "growing": 2 * special.expit(latent[:2])}[self.traits.noise]
        latent[:2] += NOISE * sizes * random.standard_normal((2, len(rows)))
        readings = self._results(latent).assign(mistyped=False)
        if self.traits.mishap == "failed":
            readings.iloc[latent[2] > 0.8, :-1] = np.nan
        elif self.traits.mishap == "mistyped" and turn == 1:
            row, factors = (
                random.integers(len(rows)),
                [0.1] + [10] * (self.traits.shape != "bounded"),
            )
            readings.loc[row, ["y", "mistyped"]] = readings["y"][row] * random.choice(factors), True
        return readings

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """The goals, as `dal.Campaign` takes them."""
        truth, kind = (
            self.truth(self.sample),
            "minimize" if self.traits.shape == "wide" else "maximize",
        )
        low, middle, high = np.quantile(truth.iloc[:, -1], [0.4, 0.5, 0.6]).round(2)
        by_goal: dict[str, dict[str, Any]] = {
            "one": {kind: "y"},
            "limit": {kind: "y", "require": f"z >= {middle}"},
            "window": {kind: "y", "require": f"{low} <= z <= {high}"},
            "trade-off": {"maximize": ["z"]} | {kind: ["y"] + ["z"] * (kind == "maximize")},
            "match": {"match": {"y": float(f"{truth['y'].quantile(0.9):.4g}")}},
            "ratio": {kind: "y / z"},
        }
        return by_goal[self.traits.goal] | (
            {"bounds": {"y": (0, 100)}} if self.traits.shape == "bounded" else {}
        )

    @cached_property
    def problem(self) -> Problem:
        return Problem.of(**self.keywords)

    def utilities(self, rows: pd.DataFrame) -> np.ndarray:
        """The true ones, (rows, objectives), and -inf for a row that is out of spec or fails."""
        goals, latent = self.problem.goals, self._latent(rows)
        truth = self.truth(rows)
        usable = goals.feasible(truth) & ((self.traits.mishap != "failed") | (latent[2] <= 0.8))
        return np.where(usable[:, None], goals.utilities(truth), -np.inf)

    @cached_property
    def _attainable(self) -> np.ndarray:
        """The utilities of the sample and, for ranges, of a random search from its best rows."""
        rows, random = self.sample, np.random.default_rng(derive(self.seed, "optimum"))
        utilities = self.utilities(rows)
        for step in range(0 if self.traits.table else 24):
            parents = rows.iloc[np.argsort(-utilities[:, step % utilities.shape[1]])[:8].repeat(50)]
            moves = 0.2 * 0.8**step * random.standard_normal((len(parents), len(self.numbers)))
            shares = (self._shares(parents) + moves).clip(0, 1)
            if self.traits.region != "box":
                excess = shares.sum(1, keepdims=True) / self.most
                shares /= excess.clip(1e-9 if self.traits.region == "mixture" else 1)
            moved = parents.assign(**dict(zip(self.numbers, (shares * self.spans).T, strict=True)))
            rows, utilities = pd.concat([rows, moved]), np.r_[utilities, self.utilities(moved)]
        return utilities

    @property
    def optimum(self) -> float:
        """The highest true utility of the first objective."""
        return float(self._attainable[:, 0].max())

    def _scaled(self, utilities: np.ndarray) -> np.ndarray:
        if self.traits.shape != "wide" or self.traits.goal == "match":
            return utilities
        is_wide = [own.target != "z" for own in self.problem.goals.objectives]
        return np.where(is_wide, -np.log(np.abs(utilities)), utilities)

    def regret(self, rows: pd.DataFrame) -> float:
        """Of the rows that are named best: 0 at the optimum, and 1 at the median or out of spec.

        Wide results count by their logarithm, and trade-offs by the hypervolume that they lack.
        """
        attainable = self._scaled(self._attainable)
        typical = attainable[: len(self.sample)]
        median = np.median(typical[np.isfinite(typical).all(1)], axis=0)
        found = hypervolume(self._scaled(self.utilities(rows)), median)
        return float(np.clip(1 - found / hypervolume(attainable, median), 0, 1))

"""Simulated labs that each have one feature of real work at the bench."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dal.datasets.labs import KINDS, LEVELS, Lab
from dal.seeds import derive


class Earlier(Lab):
    """Three earlier campaigns, whose results correlate by 0.8 with this one's."""

    @property
    def earlier(self) -> list[pd.DataFrame]:
        random, frames = np.random.default_rng(derive(self.seed, "earlier")), []
        for task in range(3):
            rows = self.random_rows(30, random)
            latent = self._latent(rows)
            related = 0.8 * latent[0] + 0.6 * (-1) ** task * latent[1 + task // 2]
            y = random.normal(50, 10) + random.uniform(7, 14) * related
            frames.append(rows.assign(task=f"task {task}", y=y))
        return frames

    def as_reported(self, rows: pd.DataFrame, results: pd.DataFrame, turn: int) -> pd.DataFrame:
        return results.assign(task="now")

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": "y", "given": {"task": "now"}}


class KnownCost(Lab):
    """A cost that follows from the inputs must stay low enough."""

    @property
    def formula(self) -> str:
        return " + ".join(f"{k} / {span}" for k, span in zip(self.numbers, self.spans, strict=True))

    def _cost(self, rows: pd.DataFrame) -> np.ndarray:
        return self._shares(rows).sum(1)

    @property
    def table(self) -> pd.DataFrame:
        return self.sample.assign(cost=self._cost(self.sample))

    @property
    def space(self) -> tuple[Any, ...]:
        return *super().space, {"cost": self.formula}

    def truth(self, rows: pd.DataFrame) -> pd.DataFrame:
        return super().truth(rows).assign(cost=self._cost(rows))

    def as_reported(self, rows: pd.DataFrame, results: pd.DataFrame, turn: int) -> pd.DataFrame:
        return results.assign(cost=self._cost(rows)) if self.traits.table else results

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": "y", "require": f"cost <= {len(self.numbers) / 2 + 1e-4}"}


class Shared(Lab):
    """A batch has one value of the first input, which in a table has seven."""

    def random_rows(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        rows, step = super().random_rows(count, random), self.spans[0] / 6
        return (
            rows.assign(x0=((rows["x0"] / step).round() * step).round(6))
            if self.traits.table
            else rows
        )

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": "y", "shared": "x0"}


class Conditional(Lab):
    """The first input exists only for two of a category's levels."""

    def random_rows(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        rows = super().random_rows(count, random)
        return rows.assign(x0=rows["x0"].mask(rows["c0"] < "c"))

    def _shares(self, rows: pd.DataFrame) -> np.ndarray:
        return super()._shares(rows.assign(x0=rows["x0"].mask(rows["c0"].astype(str) < "c")))

    @property
    def table(self) -> pd.DataFrame:
        return self.sample.assign(y=np.nan)

    @property
    def space(self) -> tuple[Any, ...]:
        inputs, constraints = super().space
        return inputs | {"x0": inputs["x0"] | {"only_if": 'c0 in ["c", "d"]'}}, constraints


class Periodic(Lab):
    """The first input is an angle, and is best near where its range wraps round."""

    def _raw(self, rows: pd.DataFrame) -> np.ndarray:
        phases = 2 * np.pi * self._shares(rows)[:, 0]
        raw = super()._raw(rows.assign(x0=self.spans[0] * (0.5 + 0.2 * np.sin(phases))))
        return raw + np.cos(phases)

    @property
    def space(self) -> tuple[Any, ...]:
        inputs, constraints = super().space
        return inputs | {"x0": inputs["x0"] | {"periodic": True}}, constraints

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": "y", "periodic": {"x0": self.spans[0]}}


class Censored(Lab):
    """Half of all rows read below what can be detected."""

    def as_reported(self, rows: pd.DataFrame, results: pd.DataFrame, turn: int) -> pd.DataFrame:
        return results.astype(object).mask(results < 50, "<50")


class KnownNoise(Lab):
    """Every third reading is ten times as noisy as the others, and says so."""

    def _errors(self, rows: pd.DataFrame) -> np.ndarray:
        return np.where(np.arange(len(rows)) % 3 == 2, 5.0, 0.5)

    def as_reported(self, rows: pd.DataFrame, results: pd.DataFrame, turn: int) -> pd.DataFrame:
        errors, random = self._errors(rows), np.random.default_rng(derive(self.seed, turn, "sd"))
        return results.assign(y=random.normal(results["y"], errors), sd=errors)

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": "y", "noise": {"y": "sd"}}


class Described(Lab):
    """A category's levels act through one of their two descriptors."""

    DESCRIPTORS = pd.DataFrame({"c0": LEVELS, "size": [0.0, 2.0, 0.3, 2.3], "hue": [1, 2, 3, 4]})

    def _raw(self, rows: pd.DataFrame) -> np.ndarray:
        for own in self.functions:
            own.level_phases[0] = np.outer(
                self.DESCRIPTORS["size"], own.weights / own.weights.std() / 2
            )
        return super()._raw(rows)

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": "y", "descriptors": {"c0": self.DESCRIPTORS}}


class Phases(Lab):
    """A run ends as an oil, a gel or a crystal, and only a crystal will do."""

    def _phases(self, rows: pd.DataFrame) -> np.ndarray:
        steps = np.digitize(self._latent(rows)[1], [-0.7, 0.0])
        return np.array(["oil", "gel", "crystal"], dtype=object)[steps]

    def truth(self, rows: pd.DataFrame) -> pd.DataFrame:
        return self.problem.goals.with_tests(super().truth(rows).assign(phase=self._phases(rows)))

    def as_reported(self, rows: pd.DataFrame, results: pd.DataFrame, turn: int) -> pd.DataFrame:
        return results.assign(phase=self._phases(rows))

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": "y", "require": "phase == 'crystal'"}


class Fidelity(Lab):
    """A rough run costs a tenth, reads too high, and correlates by 0.9 with the truth."""

    @property
    def inputs(self) -> list[str]:
        return [*super().inputs, "mesh"]

    def random_rows(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        return super().random_rows(count, random).assign(mesh="fine")

    @property
    def table(self) -> pd.DataFrame:
        both = [self.sample.assign(hours=1.0), self.sample.assign(mesh="rough", hours=0.1)]
        return pd.concat(both, ignore_index=True)

    @property
    def space(self) -> tuple[Any, ...]:
        inputs, constraints = super().space
        hours = {"hours": '0.1 + 0.9 * count(mesh == "fine")'}
        return inputs | {"mesh": ["rough", "fine"]}, constraints, hours

    def counted(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["mesh"] == "fine"]

    def measure(self, rows: pd.DataFrame, turn: int) -> pd.DataFrame:
        readings = super().measure(rows, turn)
        bias = (10 + 4.8 * self._latent(rows)[1]) * (rows["mesh"] == "rough").to_numpy()
        return readings.assign(y=readings["y"] + bias)

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": "y", "fidelity": {"mesh": "fine"}, "run_cost": "hours"}


class Peaked(Lab):
    """A run gives a curve, whose peak is the result."""

    result = 'max("p_*")'

    def truth(self, rows: pd.DataFrame) -> pd.DataFrame:
        return (found := super().truth(rows)).assign(**{self.result: found["y"]})

    def as_reported(self, rows: pd.DataFrame, results: pd.DataFrame, turn: int) -> pd.DataFrame:
        gaps = np.arange(12) - (6 + 2 * self._latent(rows)[1, :, None]).round().clip(0, 11)
        return pd.DataFrame(results[["y"]].to_numpy() - gaps**2).add_prefix("p_")

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {"maximize": self.result}


FEATURES: dict[str, type[Lab]] = {
    "none": Lab,
    "earlier": Earlier,
    "known cost": KnownCost,
    "shared": Shared,
    "conditional": Conditional,
    "periodic": Periodic,
    "censored": Censored,
    "known noise": KnownNoise,
    "descriptors": Described,
    "phases": Phases,
    "fidelity": Fidelity,
    "curve": Peaked,
}


def draw_lab(kind: str, seed: int) -> Lab:
    return FEATURES[KINDS[kind].get("feature", "none")](kind, seed)

"""Noisy expected improvement, from joint posterior samples (Letham and others, 2019).

In each sample a row's utility is its objective, or nothing if it breaks a limit. The incumbent is
the best utility among that sample's measured and pending rows. A row's value is its mean gain over
the incumbents. Noise, limits, pending rows and formulas need no case of their own.

With several objectives each sample has a random direction w, and the utility is
min_i (y_i / w_i)^m, with y measured from a reference point. Its mean gain is proportional to the
gain in hypervolume (Zhang and Golovin, 2020).
"""

from collections.abc import Callable

import numpy as np

from dal.acquisition.draws import SAMPLES, Draws, Samples
from dal.acquisition.protocol import in_chunks
from dal.acquisition.round import Round
from dal.seeds import derive
from dal.surrogates.failures import log_success_weight
from dal.surrogates.transform import Transform

TYPICAL_ROWS = 256
MOST_INCUMBENTS = 64
REFERENCE_QUANTILE = 0.25  # of the predictions: a trade-off counts above this in every objective
PLAUSIBLE = 0.12  # a row with less chance to keep the limits comes after all that have more
EXACT = 1e-3  # of the labels' variance: a result with less noise needs no replicate
LITTLE = 0.02  # of a reading's deviation: a smaller gain is worth less than a replicate
TAIL = 5.0  # the power by which a long shot's value falls with its miss
_LOG_LONG_SHOT, _LOG_IMPLAUSIBLE = -40.0, -200.0


class NoisyImprovement:
    """`best` is the incumbent's utility in each sample, (samples,)."""

    def __init__(self, round_: Round, samples: int = SAMPLES) -> None:
        self.goals = goals = round_.modelled_goals
        numeric = [k for k, own in round_.surrogates.items() if own.data.task == "regression"]
        self.draws = Draws(round_, goals.targets if goals.objectives else numeric, samples)
        self.success = log_success_weight(
            round_.domain, round_.succeeded, round_.failed, round_.seed
        )
        self.transform, self.direction = Transform(), 1
        if len(goals.objectives) == 1 and goals.sense(name := goals.targets[0]):
            self.transform, self.direction = round_.surrogates[name].transform, goals.sense(name)
        self._set_reference(round_)
        random = np.random.default_rng(derive(round_.seed, "directions"))
        directions = np.abs(random.standard_normal((self.draws.count, len(goals.objectives))))
        self.directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self.best = np.zeros(self.draws.count)
        self.incumbents = self._contenders(round_)
        self.add_pending(np.concatenate([self.incumbents, round_.pending]))

    def objectives(self, columns: Samples) -> np.ndarray:
        """Higher is better. A lone result counts on the scale on which it is modelled."""
        utilities = self.goals.utilities(columns)
        if self.transform.power == 1:
            return utilities
        return self.direction * self.transform(self.direction * utilities)

    def _set_reference(self, round_: Round) -> None:
        """The utilities from which gains count, and their units, each (objectives,)."""
        predicted = round_.predict(np.concatenate([round_.measured, round_.typical(TYPICAL_ROWS)]))
        utilities = np.nan_to_num(self.objectives(predicted))
        measured, typical = np.split(utilities, [len(round_.measured)])
        if len(self.goals.objectives) > 1:
            self.reference = np.quantile(typical, REFERENCE_QUANTILE, axis=0)
            if (kept := self.goals.feasible(predicted)[: len(measured)]).any():
                # Limits may leave only rows that are worse than most.
                self.reference = np.minimum(self.reference, np.median(measured[kept], axis=0))
        else:
            self.reference = utilities.min(0) - utilities.std(0)
        span = utilities.max(0) - self.reference
        self.unit = np.where(span > 0, span, 1.0)

    def _contenders(self, round_: Round) -> np.ndarray:
        """The measured rows that are best in some sample, the likeliest first.

        A row whose own reading breaks a limit is none of them.
        """
        x = round_.measured[~self.goals.breaks_a_limit(round_.measured_columns)]
        if not len(x):
            return x
        # These rows are no anchors yet, so their samples rise and fall together until shuffled.
        chunks = in_chunks(x)
        utilities = np.concatenate([self.utilities(self.draws.at(own).samples()) for own in chunks])
        utilities = np.random.default_rng(round_.seed).permuted(utilities, axis=1)
        wins = np.bincount(utilities.argmax(0)[utilities.max(0) > 0], minlength=len(x))
        return x[np.argsort(-wins, kind="stable")[: min(MOST_INCUMBENTS, np.count_nonzero(wins))]]

    def _scalarised(self, samples: Samples) -> np.ndarray:
        """min_i y_i / w_i, (rows, samples), or 1 without objectives."""
        if not self.goals.objectives:
            return np.ones_like(samples[self.goals.targets[0]])
        scaled = self.objectives(samples)
        scaled -= self.reference
        scaled /= self.unit * self.directions
        return scaled.min(-1) if len(self.unit) > 1 else scaled[..., 0]

    def utilities(self, samples: Samples) -> np.ndarray:
        """Shape (rows, samples). It is 0 at the reference point, or where a limit is broken."""
        utilities = np.fmax(self._scalarised(samples), 0)
        if len(self.unit) > 1:
            utilities **= len(self.unit)
        return utilities * self.goals.feasible(samples) if self.goals.limits else utilities

    def to_confirm(self, value: float) -> np.ndarray:
        """The best row, if a pick's expected gain is a small part of one reading's noise."""
        best, round_ = self.incumbents[:1], self.draws.round
        if not len(best) or len(self.unit) != 1 or (round_.measured == best).all(1).sum() > 1:
            return best[:0]
        noise = max(
            float(own.surrogate.latent(best).noise[0]) / own.label_variance
            for own in self.draws.targets.values()
        )
        is_worthwhile = noise > EXACT and value < np.log(LITTLE * np.sqrt(noise))
        return best if is_worthwhile else best[:0]

    def add_pending(self, x: np.ndarray) -> None:
        if len(x):
            self.best = np.maximum(self.best, self.utilities(self.draws.anchor(x)).max(0))

    def _log_long_shot(self, samples: Samples, unexplained: np.ndarray) -> np.ndarray:
        """A value for rows that gain in no sample: their deviation, times a heavy tail in the
        number of deviations by which they miss the incumbent and each limit."""
        shortfalls: list[tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]] = [
            (np.nan_to_num(self.goals.values(limit.target, samples)), limit.excess)
            for limit in self.goals.limits
        ]
        if self.goals.objectives:
            leads = np.nan_to_num(self._scalarised(samples)) - self.best ** (1 / len(self.unit))
            shortfalls.append((leads, np.abs))
        total = np.log(unexplained + 1e-12) / 2
        for values, distance in shortfalls:
            total -= TAIL * np.log1p(distance(values.mean(1)) / values.std(1).clip(1e-100))
        return total

    def scorer(self, x: np.ndarray) -> Callable[[], np.ndarray]:
        draws, success = self.draws.at(x), self.success(x)

        def values() -> np.ndarray:
            samples = draws.samples()
            gains = self.utilities(samples)
            gains -= self.best
            gain = np.maximum(gains, 0, out=gains).mean(1)
            value = np.log(gain + 1e-300)
            if (none := value < _LOG_LONG_SHOT).any():
                rest = {name: own[none] for name, own in samples.items()}
                value[none] = _LOG_LONG_SHOT + self._log_long_shot(rest, draws.unexplained()[none])
            if self.goals.limits:
                chances = self.goals.feasible(samples).mean(1)
                value += _LOG_IMPLAUSIBLE * (chances < PLAUSIBLE)
                if not self.goals.objectives:  # then every further row in spec is a gain
                    value += TAIL * np.log(chances + 1 / self.draws.count)
            return value + success

        return values

"""The strategies by name: row features times a selector, or an acquisition function."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

import torch

from dal.acquisition.confidence_bound import UpperBound
from dal.acquisition.improvement import NoisyImprovement
from dal.acquisition.protocol import Acquisition
from dal.acquisition.round import Round
from dal.active import features, selectors
from dal.active.query import Features, Picks, Query, Selector, Space
from dal.errors import SettingError, look_up
from dal.plugins import load_plugin, users_code
from dal.settings import one_of


@dataclass(frozen=True)
class Strategy:
    """A way to choose rows: row features times a selector.

    Args:
        features: from a `Query` and rows to their features, (rows, p). See `dal.active.features`.
        selector: from a `Space` of features and a count to `Picks`. See `dal.active.selectors`.
        needs: "network" makes `surrogate=auto` a network. "inputs" needs no model. "posterior"
            works on `query.round`, which has the goals and surrogates of any kind.

    Example:
        >>> from dal.active import selectors
        >>> largest = dal.Strategy(lambda query, rows: rows[:, :1], selectors.top, needs="inputs")
        >>> dal.select(None, [[1.0], [5.0], [3.0]], [[0.0]], 2, largest).tolist()
        [1, 2]
    """

    features: Features
    selector: Selector
    needs: str = "network"

    def __post_init__(self) -> None:
        one_of("needs", self.needs, "network", "inputs", "posterior")

    def choose(self, query: Query, count: int) -> Picks:
        """`count` different rows of the pool, or all of it if it is smaller; on the CPU."""
        count = min(count, len(query.pool))
        if not count:
            return Picks(torch.zeros(0, dtype=torch.int64), torch.zeros(0))
        with torch.no_grad():
            rows, values = self.selector(Space(query, self.features), count)
        rows, values = rows.cpu(), values.cpu()
        inside = rows[(rows >= 0) & (rows < len(query.pool))]
        if len(rows) != count or len(inside.unique()) != count:
            raise SettingError(
                f"The strategy's selector must pick {count} different rows of the pool, "
                f"and it picked {len(inside.unique())} such rows among {len(rows)}."
            )
        return Picks(rows, values)


STRATEGIES = {
    "medoids": Strategy(features.gradient_sketch, selectors.medoids),
    # Cohn, "Neural Network Exploration Using Optimal Experiment Design", 1996.
    "variance": Strategy(features.inputs, selectors.integrated_variance, needs="posterior"),
    # Tsymbalov, Panov and Shapeev, "Dropout-based Active Learning for Regression", 2018.
    "mcdue": Strategy(features.dropout_spread, selectors.top),
    "random": Strategy(features.inputs, selectors.uniform, needs="inputs"),
    "maxmin": Strategy(features.inputs, selectors.maxmin, needs="inputs"),
    "batch_maxmin": Strategy(features.inputs, selectors.batch_maxmin, needs="inputs"),
    # Holzmüller, Zaverkin, Kästner and Steinwart, "A Framework and Benchmark for Deep Batch
    # Active Learning for Regression", 2023: the sketch, LCMD, and MaxDet and BAIT in this form.
    "mcdue_diverse": Strategy(features.dropout_passes, selectors.lcmd),
    "lcmd": Strategy(features.gradient_sketch, selectors.lcmd),
    "maxdet": Strategy(features.gradient_sketch, selectors.maxdet),
    "bait": Strategy(features.gradient_sketch, selectors.bait),
    # Krogh and Vedelsby, "Neural Network Ensembles, Cross Validation, and Active Learning", 1994.
    "ensemble": Strategy(features.disagreement, selectors.top),
    # Scheffer, Decomain and Wrobel, "Active Hidden Markov Models for Information Extraction", 2001.
    "margin": Strategy(features.narrow_margin, selectors.top),
    # Houlsby, Huszár, Ghahramani and Lengyel, "Bayesian Active Learning for Classification and
    # Preference Learning", 2011.
    "bald": Strategy(features.mutual_information, selectors.top),
    # Settles, "Active Learning Literature Survey", 2009.
    "entropy": Strategy(features.entropy, selectors.top),
    # Kirsch, van Amersfoort and Gal, "BatchBALD", 2019.
    "batchbald": Strategy(features.pass_probabilities, selectors.batch_bald),
    # Ash, Zhang, Krishnamurthy, Langford and Agarwal, "Deep Batch Active Learning by Diverse,
    # Uncertain Gradient Lower Bounds", 2020.
    "badge": Strategy(features.last_gradient, selectors.badge),
    # Sener and Savarese, "Active Learning for Convolutional Neural Networks: A Core-Set Approach",
    # 2018, in its greedy form.
    "coreset": Strategy(features.embedding, selectors.maxmin),
    # Hacohen, Dekel and Weinshall, "Active Learning on a Budget", 2022.
    "typiclust": Strategy(features.inputs, selectors.typiclust, needs="inputs"),
    "diverse_margin": Strategy(features.inputs, selectors.diverse_margin, needs="posterior"),
}

ACQUISITIONS: dict[str, Callable[[Round], Acquisition]] = {
    "improvement": NoisyImprovement,
    "ucb": UpperBound,
}

# For `dal.select` when nothing is labelled yet.
SPREAD = Strategy(features.inputs, selectors.lcmd, needs="inputs")


def find_strategy(name: str | Strategy, folders: Iterable[Path] = ()) -> str | Strategy:
    """A bundled strategy's name, or a user's own: `module:name` in `folders`, or an entry point."""
    bundled = ["best", *STRATEGIES, *ACQUISITIONS]
    if isinstance(name, Strategy) or name in bundled:
        return name
    if ":" in name:
        strategy = load_plugin(name, folders, "strategy")
    else:
        offered = {point.name: point for point in entry_points(group="dal.strategies")}
        look_up({**dict.fromkeys(bundled), **offered}, name, "strategy")
        with users_code("strategy", name):
            strategy = offered[name].load()
    if not isinstance(strategy, Strategy):
        raise SettingError(f"{name} must be a dal.Strategy, not a {type(strategy).__name__}.")
    return strategy


def needs(strategy: str | Strategy) -> str:
    """What it chooses by, as in `Strategy.needs`. `best` makes do with any surrogate."""
    found = STRATEGIES.get(strategy) if isinstance(strategy, str) else strategy
    return found.needs if found else "posterior"


def resolved(strategy: str | Strategy, round_: Round) -> str | Strategy:
    """What `best` stands for in this round. Any other strategy stands for itself."""
    if strategy != "best":
        return strategy
    if round_.goals:
        return "improvement"
    surrogates = round_.surrogates.values()
    if any(own.data.task != "regression" and not own.networks() for own in surrogates):
        return "diverse_margin"
    return "medoids" if any(own.networks() for own in surrogates) else "variance"

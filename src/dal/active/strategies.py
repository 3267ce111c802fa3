"""The strategies by name. Each is row features times a selector."""

from dataclasses import dataclass
from importlib.metadata import entry_points

import torch

from dal.active import features, selectors
from dal.active.query import Features, Picks, Query, Selector, Space
from dal.errors import SettingError, look_up


@dataclass(frozen=True)
class Strategy:
    features: Features
    selector: Selector

    def choose(self, query: Query, count: int) -> Picks:
        """`count` different rows of the pool, or all of it if it is smaller; on the CPU."""
        count = min(count, len(query.pool))
        if not count:
            return Picks(torch.zeros(0, dtype=torch.int64), torch.zeros(0))
        with torch.no_grad():
            rows, values = (
                part.cpu() for part in self.selector(Space(query, self.features), count)
            )
        inside = rows[(rows >= 0) & (rows < len(query.pool))]
        if len(rows) != count or len(inside.unique()) != count:
            raise SettingError(
                f"The strategy's selector must pick {count} different rows of the pool, "
                f"and it picked {len(inside.unique())} such rows among {len(rows)}."
            )
        return Picks(rows, values)


STRATEGIES = {
    "best": Strategy(features.gradient_sketch, selectors.medoids),
    # Tsymbalov, Panov and Shapeev, "Dropout-based Active Learning for Regression", 2018.
    "mcdue": Strategy(features.dropout_spread, selectors.top),
    "random": Strategy(features.inputs, selectors.uniform),
    "maxmin": Strategy(features.inputs, selectors.maxmin),
    "batch_maxmin": Strategy(features.inputs, selectors.batch_maxmin),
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
}

SPREAD = Strategy(features.inputs, selectors.lcmd)  # for when nothing is labelled yet


def find_strategy(name: str) -> Strategy:
    """A bundled strategy, or one that a package offers under the `dal.strategies` entry point."""
    if name in STRATEGIES:
        return STRATEGIES[name]
    offered = {point.name: point for point in entry_points(group="dal.strategies")}
    look_up({**STRATEGIES, **offered}, name, "strategy")
    try:
        strategy = offered[name].load()
    except (ImportError, AttributeError) as error:
        raise SettingError(f"The strategy {name!r} failed to load: {error}.") from error
    if not isinstance(strategy, Strategy):
        raise SettingError(f"The entry point {offered[name].value} must be a dal.Strategy.")
    return strategy

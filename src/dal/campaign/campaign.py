"""`Campaign`: a user's measurements and goals, with the verbs on them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dal import progress as display
from dal.active.query import Round
from dal.active.round import choose_batch
from dal.active.strategies import Strategy
from dal.campaign import best, summary
from dal.campaign.columns import predicted_columns, reasons
from dal.campaign.goals import Names
from dal.campaign.learning import Learning
from dal.campaign.setup import Setup
from dal.errors import SettingError, UsedUpError
from dal.features.matching import read_inputs
from dal.nets.device import neutral_torch
from dal.settings import RunSettings
from dal.surrogates.protocol import Domain, Surrogate
from dal.surrogates.score import score
from dal.tables.table import Source

if TYPE_CHECKING:
    from dal.campaign.space import SearchSpace
    from dal.models.saved import SavedModel

MOST_ROWS = 100_000  # in a batch


class Campaign:
    """Says which rows to measure next, and learns from their results.

    Args:
        table: the candidates, as a data frame or the path of a table, with any results filled in;
            or a `dal.SearchSpace`, or the path of its YAML file.
        *more: batches that came back, and other measurements.
        target: a column, or a list of them, to learn everywhere.
        maximize, minimize: columns to find the best rows of. Several give the best trade-offs.
        match: columns to bring near to a value, such as `{"pH": 7}`.
        require: limits on results, such as `"purity >= 95"`.
        seed: fixes all that is random. By default 0.
        strategy: a name from `dal list strategy`, `module:name`, or a `dal.Strategy`.
        settings: the keys of `dal run`, such as `{"surrogate": "gp", "dataset.ignore": "note"}`.
        progress: whether to draw progress bars on standard error.

    Example:
        >>> table = pd.DataFrame({"heat": range(20, 90)})
        >>> campaign = dal.Campaign(table, maximize="yield")
        >>> for _ in range(3):
        ...     batch = campaign.suggest(5)
        ...     campaign.add(batch.assign(**{"yield": 90 - (batch["heat"] - 61) ** 2 / 30}))
        >>> campaign.best()["heat"].tolist()[0]
        61
    """

    def __init__(
        self,
        table: "Source | SearchSpace",
        *more: Source,
        target: Names = None,
        maximize: Names = None,
        minimize: Names = None,
        match: Mapping[str, float] | Names = None,
        require: Names = None,
        seed: int | None = None,
        strategy: str | Strategy | None = None,
        settings: Mapping[str, Any] | RunSettings | None = None,
        progress: bool = False,
    ) -> None:
        self.progress = progress
        aims = {"maximize": maximize, "minimize": minimize, "match": match, "require": require}
        with self._working():
            setup = Setup.of(table, more, target, aims, seed, strategy, settings)
        self.settings, self.goals, self.strategy = setup.settings, setup.goals, setup.strategy
        self.space, self.measurements = setup.space, setup.measurements
        self.targets: list[str] = list(self.measurements.results)
        self._setup = setup
        self._learning: Learning | None = None

    @contextmanager
    def _working(self) -> Iterator[None]:
        with neutral_torch(), display.shown(self.progress):
            yield

    @property
    def learning(self) -> Learning:
        """What follows from the results so far. It is kept until there are new ones."""
        self._learning = Learning.of(self._setup, self.measurements, self._learning)
        return self._learning

    @property
    def domain(self) -> Domain:
        return self.learning.domain

    @property
    def x(self) -> np.ndarray:
        """Every row of the measurements, as surrogates take it."""
        return self.learning.x

    @property
    def surrogates(self) -> dict[str, Surrogate]:
        """By target, for those that have labels enough."""
        with self._working():
            return self.learning.surrogates

    @property
    def round(self) -> Round:
        """All that the next choice may see."""
        with self._working():
            return self.learning.round()

    def suggest(self, count: int | None = None) -> pd.DataFrame:
        """Choose the rows to measure next. They are pending until `add` brings their results.

        Args:
            count: how many. By default, the batch sizes itself.

        Returns:
            The table that `dal suggest` writes: the rows, with empty targets to fill in, their
            `rank`, `prediction` and `uncertainty`, and with goals the `chance` to beat the best.

        >>> table = pd.DataFrame({"heat": range(20, 90)})
        >>> list(dal.Campaign(table, target="yield").suggest(4))
        ['heat', 'yield', 'row', 'rank', 'prediction', 'uncertainty']
        """
        cells = self.suggest_cells(count)
        return self.measurements.typed(cells)

    def suggest_cells(self, count: int | None = None) -> pd.DataFrame:
        """As `suggest`, with each cell spelt as the user's file has it."""
        whole = isinstance(count, int | np.integer) and not isinstance(count, bool)
        if count is not None and not (whole and 0 < count <= MOST_ROWS):
            raise SettingError(f"count must be from 1 to {MOST_ROWS:,} rows, not {count!r}.")
        with self._working():
            rows, x, state = self.choose(count)
            added = reasons(state, self.targets, x)
        cells = self.measurements.batch(rows, added)
        self.measurements = self.measurements.with_pending(rows)
        return cells

    def choose(self, count: int | None) -> tuple[np.ndarray | pd.DataFrame, np.ndarray, Round]:
        """The picks as positions or as rows of the space, their `x`, and the round that chose."""
        candidates, state = self.measurements.candidates, self.round
        if self.space is not None:
            from dal.campaign.search import search_space

            rows = search_space(self.space, state, self.strategy, self.settings, count)
            if not len(rows):
                raise UsedUpError("The search space is used up: every row was tried. Widen it.")
            x = state.domain.schema.matrix(rows)
        elif len(candidates):
            picks = choose_batch(state, self.strategy, self.settings, count).rows.numpy()
            rows, x = candidates[picks], state.candidates[picks]
        else:
            raise UsedUpError(
                f"No candidate is left: every row has its {summary.listed(self.targets)}, or is "
                "pending or failed. Add rows with that cell empty."
            )
        if len(rows) < (count or 0):
            display.notice(f"Only {len(rows):,} untried rows are left, and then all are used up.")
        return rows, x, state

    def add(self, rows: Source) -> None:
        """Take in results.

        Args:
            rows: a batch with its targets filled in, or any other measured rows, as a data frame
                or a path. A row left empty stays pending.

        >>> campaign = dal.Campaign(pd.DataFrame({"heat": [20, 40, 60]}), maximize="yield")
        >>> campaign.add(pd.DataFrame({"heat": [40, 45], "yield": [71.5, 74.0]}))
        >>> campaign.best()["yield"].tolist()
        [74.0, 71.5]
        """
        self.measurements = self.measurements.add(rows)

    def predict(self, rows: Source) -> pd.DataFrame:
        """Predict with the surrogates.

        Args:
            rows: a data frame or a path. Columns are found by name.

        Returns:
            `prediction` and `uncertainty`, which is the half-width of a 90% interval or, for
            classes, 1 less the likeliest's probability. With several targets, each name ends in
            `_TARGET`.

        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> campaign = dal.Campaign(table, target="rate")
        >>> campaign.predict(pd.DataFrame({"heat": [49]}))["prediction"].round(1).tolist()
        [7.0]
        """
        with self._working():
            self.learning.require_a_model()
            schema = self.domain.schema
            x = schema.matrix(read_inputs(rows, schema, self.settings.dataset))
            predicted = pd.DataFrame(predicted_columns(self.surrogates, self.targets, x))
        return predicted.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else predicted

    def score(self) -> pd.DataFrame:
        """How good the surrogates are, by cross-validation.

        Returns:
            A row for each target, with its `labels`, the `error` to expect on the candidates, a
            constant's error as `guess`, and the `noise` between replicates. Errors are RMSEs, or
            shares of wrong classes, and are NaN while labels are too few.

        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> scores = dal.Campaign(table, target="rate").score().loc["rate"]
        >>> bool(scores["error"] < scores["guess"] / 10)
        True
        """
        lines = {}
        with self._working():
            for name, surrogate in self.surrogates.items():
                found = score(surrogate, self.learning.candidates)
                lines[name] = {"error": found.error, "guess": found.guess, "noise": found.noise}
        index = pd.Index(self.targets, name="target")
        table = pd.DataFrame(lines, ["error", "guess", "noise"], self.targets, float).T
        return table.assign(labels=self.measurements.results.count()).set_axis(index)

    def best(self, count: int = 5) -> pd.DataFrame:
        """The best measured rows that keep the limits, judged by the model's estimates.

        Args:
            count: how many, for one goal. Several goals give all the best trade-offs.

        Returns:
            The rows, best first, with their results (replicates averaged), the number of `runs`,
            and the estimate as `prediction` and `uncertainty`.

        >>> table = pd.DataFrame({"heat": [1, 2, 3], "gain": [5, 9, 8], "cost": [1, 4, 6]})
        >>> dal.Campaign(table, maximize="gain", minimize="cost").best()["heat"].tolist()
        [2, 1]
        """
        if not self.goals:
            raise SettingError("best() needs a goal. Give the campaign one, such as maximize=.")
        with self._working():
            return best.best_rows(self, count)

    def describe(self) -> str:
        """Where the campaign stands.

        Returns:
            What `dal suggest` prints: the columns, the counts, the errors and the best row so far.

        >>> table = pd.DataFrame({"heat": [20, 40, 60], "yield": [3.5, None, None]})
        >>> "1 rows are labelled" in dal.Campaign(table, target="yield").describe()
        True
        """
        with self._working():
            return summary.describe(self)

    def fit(self) -> "SavedModel":
        """Make a model that stands alone.

        Returns:
            The model, with `predict`, `save` and `export`.

        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> dal.Campaign(table, target="rate").fit().export("rate.c")
        """
        from dal.tutor.fit import fit_saved_model

        with self._working():
            learning = self.learning
            surrogates = {name: partial(learning.final_surrogate, name) for name in self.targets}
            return fit_saved_model(
                surrogates, learning.sets, self.settings, candidates=learning.candidates
            )

    def importance(self) -> pd.DataFrame:
        """Which inputs matter.

        Returns:
            A row for each input and a column for each target: shares of the variance.

        >>> table = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["a", "b"])
        >>> dal.Campaign(table.eval("y = 5 * a + b"), target="y").importance()["y"].idxmax()
        'a'
        """
        from dal.campaign.importance import importance

        with self._working():
            return importance(self)

    def explain(self, path: str | PathLike[str]) -> None:
        """Write a page on where the campaign stands, and on what the model has learned.

        Args:
            path: the HTML file, which needs no network.

        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> dal.Campaign(table, target="rate").explain("page.html")
        """
        from dal.campaign.explain import write_explanation

        with self._working():
            write_explanation(self, Path(path).expanduser())

    def run(
        self, function: Callable[[dict[str, Any]], Any], budget: int, batch: int = 1, **options: Any
    ) -> pd.DataFrame:
        """Suggest, measure and learn, until the budget is spent.

        Args:
            function: from a row, as a dict, to a number or a dict of targets. An exception or NaN
                makes a failed row.
            budget: the number of runs.
            batch: the rows that are chosen, or under way, at once.
            **options: `executor`, any from `concurrent.futures`, and `out`, a file to keep the
                results in and to go on from.

        Returns:
            The runs: their inputs, targets and `status`.

        >>> campaign = dal.Campaign(dal.SearchSpace({"x": {"min": 0, "max": 5}}), minimize="y")
        >>> runs = campaign.run(lambda row: (row["x"] - 2) ** 2, budget=12)
        >>> bool(runs["y"].min() < 0.01)
        True
        """
        from dal.campaign.loop import run_loop

        with display.shown(self.progress):
            return run_loop(self, function, budget=budget, batch=batch, **options)

    def __repr__(self) -> str:
        aims = str(self.goals) or f"learn {', '.join(self.targets)}"
        return f"<dal.Campaign: {aims}. {summary.counts(self)}>"

    def _repr_html_(self) -> str:
        from dal.campaign.explain import as_html

        with self._working():
            return as_html(self)

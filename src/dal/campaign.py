"""`Campaign`: a user's measurements and goals, with the verbs on them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dal import files
from dal import progress as display
from dal.active.strategies import Strategy
from dal.analysis import summary
from dal.analysis.calibration import calibrate, nearest_runs
from dal.analysis.curves import predicted_curves
from dal.analysis.predictions import best_table, predicted_columns, reasons
from dal.campaign_state import CampaignState
from dal.configs import with_overrides
from dal.errors import DataError, SettingError
from dal.features.matching import read_inputs
from dal.measurements.measurements import Measurements
from dal.nets.device import neutral_torch
from dal.problem.campaign_file import Sources, gather
from dal.report.summary import how_chosen
from dal.settings import RunSettings, changed
from dal.surrogates.protocol import FEWEST_LABELS, Surrogate
from dal.surrogates.score import score
from dal.tables.table import Source

if TYPE_CHECKING:
    from dal.analysis.recipe import Recipe
    from dal.models.saved import SavedModel
    from dal.problem.space import SearchSpace
    from dal.report.curves import Calibration

MOST_ROWS = 100_000  # in a batch


def _checked_count(count: int) -> int:
    whole = isinstance(count, int | np.integer) and not isinstance(count, bool)
    if not (whole and 0 < count <= MOST_ROWS):
        raise SettingError(f"count must be from 1 to {MOST_ROWS:,} rows, not {count!r}.")
    return count


class Campaign:
    """Says which rows to measure next, by Bayesian optimisation or active learning.

    Args:
        table: the candidates, as a data frame or the path of a table, with any results filled in;
            or a `dal.SearchSpace`, or the path of a campaign file.
        *more: batches that came back, and other measurements.
        seed: fixes all that is random. By default 0.
        strategy: a name from `dal list strategy`, `module:name`, or a `dal.Strategy`.
        settings: the keys of `dal run`, such as `{"surrogate": "gp", "model.dropout": 0.2}`.
        progress: whether to draw progress bars on standard error.
        **problem: any flag of `dal suggest` that describes the problem, each with one item or a
            list. `target` is learned everywhere. `maximize` and `minimize` take columns or
            formulas, and several give the best trade-offs. Others are `match={"pH": 7}`,
            `require="purity >= 95"`, `bounds={"yield": (0, 100)}`, `given={"lot": "B"}`,
            `shared="heat"`, `noise={"yield": "sd"}`, `descriptors={"ligand": frame}`,
            `target="p_*"` or `match={"p_*": numbers}` for a curve, `run_cost="hours"` and
            `fidelity={"mesh": "fine"}`.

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
        table: "Source | SearchSpace | Sources",
        *more: Source,
        seed: int | None = None,
        strategy: str | Strategy | None = None,
        settings: Mapping[str, Any] | RunSettings | None = None,
        progress: bool = False,
        **problem: Any,
    ) -> None:
        if not isinstance(settings, RunSettings):
            settings = with_overrides(RunSettings(), settings)
        if isinstance(strategy, str):
            settings = with_overrides(settings, {"strategy": strategy})
        stated = {"dataset": vars(settings.dataset.stating(problem))}
        settings = changed(settings, stated if seed is None else stated | {"seed": seed})
        self.progress = progress
        with display.shown(progress), neutral_torch():
            sources = gather(table, more, settings)
            self.state = CampaignState.open(sources, strategy or settings.strategy.name)

    @contextmanager
    def _fitted(self) -> Iterator[CampaignState]:
        """The state with its surrogates, in a block that has our torch settings."""
        with neutral_torch(), display.shown(self.progress):
            self.state = self.state.fitted()
            yield self.state

    def _keep(self, measurements: Measurements) -> None:
        self.state = self.state.with_measurements(measurements)

    @property
    def measurements(self) -> Measurements:
        return self.state.measurements

    @property
    def targets(self) -> list[str]:
        return list(self.state.problem.targets)

    @property
    def surrogates(self) -> Mapping[str, Surrogate]:
        """By target, for those that have labels enough."""
        with self._fitted() as state:
            return state.surrogates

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
        cells, _ = self.suggest_cells(count)
        return self.measurements.typed(cells)

    def suggest_cells(self, count: int | None = None) -> tuple[pd.DataFrame, str]:
        """As `suggest`, with each cell spelt as the user's file has it, and how it was chosen."""
        if count is not None:
            self.state.check_shared(_checked_count(count))
        with self._fitted() as state:
            batch = state.next_batch(count)
            cells = self._as_batch(batch.rows, batch.x)
        self._keep(self.measurements.with_pending(batch.rows))
        used = batch.strategy
        return cells, how_chosen(
            state.settings.strategy.name if isinstance(used, Strategy) else used
        )

    def _as_batch(self, rows: np.ndarray | pd.DataFrame, x: np.ndarray) -> pd.DataFrame:
        added = reasons(self.state.round(), self.targets, x)
        return self.measurements.batch(self.state.as_written(rows, x), added)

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
        self._keep(self.measurements.add(rows))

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
        with self._fitted() as state:
            if not (state.surrogates or state.curves):
                raise DataError(
                    f"A model needs {FEWEST_LABELS} labels that are not all equal. Label more rows."
                )
            schema = state.domain.schema
            x = schema.matrix(read_inputs(rows, schema, state.problem.stated))
            columns = predicted_columns(state.surrogates, self.targets, x)
            predicted = pd.DataFrame(columns | predicted_curves(state, x))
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
        with self._fitted() as state:
            for name, surrogate in state.surrogates.items():
                found = score(surrogate, state.untried)
                lines[name] = {"error": found.error, "guess": found.guess, "noise": found.noise}
            for name, model in state.curves.items():
                x = state.untried
                lines[name] = {"error": model.expected_error(x), "guess": model.guess_error(x)}
        index = pd.Index(state.problem.results, name="target")
        table = pd.DataFrame(lines, ["error", "guess", "noise"], index, float).T
        return table.assign(labels=self.measurements.results.count()).set_axis(index)

    def best(self, count: int = 5) -> pd.DataFrame:
        """The best measured rows that keep the limits, judged by the model's estimates.

        Args:
            count: how many, for one goal. Several goals give all the best trade-offs.

        Returns:
            The rows, best first, with their results (replicates averaged), the number of `runs`,
            `prediction` and `uncertainty`, and with limits the `chance` to be truly in spec.
            In a calibration they have their `misfit` instead.

        >>> table = pd.DataFrame({"heat": [1, 2, 3], "gain": [5, 9, 8], "cost": [1, 4, 6]})
        >>> dal.Campaign(table, maximize="gain", minimize="cost").best()["heat"].tolist()
        [2, 1]
        """
        if self.state.problem.curves.measured:
            return nearest_runs(self.state)[:count]
        if not self.state.problem.goals:
            raise SettingError("best() needs a goal. Give the campaign one, such as maximize=.")
        with self._fitted() as state:
            return best_table(state, count)

    def recipe(self) -> "Recipe":
        """What `recommend` and `confirm` are made from, and `dal best` prints."""
        from dal.analysis.recipe import find_recipe

        with self._fitted() as state:
            return find_recipe(state)

    def calibration(self) -> "Calibration":
        """The inputs that fit the measured curve, which `dal best` then prints."""
        with self._fitted() as state:
            return calibrate(state)

    def recommend(self) -> pd.DataFrame:
        """The recipe to use: the row that the model expects to be best, measured or not.

        Returns:
            One row: the inputs, `prediction`, `uncertainty`, the `chance` to keep the limits, and
            the `runs` that it has had. Then each input's window, within which the result stays near
            it: `NAME_low` and `NAME_high` for a number, and `NAME_levels` for any other. In a
            calibration it has the fitted inputs, the nearest run's `misfit`, each number's 90%
            interval, and `NAME_determined`.

        >>> known = pd.DataFrame({"heat": range(20, 91, 10)}).eval("rate = -(heat - 54) ** 2")
        >>> space = dal.SearchSpace({"heat": {"min": 20, "max": 90, "step": 1}})
        >>> dal.Campaign(space, known, maximize="rate").recommend()["heat"].tolist()
        [54]
        """
        return (self.calibration() if self.state.problem.curves.measured else self.recipe()).table

    def confirm(self, count: int = 4) -> pd.DataFrame:
        """A batch that checks the recipe: replicates of it, and the ends of its tightest windows.

        Args:
            count: how many rows. They are pending until `add` brings their results.

        Returns:
            A table like that of `suggest`.

        >>> known = pd.DataFrame({"heat": range(20, 91, 10)}).eval("rate = -(heat - 54) ** 2")
        >>> space = dal.SearchSpace({"heat": {"min": 20, "max": 90, "step": 1}})
        >>> dal.Campaign(space, known, maximize="rate").confirm(4)["heat"].tolist()[:2]
        [54, 54]
        """
        return self.measurements.typed(self.confirm_cells(self.recipe(), count))

    def confirm_cells(self, recipe: "Recipe", count: int) -> pd.DataFrame:
        """As `confirm`, with each cell spelt as the user's file has it."""
        rows, x = recipe.checks(_checked_count(count))
        with self._fitted():
            cells = self._as_batch(rows, x)
        self._keep(self.measurements.with_pending(rows))
        return cells

    def describe(self) -> str:
        """Where the campaign stands.

        Returns:
            What `dal suggest` prints: the columns, the counts, the errors and the best row so far.

        >>> table = pd.DataFrame({"heat": [20, 40, 60], "yield": [3.5, None, None]})
        >>> "1 rows are labelled" in dal.Campaign(table, target="yield").describe()
        True
        """
        with self._fitted() as state:
            return summary.describe(state)

    def fit(self) -> "SavedModel":
        """Make a model that stands alone.

        Returns:
            The model, with `predict`, `save` and `export`.

        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> dal.Campaign(table, target="rate").fit().export("rate.c")
        """
        from dal.tutor.fit import fit_saved_model

        state = self.state
        surrogates = {name: partial(state.final_surrogate, name) for name in self.targets}
        with display.shown(self.progress):
            return fit_saved_model(
                surrogates,
                {name: state.training[name] for name in self.targets},
                state.settings,
                candidates=state.untried,
                curves={name: state.final_curve(name) for name in state.problem.curves.names},
            )

    def importance(self) -> pd.DataFrame:
        """Which inputs matter.

        Returns:
            A row for each input and a column for each target: shares of the variance.

        >>> table = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["a", "b"])
        >>> dal.Campaign(table.eval("y = 5 * a + b"), target="y").importance()["y"].idxmax()
        'a'
        """
        from dal.analysis.importance import importance

        with self._fitted() as state:
            predictors = {name: own.predict for name, own in state.surrogates.items()}
            predictors |= {name: own.scores for name, own in state.curves.items()}
            return importance(state.domain, predictors, state.problem.results)

    def explain(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a page on where the campaign stands, and on what the model has learned.

        Args:
            path: the HTML file, which needs no network.
            force: whether to replace a file that is not an earlier page.

        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> dal.Campaign(table, target="rate").explain("page.html")
        """
        from dal.analysis.explanation import explain
        from dal.report.explanation_page import check_page_path, page

        check_page_path(out := Path(path).expanduser(), force=force)
        with self._fitted() as state:
            files.write(out, page(explain(state)))

    def run(
        self,
        function: Callable[[dict[str, Any]], Any],
        budget: float,
        batch: int = 1,
        **options: Any,
    ) -> pd.DataFrame:
        """Suggest, measure and learn, until the budget is spent.

        Args:
            function: from a row, as a dict, to a number or a dict of targets. An exception or NaN
                makes a failed row.
            budget: the number of runs or, with `run_cost`, what they may cost in all.
            batch: the rows that are chosen, or under way, at once.
            **options: `executor`, any from `concurrent.futures`; `out`, a file to keep the results
                in and to go on from; `until`, such as `"yield >= 95"`, a result to stop at; and
                `patience`, to stop after so many runs with no gain.

        Returns:
            The runs: their inputs, targets and `status`, and then the function's other outputs.

        >>> campaign = dal.Campaign(dal.SearchSpace({"x": {"min": 0, "max": 5}}), minimize="y")
        >>> runs = campaign.run(lambda row: (row["x"] - 2) ** 2, budget=12)
        >>> bool(runs["y"].min() < 0.01)
        True
        """
        from dal.loop.driver import run_loop

        with display.shown(self.progress):
            return run_loop(
                self.state, function, keep=self._keep, budget=budget, batch=batch, **options
            )

    def __repr__(self) -> str:
        aims = str(self.state.problem.goals) or f"learn {', '.join(self.state.problem.results)}"
        return f"<dal.Campaign: {aims}. {summary.counts(self.state)}>"

    def _repr_html_(self) -> str:
        from dal.analysis.explanation import explain
        from dal.report.explanation_page import notebook_view

        with self._fitted() as state:
            return notebook_view(explain(state, in_full=False))

"""The model that `dal fit` makes: one for each target, on one schema."""

from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from dal.arrays import Arrays, nest, unnest
from dal.errors import FolderError
from dal.features.column import Column
from dal.features.molecules import Molecule
from dal.features.schema import Schema
from dal.models.bundle import Bundle, SavedCurve, TargetModel
from dal.models.folder import DAMAGE, read_folder, write_folder
from dal.models.gaussian_process import GaussianProcessModel
from dal.models.network import NetworkModel
from dal.models.prediction import curve_columns, prediction_columns
from dal.models.records import has_type, require, scores_from
from dal.models.summary import caution_on_rows, describe_curve, describe_target
from dal.nets.device import neutral_torch
from dal.settings import DatasetSettings
from dal.surrogates.curves import Basis

_KINDS: dict[str, type[TargetModel]] = {
    "network": NetworkModel,
    "gaussian_process": GaussianProcessModel,
}


@dataclass(frozen=True)
class SavedModel(Bundle):
    """A fitted model that needs no campaign. `Campaign.fit` and `dal.load` give one.

    Attributes:
        targets: the model of each target, by name.
        curves: the model of each curve, by name.
        reading: what the user declared of the files, such as codes for missing values.

    >>> import dal, pandas as pd
    >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
    >>> list(dal.Campaign(table, target="rate").fit().targets)
    ['rate']
    """

    @property
    def scores(self) -> dict[str, Any]:
        """The first target's errors, such as `expected_error` and a constant's `guess_error`."""
        return next(iter((self.targets or self.curves).values())).scores

    def predict(self, rows: pd.DataFrame | str | PathLike[str]) -> pd.DataFrame:
        """Predict for new rows. New categories and far values get a notice.

        Args:
            rows: a data frame or the path of a table. Columns are found by name.

        Returns:
            The columns that `dal predict` adds, with a data frame's own index: `prediction`, and
            `uncertainty` (the half-width of a 90% interval) or a `probability_CLASS` for each
            class. With several targets, each name has the target's after its first word. A curve
            has both for each point, as in `prediction_p_0`.

        >>> import dal, pandas as pd
        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> model = dal.Campaign(table, target="rate").fit()
        >>> model.predict(pd.DataFrame({"heat": [49]}))["prediction"].round(1).tolist()
        [7.0]
        """
        from dal.features.matching import read_inputs

        inputs = read_inputs(rows, self.schema, DatasetSettings(**self.reading))
        predicted = self.predict_inputs(inputs)
        return predicted.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else predicted

    @neutral_torch()
    def predict_inputs(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """`predict`, for inputs that are typed already, as `read_inputs` gives them."""
        columns: dict[str, Any] = {}
        for name, model in self.targets.items():
            prediction = model.predict(Schema(model.columns).matrix(inputs))
            several = len(self.targets) > 1
            columns |= prediction_columns(name, prediction, model.classes, several=several)
        for basis, components, _ in self.curves.values():
            parts: list[Any] = [
                own.predict(Schema(own.columns).matrix(inputs)) for own in components
            ]
            columns |= curve_columns(basis.points, *basis.interval(parts))
        return pd.DataFrame(columns)

    def describe(self) -> str:
        """What `dal fit` prints.

        Returns:
            For each target, the model's kind and size, and its error beside a constant guess's.
            A last line says if the model holds the rows that it learned from.

        >>> import dal, pandas as pd
        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> dal.Campaign(table, target="rate").fit().describe()[:50]
        "Model of 'rate': a Gaussian process, from 12 label"
        """
        lines = [describe_target(name, model) for name, model in self.targets.items()]
        lines += [describe_curve(name, curve) for name, curve in self.curves.items()]
        return "\n".join(lines + caution_on_rows(self))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a model folder, for `dal.load`, `dal predict` and `dal export`.

        Args:
            folder: where to write. A model that is there is replaced, and other files are kept.

        >>> import dal, pandas as pd, os
        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> dal.Campaign(table, target="rate").fit().save("model")
        >>> sorted(os.listdir("model"))
        ['model.json', 'model.safetensors']
        """
        names = [*self.targets, *(f"component {index}" for index in range(len(self.parts)))]
        first, *others = map(_record, names, self.parts)
        parts = [model.arrays() for model in self.parts]
        arrays = parts[0] | nest({str(index): parts[index] for index in range(1, len(parts))})
        record: dict[str, Any] = first | {"other_targets": others, "reading": dict(self.reading)}
        for index, (name, (basis, _, scores)) in enumerate(self.curves.items()):
            curve = {"name": name, "points": list(basis.points), "scores": scores}
            record.setdefault("curves", []).append(curve)
            arrays |= nest(
                {f"curve{index}": {"basis": np.r_[[basis.mean, basis.rest], basis.vectors]}}
            )
        write_folder(Path(folder).expanduser(), record, arrays)

    @neutral_torch()
    def export(self, path: str | PathLike[str], *, prefix: str = "dal") -> None:
        """Write the model in a form that runs without dal.

        Args:
            path: a file that ends in `.onnx`, or in `.c`, which also gets a header beside it.
            prefix: the first word of every C name, so that two models link into one program.

        >>> import dal, pandas as pd, pathlib
        >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
        >>> dal.Campaign(table, target="rate").fit().export("rate.c", prefix="rate")
        >>> "void rate_predict(" in pathlib.Path("rate.h").read_text()
        True
        """
        from dal.models.export.writing import export, format_of

        target = Path(path).expanduser()
        export(self, target, format_of(target), prefix=prefix)


def _as_stored(column: Column, model: TargetModel) -> Column:
    """A network reads fingerprints alone, so it need not name any molecule."""
    if isinstance(column, Molecule) and model.kind == "network":
        return Molecule(column.name, column.bits, column.chiral)
    return column


def _record(name: str, model: TargetModel) -> dict[str, Any]:
    return {
        "kind": model.kind,
        "task": "regression" if model.classes is None else "classification",
        "target_name": name,
        **model.record(),
        "columns": [asdict(cast(Any, _as_stored(own, model))) for own in model.columns],
        "scores": model.scores,
        **model.cost._asdict(),
    }


def _restore(record: dict[str, Any], arrays: Arrays) -> SavedModel:
    parts, records = unnest(arrays), [record, *record.get("other_targets", [])]
    models = [
        _KINDS[own.get("kind", "network")].restore(own, parts[str(index or "")])
        for index, own in enumerate(records)
    ]
    names = {tuple(Schema(model.columns).names) for model in models}
    require(
        len(parts) == len(models) + len(record.get("curves", [])),
        "its targets do not fit its weights",
    )
    curves: dict[str, SavedCurve] = {}
    for index, own in reversed(list(enumerate(record.get("curves", [])))):
        (mean, rest, *vectors), points = parts[f"curve{index}"]["basis"], own["points"]
        fits = has_type(points, list[str]) and len(points) == len(mean) and (rest >= 0).all()
        require(fits and 0 < len(vectors) <= len(models), "a curve does not fit its basis")
        models, components = models[: -len(vectors)], models[-len(vectors) :]
        basis = Basis(points, mean, np.array(vectors), rest)
        curves = {str(own["name"]): SavedCurve(basis, components, scores_from(own))} | curves
    targets = {}
    for own, model in zip(records, models, strict=False):
        name = own["target_name"]
        require(isinstance(name, str) and name not in targets, f"a target cannot be {name!r:.40}")
        targets[name] = model
    require(len(names) == 1, "its targets differ in their columns")
    reading = DatasetSettings(**record["reading"])
    require(has_type(reading.missing, list[str]), "its codes for missing values are not texts")
    return SavedModel(targets, record["reading"], curves)


@neutral_torch()
def load(folder: str | PathLike[str]) -> SavedModel:
    """Open a model folder that `dal fit` or `SavedModel.save` wrote, in any release.

    Args:
        folder: the folder's path.

    Returns:
        The model, with `predict`, `describe`, `save` and `export`.

    >>> import dal, pandas as pd
    >>> table = pd.DataFrame({"heat": range(20, 80, 5)}).eval("rate = heat ** 0.5")
    >>> dal.Campaign(table, target="rate").fit().save("model")
    >>> list(dal.load("model").predict(table))
    ['prediction', 'uncertainty']
    """
    try:
        return _restore(*read_folder(Path(folder).expanduser()))
    except FolderError:
        raise
    except DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise FolderError(f"The model {folder} is damaged: {cause}. Fit it again.") from error

"""Teachers, which label the synthetic rows: the paper's forest, or a blend of learners."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from dal.errors import look_up
from dal.features.targets import ClassificationTarget
from dal.progress import track
from dal.settings import TeacherSettings
from dal.surrogates.committee.blending import Committee, Scorer
from dal.surrogates.committee.ridge import MOST_ROWS
from dal.surrogates.committee.trees import fitted
from dal.tutor.data import TrainingData
from dal.tutor.fitting import scaled
from dal.tutor.members import MEMBERS

DEPTHS = (None, 20, 10, 5)  # a tie goes to the deeper


@dataclass(frozen=True)
class Teacher:
    """`predict` gives probabilities or the encoded target, (rows, outputs).

    It learned from `rows`. `held_out` are its predictions for the rows `checked`, made without
    their labels. A teacher that can tell gives its `expected_error` on new rows.
    """

    predict: Scorer
    rows: np.ndarray
    checked: np.ndarray
    held_out: np.ndarray
    about: str
    expected_error: float | None = None


def _forest(data: TrainingData, effort: float) -> Teacher:
    """The best on validation, over split criteria and depths."""
    classes = isinstance(data.target, ClassificationTarget)
    kind = RandomForestClassifier if classes else RandomForestRegressor
    grid = [(c, d) for c in (("gini", "entropy") if classes else ["squared_error"]) for d in DEPTHS]
    teachers = []
    for criterion, depth in track(grid, "forests"):
        forest = kind(
            scaled(150, effort), criterion=criterion, max_depth=depth, random_state=data.seed
        )
        predict, about = (
            fitted(forest, data.sample, data.train),
            f"{criterion}, depth {depth or 'free'}",
        )
        held_out = predict(data.x[data.validation])
        teachers.append(Teacher(predict, data.train, data.validation, held_out, about))
    return min(teachers, key=lambda own: data.error(data.target.restore(own.held_out), own.checked))


def _blend(data: TrainingData, names: list[str], effort: float) -> Teacher:
    """Weighted by cross-validation, and then refitted on all labelled rows."""
    if data.sample.has_classes:
        # Networks cost most, and add nothing while the kernel machines can take every row.
        spare = (
            {"stepped", "networks"}
            if "kernel" in names and len(data.x) <= MOST_ROWS
            else {"stepped"}
        )
        names = [name for name in names if name not in spare] or names
    members = [
        member
        for name in track(names, "teacher's members")
        for member in look_up(MEMBERS, name, "teacher member")(data, effort)
    ]
    committee, every = Committee.weighed(members, data.sample), np.arange(len(data.x))
    least = 0 if data.target.loss == "poisson" else -np.inf

    def predict(x: np.ndarray) -> np.ndarray:
        return committee.predict(x).clip(least)

    return Teacher(predict, every, every, committee.held_out.clip(least), str(committee))


def fit_teacher(data: TrainingData, settings: TeacherSettings, effort: float) -> Teacher:
    if settings.name == "forest":
        return _forest(data, effort)
    return _blend(data, settings.members, effort)

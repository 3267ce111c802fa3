"""Teachers, which label the synthetic rows: the paper's forest, or a blend of learners."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from dal.errors import look_up
from dal.features.targets import ClassificationTarget
from dal.progress import track
from dal.settings import TeacherSettings
from dal.surrogates.validation import make_folds
from dal.tutor.data import TrainingData
from dal.tutor.fitting import scaled
from dal.tutor.members import MEMBERS, Scorer, fitted

DEPTHS = (None, 20, 10, 5)  # a tie goes to the deeper
FOLDS = 4
_LEAST_SHARE = 0.03  # of the weights: a member with less is not worth its predictions
_SHRINKAGE = 5.0  # of the blend's weights towards equal ones, in rows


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
        predict, about = fitted(forest, data, data.train), f"{criterion}, depth {depth or 'free'}"
        held_out = predict(data.x[data.validation])
        teachers.append(Teacher(predict, data.train, data.validation, held_out, about))
    return min(teachers, key=lambda own: data.error(data.target.restore(own.held_out), own.checked))


def blend_weights(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Non-negative weights for scores (members, rows, outputs), of least log-loss or squared error.

    A ridge penalty shrinks them towards equal weights.
    """
    count, rows, outputs = scores.shape
    if outputs == 1:  # a few huge errors make squared errors a noisy guide: shrink harder
        least = ((scores - y) ** 2).mean((1, 2)).min()
        ridge = np.sqrt(10 * _SHRINKAGE * least + 1e-12) * np.eye(count)
        return optimize.nnls(np.r_[scores[:, :, 0].T, ridge], np.r_[y[:, 0], ridge.mean(1)])[0]
    even = np.full(count, 1.5 / count)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(weights, scores, 1)
        offset = weights - even
        value = -(special.log_softmax(logits, 1) * y).sum() + _SHRINKAGE * offset @ offset / 2
        gradient = np.tensordot(scores, special.softmax(logits, 1) - y) + _SHRINKAGE * offset
        return value / rows, gradient / rows

    return optimize.minimize(loss, even, jac=True, bounds=[(0, None)] * count).x


def _blend(data: TrainingData, names: list[str], effort: float) -> Teacher:
    """Weighted by cross-validation, and then refitted on all labelled rows."""
    classes = None
    if isinstance(data.target, ClassificationTarget):
        classes = data.y.argmax(1)
        names = [name for name in names if name != "stepped"] or names
    folds = make_folds(data.x, FOLDS, data.seed, classes)
    every = np.arange(len(data.x))
    sets = [*(fold.train for fold in folds), every]
    scores = np.zeros((len(names), *data.y.shape))
    finals = []
    for index, name in enumerate(track(names, "teacher's members")):
        *scorers, final = look_up(MEMBERS, name, "teacher member")(data, sets, effort)
        finals.append(final)
        for scorer, fold in zip(scorers, folds, strict=True):
            scores[index, fold.held_out] = scorer(data.x[fold.held_out])
    weights = blend_weights(scores, data.y)
    if not (kept := weights >= _LEAST_SHARE * weights.sum()).all():
        weights[~kept], weights[kept] = 0, blend_weights(scores[kept], data.y)

    def finished(mixed: np.ndarray) -> np.ndarray:
        if isinstance(data.target, ClassificationTarget):
            return special.softmax(mixed, 1)
        return mixed.clip(0) if data.target.loss == "poisson" else mixed

    def predict(x: np.ndarray) -> np.ndarray:
        parts = (w * final(x) for w, final in zip(weights, finals, strict=True) if w > 0)
        return finished(sum(parts, np.zeros((len(x), data.target.outputs))))

    about = ", ".join(f"{name} {weight:.2f}" for name, weight in zip(names, weights, strict=True))
    return Teacher(predict, every, every, finished(np.tensordot(weights, scores, 1)), about)


def fit_teacher(data: TrainingData, settings: TeacherSettings, effort: float) -> Teacher:
    if settings.name == "forest":
        return _forest(data, effort)
    return _blend(data, settings.members, effort)

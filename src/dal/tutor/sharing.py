"""A labelled synthetic table: a sampler's rows with the teacher's labels, and their audit."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from dal import progress
from dal.errors import DataError, SettingError
from dal.features.decoding import decode, like_real
from dal.features.encoder import Encoder
from dal.features.layout import largest_with_quotas
from dal.features.targets import ClassificationTarget
from dal.seeds import derive
from dal.settings import RunSettings, changed
from dal.tutor import integrity, samplers
from dal.tutor.audit import Audit, copy_faults, membership_auc
from dal.tutor.data import FEWEST_LABELS, check_labels, hold_out, prepare
from dal.tutor.fitting import scaled
from dal.tutor.identifiers import Disclosure, is_rare, names_people
from dal.tutor.relations import Relations
from dal.tutor.teachers import fit_teacher
from dal.words import counted, quoted_list

AUDITED = 20_000


@dataclass(frozen=True)
class Synthetic:
    """A synthetic table, with its labels last. `faults` say how it fails its audit."""

    table: pd.DataFrame
    audit: Audit
    faults: list[str]


def _table(
    real: pd.DataFrame,
    labels: np.ndarray,
    task: str,
    count: int,
    settings: RunSettings,
    device: torch.device,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Synthetic inputs and their labels.

    They are drawn in standard units: a row that is clear of the real ones in others may be near.
    """
    relations = Relations.find(real)
    standard = changed(settings, {"tutor": {"scaling": "standard"}})
    encoder, data = prepare(relations.free, labels, task, standard, settings.seed, device)
    teacher = fit_teacher(data, settings.teacher, settings.tutor.effort)
    sampler = replace(settings.sampler, rows=int(np.clip(count, 2000, 200_000)))
    frames: list[pd.DataFrame] = []
    taught = []
    while (left := count - sum(map(len, frames))) > 0:
        x = samplers.draw(sampler.name, replace(data, seed=derive(data.seed, left)), sampler)
        x = x[integrity.plausible(data, x)] if sampler.integrity else x
        x = np.random.default_rng(data.seed).permutation(x)  # rare levels' quotas come first
        frames.append(relations.completed(decode(x, encoder, real)).head(left))
        if frames[-1].empty:
            raise DataError("No sampled row keeps the table's sums. Try the default sampler.")
        taught.append(teacher.predict(encoder.transform(frames[-1])))
    features, y = pd.concat(frames, ignore_index=True), np.concatenate(taught)
    if isinstance(data.target, ClassificationTarget):
        names = np.array(data.target.names, dtype=data.labels.dtype)
        return features, names[largest_with_quotas(y, data.y.mean(0))]
    return features, like_real(data.target.restore(y), data.labels)


def audit_of(
    features: pd.DataFrame,
    labels: np.ndarray,
    task: str,
    count: int,
    settings: RunSettings,
    device: torch.device,
) -> Audit:
    """The audit of a table that is made from four fifths of the rows."""
    rest, held = hold_out(labels, task, 0.2, derive(settings.seed, "audit"))
    real = features.iloc[rest]
    made, made_labels = _table(real, labels[rest], task, min(count, AUDITED), settings, device)
    plain = Encoder.fit(real)
    synthetic, members, others = (
        plain.transform(part) for part in (made, real, features.iloc[held])
    )
    classes, losses, unit = task == "classification", [], 1.0
    if not classes:  # trees stop splitting where the variance is tiny, or lost in rounding
        centre, unit = labels.mean(), float(labels.std()) or 1.0
        made_labels, labels = (made_labels - centre) / unit, (labels - centre) / unit
    for x, y in ((synthetic, made_labels), (members[: AUDITED * 5], labels[rest][: AUDITED * 5])):
        kind = RandomForestClassifier if classes else RandomForestRegressor
        options = {"max_features": "sqrt" if classes else 0.5, "n_jobs": torch.get_num_threads()}
        forest = kind(scaled(100, settings.tutor.effort), random_state=settings.seed, **options)
        predicted = forest.fit(x, y).predict(others)
        losses.append(
            (predicted != labels[held]) * 1.0 if classes else (predicted - labels[held]) ** 2
        )
    errors = [float(own.mean() if classes else np.sqrt(own.mean())) for own in losses]
    noise = (
        np.std(losses[0] - losses[1]) / np.sqrt(len(held)) / (1 if classes else sum(errors) or 1)
    )
    auc = membership_auc(synthetic, members, others)
    return Audit(len(held), unit * errors[0], unit * errors[1], unit * float(noise), auc)


def _shareable(inputs: pd.DataFrame, found: Disclosure, wanted: Collection[str]) -> list[str]:
    """The inputs that single out nobody, or are wanted all the same. A notice names the others."""
    left_out = [name for name in inputs if name in found.columns and name not in wanted]
    text = (
        f"Left out, since each may single out a person or a few rows: {quoted_list(left_out)}. "
        "To keep one that is no secret, name all the inputs with --input (dataset.inputs)."
    )
    if len(left_out) == inputs.shape[1]:
        raise DataError(f"No input is left to share. {text}")
    if left_out:
        progress.notice(text)
    return [name for name in inputs if name not in left_out]


def synthesise(
    inputs: pd.DataFrame,
    labels: pd.Series,
    found: Disclosure,
    task: str,
    count: int,
    settings: RunSettings,
    *,
    device: torch.device,
    wanted: Collection[str] = (),
) -> Synthetic:
    """A table of `count` rows that are like the real ones, and single out none of them.

    `found` is what the inputs would disclose. The `wanted` columns are kept whatever they show.
    """
    if len(samplers.candidates(settings.sampler)) > 1:
        raise SettingError("sampler=best is for training. Name one from: dal list sampler.")
    name, rare = str(labels.name), is_rare(labels)
    if labels.dtype.kind not in "iufb" and names_people(labels[~rare]) and name not in wanted:
        raise DataError(
            f"The classes of {name!r} may single out a person or a few rows. If they are no "
            f"secret, add --categorical {shlex.quote(name)} (dataset.categorical)."
        )
    kept, alone = _shareable(inputs, found, wanted), rare | found.rows
    if alone.any():
        progress.notice(
            f"Left out, for a rare value or combination: {counted(alone.sum(), 'row')}."
        )
    real, known = inputs.loc[~alone, kept], labels[~alone].to_numpy()
    check_labels(known, task, FEWEST_LABELS + 2)
    with progress.task("audit, then table", 2) as advance:
        audit = audit_of(real, known, task, count, settings, device)
        advance(1)
        made, made_labels = _table(real, known, task, count, settings, device)
    identifying = [names for own, names in found.columns.items() if own in kept]
    identifying = [[own for own in names if own in kept] for names in identifying]
    faults = copy_faults(made, real, identifying) + audit.faults(task)
    return Synthetic(made.assign(**{name: made_labels}), audit, faults)

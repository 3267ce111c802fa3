"""TUTOR's stages in order. The paper's recipe and ours are different choices within them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dal import progress
from dal.arrays import Arrays, nest, unnest
from dal.errors import SettingError
from dal.features.targets import ClassificationTarget
from dal.nets.sparse import SparseNetwork
from dal.settings import RunSettings
from dal.tutor import distil, integrity, samplers, widths
from dal.tutor.data import TrainingData
from dal.tutor.distil import Distillation
from dal.tutor.fitting import SyntheticRows, plain_network, refitted, validation_error
from dal.tutor.growth import grow_and_prune
from dal.tutor.schemes import paper_schemes
from dal.tutor.teachers import Teacher, fit_teacher

Checkpoint = tuple[dict[str, Any], Arrays]
StageCache = Callable[[str, Callable[[], Checkpoint]], Checkpoint]
"""Gives a stage's result by name, from disk or else by calling the function."""

REAL = "real"  # among the samplers' names: the teacher's own training rows


@dataclass(frozen=True)
class ScoredNetwork:
    """A network, the labelled rows behind it, and its error as judged without test rows."""

    network: SparseNetwork
    rows: int
    error: float


@dataclass
class Outcome:
    """`probed` are the teacher's predictions for the probe. `path` holds every pruned student.

    `synthetic` and `distillation` are those of the sampler that was chosen.
    """

    teacher: dict[str, Any]
    probed: np.ndarray
    synthetic: SyntheticRows
    distillation: Distillation
    models: dict[str, ScoredNetwork] = field(default_factory=dict)
    path: list[SparseNetwork] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def final(self) -> ScoredNetwork:
        return self.models.get("dnn3") or self.models["dnn2"]


class Tutor:
    """With a `teacher`, none is fitted, and pruning stops where the student ceases to match it."""

    def __init__(
        self,
        data: TrainingData,
        settings: RunSettings,
        *,
        cache: StageCache = lambda _, compute: compute(),
        teacher: Teacher | None = None,
    ) -> None:
        self.data = data
        self.settings = settings
        self.effort = settings.tutor.effort
        self.cache = cache
        self.teacher = teacher
        self._stages: dict[str, dict[str, SparseNetwork]] = {}

    def run(self, probe: np.ndarray | None = None) -> Outcome:
        """The teacher also predicts the `probe` rows. Nothing is learned or chosen from them."""
        data, settings = self.data, self.settings
        if (settings.tutor.max_params or self._fewest_params) < self._fewest_params:
            raise SettingError(
                f"tutor.max_params must be at least {self._fewest_params} for this target."
            )
        rows = data.x[:0] if probe is None else probe
        teacher, arrays = self.cache("teacher", lambda: self._draw_and_label(rows))
        parts = unnest(arrays)
        real = SyntheticRows(**parts[REAL])
        synthetic = {
            name: SyntheticRows(**parts[name]) for name in samplers.candidates(settings.sampler)
        }
        distillations = {
            name: Distillation(data, own, real, teacher["error"]) for name, own in synthetic.items()
        }
        if settings.scheme.name == "student":
            found = self._students(distillations, teacher["rows"])
        else:
            found = self._paper_schemes(synthetic)
        scheme, sampler = min(
            found, key=lambda key: (found[key].error, found[key].network.connections)
        )

        probed = data.target.restore(parts["probe"]["y"])
        outcome = Outcome(teacher, probed, synthetic[sampler], distillations[sampler])
        for letter in "ab":
            if own := [model for key, model in found.items() if key[0] == letter]:
                outcome.models[f"scheme_{letter}"] = min(own, key=lambda model: model.error)
        outcome.models["dnn2"] = found[scheme, sampler]
        rejected = teacher["rejected"].get(sampler, 0)
        outcome.details = {
            "teacher": teacher["about"],
            "sampler": sampler,
            "scheme": scheme,
            "drawn": len(outcome.synthetic.x) + rejected,
            "rejected": rejected,
        }
        if settings.tutor.shrink == "gradual":
            self._prune_gradually(outcome)
        elif settings.tutor.shrink == "grow_and_prune":
            self._grow_and_prune(outcome)
        return outcome

    def plain(self) -> ScoredNetwork:
        """DNN 1."""
        networks = self._stage("dnn1", lambda: {"dnn1": plain_network(self.data, self.effort)})
        return self._validated(networks["dnn1"])

    def baseline(self) -> ScoredNetwork:
        """DNN 1, from as many labels as its rival learns from.

        The paper's schemes keep rows back for validation, as DNN 1 does. A student's teacher learns
        from all rows, so then DNN 1 is refitted on all too, and keeps its validation error.
        """
        plain = self.plain()
        if self.settings.scheme.name != "student" or not self.settings.tutor.refit:
            return plain
        networks = self._stage(
            "dnn1 refitted", lambda: {"dnn1": refitted(plain.network, self.data, self.effort)}
        )
        return ScoredNetwork(networks["dnn1"], len(self.data.x), plain.error)

    @property
    def _fewest_params(self) -> int:
        return self.data.target.outputs + 3

    def _stage(
        self, stage: str, compute: Callable[[], dict[str, SparseNetwork]]
    ) -> dict[str, SparseNetwork]:
        """A stage's networks by name, computed once and checkpointed."""

        def checkpoint() -> Checkpoint:
            with progress.task(stage, 1):
                networks = compute()
            arrays = {name: network.arrays() for name, network in networks.items()}
            return {"names": list(networks)}, nest(arrays)

        if stage not in self._stages:
            notes, arrays = self.cache(stage, checkpoint)
            saved = unnest(arrays)
            self._stages[stage] = {
                name: SparseNetwork.from_arrays(saved[name], self.data.device)
                for name in notes["names"]
            }
        return self._stages[stage]

    def _validated(self, network: SparseNetwork) -> ScoredNetwork:
        return ScoredNetwork(network, len(self.data.train), validation_error(network, self.data))

    def _draw_and_label(self, probe: np.ndarray) -> Checkpoint:
        data, settings = self.data, self.settings
        teacher = self.teacher or fit_teacher(data, settings.teacher, self.effort)
        held_out = data.target.restore(teacher.held_out)
        notes: dict[str, Any] = {
            "rows": len(teacher.rows),
            "about": teacher.about,
            "rejected": {},
            "error": teacher.expected_error or data.error(held_out, teacher.checked),
            "beats_a_guess": data.beats_a_guess(held_out, teacher.checked),
        }
        real = data.x[teacher.rows]
        parts = {REAL: {"x": real, "y": teacher.predict(real)}}
        for name in progress.track(samplers.candidates(settings.sampler), "samplers"):
            x = samplers.draw(name, data, settings.sampler)
            if settings.sampler.integrity:
                passed = integrity.plausible(data, x)
                notes["rejected"][name] = int((~passed).sum())
                x = x[passed]
            parts[name] = {"x": x, "y": teacher.predict(x)}
        if not isinstance(data.target, ClassificationTarget):
            if settings.scheme.name == "student" and settings.tutor.shrink != "grow_and_prune":
                notes["width"] = widths.add_width_labels(parts, data, teacher)
        elif not settings.teacher.soft:
            for part in parts.values():
                part["y"] = np.eye(data.target.outputs)[part["y"].argmax(1)]
        parts["probe"] = {"y": teacher.predict(probe) if len(probe) else data.y[:0]}
        return notes, {key: array.astype(np.float32) for key, array in nest(parts).items()}

    def _students(
        self, distillations: dict[str, Distillation], rows: int
    ) -> dict[tuple[str, str], ScoredNetwork]:
        """Our candidates for DNN 2, by scheme and sampler."""
        students = self._stage(
            "dnn2",
            lambda: {name: distil.student(own, self.effort) for name, own in distillations.items()},
        )
        return {
            ("student", name): ScoredNetwork(own, rows, distillations[name].expected_error(own))
            for name, own in students.items()
        }

    def _paper_schemes(
        self, synthetic: dict[str, SyntheticRows]
    ) -> dict[tuple[str, str], ScoredNetwork]:
        """The paper's candidates for DNN 2, by scheme and sampler."""
        plain = self.plain().network
        letters = "ab" if self.settings.scheme.name == "best" else self.settings.scheme.name
        networks = self._stage(
            "dnn2", lambda: paper_schemes(self.data, synthetic, plain, letters, self.effort)
        )
        found = {}
        for name, network in networks.items():
            scheme, sampler = name.split(" ", 1)
            found[scheme, sampler] = self._validated(network)
        return found

    def _prune_gradually(self, outcome: Outcome) -> None:
        """Our DNN 3."""
        dense, distillation = outcome.models["dnn2"], outcome.distillation
        settings = self.settings.tutor

        def chosen(path: list[SparseNetwork]) -> SparseNetwork:
            return distil.choose(path, distillation, settings, must_match=bool(self.teacher))

        def compute() -> dict[str, SparseNetwork]:
            path = distil.pruning_path(dense.network, distillation, settings)
            best = chosen(path)
            longer = distil.trained_on(best, distillation, self.effort)
            path = [longer if network is best else network for network in path]
            return {str(step): network for step, network in enumerate(path)}

        outcome.path = list(self._stage("dnn3", compute).values())
        best = chosen(outcome.path)
        outcome.models["dnn3"] = ScoredNetwork(best, dense.rows, distillation.expected_error(best))

    def _grow_and_prune(self, outcome: Outcome) -> None:
        """The paper's DNN 3."""
        data, settings = self.data, self.settings
        params = int(settings.growth.keep * data.cost(self.plain().network).params)
        params = max(self._fewest_params, min(params, settings.tutor.max_params or params))
        start = outcome.models["dnn2"].network

        def compute() -> dict[str, SparseNetwork]:
            growth = settings.growth
            pruned = grow_and_prune(start, data, outcome.synthetic, params, growth, self.effort)
            return {"dnn3": pruned}

        outcome.models["dnn3"] = self._validated(self._stage("dnn3", compute)["dnn3"])

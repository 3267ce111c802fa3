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
from dal.tutor.fitting import SyntheticRows, plain_network, validation_error
from dal.tutor.growth import grow_and_prune
from dal.tutor.schemes import paper_schemes
from dal.tutor.teachers import fit_teacher

Product = tuple[dict[str, Any], Arrays]
StageCache = Callable[[str, Callable[[], Product]], Product]
"""Gives a stage's product by name, from a checkpoint or else by calling the function."""

REAL = "real"  # the synthetic that are the teacher's own training rows


@dataclass(frozen=True)
class ScoredNetwork:
    """A network, the labelled rows behind it, and its error as judged without test rows."""

    network: SparseNetwork
    rows: int
    error: float


@dataclass
class Outcome:
    """`probed` are the teacher's predictions for the probe. `path` holds every pruned student."""

    teacher: dict[str, Any]
    probed: np.ndarray
    synthetic: SyntheticRows
    models: dict[str, ScoredNetwork] = field(default_factory=dict)
    path: list[SparseNetwork] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def final(self) -> ScoredNetwork:
        return self.models.get("dnn3") or self.models["dnn2"]


def _beats_a_guess(data: TrainingData, losses: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the lead over a constant on held-out rows is more than 1.645 standard errors."""
    lead = data.target.row_losses(data.guess(len(rows)), data.labels[rows]) - losses
    return bool(lead.mean() * np.sqrt(len(lead)) > 1.645 * lead.std())


class Tutor:
    def __init__(
        self, data: TrainingData, settings: RunSettings, cache: StageCache | None = None
    ) -> None:
        self.data, self.settings, self.effort = data, settings, settings.tutor.effort
        self.cache: StageCache = cache or (lambda _, make: make())
        self._made: dict[str, dict[str, SparseNetwork]] = {}

    def _networks(
        self, stage: str, make: Callable[[], dict[str, SparseNetwork]]
    ) -> dict[str, SparseNetwork]:
        def product() -> Product:
            with progress.task(stage, 1):
                networks = make()
            return {"names": list(networks)}, nest({k: g.arrays() for k, g in networks.items()})

        if stage not in self._made:
            notes, arrays = self.cache(stage, product)
            saved, device = unnest(arrays), self.data.device
            self._made[stage] = {
                k: SparseNetwork.from_arrays(saved[k], device) for k in notes["names"]
            }
        return self._made[stage]

    def _validated(self, network: SparseNetwork) -> ScoredNetwork:
        return ScoredNetwork(network, len(self.data.train), validation_error(network, self.data))

    def plain(self) -> ScoredNetwork:
        networks = self._networks("dnn1", lambda: {"dnn1": plain_network(self.data, self.effort)})
        return self._validated(networks["dnn1"])

    def _teach(self, probe: np.ndarray) -> Product:
        """The probe is only predicted: nothing is learned or chosen from it."""
        data, settings = self.data, self.settings
        teacher = fit_teacher(data, settings.teacher, self.effort)
        held_out, checked = data.target.restore(teacher.held_out), teacher.checked
        losses = data.target.row_losses(held_out, data.labels[checked])
        notes: dict[str, Any] = {"rows": len(teacher.rows), "about": teacher.about, "rejected": {}}
        notes |= {
            "error": data.target.error(losses),
            "beats_a_guess": _beats_a_guess(data, losses, checked),
        }
        parts = {REAL: {"x": data.x[teacher.rows], "y": teacher.predict(data.x[teacher.rows])}}
        for name in progress.track(samplers.candidates(settings.sampler), "samplers"):
            x = samplers.draw(name, data, settings.sampler)
            if settings.sampler.integrity:
                passed = integrity.plausible(data, x)
                x, notes["rejected"][name] = x[passed], int((~passed).sum())
            parts[name] = {"x": x, "y": teacher.predict(x)}
        if isinstance(data.target, ClassificationTarget):
            for part in parts.values() if not settings.teacher.soft else ():
                part["y"] = np.eye(data.target.outputs)[part["y"].argmax(1)]
        elif settings.scheme.name == "student":
            notes["width"] = widths.add_to_lessons(parts, data, teacher)
        parts["probe"] = {"y": teacher.predict(probe if len(probe) else data.x[:1])[: len(probe)]}
        return notes, {key: array.astype(np.float32) for key, array in nest(parts).items()}

    def run(self, probe: np.ndarray | None = None) -> Outcome:
        data, settings = self.data, self.settings
        least = data.target.outputs + 3
        if (settings.tutor.max_params or least) < least:
            raise SettingError(f"tutor.max_params must be at least {least} for this target.")
        rows = data.x[:0] if probe is None else probe
        teacher, arrays = self.cache("teacher", lambda: self._teach(rows))
        parts = unnest(arrays)
        synthetic = {
            name: SyntheticRows(**parts[name]) for name in samplers.candidates(settings.sampler)
        }
        distillations = {
            name: distil.Distillation(data, own, SyntheticRows(**parts[REAL]), teacher["error"])
            for name, own in synthetic.items()
        }
        found = self._second(synthetic, distillations, teacher["rows"])
        scheme, sampler = min(
            found, key=lambda key: (found[key].error, found[key].network.connections)
        )
        outcome = Outcome(teacher, data.target.restore(parts["probe"]["y"]), synthetic[sampler])
        for letter in "ab":
            if own := [model for key, model in found.items() if key[0] == letter]:
                outcome.models[f"scheme_{letter}"] = min(own, key=lambda model: model.error)
        outcome.models["dnn2"] = found[scheme, sampler]
        outcome.details = {"teacher": teacher["about"], "sampler": sampler, "scheme": scheme}
        outcome.details["drawn"] = len(synthetic[sampler].x) + teacher["rejected"].get(sampler, 0)
        outcome.details["rejected"] = teacher["rejected"].get(sampler, 0)
        if settings.tutor.shrink != "none":
            self._third(outcome, distillations[sampler])
        return outcome

    def _second(
        self,
        synthetic: dict[str, SyntheticRows],
        distillations: dict[str, distil.Distillation],
        taught: int,
    ) -> dict[tuple[str, str], ScoredNetwork]:
        """Every candidate for DNN 2, by scheme and sampler."""
        scheme = self.settings.scheme.name
        if scheme == "student":
            students = self._networks(
                "dnn2",
                lambda: {k: distil.student(c, self.effort) for k, c in distillations.items()},
            )
            return {
                (scheme, name): ScoredNetwork(
                    network, taught, distillations[name].expected_error(network)
                )
                for name, network in students.items()
            }
        plain, letters = self.plain().network, "ab" if scheme == "best" else scheme
        networks = self._networks(
            "dnn2", lambda: paper_schemes(self.data, synthetic, plain, letters, self.effort)
        )
        return {(name[0], name[2:]): self._validated(network) for name, network in networks.items()}

    def _third(self, outcome: Outcome, distillation: distil.Distillation) -> None:
        data, settings, second = self.data, self.settings, outcome.models["dnn2"]
        if settings.tutor.shrink == "gradual":
            made = self._networks(
                "dnn3", lambda: distil.shrink(second.network, distillation, settings.tutor)
            )
            outcome.path = list(made.values())
            best = distil.choose(outcome.path, distillation, settings.tutor)
            outcome.models["dnn3"] = ScoredNetwork(
                best, second.rows, distillation.expected_error(best)
            )
            return
        share = int(settings.growth.keep * data.cost(self.plain().network).params)
        params = max(data.target.outputs + 3, min(share, settings.tutor.max_params or share))
        arguments = second.network, data, outcome.synthetic, params, settings.growth, self.effort
        networks = self._networks("dnn3", lambda: {"dnn3": grow_and_prune(*arguments)})
        outcome.models["dnn3"] = self._validated(networks["dnn3"])

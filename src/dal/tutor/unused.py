"""Which settings shape a saved model, so that `dal fit` can name those that did not."""

from dataclasses import asdict

from dal.models.saved import TargetModel
from dal.progress import notice
from dal.settings import RunSettings
from dal.surrogates.gp.surrogate import GaussianProcess
from dal.surrogates.protocol import Surrogate

_GROUPS = (
    *("surrogate", "model", "train", "active"),
    *("sampler", "teacher", "scheme", "growth", "tutor"),
)
_SMALL_NETWORK = {
    *("sampler", "scheme", "model.link"),
    *(f"tutor.{key}" for key in ("validation", "scaling", "shrink", "price", "pool", "effort")),
}


def keys_used(model: TargetModel, surrogate: Surrogate | None, settings: RunSettings) -> set[str]:
    """Dotted keys, and the names of whole groups."""
    used = {"tutor.max_params"}
    if surrogate is not None:
        used.add("surrogate")
        if not isinstance(surrogate, GaussianProcess):
            used |= {"model", "train"}
    if model.kind == "network" and model.scores["guess_error"]:
        used |= _SMALL_NETWORK
        if surrogate is None:
            used.add("teacher")
        if settings.tutor.shrink == "grow_and_prune":
            used.add("growth")
    return used


def warn_of_unused(settings: RunSettings, used: set[str]) -> None:
    given, defaults = asdict(settings), asdict(RunSettings())
    unused = [
        f"{group}.{key}"
        for group in _GROUPS
        for key, value in given[group].items()
        if value != defaults[group][key] and not {group, f"{group}.{key}"} & used
    ]
    if not unused:
        return
    text = f"These settings have no effect on the saved model: {', '.join(unused)}."
    if "surrogate" in used and "sampler" not in used:
        text += (
            " It is a Gaussian process. For a network, give surrogate=network or tutor.max_params."
        )
    notice(text)

"""Samplers by name. Each draws rows like the real ones, for a teacher to label."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import pandas as pd
import torch

from dal.errors import MissingExtraError, look_up
from dal.seeds import derive
from dal.settings import SamplerSettings
from dal.tutor import densities
from dal.tutor.data import TrainingData
from dal.tutor.neighbours import near_rows

Sampler = Callable[[TrainingData, SamplerSettings, np.random.Generator], np.ndarray]

PAPER_SAMPLERS = ("normal", "mixture", "kde")
MOST_CELLS = 60_000_000  # wide tables get fewer synthetic rows
MOST_ANCHORS = 20_000


def _normal(
    data: TrainingData, settings: SamplerSettings, random: np.random.Generator
) -> np.ndarray:
    density = densities.tuned_normal(data.x[data.train], data.x[data.validation])
    return density.sample(_count(data, settings), random)


def _mixture(
    data: TrainingData, settings: SamplerSettings, random: np.random.Generator
) -> np.ndarray:
    density = densities.tuned_mixture(data.x[data.train], data.x[data.validation], data.seed)
    return density.sample(_count(data, settings), random)


def _kde(data: TrainingData, settings: SamplerSettings, random: np.random.Generator) -> np.ndarray:
    density = densities.tuned_kernels(data.x[data.train], data.x[data.validation])
    return density.sample(_count(data, settings), random)


def _neighbours(
    data: TrainingData, settings: SamplerSettings, random: np.random.Generator
) -> np.ndarray:
    real = random.permutation(np.concatenate([data.x, data.pool]))[:MOST_ANCHORS]
    return near_rows(real, data.layout, _count(data, settings), random)


def _local(
    data: TrainingData, settings: SamplerSettings, random: np.random.Generator
) -> np.ndarray:
    from dal.tutor.local import local_rows

    return local_rows(data, _count(data, settings), random)


def _ctgan(
    data: TrainingData, settings: SamplerSettings, random: np.random.Generator
) -> np.ndarray:
    """Xu, Skoularidou, Cuesta-Infante and Veeramachaneni, 2019, by their own package."""
    check_installed("ctgan")
    from ctgan import CTGAN

    layout, x = data.layout, data.x[data.train]
    numbers = pd.DataFrame(x[:, layout.numbers].astype(float)).add_prefix("n")
    codes = pd.DataFrame(layout.codes(x)).add_prefix("c")
    discrete = [*numbers.columns[numbers.nunique() <= 2], *codes]
    seed = int(random.integers(1 << 31))
    with warnings.catch_warnings(), torch.random.fork_rng(devices=[]), torch.enable_grad():
        warnings.simplefilter("ignore")
        model = CTGAN(epochs=settings.epochs, enable_gpu=data.device.type == "cuda")
        model.set_random_state(seed)
        model.fit(pd.concat([numbers, codes], axis=1), discrete)
        drawn = model.sample(_count(data, settings))
    rows = np.zeros((len(drawn), x.shape[1]), dtype=np.float32)
    rows[:, layout.numbers] = drawn[numbers.columns]
    for name, block in zip(codes, layout.blocks, strict=True):
        rows[:, block] = drawn[[name]].to_numpy() == np.arange(len(block))
    return rows


SAMPLERS: dict[str, Sampler] = {
    "normal": _normal,
    "mixture": _mixture,
    "kde": _kde,
    "neighbours": _neighbours,
    "local": _local,
    "ctgan": _ctgan,
}


def _count(data: TrainingData, settings: SamplerSettings) -> int:
    return min(settings.rows, MOST_CELLS // data.x.shape[1])


def check_installed(name: str) -> None:
    if name == "ctgan" and not find_spec("ctgan"):
        raise MissingExtraError("sampler=ctgan", "ctgan")


def candidates(settings: SamplerSettings) -> tuple[str, ...]:
    names = PAPER_SAMPLERS if settings.name == "best" else (settings.name,)
    for name in names:
        look_up(SAMPLERS, name, "sampler")
        check_installed(name)
    return names


def draw(name: str, data: TrainingData, settings: SamplerSettings) -> np.ndarray:
    """Valid rows: categories are one-hot, and numbers lie within what was seen."""
    random = np.random.default_rng(derive(data.seed, "sampler", name))
    return data.layout.tidy(SAMPLERS[name](data, settings, random))

"""A Gaussian process as the plain arrays that both exports are written from."""

from dataclasses import dataclass

import numpy as np

from dal.models.gaussian_process import GaussianProcessModel
from dal.surrogates.gp.kernel import CONSTANT, extended_warp


@dataclass(frozen=True)
class MemberTables:
    """One member of the mixture, in the terms of `dal.surrogates.gp.kernel`.

    Its latent value z gives the prediction low + unit * (exp(offset + gain * z) - 1), continued
    by a straight line where the exponent passes `straight_from`.
    """

    weight: float
    shape: np.ndarray  # (3,)
    signal: float
    noise: float
    diagonal: float  # the part of the prior variance that is the same for all rows
    warps: np.ndarray  # (numbers,)
    rates: np.ndarray  # (numbers,)
    spectrum: np.ndarray  # (numbers, degrees)
    penalties: np.ndarray  # (channels,)
    effects: np.ndarray  # (channels,)
    warped: np.ndarray  # (labels, numbers): the labelled rows
    alpha: np.ndarray  # (labels,)
    root: np.ndarray  # (labels, labels), lower triangular
    unit: float
    offset: float
    gain: float
    straight_from: float


def member_tables(model: GaussianProcessModel) -> list[MemberTables]:
    mixture = model.mixture
    kernel, label = mixture.kernel, mixture.label_warp
    units = mixture.tensor(mixture.inputs.units(mixture.x))
    return [
        MemberTables(
            weight=float(mixture.weights[m]),
            shape=kernel.shape[m].numpy(),
            signal=float(kernel.signal[m]),
            noise=float(mixture.noise[m]),
            diagonal=float(kernel.signal[m] + kernel.effects[m].sum() + CONSTANT),
            warps=kernel.warps[m].numpy(),
            rates=kernel.rates[m].numpy(),
            spectrum=kernel.amplitudes[m].square().numpy(),
            penalties=kernel.penalties[m].numpy(),
            effects=kernel.effects[m].numpy(),
            warped=extended_warp(units, kernel.warps[m]).numpy(),
            alpha=mixture.alpha[m].numpy(),
            root=mixture.root[m].numpy(),
            unit=float(label.span / label.w[m].expm1()),
            offset=float(label.w[m] * label.centre[m]),
            gain=float(label.w[m] * label.scale[m]),
            straight_from=float(label.straight_from[m]),
        )
        for m in range(len(mixture.weights))
    ]


def channel_codes(model: GaussianProcessModel) -> np.ndarray:
    """The labelled rows' codes, (labels, channels): a level's position or -1, or 1 for a gap."""
    x, channels = model.mixture.x, model.mixture.inputs.channels
    codes = np.empty((len(x), len(channels)), dtype=np.int64)
    for place, (index, kind) in enumerate(channels):
        codes[:, place] = np.isnan(x[:, index]) if kind == "gap" else np.fmax(x[:, index], -1)
    return codes


def outlier_tables(
    model: GaussianProcessModel,
) -> list[tuple[list[float], list[int], float, float]]:
    """For each outlier that widens intervals: its units, its codes, its miss and its reach."""
    readout, mixture = model.readout, model.mixture
    columns = mixture.inputs.units(mixture.x[readout.rows]), channel_codes(model)[readout.rows]
    tables = *columns, np.abs(readout.misses), readout.reaches
    return list(zip(*(own.tolist() for own in tables), strict=True))

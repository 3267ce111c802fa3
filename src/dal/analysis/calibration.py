"""The inputs that fit a measured curve, with their intervals, by Laplace's approximation."""

import numpy as np
import pandas as pd
import torch

from dal.acquisition.calibration import Misfit
from dal.analysis.predictions import with_whole_numbers
from dal.campaign_state import CampaignState
from dal.errors import DataError
from dal.report.curves import Calibration, FittedInput
from dal.surrogates.protocol import FEWEST_LABELS, SIGMAS

STEP = 0.01  # of a range, for the slopes
SURE_SLOPE = 2.0  # a slope within so many of its own deviations may be the model's error
PRIOR = 12.0  # the precision of a uniform share of a range
SYSTEMATIC = 0.5  # the correlation of neighbouring residuals from which they are no noise


def _misfit(state: CampaignState) -> Misfit:
    if not state.misfit:
        raise DataError(f"A fit needs {FEWEST_LABELS} runs whose curves differ. Make more runs.")
    return state.misfit


def nearest_runs(state: CampaignState) -> pd.DataFrame:
    """The runs at the true fidelity, nearest first, with their `misfit`."""
    misfits = state.misfits
    inputs = with_whole_numbers(state.measurements.inputs).loc[misfits.index]
    return inputs.assign(misfit=misfits).sort_values("misfit", kind="stable")


def _noise(residuals: np.ndarray, fitted: int) -> tuple[float, float]:
    """The variance that counts for a smooth curve, and the correlation of neighbours behind it."""
    own = residuals[~np.isnan(residuals)]
    correlation = float(np.clip(own[1:] @ own[:-1] / (own @ own or 1.0), 0, 0.95))
    variance = own @ own / max(1, len(own) - fitted)
    return variance * (1 + correlation) / (1 - correlation), correlation


def _precision(misfit: Misfit, x: np.ndarray, steps: np.ndarray, noise: float) -> np.ndarray:
    """J' C^-1 J in shares of the ranges, less what the model's own doubt about J could give."""
    upper, count = misfit.projection[0], len(steps)
    beliefs = [own.posterior(np.r_[x, x + steps, x - steps]) for own in misfit.model.components]
    variances = np.array([float(own.variance[0]) for own in beliefs])
    weights = np.linalg.inv(noise * np.eye(len(upper)) + (upper * variances) @ upper.T)
    weights = upper.T @ weights @ upper
    difference = np.c_[np.zeros(count), np.eye(count), -np.eye(count)] / (2 * STEP)
    slopes, doubt = np.zeros((len(beliefs), count)), np.zeros((count, count))
    for index, own in enumerate(beliefs):
        rows = torch.arange(len(own.mean), device=own.mean.device)
        slopes[index] = difference @ own.mean.cpu().numpy()
        covariance = difference @ own.covariance(rows, rows).cpu().numpy() @ difference.T
        doubt += weights[index, index] * covariance
    values, directions = np.linalg.eigh(slopes.T @ weights @ slopes)
    is_real = values > SURE_SLOPE**2 * np.einsum("id,ij,jd->d", directions, doubt, directions)
    return (directions * values * is_real) @ directions.T


def calibrate(state: CampaignState) -> Calibration:
    """An input is not determined if its interval follows its range, and not the curve."""
    misfit, round_, runs = _misfit(state), state.round(), nearest_runs(state)
    x, (columns, low, high) = misfit.least_squares(round_), misfit.free(round_)
    present = ~np.isnan(x[0, columns])
    columns, low, high = columns[present], low[present], high[present]
    fitted = misfit.model.basis.curves(misfit.model.scores(x))
    nearest = np.r_[fitted, misfit.model.values[misfit.model.data.is_current]]
    residuals = nearest[misfit.of_curves(nearest).argmin()] - misfit.measured
    noise, correlation = _noise(residuals, len(columns))
    steps = STEP * (high - low)[:, None] * np.eye(x.shape[1])[columns]
    precision = _precision(misfit, x, steps, noise + 1e-18 * misfit.model.spread**2)
    narrow, wide = (
        np.sqrt(np.linalg.inv(precision + prior * np.eye(len(columns))).diagonal())
        for prior in (PRIOR, PRIOR / 100)
    )
    is_open, schema = (wide > 2 * narrow) | (SIGMAS * narrow > 0.25), state.domain.schema
    inputs = {
        own.name: FittedInput(own.text(value))
        for own, value in zip(schema.columns, x[0], strict=True)
        if not np.isnan(value)
    }
    for at, column in enumerate(columns):
        value, reach = x[0, column], SIGMAS * narrow[at] * (high - low)[at]
        ends = np.clip([value - reach, value + reach], low[at], high[at])
        at_an_end = min(value - low[at], high[at] - value) < 1e-3 * (high - low)[at]
        inputs[schema.names[column]] = FittedInput(
            value, (low[at], high[at]) if is_open[at] else tuple(ends), not is_open[at], at_an_end
        )
    return Calibration(
        curve=next(iter(state.problem.curves.measured)),
        inputs=inputs,
        misfit=runs["misfit"].iloc[0] if len(runs) else np.nan,
        place=state.measurements.place(runs.index[0]) if len(runs) else "",
        is_systematic=correlation > SYSTEMATIC,
        measured=misfit.measured,
        fitted=fitted[0],
    )

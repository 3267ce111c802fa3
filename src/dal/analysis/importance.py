"""Which inputs matter: Sobol indices of a surrogate's predictions.

Each input is drawn by itself from the values that it takes in the domain. With A and B two such
samples, and A_i the first with input i from the second, the indices are

    first_i = E[f(B) (f(A_i) - f(A))] / Var f      (Saltelli and others, 2010)
    total_i = E[(f(A) - f(A_i))^2] / (2 Var f)     (Jansen, 1999)
    pair_ij = E[(f(A) - f(A_i) - f(A_j) + f(A_ij))^2] / (4 Var f)     (Liu and Owen, 2006)

For classes, f is the vector of probabilities, and variances are summed over it.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
import torch

from dal.progress import notice
from dal.report.explanation import Shares
from dal.surrogates.protocol import Domain
from dal.words import listed

Predict = Callable[[np.ndarray], np.ndarray]

POINTS = 1024
SCREENING_POINTS = 64  # for each input but the LEADING ones
LEADING = 12
PAIRED = 5
DOMAIN_ROWS = 20_000
TIED = 0.75  # the share of an input's variance that the other inputs account for
MOST_LEVELS = 30  # an input with more is left out of the check for ties


def domain_sample(domain: Domain, count: int) -> np.ndarray:
    """At most `count` of the domain's rows, always the same."""
    if len(domain.x) <= count:
        return domain.x
    return domain.x[np.random.default_rng(0).choice(len(domain.x), count, replace=False)]


def _two_samples(x: np.ndarray) -> list[np.ndarray]:
    """Sobol points through each column's empirical quantiles."""
    engine = torch.quasirandom.SobolEngine(2 * x.shape[1], scramble=True, seed=0)
    places = (engine.draw(POINTS, dtype=torch.float64).numpy() * len(x)).astype(int)
    ordered = np.sort(x, axis=0)
    return [np.take_along_axis(ordered, half, 0) for half in (places[:, ::2], places[:, 1::2])]


def sobol_indices(
    predict: Predict, x: np.ndarray, names: Sequence[str], *, pairs: bool = True
) -> Shares:
    """Of `predict`, over the values in the columns of `x`. A constant has shares of zero."""
    a, b = _two_samples(x)

    def outputs(rows: np.ndarray) -> np.ndarray:
        return predict(rows).reshape(len(rows), -1).astype(float)

    def mixed(columns: list[int], points: int = POINTS) -> np.ndarray:
        rows = a[:points].copy()
        rows[:, columns] = b[:points, columns]
        return outputs(rows)

    at_a, at_b = outputs(a), outputs(b)
    both = np.concatenate([at_a, at_b])
    varies = np.ptp(both, axis=0).max() > 1e-9 * np.abs(both).max()
    variance = both.var(0).sum() if varies else np.inf

    def share(products: np.ndarray) -> float:
        return float(products.sum(1).mean() / variance)

    def total_index(at_mixed: np.ndarray) -> float:
        return share((at_a[: len(at_mixed)] - at_mixed) ** 2) / 2

    def first_index(at_mixed: np.ndarray) -> float:
        points = len(at_mixed)
        return share((at_b[:points] - both.mean(0)) * (at_mixed - at_a[:points]))

    at = [
        mixed([i], POINTS if len(names) <= LEADING else SCREENING_POINTS) for i in range(len(names))
    ]
    if len(names) > LEADING:
        for i in np.argsort([-total_index(own) for own in at])[:LEADING]:
            at[i] = mixed([i])
    total = np.array([total_index(own) for own in at]).clip(0, 1)
    first = np.array([first_index(own) for own in at]).clip(0, total)
    order = np.argsort(-total, kind="stable")
    paired = [i for i in order if len(at[i]) == POINTS][: PAIRED if pairs else 0]
    strengths = {
        (names[i], names[j]): share((at_a - at[i] - at[j] + mixed([i, j])) ** 2) / 4
        for i, j in combinations(paired, 2)
    }
    return Shares(
        first=pd.Series(first, list(names)).iloc[order],
        total=pd.Series(total, list(names)).iloc[order],
        pairs=dict(sorted(strengths.items(), key=lambda pair: -pair[1])),
    )


def shares_of(predict: Predict, domain: Domain, *, pairs: bool = True) -> Shares:
    x = domain_sample(domain, DOMAIN_ROWS)
    return sobol_indices(predict, x, domain.schema.names, pairs=pairs)


def _blocks(domain: Domain) -> dict[str, np.ndarray]:
    """By input, standardised columns: a number, or indicators of all levels but the first."""
    x, blocks = domain_sample(domain, DOMAIN_ROWS // 4), {}
    for column, values in zip(domain.schema.columns, x.T, strict=True):
        levels = np.unique(values[~np.isnan(values)])
        if len(levels) < 2:
            continue
        if column.ordered:
            block = np.where(np.isnan(values), np.nanmean(values), values)[:, None]
        elif len(levels) <= MOST_LEVELS:
            block = (values[:, None] == levels[1:]).astype(float)
        else:
            continue
        blocks[column.name] = (block - block.mean(0)) / block.std(0)
    return blocks


def tied_inputs(domain: Domain) -> list[str]:
    """The inputs that a linear fit to the others predicts well, as in a mixture.

    With P the inverse of the correlations, the residuals of a block have covariance P_block^-1.
    """
    blocks = _blocks(domain)
    if len(blocks) < 2:
        return []
    joined = np.hstack(list(blocks.values()))
    rows, width = joined.shape
    if rows < 2 * width + 5:
        return []
    precision = np.linalg.inv(joined.T @ joined / rows + 1e-6 * np.eye(width))
    tied, start = [], 0
    for name, block in blocks.items():
        own = slice(start, start := start + block.shape[1])
        unexplained = np.linalg.inv(precision[own, own]).diagonal().mean() * rows / (rows - width)
        if unexplained < 1 - TIED:
            tied.append(name)
    return tied


def caution_on_ties(domain: Domain) -> list[str]:
    """One sentence, or none if the inputs vary freely."""
    if not (tied := tied_inputs(domain)):
        return []
    verb = "are tied to each other or" if len(tied) > 1 else "is tied"
    return [
        f"{listed(tied)} {verb} to other inputs, as in a mixture. Shares and effects vary one "
        "input at a time, which no real row does, so credit may go to any input of such a group."
    ]


def importance(
    domain: Domain, predictors: Mapping[str, Predict], targets: Sequence[str]
) -> pd.DataFrame:
    """A row for each input and a column for each target: shares of the predictions' variance.

    These total Sobol indices include what an input does together with others, so they may sum to
    over 1. A target with too few labels gets NaN.
    """
    names = pd.Index(domain.schema.names, name="input")
    table = pd.DataFrame(np.nan, names, list(targets))
    for target in targets:
        if target in predictors:
            shares = shares_of(predictors[target], domain, pairs=False)
            table[target] = shares.total
        else:
            notice(f"{target} has too few labels to tell which inputs matter.")
    for caution in caution_on_ties(domain) if predictors else []:
        notice(caution)
    return table

"""Estimating a regression from rows with gaps, through sums that merge by addition.

Pairwise correlations give a start. Their noise hides near-exact relations between columns, so
rounds of expectation-maximization follow where the table is small enough for that to matter.
"""

from dataclasses import replace

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.missing.regression import Regression, complete

WIDEST_MODEL = 128
_FILLED_A_MODEL, _PARTNERS_A_MODEL = 16, 48
# As if this many more rows had shown no correlation: it steadies small and collinear tables.
_PRIOR_ROWS, _LEAST_RIDGE = 0.1, 1e-7


def pairwise_sums(z: Floats) -> Floats:
    """For each pair of columns, over the rows that have both: n, Σa, Σa² and Σab."""
    gaps = np.isnan(z)
    present = 1.0 - gaps
    np.putmask(z, gaps, 0.0)
    return np.array([present.T @ present, z.T @ present, (z * z).T @ present, z.T @ z])


def from_pairwise(model: Regression, sums: Floats) -> tuple[Regression, Floats]:
    """The model with coefficients, and each column's residual variance."""
    pairs, totals, squares, products = sums
    counts = np.maximum(pairs, 1)
    variances = np.maximum(squares - totals**2 / counts, 0)
    spread = np.sqrt(variances * variances.T)
    with np.errstate(all="ignore"):
        correlation = (products - totals * totals.T / counts) / spread
    correlation = np.where(spread > 1e-9 * counts, correlation.clip(-1, 1), 0) * pairs / (pairs + 1)
    np.fill_diagonal(correlation, 1)
    # Pairs are measured on different rows, and can contradict each other. The most negative
    # eigenvalue shows how large that noise is.
    eigenvalues, vectors = np.linalg.eigh(correlation)
    noise = max(-eigenvalues[0], 0) + (1 - pairs.min() / counts.max()) / np.sqrt(counts.max())
    return _with_covariance(
        model, (vectors * np.maximum(eigenvalues, noise)) @ vectors.T, counts.max()
    )


def expected_sums(z: Floats, model: Regression, residuals: Floats) -> Floats:
    """The expected products of the columns and a column of ones, given each row's values."""
    width = z.shape[1]
    patterns = complete(z, model.coefficients, keep_patterns=True)
    extended = np.column_stack([z, np.ones(len(z))])
    sums: Floats = extended.T @ extended
    for sets, inverses, rows in patterns:
        uncertainty = inverses * residuals[sets][:, None, :] * rows[:, None, None]
        cells = sets[:, :, None] * width + sets[:, None, :]
        added = np.bincount(cells.ravel(), uncertainty.ravel(), minlength=width * width)
        sums[:width, :width] += added.reshape(width, width)
    return sums


def from_expected(model: Regression, sums: Floats) -> tuple[Regression, Floats]:
    rows = sums[-1, -1]
    offsets = sums[-1, :-1] / rows
    covariance = sums[:-1, :-1] / rows - np.outer(offsets, offsets)
    return _with_covariance(replace(model, mean=model.mean + offsets * model.std), covariance, rows)


def _with_covariance(
    model: Regression, covariance: Floats, rows: float
) -> tuple[Regression, Floats]:
    width = len(covariance)
    ridge = max(_PRIOR_ROWS * (1 + width * width / rows) / rows, _LEAST_RIDGE)
    precision = np.linalg.inv((covariance + covariance.T) / 2 + ridge * np.eye(width))
    diagonal = np.diag(precision)
    coefficients = np.eye(width) - precision / diagonal[:, None]
    return replace(model, coefficients=coefficients), 1 / diagonal


def partition(sample: Floats, filled: list[int]) -> list[tuple[list[int], list[int]]]:
    """For a wide table: a few columns to fill at a time, with those that best predict them.

    `sample` has some rows in standard units, with 0 in the gaps.
    """
    centred = sample - sample.mean(axis=0)
    unit = (centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)).astype(np.float32)
    models = []
    for start in range(0, len(filled), _FILLED_A_MODEL):
        targets = filled[start : start + _FILLED_A_MODEL]
        closeness = np.abs(unit[:, targets].T @ unit)
        closeness[:, targets] = -1
        nearest = np.argpartition(-closeness, _PARTNERS_A_MODEL)[:, :_PARTNERS_A_MODEL]
        ranked = np.take_along_axis(
            nearest, np.argsort(-np.take_along_axis(closeness, nearest, 1)), 1
        )
        # Every target's best partner comes before any target's second best.
        partners = list(dict.fromkeys(ranked.T.ravel().tolist()))[:_PARTNERS_A_MODEL]
        models.append((sorted(targets + partners), targets))
    return models

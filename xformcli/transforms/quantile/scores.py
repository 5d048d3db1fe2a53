"""Normal scores of a summary's points, raw or smoothed."""

import math

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.summary.column import Summary

# Both in standard errors of a score: the smoother's width, and the most that it may move one.
_BANDWIDTH, _MOST_CHANGE = 4.0, 0.5
_GRID, _POINTS = 64, 512


def normal_quantiles(ranks: Floats) -> Floats:
    from scipy.special import ndtri

    scores: Floats = ndtri(ranks)
    return scores


def smooth_scores(summary: Summary) -> Floats:
    """Scores with some of the sample's own noise taken out, so that they suit new data better.

    The quantile function is smoothed on an asinh scale, most widely in the tails, where rows are
    few. No score moves by more than its noise could explain, so gaps and ties survive.
    """
    scores, errors = _scores_and_errors(summary)
    if summary.is_constant:
        return scores
    points = summary.thinned(_POINTS)
    at, at_errors = _scores_and_errors(points)

    def tamed(x: Floats) -> Floats:
        return np.arcsinh((x - points.median) / points.spread)

    grid = np.linspace(at[0] - 0.3, at[-1] + 0.3, _GRID)
    widths = _BANDWIDTH * np.interp(grid, at, at_errors)
    line = _local_lines(at, tamed(points.values), points.shares / _density(at), grid, widths)
    wanted = np.interp(tamed(summary.values), np.maximum.accumulate(line), grid)
    room = _MOST_CHANGE * errors
    smoothed = scores + room * np.tanh(np.nan_to_num(wanted - scores) / room)
    # A share of the raw scores keeps distinct values distinct.
    return 0.95 * np.maximum.accumulate(smoothed) + 0.05 * scores


def _density(scores: Floats) -> Floats:
    return np.exp(-scores * scores / 2) / math.sqrt(2 * math.pi)


def _scores_and_errors(summary: Summary) -> tuple[Floats, Floats]:
    """A new value falls below the i-th of n with chance i/(n + 1)."""
    ranks = (summary.ranks * summary.count + 0.5) / (summary.count + 1)
    scores = normal_quantiles(ranks)
    return scores, np.sqrt(ranks * (1 - ranks) / summary.count) / _density(scores)


def _local_lines(x: Floats, y: Floats, weights: Floats, grid: Floats, widths: Floats) -> Floats:
    """At each grid point, the height of a line fitted under a Gaussian kernel."""
    offsets = x - grid[:, None]
    squares = (offsets / widths[:, None]) ** 2
    kernel = np.exp((squares.min(axis=1, keepdims=True) - squares).clip(min=-200) / 2) * weights
    kernel /= kernel.sum(axis=1, keepdims=True)
    centres, levels = (kernel * offsets).sum(axis=1), (kernel * y).sum(axis=1)
    offsets -= centres[:, None]
    kernel *= offsets
    slopes = (kernel * y).sum(axis=1) / ((kernel * offsets).sum(axis=1) + 1e-9)
    heights: Floats = levels - slopes * centres
    return heights

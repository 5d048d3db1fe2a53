"""Recognizing a power law, two heavy tails, and two modes."""

import math
from collections.abc import Callable

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.summary.column import Summary
from xformcli.transforms.quantile.scores import normal_quantiles

_TAIL_RANKS = np.array([0.01, 0.03, 0.25, 0.5, 0.75, 0.97, 0.99])
# For a normal: the mean distance to its 1% and 3% points, over the distance to its quartile.
_NORMAL_REACH = 3.1187
_POINTS = 256
_MODE_RANKS, _TENTH = np.linspace(0.025, 0.975, 39), 4


def tail_weights(quantiles_at: Callable[[Floats], Floats]) -> tuple[float, float]:
    """How far the lighter and the heavier tail reach, where a normal's reach 1."""
    quantiles = quantiles_at(_TAIL_RANKS).tolist()
    distances = [abs(each - quantiles[3]) for each in quantiles]
    if not (distances[2] and distances[4]):
        return 0.0, 0.0
    reaches = sum(distances[:2]) / 2 / distances[2], sum(distances[-2:]) / 2 / distances[4]
    return min(reaches) / _NORMAL_REACH, max(reaches) / _NORMAL_REACH


def has_two_modes(summary: Summary) -> bool:
    """Whether some tenth of the rows is spread far more thinly than a tenth on either side."""
    if summary.shares.max() > 0.1:
        return False  # a tie is no mode
    quantiles = summary.at_ranks(_MODE_RANKS)
    widths = (quantiles[_TENTH:] - quantiles[:-_TENTH]).tolist()
    # Values that heap at round numbers leave valleys too, but narrow ones.
    least, ratio = float(quantiles[-1] - quantiles[0]) / 5, 3 + 15 / math.sqrt(summary.count)
    return any(
        width > ratio * max(min(widths[: at + 1]), min(widths[at:]))
        for at, width in enumerate(widths)
        if width > least
    )


def power_law_exponent(summary: Summary, tolerance: float) -> float | None:
    """α, if the share above x is (1 + (x − min)/s)^−α, as it is for Pareto, Lomax and Zipf data.

    `tolerance` bounds the root mean square error of the normal scores that the law implies.
    """
    if summary.moments.skew < 1 or len(summary.values) < 10:
        return None
    # Any law fits a column that is nearly all one value. Zipf's counts begin at 1.
    if summary.shares[0] > (0.5 if summary.min == 0 else 0.85):
        return None
    points = summary.thinned(_POINTS)
    above = points.values - points.min
    if points.weights[0] > 1:
        above += above[1] / 2  # rounded values stand for the middle of their step
    typical = np.interp(0.75, points.ranks, above)
    scales = typical / np.expm1(np.geomspace(0.05, 8, 64))
    logs = np.log1p(above / scales[:, None])
    inverse_exponents = (logs * points.shares).sum(axis=1)
    implied = -normal_quantiles(np.exp(-logs / inverse_exponents[:, None]).clip(1e-15, 1 - 1e-15))
    # A point is right anywhere within its own span of ranks.
    edges = normal_quantiles(np.append(0, np.cumsum(points.shares)).clip(max=1))
    errors = ((implied - implied.clip(edges[:-1], edges[1:])) ** 2 * points.shares).sum(axis=1)
    best = int(np.argmin(errors))
    # An exponential is the limit as α grows, and a sample of one must not pass.
    is_heavy = inverse_exponents[best] > max(0.12, 3.5 / math.sqrt(summary.count))
    return float(1 / inverse_exponents[best]) if is_heavy and errors[best] < tolerance**2 else None

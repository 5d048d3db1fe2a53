"""What the log and the power transforms share: a shift, and expm1(λ·u)/λ on a log scale u."""

import math
from collections.abc import Callable

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify
from xformcli.transforms.shared.likelihood import HEAVY_TIE, Bounds, Differentiable, most_likely

# Where exp(λ·u) falls below this, too few digits are left to invert.
LOG_FLATTEST = math.log(1e-6)
_LOG_STEEPEST = 300.0
# Lost in any other λ; added to 0, it makes expm1(λ·u)/λ exactly u, with no branch.
_NEARLY_ZERO = 2.0**-500


def power(u: Floats, exponent: float | Floats) -> Floats:
    exponent = exponent + _NEARLY_ZERO
    y: Floats = u * exponent
    np.expm1(y, out=y)
    y /= exponent
    return y


def inverse_power(y: Floats, exponent: float | Floats) -> Floats:
    exponent = exponent + _NEARLY_ZERO
    u: Floats = np.log1p(y * exponent) / exponent
    return u


def floor_of_shift(given: Given) -> float:
    shift = given.get("shift")
    return -shift if isinstance(shift, float) else -math.inf


def outside_domain(transform: str, floor: float, lowest: float) -> tuple[str, str]:
    """What is wrong with a value at or below `floor`, and a shift that would take `lowest`."""
    if not math.isfinite(lowest):
        return "is invalid", ""
    unit = 10.0 ** math.floor(math.log10(abs(lowest) or 10) - 1)
    shift = (math.floor(-lowest / unit + 1e-6) + 1) * unit
    return (
        f"is outside the domain of {transform}, which needs values above {floor + 0:.12g}",
        f"Fitting with {transform}:shift={shift:.12g} would take it.",
    )


def default_shift(summary: Summary) -> float:
    """0 on positive data; else enough to leave room below the minimum."""
    if summary.min > 0:
        return 0.0
    if summary.is_constant:
        return -2 * summary.min or 1.0
    room = summary.distance_quantile(summary.min, 0.25)
    return -summary.min + max(room, -summary.min * 1e-9)


def headroom(summary: Summary) -> float:
    """How far past the fitted range a power must still invert.

    Sparse counts pull λ hardest toward flatness, and their next value may be many times the
    largest so far.
    """
    sparse = summary.shares.max() >= HEAVY_TIE and summary.weights.max() > 1
    return (summary.max - summary.min) * (10 if sparse and summary.count > 30 else 1)


def exponent_bounds(summary: Summary, below: float, above: float) -> Bounds:
    """The λ that keep a power invertible from `below` the pivot to `above` it, in logs.

    Toward zero the error counts against the spread, not the value: λ may be larger by 1, but
    an outlier many sd away needs more digits.
    """
    below, above = max(below, 1e-300), max(above, 1e-300)
    reach = (summary.max - summary.min) / summary.moments.std if summary.moments.std else 0
    flattest_below = LOG_FLATTEST + math.log(min(max(reach / 2, 1), 1e5))
    low = max(LOG_FLATTEST / above, -_LOG_STEEPEST / below)
    return low, min(1 - flattest_below / below, _LOG_STEEPEST / above)


def fit_exponent(
    family: Callable[[float], Differentiable],
    summary: Summary,
    logs: Floats,
    bounds: Bounds,
    notify: Notify,
) -> float:
    width = float(logs[-1] - logs[0])
    if not width > 0:
        return 1.0
    unit = width * math.sqrt(summary.average(((logs - summary.average(logs)) / width) ** 2))
    low, high = bounds[0] * unit, bounds[1] * unit
    best = most_likely(lambda scaled: family(scaled / unit), summary, (low, high))
    if best in (low, high):
        notify("lambda is bounded, so that distinct values stay distinct")
    return best / unit

"""The mean of an inverse under normal errors: E[inverse(y + sd·Z)], by the trapezoid rule.

Predictions within sd/8 of one centre c share the inverse's values at c + sd·z. At y = c + sd·t,
the weights are those at c times exp(z·t − t²/2), so the mean is a short power series in t.
"""

import math
from collections.abc import Callable

import numpy as np

from xformcli.core.arrays import Floats, Ints, run_starts

_Z = np.linspace(-10, 10, 641)
_WEIGHTS = np.exp(-_Z * _Z / 2) / np.exp(-_Z * _Z / 2).sum()
_SERIES = np.array([_WEIGHTS * _Z**n / math.factorial(n) for n in range(10)])
_CENTRES_AT_ONCE = 256

Inverse = Callable[[Floats, Ints], Floats]


def mean_inverse(inverse: Inverse, y: Floats, fits: Ints, sd: float, ranges: Floats) -> Floats:
    """`fits` has the number of each row's fit, and `ranges` each row's least and greatest x."""
    centres = y - np.remainder(y, sd / 4) + sd / 8
    shared = _numbered(centres)
    shared = _numbered(shared + len(y) * fits) if fits.any() else shared
    firsts = np.empty(shared.max(initial=-1) + 1, np.intp)
    firsts[shared] = np.arange(len(y))
    terms = np.empty((len(_SERIES), len(firsts)))
    for start in range(0, len(firsts), _CENTRES_AT_ONCE):
        rows = firsts[start : start + _CENTRES_AT_ONCE]
        x = inverse((centres[rows, None] + sd * _Z).ravel(), fits[rows].repeat(len(_Z)))
        x = _within_reach(x.reshape(len(rows), -1), *ranges[:, rows, None])
        # Not a matrix product, whose last bits change with the number of BLAS threads.
        terms[:, start : start + len(rows)] = np.einsum("nz,cz->nc", _SERIES, x)
    t = ((y - centres) / sd).clip(-1 / 8, 1 / 8)
    means: Floats = terms[-1].take(shared)
    for term in terms[-2::-1]:
        means *= t
        means += term.take(shared)
    means *= np.exp(-t * t / 2)
    return means


def _numbered(values: Floats | Ints) -> Ints:
    """Each one's place among the distinct values. `np.unique` would take an argsort for that."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)].searchsorted(values)


def _within_reach(x: Floats, low: Floats, high: Floats) -> Floats:
    """Where errors go past what the inverse can reach, they count as the last value it can.

    That value may be next to a pole, where no mean exists. So on that side, values stop one
    fitted range past the fitted range.
    """
    if (is_reached := np.isfinite(x)).all():
        return x
    least = np.maximum(x.min(1, keepdims=True, where=is_reached, initial=np.inf), 2 * low - high)
    most = np.minimum(x.max(1, keepdims=True, where=is_reached, initial=-np.inf), 2 * high - low)
    x = np.where(is_reached, x, np.where(np.logical_or.accumulate(is_reached, 1), np.inf, -np.inf))
    return x.clip(
        np.where(is_reached[:, :1], -np.inf, least), np.where(is_reached[:, -1:], np.inf, most)
    )

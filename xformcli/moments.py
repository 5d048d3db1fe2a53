"""Mean, spread and shape, kept in a form that merges and cannot overflow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xformcli.arrays import Floats


class Moments(NamedTuple):
    """`std` has ddof 0, and `kurtosis` is the excess over a normal's."""

    size: float = 0.0
    mean: float = 0.0
    std: float = 0.0
    skew: float = 0.0
    kurtosis: float = 0.0

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, low: float, high: float) -> "Moments":
        """The moments of finite values that span `low` to `high`."""
        size = float(len(values) if weights is None else weights.sum())
        if low == high:
            return cls(size, low)
        unit = _unit(max(abs(low), abs(high)))
        deviations = values / unit
        mean = 0.0
        # The second round removes what rounding left in the first.
        for _ in range(2):
            weighted = deviations if weights is None else deviations * weights
            correction = float(weighted.sum()) / size
            deviations -= correction
            mean += correction
        squares = deviations * deviations
        weighted = squares if weights is None else squares * weights
        deviations *= weighted
        powers = weighted.sum(), deviations.sum(), np.multiply(weighted, squares, out=squares).sum()
        return cls._from_sums(size, mean, unit, *map(float, powers))

    @classmethod
    def merge(cls, parts: Sequence["Moments"]) -> "Moments":
        sizes, means, stds, skews, kurtoses = np.array(parts).T
        size = float(sizes.sum())
        unit = _unit(float(max(np.abs(means).max(), stds.max())))
        means, stds = means / unit, stds / unit
        mean = float(means[0] + (sizes * (means - means[0])).sum() / size)
        gaps, second = means - mean, stds**2
        third, fourth = skews * stds**3, (kurtoses + 3) * stds**4
        powers = (
            second + gaps**2,
            third + 3 * gaps * second + gaps**3,
            fourth + 4 * gaps * third + 6 * gaps**2 * second + gaps**4,
        )
        return cls._from_sums(size, mean, unit, *(float((sizes * each).sum()) for each in powers))

    @classmethod
    def _from_sums(
        cls, size: float, mean: float, unit: float, second: float, third: float, fourth: float
    ) -> "Moments":
        variance = second / size
        if variance == 0:
            return cls(size, mean * unit)
        skew, kurtosis = third / size / variance**1.5, fourth / size / variance**2 - 3
        return cls(size, mean * unit, math.sqrt(variance) * unit, skew, kurtosis)


def _unit(magnitude: float) -> float:
    """A power of two near `magnitude`: dividing by it is exact, and keeps powers in range."""
    return math.ldexp(0.5, math.frexp(magnitude)[1])

"""Mean, spread and shape, kept in a form that merges and cannot overflow.

The functions work on many sets of values at once, with a row for each field of `Moments`.
"""

from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import ONE_RUN, Floats, Ints, run_sizes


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
        ends = np.array([low]), np.array([high])
        return cls(*moments_of_runs(values, weights, ONE_RUN, *ends).ravel().tolist())


def moments_of_runs(
    values: Floats, weights: Floats | None, starts: Ints, lows: Floats, highs: Floats
) -> Floats:
    """Of the runs that begin at `starts`, given each one's least and greatest value."""
    lengths = run_sizes(starts, len(values))
    sizes = lengths.astype(np.float64) if weights is None else np.add.reduceat(weights, starts)

    def for_each_value(by_run: Floats) -> Floats:
        return by_run if len(starts) == 1 else np.repeat(by_run, lengths)

    units, means = _units(np.maximum(-lows, highs)), np.zeros(len(starts))
    deviations = values / for_each_value(units)
    # The second round removes what rounding left in the first.
    for _ in range(2):
        weighted = deviations if weights is None else deviations * weights
        corrections = np.add.reduceat(weighted, starts) / sizes
        deviations -= for_each_value(corrections)
        means += corrections
    squares = deviations * deviations
    weighted = squares if weights is None else squares * weights
    second = np.add.reduceat(weighted, starts)
    third = np.add.reduceat(np.multiply(deviations, weighted, out=deviations), starts)
    fourth = np.add.reduceat(np.multiply(weighted, squares, out=squares), starts)
    moments = _from_sums(sizes, means, units, second, third, fourth)
    if (is_constant := lows == highs).any():  # rounding must not give a constant a spread
        moments[1:, is_constant] = 0
        moments[1, is_constant] = lows[is_constant]
    return moments


def merge_moments(parts: Floats) -> Floats:
    """Along the first axis. Parts may be empty, but not all of them."""
    sizes, means, stds, skews, kurtoses = parts.swapaxes(0, 1)
    size, units = sizes.sum(axis=0), _units(np.maximum(np.abs(means), stds).max(axis=0))
    means, stds = means / units, stds / units
    origin = np.take_along_axis(means, sizes.argmax(axis=0, keepdims=True), 0)[0]
    mean = origin + (sizes * (means - origin)).sum(axis=0) / size
    gaps, second = means - mean, stds**2
    third, fourth = skews * stds**3, (kurtoses + 3) * stds**4
    powers = (
        second + gaps**2,
        third + 3 * gaps * second + gaps**3,
        fourth + 4 * gaps * third + 6 * gaps**2 * second + gaps**4,
    )
    return _from_sums(size, mean, units, *((sizes * each).sum(axis=0) for each in powers))


def _from_sums(
    size: Floats, mean: Floats, unit: Floats, second: Floats, third: Floats, fourth: Floats
) -> Floats:
    variance = second / size
    std, is_constant = np.sqrt(variance), variance == 0
    with np.errstate(all="ignore"):
        skew = np.where(is_constant, 0, third / (size * variance) / std)
        kurtosis = np.where(is_constant, 0, fourth / (size * variance) / variance - 3)
    return np.array([size, mean * unit, std * unit, skew, kurtosis])


def _units(magnitudes: Floats) -> Floats:
    """Powers of two near `magnitudes`: dividing by them is exact, and keeps powers in range."""
    units: Floats = np.ldexp(0.5, np.frexp(magnitudes)[1])
    return units

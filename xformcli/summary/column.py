"""The mergeable summary of a column. Every fit reads one of these, never the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from xformcli.core.arrays import Floats
from xformcli.summary.moments import Moments
from xformcli.summary.points import Points, blur_of

CAPACITY = 32_768


@dataclass(frozen=True, eq=False)
class Summary:
    """Exact moments, and sorted points with the number of rows that each stands for.

    While `blur` is 0 the points are the distinct values. Otherwise a point is the mean of
    neighbours that hold up to that share of the rows; the extremes and heavy ties stay exact.
    """

    values: Floats
    weights: Floats
    moments: Moments
    whole: bool = True
    blur: float = 0.0
    unsampled: int = 0
    """Rows that count toward the moments, but that were not looked at for the points."""

    @classmethod
    def of(cls, finite: Floats) -> "Summary":
        return cls.of_weighted(finite, np.ones(len(finite))) if len(finite) else EMPTY

    @classmethod
    def of_weighted(cls, values: Floats, weights: Floats) -> "Summary":
        order = np.argsort(values)
        return cls._of_points(Points.of(values[order], weights[order]))

    @classmethod
    def _of_points(cls, points: Points) -> "Summary":
        values, weights, _ = points
        moments = Moments.of(values, weights, float(values[0]), float(values[-1]))
        return cls(values, weights, moments, _all_whole(values))

    def __copy__(self) -> "Summary":
        """Without what is cached on it."""
        return Summary(
            self.values, self.weights, self.moments, self.whole, self.blur, self.unsampled
        )

    def thinned(self, capacity: int) -> "Summary":
        """The same summary on about `capacity` points at most."""
        if len(self.values) <= capacity:
            return self
        values, weights, _ = Points(self.values, self.weights).thinned(capacity)
        return replace(self, values=values, weights=weights, blur=max(self.blur, blur_of(capacity)))

    def map(self, ascending: Callable[[Floats], Floats]) -> "Summary":
        """The summary of what an order-keeping function makes of the values it can take."""
        mapped = ascending(self.values)
        valid = np.isfinite(mapped)
        if not valid.any():
            return EMPTY
        points = Points.of(np.maximum.accumulate(mapped[valid]), self.weights[valid])
        return replace(self._of_points(points), blur=self.blur)

    @property
    def count(self) -> int:
        return round(self.moments.size)

    @property
    def min(self) -> float:
        return self.values.item(0)

    @property
    def max(self) -> float:
        return self.values.item(-1)

    @property
    def is_constant(self) -> bool:
        return len(self.values) == 1

    @property
    def is_level(self) -> bool:
        """Constant, or differing only as sums of shares do, by rounding."""
        noise = 0 if self.whole else 8 * math.ulp(1.0) * abs(self.max)
        return self.max - self.min <= noise

    def levelled(self) -> "Summary":
        """With rounding noise taken out, which a fit would scale up."""
        if self.is_constant or not self.is_level:
            return self
        return Summary.of_weighted(np.array([self.median]), np.array([self.moments.size]))

    @cached_property
    def shares(self) -> Floats:
        shares: Floats = self.weights / self.weights.sum()
        return shares

    @cached_property
    def ranks(self) -> Floats:
        """The mid-rank of each point: (below + equal/2)/n."""
        cumulative = self.weights.cumsum()
        ranks: Floats = (cumulative - self.weights / 2) / cumulative[-1]
        return ranks

    @cached_property
    def median(self) -> float:
        return float(self.quantiles(0.5))

    @cached_property
    def spread(self) -> float:
        """The interquartile range; where that is 0, the median distance of the other values."""
        lower, upper = self.quantiles([0.25, 0.75])
        if upper > lower:
            return float(upper - lower)
        return 1.0 if self.is_constant else self.distance_quantile(self.median, 0.5)

    def quantiles(self, shares: ArrayLike) -> Floats:
        """Quantiles that interpolate linearly between rows, as NumPy's do."""
        ends = self.weights.cumsum()
        firsts = ends - self.weights
        # A tie spans all of its rows; a mean of neighbours stands at their middle.
        spans = np.maximum(self.weights - 1, 0)
        insets = (self.weights <= self.blur * self.count) * (spans / 2)
        positions = np.array([firsts + insets, firsts + spans - insets]).ravel("F")
        wanted = np.multiply(shares, ends[-1] - 1)
        return np.asarray(np.interp(wanted, positions, self.values.repeat(2)))

    def at_ranks(self, ranks: Floats | Sequence[float] | float) -> Floats:
        """Rougher than `quantiles`, and quicker: a tie counts only at its mid-rank."""
        return np.asarray(np.interp(ranks, self.ranks, self.values))

    def shares_at_most(self, limits: Floats) -> Floats:
        cumulative = np.zeros(len(self.values) + 1)
        self.shares.cumsum(out=cumulative[1:])
        return cumulative[self.values.searchsorted(limits, "right")]

    def distance_quantile(self, origin: float, share: float) -> float:
        """A quantile of the distance from `origin`, over the values that differ from it."""
        others = self.values != origin
        distances = np.abs(self.values[others] - origin)
        order = np.argsort(distances, kind="stable")
        cumulative = np.cumsum(self.weights[others][order])
        return float(distances[order][np.searchsorted(cumulative, share * cumulative[-1])])

    def average(self, at_points: Floats) -> float:
        # Not a dot product: its last bits change with the number of BLAS threads.
        return float(np.add.reduce(at_points * self.shares))

    def mean_and_std(self, ascending: Floats) -> tuple[float, float]:
        """Of a value at each point. They are scaled, so that no square overflows."""
        unit = math.ldexp(0.5, math.frexp(max(-ascending.item(0), ascending.item(-1)))[1])
        deviations = ascending / unit
        deviations -= (origin := deviations.item(len(deviations) // 2))
        deviations -= (mean := self.average(deviations))
        return (origin + mean) * unit, math.sqrt(self.average(deviations * deviations)) * unit


EMPTY = Summary(np.empty(0), np.empty(0), Moments())


def _all_whole(values: Floats) -> bool:
    return all(bool((part == np.floor(part)).all()) for part in (values[:16], values))

"""The mergeable summary of a column. Every fit reads one of these, never the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from xformcli.core.arrays import Floats
from xformcli.summary.moments import Moments
from xformcli.summary.points import Points, blur_of

CAPACITY = 32_768
SAMPLE_SIZE = 4096
FEW_VALUES = 32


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
    def of(cls, finite: Floats, capacity: int = CAPACITY) -> "Summary":
        if not len(finite):
            return EMPTY
        ordered = np.sort(finite)
        ordered += 0.0  # -0.0 and 0.0 are one value
        values, weights, _ = Points.of(ordered)
        moments = Moments.of(
            values, None if values is ordered else weights, *values[[0, -1]].tolist()
        )
        return cls(values, weights, moments, _all_whole(values)).thinned(capacity)

    @classmethod
    def rough(cls, finite: Floats, capacity: int = CAPACITY) -> "Summary":
        """Exact moments and extremes, with points from a sample: sorting is the main cost."""
        if len(finite) <= 8 * SAMPLE_SIZE:
            return cls.of(finite, capacity)
        low, high = float(finite.min()), float(finite.max())
        picks = (_sample_positions() * len(finite)).astype(np.intp)
        sample = cls.of(np.concatenate([finite[picks], [low, high]]), capacity)
        if len(sample.values) <= FEW_VALUES:
            # Flags and codes are told by their number of values, which a sample can miss.
            counts = np.array([np.count_nonzero(finite == value) for value in sample.values])
            if counts.sum() == len(finite):
                return cls._of_points(Points(sample.values, counts.astype(np.float64)))
        if sample.shares.max() > 0.5:
            return cls.of(finite, capacity)  # too few of the other values are in the sample
        weights = sample.weights * (len(finite) / sample.count)
        moments = Moments.of(finite, None, low, high)
        whole = sample.whole and _all_whole(finite)
        blur = max(sample.blur, 1 / SAMPLE_SIZE)
        return cls(sample.values, weights, moments, whole, blur, len(finite) - SAMPLE_SIZE)

    @classmethod
    def of_weighted(cls, values: Floats, weights: Floats) -> "Summary":
        order = np.argsort(values)
        return cls._of_points(Points.of(values[order], weights[order]))

    @classmethod
    def _of_points(cls, points: Points) -> "Summary":
        values, weights, _ = points
        moments = Moments.of(values, weights, float(values[0]), float(values[-1]))
        return cls(values, weights, moments, _all_whole(values))

    @classmethod
    def merge(cls, parts: Sequence["Summary"], capacity: int = CAPACITY) -> "Summary":
        parts = [part for part in parts if part.count]
        if len(parts) <= 1:
            return parts[0].thinned(capacity) if parts else EMPTY
        values = np.concatenate([part.values for part in parts])
        order = np.argsort(values, kind="stable")
        weights = np.concatenate([part.weights for part in parts])
        points = Points.of(values[order], weights[order])
        if not (blur := max(part.blur for part in parts)):
            return cls._of_points(points).thinned(capacity)
        moments = Moments.merge([part.moments for part in parts])
        whole, unsampled = all(part.whole for part in parts), sum(part.unsampled for part in parts)
        return cls(points.values, points.weights, moments, whole, blur, unsampled).thinned(capacity)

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
        return float(self.values[0])

    @property
    def max(self) -> float:
        return float(self.values[-1])

    @property
    def is_constant(self) -> bool:
        return len(self.values) == 1

    @cached_property
    def shares(self) -> Floats:
        shares: Floats = self.weights / self.weights.sum()
        return shares

    @cached_property
    def ranks(self) -> Floats:
        """The mid-rank of each point: (below + equal/2)/n."""
        cumulative = np.cumsum(self.weights)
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
        ends = np.cumsum(self.weights)
        firsts = ends - self.weights
        # A tie spans all of its rows; a mean of neighbours stands at their middle.
        spans = np.maximum(self.weights - 1, 0)
        insets = np.where(self.weights > self.blur * self.count, 0, spans / 2)
        positions = np.column_stack([firsts + insets, firsts + spans - insets]).ravel()
        wanted = np.multiply(shares, ends[-1] - 1)
        return np.asarray(np.interp(wanted, positions, np.repeat(self.values, 2)))

    def shares_at_most(self, limits: Floats) -> Floats:
        return np.append(0.0, np.cumsum(self.shares))[np.searchsorted(self.values, limits, "right")]

    def distance_quantile(self, origin: float, share: float) -> float:
        """A quantile of the distance from `origin`, over the values that differ from it."""
        others = self.values != origin
        distances = np.abs(self.values[others] - origin)
        order = np.argsort(distances, kind="stable")
        cumulative = np.cumsum(self.weights[others][order])
        return float(distances[order][np.searchsorted(cumulative, share * cumulative[-1])])

    def average(self, at_points: Floats) -> float:
        # Not a dot product: its last bits change with the number of BLAS threads.
        return float((at_points * self.shares).sum())


EMPTY = Summary(np.empty(0), np.empty(0), Moments())
Summarize = Callable[[Floats, int], Summary]


class Pile:
    """Values and summaries that wait to be merged, since many small merges cost far more."""

    def __init__(self, summarize: Summarize) -> None:
        self._summarize = summarize
        self._summaries: list[Summary] = []
        self._values: list[Floats] = []
        self._floats_held = 0

    def add(self, item: Summary | Floats, capacity: int) -> None:
        if isinstance(item, Summary):
            self._summaries.append(item)
            self._floats_held += 2 * len(item.values)
        else:
            self._values.append(item)
            self._floats_held += len(item)
        if self._floats_held > 6 * capacity:
            self.settle(capacity)

    def settle(self, capacity: int) -> Summary:
        if self._values:
            values = np.concatenate(self._values)
            self._summaries.append(self._summarize(values, len(values)))
        summary = Summary.merge(self._summaries, capacity)
        self._summaries, self._values, self._floats_held = [summary], [], 2 * len(summary.values)
        return summary


def _all_whole(values: Floats) -> bool:
    return all(bool((part == np.floor(part)).all()) for part in (values[:16], values))


@lru_cache
def _sample_positions() -> Floats:
    """One position in each stretch of the rows, placed unevenly so that no period aliases."""
    index = np.arange(SAMPLE_SIZE, dtype=np.float64)
    return (index + (index * index * math.sqrt(2)) % 1) / SAMPLE_SIZE

"""Sorted, weighted points, and how they are thinned.

One array may hold many sets of points end to end, such as those of a column's groups.
"""

from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import ONE_RUN, Floats, Ints, run_sizes

_MOST_CUTS, EXACT_ENDS = 4096, 15


class Points(NamedTuple):
    values: Floats
    weights: Floats
    starts: Ints = ONE_RUN
    """Where each run begins. None is empty."""

    @property
    def sizes(self) -> Ints:
        return run_sizes(self.starts, len(self.values))

    @classmethod
    def of(cls, ordered: Floats, weights: Floats | None = None, starts: Ints = ONE_RUN) -> "Points":
        """Equal values become one point. With no weights, each value is a row."""
        is_new = np.empty(len(ordered), dtype=bool)
        np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
        is_new[starts] = True
        if is_new.all():
            return cls(ordered, np.ones(len(ordered)) if weights is None else weights, starts)
        firsts = np.flatnonzero(is_new)
        if weights is None:
            weights = run_sizes(firsts, len(ordered)).astype(np.float64)
        else:
            weights = np.add.reduceat(weights, firsts)
        return cls(ordered.take(firsts), weights, np.searchsorted(firsts, starts))

    def thinned(self, capacity: int) -> "Points":
        """In each run of over `capacity` points, neighbours become their mean."""
        # A running sum is slow, and most full-precision columns have no ties.
        is_rows = self.weights.min() == self.weights.max() == 1
        cumulative = np.arange(1.0, len(self.values) + 1) if is_rows else self.weights.cumsum()
        firsts = _bucket_starts(self, cumulative, is_rows, capacity)
        lasts = firsts + run_sizes(firsts, len(self.values)) - 1
        weights = cumulative.take(lasts)
        weights[1:] = weights[1:] - weights[:-1]
        # Summed as shares of the total, so that nothing overflows.
        terms = self.values * ((1.0 if is_rows else self.weights) * (1 / cumulative[-1]))
        means = np.add.reduceat(terms, firsts) / (weights / cumulative[-1])
        # Clipping makes a lone point an exact copy.
        values = means.clip(self.values.take(firsts), self.values.take(lasts))
        return Points(values, weights, np.searchsorted(firsts, self.starts))


def blur_of(capacity: int) -> float:
    """The largest share of a run's rows that thinning puts in a mean."""
    return 2 / _even_cuts(capacity)


def _even_cuts(capacity: int) -> int:
    return min(capacity // 5, _MOST_CUTS)


def _bucket_starts(points: Points, cumulative: Floats, is_rows: bool, capacity: int) -> Ints:
    """Where to cut each run into buckets: evenly in rank, and more finely in the tails."""
    (values, weights, starts), sizes = points, points.sizes
    is_long, cuts = sizes > capacity, _even_cuts(capacity)
    # Two spare places let marks run past the end.
    is_start = np.append(np.repeat(~is_long, sizes), [False, False])
    first = starts[is_long, None]
    last = first + sizes[is_long, None] - 1
    # The gaps between the outermost values tell a code such as -999 from a long tail.
    is_start[first + np.arange(EXACT_ENDS + 1)] = is_start[last - np.arange(EXACT_ENDS)] = True
    before = cumulative[first] - weights[first]
    total = cumulative[last] - before
    fine_cuts = min(capacity // 4, _MOST_CUTS // 2)
    in_tails = 1 / (1 + total ** (1 - np.arange(fine_cuts) / ((fine_cuts - 1) / 2)))
    for targets in (np.arange(cuts) / (cuts - 1), in_tails):
        ranks = before + targets * total
        hits = np.ceil(ranks).astype(np.intp) - 1 if is_rows else cumulative.searchsorted(ranks)
        hits = hits.clip(first, last)
        is_start[hits] = True
        # A point that spans two targets is a tie, or a row far out: it stays alone.
        is_start[hits[:, 1:][hits[:, 1:] == hits[:, :-1]] + 1] = True
    # Rank jumps at a heavy tie, so the values on either side of it must be real ones.
    heavy = np.full(len(starts), np.inf)
    heavy[is_long] = total[:, 0] * 0.8 / cuts
    ties = np.flatnonzero(weights > heavy.min())
    ties = ties[weights[ties] > heavy[starts.searchsorted(ties, "right") - 1]]
    is_start[ties[:, None] + np.arange(-1, 3)] = True
    # Halving each bucket by value cuts at any wide gap inside it.
    is_start = is_start[:-2]
    firsts = np.flatnonzero(is_start)
    lengths = run_sizes(firsts, len(values))
    middles = values.take(firsts) / 2 + values.take(firsts + lengths - 1) / 2
    is_upper = values > np.repeat(middles, lengths)
    is_start[1:] |= is_upper[1:] > is_upper[:-1]
    return np.flatnonzero(is_start)

"""Many sets of values in one array, so that NumPy works on all of them in one call.

A run is one set: a column's values in one group, or one of many short columns.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Ints, run_sizes, run_starts


class Runs(NamedTuple):
    """No value is NaN, and no run is empty."""

    keys: Ints
    """The number of each run's group or column."""
    values: Floats
    starts: Ints

    @classmethod
    def without_gaps(cls, values: Floats, ends: Ints) -> "Runs":
        """From stretches that end at `ends`, and may hold NaN. Each one's key is its position."""
        if len(values) and np.isnan(values.min()):
            gaps = np.isnan(values)
            ends = ends - np.searchsorted(np.flatnonzero(gaps), ends)
            values = values.compress(~gaps)
        starts = np.append(0, ends[:-1])
        keys = np.flatnonzero(starts < ends)
        return cls(keys, values, starts[keys])

    @property
    def sizes(self) -> Ints:
        return run_sizes(self.starts, len(self.values))

    def renumbered(self, numbers: Ints) -> "Runs":
        return self._replace(keys=numbers[self.keys])

    def slices(self) -> Iterator[tuple[int, slice]]:
        bounds = pairwise([*self.starts.tolist(), len(self.values)])
        return zip(self.keys.tolist(), starmap(slice, bounds), strict=True)


class Grouping:
    """Splits columns into a run for each group, given each row's code for its group."""

    def __init__(self, codes: Ints) -> None:
        sizes = np.bincount(codes)
        self.used = np.flatnonzero(sizes)
        """The code that each run's key stands for."""
        narrow = codes.astype(np.min_scalar_type(len(sizes)))  # NumPy sorts these by radix
        self._order, self._ends = np.argsort(narrow, kind="stable"), np.cumsum(sizes[self.used])

    def split(self, x: Floats) -> Runs:
        return Runs.without_gaps(x.take(self._order), self._ends)


def joined(parts: Sequence[Runs]) -> tuple[Runs, Ints | slice]:
    """One run for each key, and where its values stood among those of all the parts."""
    keys = np.concatenate([part.keys for part in parts])
    values = np.concatenate([part.values for part in parts]) if parts[1:] else parts[0].values
    sizes = np.concatenate([part.sizes for part in parts])
    by_key = np.argsort(keys, kind="stable")
    sources, keys, sizes = (np.cumsum(sizes) - sizes)[by_key], keys[by_key], sizes[by_key]
    targets, firsts = np.cumsum(sizes) - sizes, run_starts(keys)
    order: Ints | slice = slice(None)
    if (sources != targets).any():
        order = np.repeat(sources - targets, sizes) + np.arange(len(values))
    return Runs(keys[firsts], values[order], targets[firsts]), order

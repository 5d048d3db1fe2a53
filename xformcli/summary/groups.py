"""The survey's work for `--by`: splitting a batch by group, and the groups' moments."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Ints, run_sizes
from xformcli.engine.block import Coded
from xformcli.params.model import GroupKey
from xformcli.summary.column import Summary
from xformcli.summary.moments import Moments, merge_moments, moments_of_runs
from xformcli.summary.points import Points

# A table has a column for each group. Its rows are the moments, and then these.
_MOMENTS, _LOW, _SAMPLE, _HIGH = slice(5), 5, slice(6, 20), 20


class Runs(NamedTuple):
    """A column's values, sorted by group, with no gaps and no empty group."""

    groups: Ints
    values: Floats
    starts: Ints

    @property
    def sizes(self) -> Ints:
        return run_sizes(self.starts, len(self.values))

    def renumbered(self, numbers: Ints) -> "Runs":
        return self._replace(groups=numbers[self.groups])

    def slices(self) -> Iterator[tuple[int, slice]]:
        bounds = pairwise([*self.starts.tolist(), len(self.values)])
        return zip(self.groups.tolist(), starmap(slice, bounds), strict=True)


class Grouping:
    """Splits a batch's columns by group."""

    def __init__(self, groups: Coded) -> None:
        sizes = np.bincount(groups.codes)
        used = np.flatnonzero(sizes)
        self.keys: list[GroupKey] = [groups.labels[code] for code in used]
        narrow = groups.codes.astype(np.min_scalar_type(len(sizes)))  # sorts by radix
        self._order, self._ends = np.argsort(narrow, kind="stable"), np.cumsum(sizes[used])

    def split(self, x: Floats) -> Runs:
        x, ends = x.take(self._order), self._ends
        if (gaps := np.isnan(x)).any():
            x, ends = x[~gaps], ends - np.searchsorted(np.flatnonzero(gaps), ends)
        starts = np.append(0, ends[:-1])
        groups = np.flatnonzero(starts < ends)
        return Runs(groups, x, starts[groups])


class GroupMoments:
    """All groups' moments and extremes at once.

    A few values of each group are kept too, which a report draws where the fit needs no points.
    """

    def __init__(self, groups: Ints, table: Floats) -> None:
        self._groups, self._table = groups, table

    @classmethod
    def of(cls, runs: Runs) -> "GroupMoments":
        groups, values, starts = runs
        table, sizes = np.empty((_HIGH + 1, len(groups))), runs.sizes
        table[_LOW] = np.minimum.reduceat(values, starts)
        table[_HIGH] = np.maximum.reduceat(values, starts)
        magnitudes = np.maximum(-table[_LOW], table[_HIGH])
        table[_MOMENTS] = moments_of_runs(
            values, None, starts, sizes.astype(np.float64), magnitudes
        )
        places = np.linspace(0, 1, len(table[_SAMPLE]), endpoint=False)[:, None]
        table[_SAMPLE] = values[starts + (places * sizes).astype(np.intp)]
        return cls(groups, table)

    def renumbered(self, numbers: Ints) -> "GroupMoments":
        return GroupMoments(numbers[self._groups], self._table)

    def merged(self, later: "GroupMoments") -> "GroupMoments":
        _, ours, theirs = np.intersect1d(self._groups, later._groups, True, return_indices=True)
        table, old, new = self._table.copy(), self._table[:, ours], later._table[:, theirs]
        table[_MOMENTS, ours] = merge_moments(np.array([old[_MOMENTS], new[_MOMENTS]]))
        table[_LOW, ours] = np.minimum(old[_LOW], new[_LOW])
        table[_HIGH, ours] = np.maximum(old[_HIGH], new[_HIGH])
        groups = np.append(self._groups, np.delete(later._groups, theirs))
        return GroupMoments(groups, np.hstack([table, np.delete(later._table, theirs, axis=1)]))

    def by_group(self) -> dict[int, Moments]:
        moments = starmap(Moments, self._table[_MOMENTS].T.tolist())
        return dict(zip(self._groups.tolist(), moments, strict=True))

    def summaries(self) -> Iterator[tuple[int, Summary]]:
        kept = np.sort(self._table[_LOW:].T)
        width = kept.shape[1]
        rows_each = np.maximum(self._table[0] - 2, 1)[:, None] / (width - 2) * np.ones_like(kept)
        rows_each[:, [0, -1]] = 1
        values, weights, starts = Points.of(
            kept.ravel(), rows_each.ravel(), np.arange(0, kept.size, width)
        )
        runs = Runs(self._groups, values, starts)
        moments = self.by_group()
        for group, rows in runs.slices():
            yield group, Summary(values[rows], weights[rows], moments[group], blur=1)

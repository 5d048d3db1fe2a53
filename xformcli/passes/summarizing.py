"""Reducing batches to a summary of each column and of each group of it, for any pass."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from xformcli.core import limits
from xformcli.core.arrays import Ints, in_lots
from xformcli.core.errors import DataError
from xformcli.engine import Batch, Fold, batch_rows_for
from xformcli.engine.job import RunAll
from xformcli.missing.mode import merge_tally, tally
from xformcli.params import GroupKey
from xformcli.plan import Key, Survey
from xformcli.summary.column import CAPACITY
from xformcli.summary.pile import Pile
from xformcli.summary.runs import Grouping, Runs
from xformcli.summary.sample import RowSample
from xformcli.table import WHOLE_ROWS, Findings

# Columns share one budget of points, and so do groups.
POINTS = 1 << 21
_LEAST_FOR_A_COLUMN, _LEAST_FOR_A_GROUP = 1024, 256
# The more values wait to be merged, the fewer merges, and the more memory.
_WAITING_FOR_A_POINT, _LEAST_WAITING = 6, 2
# Short columns share a pile, up to about this many values a batch, which a CPU's cache holds.
_VALUES_A_PILE = 1 << 16


class Piles:
    """The state of a summarizing pass."""

    def __init__(self, lots: Sequence[Sequence[int]], columns: int) -> None:
        self._lots, self._columns = lots, max(columns, 1)
        self.capacity = max(min(POINTS // self._columns, CAPACITY), _LEAST_FOR_A_COLUMN)
        self.of_columns = [Pile() for _ in lots]
        self.of_groups: dict[int, Pile] = defaultdict(Pile)
        self.groups: dict[GroupKey, int] = {}
        self.tallies: dict[Key, Counter[Any]] = defaultdict(Counter)
        self.sample = RowSample()

    @property
    def _group_capacity(self) -> int:
        return max(min(POINTS // self._columns // len(self.groups), CAPACITY), _LEAST_FOR_A_GROUP)

    def add_groups(self, keys: Iterable[GroupKey]) -> Ints:
        """Each key's number."""
        numbers = [self.groups.setdefault(key, len(self.groups)) for key in keys]
        most = min(limits.GROUPS, limits.GROUP_FITS // self._columns)
        if len(self.groups) > most:
            raise DataError(
                f"--by makes more than {most:,} groups; the limit is {limits.GROUPS:,} groups, "
                f"and {limits.GROUP_FITS:,} groups times columns",
                "Group by a column with fewer distinct values.",
            )
        return np.array(numbers, np.intp)

    def merge(self, later: "Piles", run_all: RunAll) -> None:
        full = []
        # Past the budget of points, as with thousands of columns, fewer may wait.
        share = min(POINTS // self._columns, self.capacity)
        waiting = max(_WAITING_FOR_A_POINT * share, _LEAST_WAITING * self.capacity)
        for lot, ours, theirs in zip(self._lots, self.of_columns, later.of_columns, strict=True):
            ours.add(theirs, None)
            if ours.is_over(waiting * len(lot)):
                full.append(partial(ours.settle, self.capacity))
        numbers = self.add_groups(later.groups)
        room = _WAITING_FOR_A_POINT // 2 * min(POINTS // self._columns, CAPACITY * len(self.groups))
        for position, theirs in later.of_groups.items():
            (ours := self.of_groups[position]).add(theirs, numbers)
            if ours.is_over(room):
                full.append(partial(ours.settle, self._group_capacity))
        run_all(full)
        for key, counts in later.tallies.items():
            merge_tally(self.tallies[key], counts)
        self.sample = self.sample.merged(later.sample)

    def settle(self, run_all: RunAll, is_final: bool) -> None:
        """A small part's values are left to wait, to be merged with those of many others."""
        piles = [(pile, self.capacity) for pile in self.of_columns]
        piles += ((pile, self._group_capacity) for pile in self.of_groups.values())
        due = (each for each in piles if is_final or each[0].is_over(self.capacity))
        run_all([partial(pile.settle, capacity) for pile, capacity in due])

    def survey(self, findings: Findings) -> Survey:
        keys, summaries = list(self.groups), dict[Key, Any]()
        for lot, pile in zip(self._lots, self.of_columns, strict=True):
            summaries |= {(lot[at], None): summary for at, summary in pile.summaries()}
        for position, pile in self.of_groups.items():
            summaries |= {(position, keys[at]): summary for at, summary in pile.summaries()}
        return Survey(summaries, self.tallies, sorted(keys), findings, self.sample.columns())


class SummaryJob(Fold[Piles]):
    """A subclass reads blocks into batches, with any groups coded under WHOLE_ROWS."""

    def __init__(
        self, numeric: Sequence[int], tallied: Collection[int], moments_suffice: Collection[int]
    ) -> None:
        """Where `moments_suffice`, the points of a column's groups may be only a sample."""
        self.numeric, self._tallied, self._sampled = numeric, tallied, moments_suffice
        self._columns = len({*numeric, *tallied})
        self.batch_rows = batch_rows_for(self._columns)
        self._lots = in_lots(numeric, max(_VALUES_A_PILE // self.batch_rows, 1))

    def start(self) -> Piles:
        return Piles(self._lots, self._columns)

    def reduce(self, batch: Batch) -> Piles:
        piles = self.start()
        if not batch.count:
            return piles
        for at, lot in enumerate(self._lots):
            values = np.concatenate([piece for each in lot for piece in batch.numbers[each]])
            ends = np.arange(1, len(lot) + 1) * batch.count
            pile = piles.of_columns[at] = Pile(Runs.without_gaps(values, ends))
            if batch.count > piles.capacity:
                pile.settle(piles.capacity)
        grouping = None
        if WHOLE_ROWS in batch.coded:
            codes, keys = batch.codes(WHOLE_ROWS)
            grouping = Grouping(codes)
            piles.add_groups(keys[code] for code in grouping.used)
            for position in self.numeric:
                runs = grouping.split(batch.column(position))
                is_sampled = position in self._sampled
                piles.of_groups[position] = Pile.sampled(runs) if is_sampled else Pile(runs)
        for position in self._tallied:
            _tally(batch, position, grouping, piles)
        return piles


def _tally(batch: Batch, position: int, grouping: Grouping | None, piles: Piles) -> None:
    if position in batch.coded:
        codes, labels = batch.codes(position)
        x = np.where(codes < 0, np.nan, codes)
    else:
        x, labels = batch.column(position), None
    piles.tallies[position, None] = tally(x[~np.isnan(x)], labels)
    if grouping:
        runs, keys = grouping.split(x), list(piles.groups)
        for group, rows in runs.slices():
            piles.tallies[position, keys[group]] = tally(runs.values[rows], labels)

"""The survey: one pass that reduces each column, and each group of it, to a summary."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from xformcli.core import limits
from xformcli.core.arrays import Floats, Ints, Mask
from xformcli.core.errors import DataError
from xformcli.engine.batches import Rows, batch_rows_for
from xformcli.engine.block import (
    CODES,
    DROPPED,
    MISSING,
    TOGETHER,
    WHOLE_ROWS,
    Block,
    Coded,
    Reading,
    in_lots,
)
from xformcli.engine.findings import Findings
from xformcli.engine.runner import Fold
from xformcli.missing.mode import merge_tally, tally
from xformcli.params.model import GroupKey
from xformcli.passes.fitting.totals import ends_in_a_total
from xformcli.summary.column import CAPACITY, Pile, Summarize, Summary
from xformcli.summary.group_points import GroupPile
from xformcli.summary.groups import Grouping, GroupMoments

# Columns share one budget of points, and so do groups.
_POINTS = 1 << 21
_LEAST_FOR_A_COLUMN, _LEAST_FOR_A_GROUP = 1024, 256
# The more values wait to be merged, the fewer merges, and the more memory.
_WAITING_FOR_A_POINT = 3
TOTAL = "total"

Key = tuple[int, GroupKey | None]


@dataclass(frozen=True)
class Watch:
    """What the survey is to learn of one column."""

    position: int
    name: str
    is_text: bool = False
    strict: bool = False
    """Text in it stops the run."""
    drops_rows: bool = False
    blanks_invalid: bool = False
    floor: float = -np.inf
    needs_points: bool = True
    needs_tally: bool = False
    may_be_codes: bool = False


class Survey:
    def __init__(self, columns: int, rough: Collection[int]) -> None:
        """The `rough` columns need only moments, and a sample of points."""
        self._columns, self._rough = max(columns, 1), rough
        self.groups: dict[GroupKey, int] = {}
        self.moments: dict[int, GroupMoments] = {}
        self.piles: dict[int, Pile] = {}
        self.group_piles: dict[int, GroupPile] = defaultdict(GroupPile)
        self.tallies: dict[Key, Counter[Any]] = defaultdict(Counter)
        self.arrivals: dict[int, Summary | Floats] = {}
        """What has not yet been put on a pile."""
        self.capacity = max(min(_POINTS // self._columns, CAPACITY), _LEAST_FOR_A_COLUMN)

    @property
    def _group_capacity(self) -> int:
        return max(min(_POINTS // self._columns // len(self.groups), CAPACITY), _LEAST_FOR_A_GROUP)

    def summarizer(self, position: int) -> Summarize:
        return Summary.rough if position in self._rough else Summary.of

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

    def merge(self, later: "Survey") -> None:
        numbers = self.add_groups(later.groups)
        for position, moments in later.moments.items():
            earlier, moments = self.moments.get(position), moments.renumbered(numbers)
            self.moments[position] = earlier.merged(moments) if earlier else moments
        for position, item in later.arrivals.items():
            if position not in self.piles:
                self.piles[position] = Pile(self.summarizer(position))
            self.piles[position].add(item, self.capacity)
        room = _WAITING_FOR_A_POINT * min(_POINTS // self._columns, CAPACITY * len(self.groups))
        for position, pile in later.group_piles.items():
            self.group_piles[position].add(pile, numbers, self._group_capacity, room)
        for key, counts in later.tallies.items():
            merge_tally(self.tallies[key], counts)

    def settle(self) -> None:
        self.arrivals = {at: pile.settle(self.capacity) for at, pile in self.piles.items()}
        self.piles.clear()
        for pile in self.group_piles.values():
            pile.settle(self._group_capacity)

    def summaries(self) -> dict[Key, Summary]:
        found: dict[Key, Summary] = {
            (at, None): item for at, item in self.arrivals.items() if isinstance(item, Summary)
        }
        keys = list(self.groups)
        for position, moments in self.moments.items():
            pile = self.group_piles.get(position)
            each = pile.summaries(moments.by_group()) if pile else moments.summaries()
            found |= {(position, keys[group]): summary for group, summary in each}
        return found


class SurveyJob(Fold[Survey]):
    phase = "Surveying"

    def __init__(
        self,
        watches: Sequence[Watch],
        by: Sequence[int],
        reading: Reading,
        spent: Collection[int] | None = None,
    ) -> None:
        self.watches = {watch.position: watch for watch in watches}
        self.by, self.reading, self.spent = list(by), reading, spent
        self.wanted = {*self.watches, *by}
        self._numeric = [watch.position for watch in watches if not watch.is_text]
        self._rough = {watch.position for watch in watches if not watch.needs_points}
        self._finds_codes = any(watch.may_be_codes for watch in watches)
        numeric = {each.position for each in watches if not (each.is_text or each.may_be_codes)}
        self.typed = reading.typed(
            numeric.intersection(numeric if spent is None else spent) - {*by}
        )
        self.batch_rows = batch_rows_for(len(watches))

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        for watch in map(self.watches.get, positions):
            if (
                watch
                and watch.strict
                and (error := findings.text_error(watch.position, watch.name))
            ):
                raise error

    def read(self, block: Block) -> Rows:
        numbers, coded, keep = self.read_valid(block)
        if self.by:
            coded[WHOLE_ROWS] = block.groups(self.by)
        if block.chunk.is_last and block.rows and (label := ends_in_a_total(block.chunk)):
            block.firsts[min(self.wanted or [0]), TOTAL] = block.rows - 1, label
        return Rows.of(block.rows, numbers, coded, keep)

    def read_valid(self, block: Block) -> tuple[dict[int, Floats], dict[int, Coded], Mask | None]:
        """The watched columns with invalid values blanked, and the rows that are not dropped."""
        coded, invalid, drops = {}, {}, []
        block.read_together(self._numeric, self._finds_codes)
        numbers = {position: block.numbers(position) for position in self._numeric}
        unsound = set(self._with_gaps_or_invalid(block, numbers))
        for position, watch in self.watches.items():
            gaps: Mask | None = None
            if watch.is_text:
                gaps = block.text_gaps(position)
                if watch.needs_tally:
                    codes, labels = block.labels(position)
                    coded[position] = Coded(np.where(gaps, -1, codes), labels)
            else:
                x = numbers[position]
                if position in unsound:
                    gaps = np.isnan(x)
                    if (bad := (x <= watch.floor) | (x == np.inf)).any():
                        invalid[position] = bad
                        gaps = gaps | bad if watch.blanks_invalid else gaps
                if watch.may_be_codes and (why := block.why_codes(position)):
                    block.firsts[position, CODES] = 0, why
            if gaps is not None and block.count(position, MISSING, gaps) and watch.drops_rows:
                drops.append(gaps)
        keep = ~reduce(np.logical_or, drops) if drops else None
        if keep is not None:
            block.count(WHOLE_ROWS, DROPPED, ~keep)
        for position, bad in invalid.items():
            block.find_invalid(position, bad if keep is None else bad & keep, numbers[position])
            numbers[position] = np.where(bad, np.nan, numbers[position])
        return numbers, coded, keep

    def _with_gaps_or_invalid(self, block: Block, numbers: dict[int, Floats]) -> Iterator[int]:
        for some in in_lots(self._numeric if block.rows else [], TOGETHER if block.is_short else 1):
            columns = [numbers[position] for position in some]
            x = np.array(columns) if len(some) > 1 else columns[0][None]
            for at, low, high in zip(some, x.min(axis=1), x.max(axis=1), strict=True):
                if not (self.watches[at].floor < low and high < np.inf):
                    yield at

    def start(self) -> Survey:
        return Survey(len(self.watches), self._rough)

    def reduce(self, rows: Rows) -> Survey:
        survey = self.start()
        if not rows.count:
            return survey
        capacity, grouping = survey.capacity, None
        if self.by:
            grouping = Grouping(rows.codes(WHOLE_ROWS))
            survey.add_groups(grouping.keys)
        keys = list(survey.groups)
        for position, watch in self.watches.items():
            labels = None
            if position in rows.coded:
                codes, labels = rows.codes(position)
                x = np.where(codes < 0, np.nan, codes)
            elif watch.is_text:
                continue
            else:
                x = rows.column(position)
            present = x[~np.isnan(x)] if np.isnan(x.min()) else x
            runs = grouping.split(x) if grouping and len(present) else None
            if watch.needs_tally:
                survey.tallies[position, None] = tally(present, labels)
            if runs and watch.needs_tally:
                for group, some in runs.slices():
                    survey.tallies[position, keys[group]] = tally(runs.values[some], labels)
            if watch.is_text:
                continue
            summarize = survey.summarizer(position)
            whole = summarize(present, capacity) if len(present) > capacity else present.copy()
            survey.arrivals[position] = whole
            if runs:
                survey.moments[position] = GroupMoments.of(runs)
            if runs and watch.needs_points:
                survey.group_piles[position] = GroupPile(runs)
        return survey

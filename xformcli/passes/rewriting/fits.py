"""Running many fits at once: each row's own group's, or those of many columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from xformcli.core.arrays import Floats, Ints, in_lots, run_starts
from xformcli.params import Column, Fit, GroupKey
from xformcli.steps.stacking import form_of, stack
from xformcli.steps.step import Step
from xformcli.table import COLUMNS_AT_ONCE, Block
from xformcli.transforms.quantile.bins import Bins
from xformcli.transforms.quantile.ranks import Quantile

Chain = Sequence[Step]
Direction = Callable[[Chain, Floats], Floats]


class ColumnFits:
    """A column's fits: number 0 is the whole table's, and each group's follows."""

    def __init__(self, column: Column, group_numbers: Mapping[GroupKey, int]) -> None:
        fits = [column.fit, *column.groups.values()]
        self._chains = [fit.steps for fit in fits]
        self.fills = [fit.fill for fit in fits]
        self._ranges = _ranges(fits)
        if not column.groups:
            return
        self._of_group = np.zeros(len(group_numbers) + 1, np.intp)
        self._of_group[[group_numbers[key] for key in column.groups]] = np.arange(1, len(fits))
        # Fits of one shape are stacked into one whose parameters are arrays.
        alike = defaultdict(list)
        for number, chain in enumerate(self._chains):
            alike[form_of(chain)].append(number)
        self._stacks = [
            stack([self._chains[each] for each in numbers], np.array)
            if len(numbers) > 1
            else self._chains[numbers[0]]
            for numbers in alike.values()
        ]
        self._stack_of = np.zeros(len(fits), np.min_scalar_type(len(fits)))
        self._place_in_stack = np.zeros(len(fits), np.intp)
        self._is_stacked = [len(numbers) > 1 for numbers in alike.values()]
        for at, numbers in enumerate(alike.values()):
            self._stack_of[numbers], self._place_in_stack[numbers] = at, np.arange(len(numbers))

    def for_groups(self, groups: Ints | None) -> Ints | None:
        """The fit for each row, given its group's number or -1. None means the whole table's."""
        return None if groups is None or len(self._chains) == 1 else self._of_group[groups]

    def range(self, which: Ints | None) -> tuple[Any, Any]:
        if which is None:
            return self._ranges[0, 0], self._ranges[0, 1]
        return self._ranges[:, 0].take(which), self._ranges[:, 1].take(which)

    @cached_property
    def _landmarks(self) -> list[Floats]:
        """The values at which a rank or a bin can jump, with those that matter most last."""
        if not any(
            isinstance(step.transform, Quantile | Bins) for chain in self._chains for step in chain
        ):
            return []
        firsts = [chain[0].transform for chain in self._chains if chain]
        knots = [
            each.edges if isinstance(each, Bins) else each.x
            for each in firsts
            if isinstance(each, Quantile | Bins)
        ]
        return [np.unique(np.concatenate(each)) for each in (knots, self._ranges) if len(each)]

    def on_landmarks(self, x: Floats, block: Block, position: int) -> Floats:
        """A float32 or float16 that is a rounded tie, edge or extreme becomes that value again."""
        kind = self._landmarks and getattr(block.cells(position), "type", None)
        narrow = {pa.float32(): np.float32, pa.float16(): np.float16}.get(kind or None)
        given = x
        for marks in self._landmarks if narrow else ():
            with np.errstate(over="ignore"):
                rounded = marks.astype(narrow).astype(np.float64)
            nearest = np.searchsorted(rounded, given).clip(max=len(marks) - 1)
            x = np.where((rounded[nearest] == given) & np.isfinite(given), marks[nearest], x)
        return x

    def run(self, direction: Direction, x: Floats, which: Ints | None) -> Floats:
        if which is None or not len(x):
            return direction(self._chains[0], x)
        if len(self._stacks) == 1:
            return direction(self._for_rows(0, which), x)
        stacks = self._stack_of[which]
        order = np.argsort(stacks, kind="stable")
        y = np.empty(len(x))
        for rows in np.split(order, run_starts(stacks[order])[1:]):
            y[rows] = direction(self._for_rows(stacks[rows[0]], which[rows]), x[rows])
        return y

    def _for_rows(self, at: int, which: Ints) -> Chain:
        chain: Chain = self._stacks[at]
        if self._is_stacked[at]:
            places = self._place_in_stack.take(which)
            chain = stack([chain], lambda stacked: stacked[0].take(places))
        return chain


class Bundle(NamedTuple):
    """Columns with fits of one shape, as one fit that has a row of parameters for each."""

    positions: Sequence[int]
    chain: Chain
    lows: Floats
    highs: Floats


def bundled(columns: Mapping[int, Column]) -> Iterator[Bundle]:
    """Columns with groups or knots are left out, as they are quicker on their own."""
    alike = defaultdict(list)
    for position, column in columns.items():
        chain = column.fit.steps
        has_knots = any(isinstance(step.transform, Quantile | Bins) for step in chain)
        if chain and not (column.groups or has_knots):
            alike[form_of(chain)].append(position)
    for every in alike.values():
        for positions in in_lots(every, COLUMNS_AT_ONCE) if len(every) > 1 else ():
            fits = [columns[position].fit for position in positions]
            chain = stack([fit.steps for fit in fits], lambda numbers: np.array(numbers)[:, None])
            yield Bundle(positions, chain, *_ranges(fits).T[:, :, None])


def _ranges(fits: Sequence[Fit]) -> Floats:
    return np.array([fit.range or (-np.inf, np.inf) for fit in fits])

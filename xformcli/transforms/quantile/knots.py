"""Piecewise-linear maps: choosing their knots, and evaluating them quickly."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from xformcli.core.arrays import Floats, Ints
from xformcli.transforms.shared.formula import Formula

_CELLS = 1 << 16
_WORTH_A_TABLE = 8192


def choose_knots(x: Floats, y: Floats, importance: Floats, most: int) -> Ints:
    """The positions of up to `most` points, between which lines stay nearest to all points."""
    if len(x) <= most:
        return np.arange(len(x))
    is_knot = np.zeros(len(x), dtype=bool)
    is_knot[np.linspace(0, len(x) - 1, most // 4).astype(np.intp)] = True
    while (room := most - len(knots := np.flatnonzero(is_knot))) > 0:
        errors = np.abs(np.interp(x, x[knots], y[knots]) - y) * importance
        worst = np.maximum.reduceat(errors, knots)
        # Only the worst stretches are split in a round, so that knots go where they are needed.
        splits = min(room, len(knots) // 6 + 1)
        threshold = max(np.partition(worst, -splits)[-splits], 1e-15)
        peaks = np.flatnonzero(errors >= threshold)
        stretches = np.searchsorted(knots, peaks) - 1
        at_worst = errors[peaks] == worst[stretches]
        if not at_worst.any():
            break
        is_knot[peaks[at_worst][:room]] = True
    return np.flatnonzero(is_knot)


class Locator:
    """Counts the sorted knots at or below each value, as `searchsorted` does.

    A binary search on unsorted values mispredicts most branches. A table of cells, evenly
    spaced in asinh, leaves one comparison for nearly every value.
    """

    def __init__(self, knots: Floats) -> None:
        self._knots = knots

    def __call__(self, x: Floats) -> Ints:
        if isinstance(x, Formula) or len(x) < _WORTH_A_TABLE or self._table is None:
            return np.searchsorted(self._knots, x, "right")
        counts: Ints = self._table.take(self._cells(x), mode="clip")
        counts += x >= self._next_knots.take(counts)
        unsettled = np.flatnonzero(x >= self._next_knots.take(counts))
        counts[unsettled] = np.searchsorted(self._knots, x[unsettled], side="right")
        return counts

    @cached_property
    def _next_knots(self) -> Floats:
        return np.append(self._knots, np.nan)

    @cached_property
    def _frame(self) -> tuple[float, float, float, float]:
        knots = self._knots
        centre = knots[len(knots) // 2]
        unit = (knots[len(knots) * 5 // 8] - knots[len(knots) * 3 // 8]) / 4
        low, high = np.arcsinh((knots[[0, -1]] - centre) / unit)
        return centre, 1 / unit, low, _CELLS / (high - low)

    def _cells(self, x: Floats) -> Ints:
        centre, per_unit, low, per_cell = self._frame
        cells = x - centre
        cells *= per_unit
        np.arcsinh(cells, out=cells)
        cells -= low
        cells *= per_cell
        return cells.astype(np.intp)

    @cached_property
    def _table(self) -> Ints | None:
        """For each cell, a lower bound on the number of knots at or below any value in it."""
        if not np.isfinite(self._frame).all():
            return None
        # Leaving out the cell just below allows for rounding in asinh.
        return np.searchsorted(self._cells(self._knots), np.arange(_CELLS + 3) - 1)


class Polylines:
    """Straight lines between knots, level beyond the ends. `which` picks a set for each row."""

    def __init__(self, xs: Sequence[Floats], ys: Sequence[Floats]) -> None:
        self._locate = Locator(xs[0]) if len(xs) == 1 else None
        # Each set repeats its first knot, which makes a level stretch for the values before it.
        self._x, self._y = (
            np.concatenate([piece for each in knots for piece in (each[:1], each)])
            for knots in (xs, ys)
        )
        sizes = np.array([len(x) for x in xs])
        self._lasts = np.cumsum(sizes + 1) - 1
        self._firsts, self._most_knots = self._lasts - sizes, int(sizes.max())
        with np.errstate(all="ignore"):
            self._slopes = np.append(np.diff(self._y) / np.diff(self._x), 0.0)
        self._slopes[self._firsts] = self._slopes[self._lasts] = 0.0

    def ends(self, which: Any) -> tuple[Any, Any, Any, Any]:
        """The first and last x, then the first and last y."""
        first, last = self._firsts[which], self._lasts[which]
        return self._x[first], self._x[last], self._y[first], self._y[last]

    def __call__(self, x: Floats, which: Any) -> Floats:
        if isinstance(x, Formula):
            return np.interp(x, self._x[1:], self._y[1:])
        stretch = self._locate(x) if self._locate else self._search(x, which)
        y: Floats = x - self._x.take(stretch)
        y *= self._slopes.take(stretch)
        y += self._y.take(stretch)
        return y

    def _search(self, x: Floats, which: Ints) -> Ints:
        """A binary search in every row's own knots at once."""
        stretch, last = self._firsts.take(which), self._lasts.take(which)
        for bit in reversed(range(self._most_knots.bit_length())):
            trial = np.minimum(stretch + (1 << bit), last)
            stretch += (trial - stretch) * (self._x.take(trial) <= x)
        found: Ints = stretch
        return found

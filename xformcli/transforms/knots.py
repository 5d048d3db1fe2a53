"""Piecewise-linear maps: choosing their knots, and evaluating them quickly."""

from functools import cached_property

import numpy as np

from xformcli.arrays import Floats, Ints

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
        if len(x) < _WORTH_A_TABLE or self._table is None:
            return np.searchsorted(self._knots, x, side="right")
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
        """For each cell, a count that no value in it falls short of."""
        if not np.isfinite(self._frame).all():
            return None
        # Leaving out the cell just below allows for rounding in asinh.
        return np.searchsorted(self._cells(self._knots), np.arange(_CELLS + 3) - 1)


class Polyline:
    """Straight lines between knots, level beyond the ends."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self._locate = Locator(x)
        self._x, self._y = np.concatenate([x[:1], x]), np.concatenate([y[:1], y])
        self._slopes = np.concatenate([[0.0], np.diff(y) / np.diff(x), [0.0]])

    def __call__(self, x: Floats) -> Floats:
        stretch = self._locate(x)
        y: Floats = x - self._x.take(stretch)
        y *= self._slopes.take(stretch)
        y += self._y.take(stretch)
        return y

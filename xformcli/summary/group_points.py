"""The points of all of a column's groups, which are merged and thinned at once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Ints, run_starts
from xformcli.summary.column import Summary
from xformcli.summary.groups import Runs
from xformcli.summary.moments import Moments
from xformcli.summary.points import Points, blur_of


class _Weighted(NamedTuple):
    runs: Runs
    weights: Floats


class GroupPile:
    """As a `Pile` for each group would be, without a call for each."""

    def __init__(self, *values: Runs) -> None:
        self._values = list(values)
        self._points: list[_Weighted] = []
        self._blurs: dict[int, float] = {}
        self._waiting = 0

    def add(self, later: "GroupPile", numbers: Ints, capacity: int, room: int) -> None:
        """`numbers` are ours for the later pile's groups. About `room` values may wait."""
        for runs in later._values:
            self._values.append(runs.renumbered(numbers))
            self._waiting += len(runs.values)
        for runs, weights in later._points:
            self._points.append(_Weighted(runs.renumbered(numbers), weights))
            self._waiting += 2 * len(weights)
        for group, blur in later._blurs.items():
            self._blur(int(numbers[group]), blur)
        # Waiting for as many as are settled keeps the time linear.
        if self._waiting > max(room, len(self._points[0].weights) if self._points else 0):
            self.settle(capacity)

    def settle(self, capacity: int) -> None:
        if self._values:
            runs, _ = _by_group(self._values)
            for _, rows in runs.slices():
                runs.values[rows].sort()
            runs.values[:] += 0.0  # -0.0 and 0.0 are one value
            self._points.append(self._thinned(runs, None, capacity))
        if len(self._points) > 1:
            runs, order = _by_group([each.runs for each in self._points])
            weights = np.concatenate([each.weights for each in self._points]).take(order)
            for _, rows in runs.slices():
                by_value = runs.values[rows].argsort(kind="stable")
                for each in (runs.values[rows], weights[rows]):
                    each[:] = each.take(by_value)
            self._points = [self._thinned(runs, weights, capacity)]
        self._values, self._waiting = [], 0

    def _thinned(self, runs: Runs, weights: Floats | None, capacity: int) -> _Weighted:
        points = Points.of(runs.values, weights, runs.starts)
        blurred = runs.groups[points.sizes > capacity].tolist()
        for group in blurred:
            self._blur(group, blur_of(capacity))
        values, weights, starts = points.thinned(capacity) if blurred else points
        return _Weighted(Runs(runs.groups, values, starts), weights)

    def _blur(self, group: int, blur: float) -> None:
        self._blurs[group] = max(blur, self._blurs.get(group, 0))

    def summaries(self, moments: Mapping[int, Moments]) -> Iterator[tuple[int, Summary]]:
        """Of a pile that has settled."""
        ((runs, weights),) = self._points
        for group, rows in runs.slices():
            blur = self._blurs.get(group, 0.0)
            yield group, Summary(runs.values[rows], weights[rows], moments[group], blur=blur)


def _by_group(parts: Sequence[Runs]) -> tuple[Runs, Ints]:
    """One run for each group, and where each of its values stood among those of all the parts."""
    groups = np.concatenate([part.groups for part in parts])
    sizes = np.concatenate([part.sizes for part in parts])
    in_order = np.argsort(groups, kind="stable")
    sources, groups, sizes = (np.cumsum(sizes) - sizes)[in_order], groups[in_order], sizes[in_order]
    targets, firsts = np.cumsum(sizes) - sizes, run_starts(groups)
    order = np.repeat(sources - targets, sizes)
    order += np.arange(len(order))
    values = np.concatenate([part.values for part in parts]).take(order)
    return Runs(groups[firsts], values, targets[firsts]), order

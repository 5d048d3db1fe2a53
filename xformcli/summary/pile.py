"""The accumulator that turns batches of values into summaries, for many runs at once.

Values wait in the pile, since a few large merges cost far less than many small ones. Settling
sorts what waits, merges it with what settled before, and thins the result.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Ints, Mask
from xformcli.summary.column import Summary
from xformcli.summary.moments import Moments, merge_moments, moments_of_runs
from xformcli.summary.points import Points, blur_of
from xformcli.summary.runs import Runs, joined

_SAMPLE, _LEAST_SAMPLE_A_RUN = 1 << 15, 16


class _Settled(NamedTuple):
    """The fields of a `Summary`, for each run."""

    runs: Runs
    weights: Floats
    moments: Floats
    whole: Mask
    blurs: Floats
    unsampled: Ints


class Pile:
    def __init__(self, runs: Runs | None = None) -> None:
        """The pile takes `runs` over, and will sort its values in place."""
        self._waiting = [runs] if runs and len(runs.values) else []
        self._settled: list[_Settled] = []
        self.unmerged = len(runs.values) if runs else 0
        """How many floats have been added since it last settled."""

    @classmethod
    def sampled(cls, runs: Runs) -> "Pile":
        """Exact moments and extremes, with points from rows all along each run.

        Sorting every group would double the time of a fit that needs only their moments.
        """
        keys, values, starts = runs
        if len(values) <= _SAMPLE:
            return cls(runs)
        sizes, taken = runs.sizes, max(_SAMPLE // len(keys), _LEAST_SAMPLE_A_RUN)
        lows, highs = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        # Even steps could keep time with a cycle in the data, such as the hours of a day.
        shares = (np.arange(taken) + np.random.default_rng(0).random(taken)) / taken
        sample = values[starts[:, None] + (shares * sizes[:, None]).astype(np.intp)]
        kept = np.column_stack([lows, np.sort(sample), highs])
        weights = np.ones_like(kept)
        weights[:, 1:-1] = np.maximum(sizes - 2, 1e-9)[:, None] / taken
        points = Points.of(kept.ravel(), weights.ravel(), np.arange(0, kept.size, taken + 2))
        moments = moments_of_runs(values, None, starts, lows, highs)
        pile = cls()
        pile._settled.append(
            _of_points(keys, points)._replace(
                moments=moments,
                blurs=np.full(len(keys), 1 / taken),
                unsampled=np.maximum(sizes - taken, 0),
            )
        )
        return pile

    def add(self, later: "Pile", numbers: Ints | None) -> None:
        """`numbers` are our keys for the later pile's."""

        def ours(runs: Runs) -> Runs:
            return runs if numbers is None else runs.renumbered(numbers)

        self._waiting += map(ours, later._waiting)
        self._settled += (each._replace(runs=ours(each.runs)) for each in later._settled)
        self.unmerged += sum(len(runs.values) for runs in later._waiting)
        self.unmerged += sum(2 * len(each.weights) for each in later._settled)

    def is_over(self, room: int) -> bool:
        """Whether it is time to settle. Waiting for as many as have settled keeps time linear."""
        return self.unmerged > max(room, len(self._settled[0].weights) if self._settled else 0)

    def settle(self, capacity: int) -> None:
        """Leave about `capacity` points a run."""
        if self._waiting:
            runs, _ = joined(self._waiting)
            for _, rows in runs.slices():
                runs.values[rows].sort()
            runs.values[:] += 0.0  # -0.0 and 0.0 are one value
            points = Points.of(runs.values, None, runs.starts)
            is_tied = points.values is not runs.values
            self._settled.append(_thinned(_of_points(runs.keys, points, is_tied), capacity))
        if len(self._settled) > 1:
            self._settled = [_thinned(_merged(self._settled), capacity)]
        self._waiting, self.unmerged = [], 0

    def summaries(self) -> Iterator[tuple[int, Summary]]:
        """Each key's, once the pile has settled."""
        for runs, weights, moments, *others in self._settled:
            figures = zip(moments.T.tolist(), *(each.tolist() for each in others), strict=True)
            for (key, rows), (own, *rest) in zip(runs.slices(), figures, strict=True):
                yield key, Summary(runs.values[rows], weights[rows], Moments(*own), *rest)


def _of_points(keys: Ints, points: Points, is_weighted: bool = True) -> _Settled:
    values, weights, starts = points
    lows, highs = values[starts], values[starts + points.sizes - 1]
    moments = moments_of_runs(values, weights if is_weighted else None, starts, lows, highs)
    if (whole := (lows == np.floor(lows)) & (highs == np.floor(highs))).any():
        whole = np.logical_and.reduceat(values == np.floor(values), starts)
    return _Settled(
        Runs(keys, values, starts),
        weights,
        moments,
        whole,
        np.zeros(len(keys)),
        np.zeros(len(keys), np.intp),
    )


def _merged(parts: Sequence[_Settled]) -> _Settled:
    runs, order = joined([part.runs for part in parts])
    weights = np.concatenate([part.weights for part in parts])[order]
    for _, rows in runs.slices():
        by_value = runs.values[rows].argsort(kind="stable")
        for each in (runs.values[rows], weights[rows]):
            each[:] = each.take(by_value)
    count, points = len(runs.keys), Points.of(runs.values, weights, runs.starts)
    moments, whole = np.zeros((len(Moments._fields), count)), np.ones(count, bool)
    blurs, unsampled = np.zeros(count), np.zeros(count, np.intp)
    for part in parts:
        at = np.searchsorted(runs.keys, part.runs.keys)
        moments[:, at] = merge_moments(np.array([moments[:, at], part.moments]))
        whole[at] &= part.whole
        blurs[at] = np.maximum(blurs[at], part.blurs)
        unsampled[at] += part.unsampled
    if not blurs.all():  # moments from exact points do not depend on how the rows were split
        moments = np.where(blurs > 0, moments, _of_points(runs.keys, points).moments)
    runs = Runs(runs.keys, points.values, points.starts)
    return _Settled(runs, points.weights, moments, whole, blurs, unsampled)


def _thinned(settled: _Settled, capacity: int) -> _Settled:
    runs = settled.runs
    if not (is_long := runs.sizes > capacity).any():
        return settled
    values, weights, starts = Points(runs.values, settled.weights, runs.starts).thinned(capacity)
    blurs = np.where(is_long, np.maximum(settled.blurs, blur_of(capacity)), settled.blurs)
    return settled._replace(runs=Runs(runs.keys, values, starts), weights=weights, blurs=blurs)

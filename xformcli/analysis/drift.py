"""Whether new data still looks like the fitted data. docs/checking.md gives the reasons."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.params import GroupKey, Profile
from xformcli.params.profile import tops
from xformcli.summary.column import Summary

FALSE_ALARMS = 0.02
"""The chance, shared among the columns, that a test mistakes noise for drift."""
# Makes a small shift of a normal column measure the same by mean rank as by largest gap.
_RANK_WEIGHT = math.sqrt(2)
_RARE_RATIO, _RARE_ROWS = 4, 5
# Reach is the distance from the median, where the end of the fitted range is at 1.
# Values at the far reach tell if they are this share of the rows; at the lone reach, one does.
_FAR_REACH, _FAR_SHARE, _LONE_REACH = 2, 0.004, 50
# A value this many times the range's end is wrong under any tail. A heavy tail gets leeway, by
# how far the new rows outnumber the old, which count as at least so many.
_ABSURD, _LEEWAY_ROWS = 2500, 1000
_FAR_RISK = 1 / 8  # of a column's risk, as each end is tried at many points

Span = tuple[float, float]


class Figure(Enum):
    MISSING = auto()
    MEDIAN = auto()
    QUARTILE_RANGE = auto()
    SHARE_ABOVE = auto()
    SHARE_BELOW = auto()
    SHARE_AT_MOST = auto()
    SHARE_OUTSIDE = auto()
    EXTREME = auto()


Aspect = Enum("Aspect", "LEVEL SPREAD TAILS GAPS")


class Change(NamedTuple):
    aspect: Aspect
    figure: Figure
    before: float
    now: float
    at: tuple[float, ...] = ()
    """The cut or the range that a share is measured at; or how many values are far out."""
    group: GroupKey | None = None


class Sample(NamedTuple):
    rows: int
    missing: int
    summary: Summary

    @property
    def size(self) -> int:
        return self.summary.count - self.summary.unsampled


class Gap(NamedTuple):
    """A measured difference, and how much of one sampling alone could make."""

    size: float
    noise: float

    def limit(self, allowed: float) -> float:
        """Drift and noise are independent, so they add as errors do."""
        return math.hypot(allowed, self.noise)

    def exceeds(self, allowed: float) -> bool:
        return self.size > self.limit(allowed)


class Test(NamedTuple):
    """The share of rows that may move, and the chance of a false alarm."""

    allowed: float
    risk: float

    def missing(self, old: Profile, new: Sample) -> list[Change]:
        from scipy.special import betaln

        (rows, missing, _), present = new, old.rows - old.missing
        if not (missing and present):
            return []
        log_chance = betaln(old.missing + 1 + rows, present) - betaln(old.missing + 1, present)
        is_emptied = missing == rows > 1 and log_chance < math.log(self.risk)
        if is_emptied or self._rise(old.missing, old.rows, missing, rows).exceeds(self.allowed):
            return [Change(Aspect.GAPS, Figure.MISSING, old.missing / old.rows, missing / rows)]
        return []

    def is_mostly_pooled(self, old: Profile, pooled: int, rows: int) -> bool:
        """Whether far more rows lack a group's own fit than did, as when the keys are respelled."""
        if not (old.groups and pooled and self.allowed < 1):
            return False
        ungrouped = old.rows - int(old.groups.counts[:, 0].sum())
        return self._rise(ungrouped, old.rows, pooled, rows).exceeds(max(self.allowed, 0.5))

    def distribution(
        self, old: Profile, span: Span | None, new: Sample
    ) -> tuple[Gap | None, list[Change]]:
        """The largest gap between two distributions, or another measure that is too large."""
        if not (old.sample and new.size and (span or len(old.values))):
            return None, []
        measures, rare = self._at_cuts(old, new) if len(old.values) else ([], [])
        if span:  # a few values are enough to show that most lie outside it
            share = _share_outside(new.summary, span)
            gap = self._rise(1, old.sample, round(share * new.size), new.size)
            measures.append((gap, Change(Aspect.LEVEL, Figure.SHARE_OUTSIDE, 0, share, span)))
        failed = ((gap, [change]) for gap, change in measures if gap.exceeds(self.allowed))
        return next(failed, (measures[0][0], rare))

    def far_values(
        self, shape: Profile | None, span: Span | None, size: int, new: Sample
    ) -> list[Change]:
        """Values too many and too far outside the `span` of `size` others, for any likely tail."""
        if not (span and size and self.allowed < 1):
            return []
        summary, changes, width = new.summary, [], span[1] - span[0] or abs(span[1])
        for side, end in zip((-1, 1), span, strict=True):
            if not len(beyond := np.flatnonzero(side * summary.values > side * end)[::-side]):
                continue
            values, weights = summary.values[beyond], summary.weights[beyond]
            unit, heaviness = _tail(shape, side, end) if shape else (width, 1)
            with np.errstate(all="ignore"):
                reach = 1 + np.abs(values - end) / (unit or width or np.inf)
            # Under a Pareto tail, the number of new values past a point is geometric.
            odds = summary.count / size * reach ** (-1 / heaviness)
            seen = np.cumsum(weights) * new.size / summary.count
            chances = (odds / (1 + odds)) ** seen
            # A handful of fitted values may also have had a narrow range by luck.
            chances += reach.clip(_FAR_REACH) ** ((1 - (shape.sample if shape else size)) / 2)
            # A repeated negative value, where there were none, is a code however near it is.
            is_code = (values < 0) & (span[0] >= 0) & (weights > 1)
            is_far = (reach >= _FAR_REACH) | is_code | (not width)
            is_telling = (is_far & (seen >= _FAR_SHARE * new.size)) | (reach >= _LONE_REACH)
            leeway = max(summary.count / max(size, _LEEWAY_ROWS), 1) if heaviness > 1 else 1
            is_absurd = reach[0] >= _LONE_REACH and abs(values[0]) / _ABSURD / leeway > abs(end)
            if (shape and is_absurd) or (chances[is_telling] < self.risk * _FAR_RISK).any():
                far = weights[is_far].sum()
                changes.append(Change(Aspect.TAILS, Figure.EXTREME, end, values[0], (far,)))
        return changes

    def _rise(self, old: int, old_size: int, new: int, new_size: int) -> Gap:
        """The rise in a share, from counts."""
        from scipy.special import betaincinv

        before, now = old / old_size, new / new_size
        # Exact binomial bounds: the most that the old share could be, and the least the new.
        most = betaincinv(old + 1, old_size - old, 1 - self.risk) if before < 1 else 1.0
        least = betaincinv(new, new_size - new + 1, self.risk) if new else 0.0
        return Gap(now - before, math.hypot(now - least, most - before))

    def _at_cuts(self, old: Profile, new: Sample) -> tuple[list[tuple[Gap, Change]], list[Change]]:
        """Each measure, with the share that moved most; and any change in a rare event's rate."""
        cuts, before, tie = old.values, old.shares, None
        if old.tie:
            tie = min(int(np.searchsorted(cuts, old.tie.value)), len(cuts) - 1)
            if tie + 1 < len(cuts):  # the next cut is at the next value, so none lay halfway
                cuts = np.insert(cuts, tie + 1, cuts[tie] / 2 + cuts[tie + 1] / 2)
                before = np.insert(before, tie + 1, before[tie])
        now = new.summary.shares_at_most(tops(cuts))
        if tie is not None:  # one more cut, just below it, gives the tie a bin of its own
            before = np.insert(before, tie, before[tie - 1] if tie else 0)
            now = np.insert(now, tie, _shares_below(new.summary, cuts)[tie])
            cuts = np.insert(cuts, tie, cuts[tie])

        def shown(aspect: Aspect, at: int) -> Change:
            if at == tie or before[at] < 0.5:
                figure = Figure.SHARE_BELOW if at == tie else Figure.SHARE_AT_MOST
                return Change(aspect, figure, before[at], now[at], (cuts[at],))
            return Change(aspect, Figure.SHARE_ABOVE, 1 - before[at], 1 - now[at], (cuts[at],))

        moved = now - before
        is_two_way = min(moved.max(), -moved.min()) > np.abs(moved).max() / 3
        change = shown(Aspect.SPREAD if is_two_way else Aspect.LEVEL, int(np.abs(moved).argmax()))
        bins = np.diff([before, now], prepend=0, append=1) * [[old.sample], [new.size]]
        gaps, rare = self._gaps(bins), []
        if tie is not None:
            # A change of units moves few rows of a mostly-zero column, but most of the others.
            gaps += self._gaps(np.delete(bins, tie + 1, axis=1))
            rare = [shown(Aspect.TAILS, at) for at in self._rare_cuts(bins)[:1]]
        return [(gap, change) for gap in gaps], rare

    def _gaps(self, bins: Floats) -> list[Gap]:
        """Kolmogorov and Smirnov's, and Mann and Whitney's, from old and new counts in bins."""
        from scipy.special import ndtri

        if (sizes := bins.sum(axis=1, keepdims=True)).min() < 0.5:
            return []
        (old, new), unit = bins / sizes, math.sqrt((1 / sizes).sum())
        largest = float(np.abs(np.cumsum(new - old)).max())
        mean_rank = float(((np.cumsum(old) - old / 2) * new).sum())
        rank_noise = -unit * float(ndtri(self.risk / 2)) / math.sqrt(12)
        return [
            Gap(largest, unit * math.sqrt(math.log(2 / self.risk) / 2)),
            Gap(abs(mean_rank - 0.5) * _RANK_WEIGHT, rank_noise * _RANK_WEIGHT),
        ]

    def _rare_cuts(self, bins: Floats) -> list[int]:
        """The cuts past which the share is several times what it was, or the other way round."""
        from scipy.special import betainc

        sizes, below = bins.sum(axis=1, keepdims=True), np.cumsum(bins, axis=1)[:, :-1]
        counts = np.hstack([below, sizes - below]).clip(min=1e-9)
        shares = counts / sizes
        # For each of the two samples, the chance that it would get so many of all the events.
        is_rare = betainc(counts, counts[::-1] + 1, sizes / sizes.sum()) < self.risk / 8
        is_rare &= shares >= _RARE_RATIO * shares[::-1]
        is_rare &= shares - shares[::-1] >= max(2 * self.allowed**2, _RARE_ROWS / sizes[1, 0])
        return [int(at) % below.shape[1] for at in np.flatnonzero(is_rare.any(axis=0))]


def quartile_changes(old: Profile, new: Summary) -> list[Change]:
    """What a drift did to the median and the interquartile range, where it shows in them."""
    lower, median, upper = old.quantiles(0.25, 0.5, 0.75)
    spreads, changes = (upper - lower, float(np.ptp(new.quantiles([0.25, 0.75])))), []
    if abs(new.median - median) > 0.15 * max(spreads):
        changes.append(Change(Aspect.LEVEL, Figure.MEDIAN, median, new.median))
    if min(spreads) < 0.75 * max(spreads):
        changes.append(Change(Aspect.SPREAD, Figure.QUARTILE_RANGE, *spreads))
    return changes


def surprise(old: Profile, span: Span | None, new: Sample) -> float:
    """The most that any share has moved, in standard errors, roughly."""
    moved = [new.missing / new.rows - old.missing / old.rows]
    if old.sample and new.size:
        low, high = span or (-math.inf, math.inf)
        shares = new.summary.shares_at_most(
            np.append(old.values, [np.nextafter(low, -np.inf), high])
        )
        moved.append(np.abs(shares - np.append(old.shares, [0, 1])).max())
    return max(moved) / math.sqrt(1 / old.rows + 1 / new.rows)


def _tail(old: Profile, side: int, end: float) -> tuple[float, float]:
    """Its length from the median, and its weight: 1 for Cauchy's, and never taken as less."""
    lower, median, upper = old.quantiles(0.25, 0.5, 0.75)
    above = 1 - np.interp(median, old.values, old.shares)
    near, far = old.quantiles(*((1 - above / 2, 1 - above / 20) if side > 0 else (0.25, 0.025)))
    ratio = (far - median) / (near - median) if near != median else 1
    return max(side * (end - median), upper - lower), math.log10(max(ratio, 10))


def _shares_below(summary: Summary, cuts: Floats) -> Floats:
    return summary.shares_at_most(np.nextafter(-tops(-cuts[::-1])[::-1], -np.inf))


def _share_outside(summary: Summary, span: Span) -> float:
    ends = np.unique(span)
    inside = summary.shares_at_most(tops(ends))[-1] - _shares_below(summary, ends)[0]
    return max(1 - float(inside), 0)

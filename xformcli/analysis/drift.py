"""Whether new data still looks like the fitted data. docs/checking.md gives the reasons."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.params import GroupKey, Profile
from xformcli.summary.column import Summary

FALSE_ALARMS = 0.02
"""The chance, shared among the columns, that a test mistakes noise for drift."""
# Makes a small shift of a normal column measure the same by mean rank as by largest gap.
_RANK_WEIGHT = math.sqrt(2)
_RARE_RATIO, _RARE_ROWS = 4, 5
_FAR, _ABSURD = 2, 2500

Span = tuple[float, float]


class Figure(Enum):
    MISSING = auto()
    MEDIAN = auto()
    QUARTILE_RANGE = auto()
    SHARE_ABOVE = auto()
    SHARE_BELOW = auto()
    SHARE_OUTSIDE = auto()
    EXTREME = auto()


class Aspect(Enum):
    LEVEL = "level"
    SPREAD = "spread"
    TAILS = "tails"
    GAPS = "gaps"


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


def as_summary(profile: Profile, span: Span | None) -> Summary:
    """Evenly ranked values that have the profile's distribution, out to the ends of `span`."""
    low, high = span or profile.values[[0, -1]]
    values = np.concatenate([[low], profile.values, [high]]).clip(low, high)
    shares, ranks = np.concatenate([[0], profile.shares, [1]]), np.linspace(0, 1, 1001)
    places = np.searchsorted(shares, ranks)
    # A bin far fuller than cutting makes them is a tie, at its top.
    is_tied = np.diff(shares, prepend=0)[places] > max(0.05, 19.5 / profile.sample)
    return Summary.of(np.where(is_tied, values[places], np.interp(ranks, shares, values)))


def tops(cuts: Floats) -> Floats:
    """A little above each cut: rounding, as through float32, must not move a tie across one."""
    gaps = np.diff(cuts / 100, prepend=-np.inf, append=np.inf)
    with np.errstate(over="ignore"):
        return cuts + np.minimum(np.abs(cuts) * 1e-6, np.minimum(gaps[:-1], gaps[1:]))


def _shares_below(summary: Summary, cuts: Floats) -> Floats:
    return summary.shares_at_most(np.nextafter(-tops(-cuts[::-1])[::-1], -np.inf))


def share_outside(summary: Summary, span: Span) -> float:
    if not summary.count or span[0] <= summary.min <= summary.max <= span[1]:
        return 0.0
    ends = np.unique(span)
    inside = summary.shares_at_most(tops(ends))[-1] - _shares_below(summary, ends)[0]
    return max(1 - float(inside), 0)


def _rise(old: float, old_size: float, new: float, new_size: float, risk: float) -> Gap:
    """The rise in a share, from counts."""
    from scipy.special import betaincinv

    before, now = old / old_size, new / new_size
    # Exact binomial bounds: the most that the old share could be, and the least the new.
    most = betaincinv(old + 1, old_size - old, 1 - risk) if before < 1 else 1.0
    least = betaincinv(new, new_size - new + 1, risk) if new else 0.0
    return Gap(now - before, math.hypot(now - least, most - before))


def missing_changes(old: Profile, new: Sample, allowed: float, risk: float) -> list[Change]:
    from scipy.special import betaln

    if not (new.missing and (present := old.rows - old.missing)):
        return []
    log_chance = betaln(old.missing + 1 + new.rows, present) - betaln(old.missing + 1, present)
    is_emptied = new.missing == new.rows > 1 and log_chance < math.log(risk)
    if is_emptied or _rise(old.missing, old.rows, new.missing, new.rows, risk).exceeds(allowed):
        return [Change(Aspect.GAPS, Figure.MISSING, old.missing / old.rows, new.missing / new.rows)]
    return []


def drift(
    old: Profile, span: Span | None, new: Sample, allowed: float, risk: float
) -> tuple[Gap | None, list[Change]]:
    """The largest gap between two distributions, or another measure that exceeds `allowed`."""
    if not (old.sample and new.size):
        return None, []
    measures, rare = _at_cuts(old, new, allowed, risk) if len(old.values) else ([], [])
    if span:  # a few values are enough to show that most lie outside it
        share = share_outside(new.summary, span)
        gap = _rise(1, old.sample, round(share * new.size), new.size, risk)
        measures.append((gap, Change(Aspect.LEVEL, Figure.SHARE_OUTSIDE, 0, share, span)))
    for gap, change in measures:
        if gap.exceeds(allowed):
            return gap, [change]
    return measures[0][0] if measures else None, rare


def _at_cuts(
    old: Profile, new: Sample, allowed: float, risk: float
) -> tuple[list[tuple[Gap, Change]], list[Change]]:
    """Each measure with the share that shows it best, and any change in a rare event's rate."""
    cuts, before, tie = old.values, old.shares, None
    now = new.summary.shares_at_most(tops(cuts))
    if old.tie:  # one more cut, just below it, gives the tie a bin of its own
        tie = min(int(np.searchsorted(cuts, old.tie.value)), len(cuts) - 1)
        before = np.insert(before, tie, max(before[tie] - old.tie.share, 0))
        now = np.insert(now, tie, _shares_below(new.summary, cuts)[tie])
        cuts = np.insert(cuts, tie, cuts[tie])

    def shown(aspect: Aspect, at: int) -> Change:
        if at == tie:
            return Change(aspect, Figure.SHARE_BELOW, before[at], now[at], (cuts[at],))
        return Change(aspect, Figure.SHARE_ABOVE, 1 - before[at], 1 - now[at], (cuts[at],))

    moved = now - before
    is_two_way = min(moved.max(), -moved.min()) > np.abs(moved).max() / 3
    change = shown(Aspect.SPREAD if is_two_way else Aspect.LEVEL, int(np.abs(moved).argmax()))
    bins = np.diff([before, now], prepend=0, append=1) * [[old.sample], [new.size]]
    gaps, rare = _gaps(bins, risk), []
    if tie is not None:
        # A change of units moves few rows of a mostly-zero column, so the rest is also compared.
        gaps += _gaps(np.delete(bins, tie + 1, axis=1), risk)
        rare = [shown(Aspect.TAILS, at) for at in _rare_cuts(bins, allowed, risk)[:1]]
    return [(gap, change) for gap in gaps], rare


def _gaps(bins: Floats, risk: float) -> list[Gap]:
    """Kolmogorov and Smirnov's, and Mann and Whitney's, from the old and new counts in bins."""
    from scipy.special import ndtri

    sizes = bins.sum(axis=1, keepdims=True)
    if sizes.min() < 0.5:
        return []
    (old, new), unit = bins / sizes, math.sqrt((1 / sizes).sum())
    largest = float(np.abs(np.cumsum(new - old)).max())
    mean_rank = float(((np.cumsum(old) - old / 2) * new).sum())
    deviations = -unit * float(ndtri(risk / 2)) / math.sqrt(12)
    return [
        Gap(largest, unit * math.sqrt(math.log(2 / risk) / 2)),
        Gap(abs(mean_rank - 0.5) * _RANK_WEIGHT, deviations * _RANK_WEIGHT),
    ]


def _rare_cuts(bins: Floats, allowed: float, risk: float) -> list[int]:
    """The cuts past which the share of rows is several times what it was, or a fraction of it."""
    from scipy.special import betainc

    sizes, below = bins.sum(axis=1, keepdims=True), np.cumsum(bins, axis=1)[:, :-1]
    counts = np.hstack([below, sizes - below]).clip(min=0)
    shares = counts / sizes
    # By row, old then new: the chance that it would get so many of the two samples' events.
    chances = betainc(counts.clip(min=1e-9), counts[::-1] + 1, sizes / sizes.sum())
    is_rare = (shares >= _RARE_RATIO * shares[::-1]) & (chances < risk / 8)
    is_rare &= shares - shares[::-1] >= max(2 * allowed**2, _RARE_ROWS / sizes[1, 0])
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


def far_changes(
    shape: Profile | None, span: Span, size: int, new: Sample, risk: float
) -> list[Change]:
    """Values too many and too far outside the `span` of `size` others, even for a heavy tail."""
    summary, changes, width = new.summary, [], span[1] - span[0] or abs(span[1])
    for side, end in zip((-1, 1), span, strict=True):
        is_beyond = side * summary.values > side * end
        if not (width and is_beyond.any()):
            continue
        values, weights = summary.values[is_beyond][::-side], summary.weights[is_beyond][::-side]
        unit, heaviness = _tail(shape, side, end) if shape else (width, 1)
        with np.errstate(over="ignore"):
            reach = 1 + np.abs(values - end) / (unit or width)
        # A repeated negative value, where there were none, is a code however near it is.
        is_far = (reach >= _FAR) | ((values < 0) & (span[0] >= 0) & (weights > 1))
        # Under a Pareto tail, the number of new values past a point is geometric.
        odds = summary.count / size * reach ** (-1 / heaviness)
        chances = (odds / (1 + odds)) ** (np.cumsum(weights) * new.size / summary.count)
        times = _ABSURD * max(summary.count / max(size, 1000), 1) if heaviness > 1 else _ABSURD
        is_absurd = shape and reach[0] > 100 and abs(values[0]) / times > abs(end)
        if is_absurd or (chances[is_far] < risk / 8).any():
            far = weights[is_far].sum()
            changes.append(Change(Aspect.TAILS, Figure.EXTREME, end, values[0], (far,)))
    return changes


def _tail(old: Profile, side: int, end: float) -> tuple[float, float]:
    """How far it runs from the median; and its weight, which is 1 for Cauchy's, and never less."""
    (median,) = old.quantiles(0.5)
    share = 1 - np.interp(median, old.values, old.shares) if side > 0 else 0.5
    near, far = old.quantiles(
        *(1 - share * part if side > 0 else share * part for part in (0.5, 0.05))
    )
    ratio = (far - median) / (near - median) if near != median else 1
    return max(side * (end - median), 0), math.log10(max(ratio, 10))

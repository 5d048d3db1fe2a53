"""Whether new data still looks like the fitted data."""

import math
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.params.profile import Profile, Tie
from xformcli.summary.column import Summary

FALSE_ALARMS = 0.025
"""The chance, shared among the columns, that a test mistakes noise for drift."""
_DOMINANT_TIE = 0.2
_TAIL_RANKS = np.array([0.001, 0.003, 0.01])
_KNOT_RANKS = np.concatenate([_TAIL_RANKS, np.linspace(0, 1, 41), 1 - _TAIL_RANKS])
# Makes a small shift of a normal column measure the same by mean rank as by largest gap.
_RANK_WEIGHT = math.sqrt(2)


def make_profile(summary: Summary, rows: int, missing: int) -> Profile:
    if not summary.count:
        return Profile(rows, missing)
    commonest = int(np.argmax(summary.weights))
    weights, tie, chosen = summary.weights, None, np.zeros(len(summary.values), dtype=bool)
    if summary.shares[commonest] >= _DOMINANT_TIE and weights[commonest] > 1:
        tie = Tie(float(summary.values[commonest]), float(summary.shares[commonest]))
        weights = weights * (summary.values != tie.value)
        chosen[max(commonest - 1, 0) : commonest + 2] = True
    cumulative = np.cumsum(weights)
    chosen[np.searchsorted(cumulative, _KNOT_RANKS * cumulative[-1])] = True
    chosen[-1] = True
    shares = np.cumsum(summary.shares)[chosen].round(12).clip(max=1)
    return Profile(
        rows, missing, summary.count - summary.unsampled, summary.values[chosen], shares, tie
    )


def as_summary(profile: Profile, points: int = 1000) -> Summary:
    """Evenly ranked values that have the profile's distribution."""
    assert profile.values is not None and profile.shares is not None
    ranks = (np.arange(points) + 0.5) / points
    values = np.interp(ranks, profile.shares, profile.values)
    if tie := profile.tie:
        top = np.interp(tie.value, profile.values, profile.shares)
        values[(ranks <= top) & (ranks > top - tie.share)] = tie.value
    return Summary.of(values)


class Gap(NamedTuple):
    """A measured difference, and how much of one sampling alone could make."""

    size: float
    noise: float

    def limit(self, allowed: float) -> float:
        """Drift and noise are independent, so they add as errors do."""
        return math.hypot(allowed, self.noise)

    def exceeds(self, allowed: float) -> bool:
        return self.size > self.limit(allowed)


def missing_gap(profile: Profile, rows: int, missing: int, risk: float) -> Gap:
    """The rise in the share of missing values."""
    from scipy.special import betaincinv

    before, now = profile.missing / max(profile.rows, 1), missing / rows
    # Exact binomial bounds: the most that the old share could be, and the least the new.
    most = betaincinv(profile.missing + 1, profile.rows - profile.missing, 1 - risk)
    least = betaincinv(missing, rows - missing + 1, risk) if missing else 0.0
    return Gap(now - before, math.hypot(now - least, most - before if before < 1 else 0))


def is_unlikely_empty(profile: Profile, rows: int, risk: float) -> bool:
    """Whether a column as sparse as the fitted one would have a value among this many rows."""
    return bool(((profile.missing + 1) / (profile.rows + 1)) ** rows < risk)


def distribution_gap(profile: Profile, summary: Summary, allowed: float, risk: float) -> Gap:
    """The largest gap between two distributions, or another measure that exceeds `allowed`.

    A change of units moves few rows of a mostly-zero column, so the values apart from a dominant
    tie are also compared on their own.
    """
    assert profile.values is not None and profile.shares is not None
    # Rounding, as through float32, must not move a tie to the other side of a knot.
    slack = np.minimum(np.abs(profile.values) * 1e-6, np.diff(profile.values, append=np.inf) / 100)
    tops, bottoms = profile.values + slack, np.nextafter(profile.values - slack, -np.inf)
    old, new = profile.shares, summary.shares_at_most(tops)
    below = float(summary.shares_at_most(bottoms[:1])[0])
    sizes = profile.sample, summary.count - summary.unsampled
    gaps = _gaps(old, new, below, *sizes, risk)
    if tie := profile.tie:
        at = min(int(np.searchsorted(profile.values, tie.value)), len(old) - 1)
        tied = float(new[at] - summary.shares_at_most(bottoms[at : at + 1])[0])
        rest_sizes = sizes[0] * (1 - tie.share), sizes[1] * (1 - tied)
        if min(rest_sizes) > 0.5:
            past_tie = profile.values >= tie.value
            old, new = (
                (old - tie.share * past_tie) / (1 - tie.share),
                (new - tied * past_tie) / (1 - tied),
            )
            first = int(at == 0)  # the least value apart from the tie
            below = float(summary.shares_at_most(bottoms[first : first + 1])[0] - tied * first)
            gaps += _gaps(old, new, below / (1 - tied), *rest_sizes, risk)
    return next((gap for gap in gaps if gap.exceeds(allowed)), gaps[0])


def _gaps(
    old: Floats, new: Floats, below: float, old_size: float, new_size: float, risk: float
) -> list[Gap]:
    """From the shares at or below each knot, and the new share `below` the fitted range."""
    from scipy.special import betaincinv, ndtri

    unit = math.sqrt(1 / old_size + 1 / new_size)
    # Kolmogorov and Smirnov's bound, and then Mann and Whitney's.
    largest = Gap(
        max(float(np.abs(new - old).max()), below), unit * math.sqrt(math.log(2 / risk) / 2)
    )
    deviations = -unit * float(ndtri(risk / 2))

    old_steps, new_steps = np.diff(old, prepend=0), np.diff(new, prepend=below)
    mid_ranks = old - old_steps / 2
    mean_rank = float((mid_ranks * new_steps).sum() + 1 - new[-1])
    by_rank = Gap(abs(mean_rank - 0.5) * _RANK_WEIGHT, deviations * _RANK_WEIGHT / math.sqrt(12))

    # A few values are enough to show that most lie outside the fitted range.
    outside = min(max(below + 1 - float(new[-1]), 0), 1)
    count = round(outside * new_size)
    least = betaincinv(count, max(new_size - count, 0) + 1, risk) if count else 0.0
    return [largest, by_rank, Gap(outside, outside - least + 2 / (old_size + 1))]

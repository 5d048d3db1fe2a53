"""Where a profile cuts a column: at about 40 ranks, and never at a value that is someone's own.

Columns go through NumPy together, end to end, since a table may have thousands.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np

from xformcli.core.arrays import Floats, Ints, nearest_gaps, run_starts
from xformcli.params.profile import Tie, tops
from xformcli.summary.column import Summary
from xformcli.summary.points import Points

_CROWD = 20
"""A value that this many rows share is no one's own, and may be a cut."""
_LEAST_A_BIN, _DOMINANT_TIE = 5, 0.2
_TENS = 10 ** np.arange(309.0)
_QUARTILES, _TAIL_RANKS = np.array([0.25, 0.5, 0.75]), np.array([0.001, 0.003, 0.01])


class _EndToEnd:
    """The points of some summaries. A place is a position among all of them."""

    def __init__(self, summaries: Sequence[Summary]) -> None:
        self.summaries, self.rows = summaries, np.array([each.count for each in summaries])
        self.values = np.concatenate([each.values for each in summaries])
        self.weights = np.concatenate([each.weights for each in summaries])
        self.rows_before = np.append(0, self.weights).cumsum()
        self.edges = np.cumsum([0, *(len(each.values) for each in summaries)])

    def owners(self, places: Ints) -> Ints:
        return self.edges.searchsorted(places, "right") - 1

    def search(self, limits: Floats, owners: Ints, side: Literal["left", "right"]) -> Ints:
        """Each limit's place among the values of its own summary."""
        bounds = pairwise(owners.searchsorted(np.arange(len(self.edges))).tolist())
        pairs = zip(self.summaries, bounds, strict=True)
        found = [
            each.values.searchsorted(limits[start:stop], side) for each, (start, stop) in pairs
        ]
        places: Ints = self.edges[owners] + np.concatenate(found)
        return places


def cut_points(summaries: Sequence[Summary]) -> Iterator[tuple[Floats, Floats, Tie | None]]:
    """For each: its cuts, the share of its values at or below each, and any dominant tie."""
    points = _EndToEnd(summaries)
    heaviest = points.edges[:-1] + [each.weights.argmax() for each in summaries]
    tie_shares = points.weights[heaviest] / points.rows
    is_tied = (tie_shares >= _DOMINANT_TIE) & (points.weights[heaviest] >= _CROWD)
    cuts, _, starts = rounded = _rounded(points, _places(points, heaviest[is_tied]))
    owners = np.repeat(np.arange(len(summaries)), rounded.sizes)
    below = points.rows_before[points.search(tops(cuts, starts), owners, "right")]
    below -= points.rows_before[points.edges[owners]]
    # Two digits more than it takes to tell one row from the next.
    scales = _TENS[[len(str(rows)) + 2 for rows in points.rows.tolist()]][owners]
    shares = np.rint(below / points.rows[owners] * scales) / scales
    for at, (start, stop) in enumerate(pairwise([*starts.tolist(), len(cuts)])):
        tie = Tie(points.values.item(heaviest[at]), tie_shares.item(at))
        yield cuts[start:stop], shares[start:stop], tie if is_tied[at] else None


def _places(points: _EndToEnd, ties: Ints) -> Ints:
    """Where to cut: at the quartiles, at a tie and its neighbours, and among the other rows."""
    edges, before = points.edges, points.rows_before
    ranks = before[edges[:-1], None] + np.ceil(_QUARTILES * points.rows[:, None])
    quartiles, owners = before.searchsorted(ranks) - 1, points.owners(ties)[:, None]
    near_ties = (ties[:, None] + [-1, 0, 1]).clip(edges[owners], edges[owners + 1] - 1)
    if len(ties):
        weights = np.append(0, points.weights)
        weights[ties + 1] = 0
        before = weights.cumsum()
    targets = [start + _targets(end - start) for start, end in pairwise(before[edges].tolist())]
    firsts = np.repeat(edges[:-1], [*map(len, targets)])
    others = np.maximum(before.searchsorted(np.concatenate(targets)) - 1, firsts)
    places = np.sort(np.concatenate([quartiles, near_ties, others], axis=None))
    return places[run_starts(places)]


def _rounded(points: _EndToEnd, places: Ints) -> Points:
    """For each place, its value if a crowd has it, or else a round number that no point has."""
    cuts, owners = points.values[places], points.owners(places)
    crowds = np.maximum(_CROWD, points.rows * [each.blur for each in points.summaries])
    is_open, lasts = points.weights[places] < crowds[owners], points.edges[owners + 1] - 1
    for rounded in _rounder_numbers(cuts, run_starts(owners)):
        cuts = np.where(is_open & np.isfinite(rounded), rounded, cuts)
        is_open &= points.values[points.search(cuts, owners, "left").clip(max=lasts)] == cuts
        if not is_open.any():
            break
    if ((cuts[1:] < cuts[:-1]) & (owners[1:] == owners[:-1])).any():  # only the tiniest pass others
        cuts = cuts[np.lexsort([cuts, owners])]
    return Points.of(cuts, None, run_starts(owners))


@lru_cache(64)
def _targets(rows: float) -> Floats:
    bins = 4 * min(max(rows // (4 * _LEAST_A_BIN), 1), 10)
    tails = _TAIL_RANKS[rows * _TAIL_RANKS >= _LEAST_A_BIN]
    targets: Floats = np.ceil(np.concatenate([tails, np.arange(1, bins) / bins, 1 - tails]) * rows)
    return targets


def _rounder_numbers(values: Floats, starts: Ints) -> Iterator[Floats]:
    """A number just above each value and well short of the next, with ever more digits."""
    room = nearest_gaps(values / 4, starts)
    room = np.where(np.isinf(room), np.abs(values / 4), room)
    powers = np.maximum(np.floor(np.log10(np.where(room > 0, room, 1))), -290).astype(np.intp)
    for digits in range(16):
        # Whole powers of ten are exact, so these products and quotients print briefly.
        up, down = (_TENS.take(each, mode="clip") for each in (powers - digits, digits - powers))
        with np.errstate(over="ignore"):
            rounded = (np.floor(values / up * down) + 1) * up / down
        yield rounded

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


def cut_points(summaries: Sequence[Summary]) -> Iterator[tuple[Floats, Floats, Tie | None]]:
    """For each: its cuts, the share of its values at or below each, and any dominant tie."""
    values, weights = (
        np.concatenate(x) for x in zip(*((s.values, s.weights) for s in summaries), strict=True)
    )
    edges = np.cumsum([0, *(len(each.values) for each in summaries)])
    rows = np.array([each.count for each in summaries])
    heaviest = edges[:-1] + [each.weights.argmax() for each in summaries]
    is_tied = (weights[heaviest] / rows >= _DOMINANT_TIE) & (weights[heaviest] >= _CROWD)
    cumulative = np.append(0, weights).cumsum()
    places = _places(weights, cumulative, edges, heaviest[is_tied])
    owners = edges.searchsorted(places, "right") - 1

    def places_of(limits: Floats, side: Literal["left", "right"]) -> Ints:
        """Each one's among the values of its own column."""
        bounds = pairwise(owners.searchsorted(np.arange(len(edges))).tolist())
        found = [
            s.values.searchsorted(limits[a:b], side)
            for s, (a, b) in zip(summaries, bounds, strict=True)
        ]
        places: Ints = edges[owners] + np.concatenate(found)
        return places

    crowds = np.maximum(_CROWD, rows * [each.blur for each in summaries])
    cuts, is_open = values[places], weights[places] < crowds[owners]
    for rounded in _rounder_numbers(cuts, run_starts(owners)):
        cuts = np.where(is_open & np.isfinite(rounded), rounded, cuts)
        is_open &= values[places_of(cuts, "left").clip(max=edges[owners + 1] - 1)] == cuts
        if not is_open.any():
            break
    if (np.diff(cuts) < 0)[np.diff(owners) == 0].any():  # the tiniest values round up alike
        cuts = cuts[np.lexsort([cuts, owners])]
    cuts, _, starts = kept = Points.of(cuts, None, run_starts(owners))
    owners = np.repeat(np.arange(len(summaries)), kept.sizes)
    below = cumulative[places_of(tops(cuts, starts), "right")] - cumulative[edges[owners]]
    scales = _TENS[[len(str(count)) + 2 for count in rows.tolist()]][owners]
    shares = np.rint(below / rows[owners] * scales) / scales
    for at, (start, stop) in enumerate(pairwise([*starts.tolist(), len(cuts)])):
        tie = float(values[heaviest[at]]), float(weights[heaviest[at]] / rows[at])
        yield cuts[start:stop], shares[start:stop], Tie(*tie) if is_tied[at] else None


def _places(weights: Floats, cumulative: Floats, edges: Ints, ties: Ints) -> Ints:
    """The points to cut at: the quartiles, a tie and its neighbours, and among the rest."""
    before, rows = cumulative[edges[:-1], None], np.diff(cumulative[edges])[:, None]
    quartiles = cumulative.searchsorted(before + np.ceil(_QUARTILES * rows)) - 1
    owners = edges.searchsorted(ties, "right")[:, None]
    near_ties = (ties[:, None] + [-1, 0, 1]).clip(edges[owners - 1], edges[owners] - 1)
    if len(ties):
        cumulative = np.append(0, weights)
        cumulative[ties + 1] = 0
        cumulative = cumulative.cumsum()
    targets = [_targets(end - start) + start for start, end in pairwise(cumulative[edges].tolist())]
    firsts = np.repeat(edges[:-1], [*map(len, targets)])
    others = np.maximum(cumulative.searchsorted(np.concatenate(targets)) - 1, firsts)
    places = np.sort(np.concatenate([quartiles, near_ties, others], axis=None))
    return places[run_starts(places)]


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

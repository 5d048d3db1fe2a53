"""From a survey to a column's profile, which holds counts and cut points but no one's value."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from xformcli.analysis.drift import Sample
from xformcli.core.arrays import Floats, Mask, nearest_gaps
from xformcli.params import GroupKey
from xformcli.params.profile import NO_CUTS, GroupCounts, Profile, Tie, tops
from xformcli.plan import Survey
from xformcli.summary.column import Summary
from xformcli.table import WHOLE_ROWS, BlockFindings, Coded, Seen

_CROWD = 20
"""A value that this many rows share is no one's own, and may be a cut."""
_LEAST_A_BIN, _LEAST_A_GROUP = 5, 10
_DOMINANT_TIE = 0.2
_QUARTILES, _TAIL_RANKS = np.array([0.25, 0.5, 0.75]), np.array([0.001, 0.003, 0.01])
_CUTS_OF_ALL_GROUPS, _LEAST_CUTS_A_GROUP = 2000, 5


def count_groups(
    groups: Coded, chosen: Mask | None, gaps: Mapping[int, Mask], found: BlockFindings
) -> None:
    """Count each group's rows and gaps under its key. Summaries see neither."""
    for position, rows in {WHOLE_ROWS: chosen, **gaps}.items():
        counts = np.bincount(groups.codes if rows is None else groups.codes[rows])
        for code in np.flatnonzero(counts).tolist():
            found.counts[position, groups.labels[code]] += int(counts[code])


def sample_of(survey: Survey, position: int, group: GroupKey | None = None) -> Sample:
    counts = survey.findings.counts
    rows = counts[WHOLE_ROWS, group] if group else survey.findings.rows_chosen
    return Sample(rows, counts[position, group or Seen.MISSING], survey.summary(position, group))


def samples_by_group(survey: Survey, position: int) -> dict[GroupKey, Sample]:
    return {key: sample_of(survey, position, key) for key in survey.groups}


def make_profile(survey: Survey, position: int) -> Profile:
    whole = sample_of(survey, position)
    summary, cuts, tie = whole.summary, NO_CUTS, None
    if whole.size:
        at = int(summary.weights.argmax())
        if summary.shares[at] >= _DOMINANT_TIE and summary.weights[at] >= _CROWD:
            tie = Tie(float(summary.values[at]), float(summary.shares[at]))
        cuts = _rounded(summary, _places(summary, at if tie else None))
    shares = summary.shares_at_most(tops(cuts)).round(len(str(whole.size)) + 2)
    groups = _group_counts(samples_by_group(survey, position), cuts, tie)
    return Profile(whole.rows, whole.missing, whole.size, cuts, shares, tie, groups)


def _places(summary: Summary, tie: int | None) -> Mask:
    """The points to cut at: the quartiles, a tie and its neighbours, and among the rest."""
    cumulative = summary.weights.cumsum()
    is_cut = np.zeros(len(cumulative), dtype=bool)
    is_cut[cumulative.searchsorted(_QUARTILES * cumulative[-1])] = True
    if tie is not None:
        is_cut[max(tie - 1, 0) : tie + 2] = True
        cumulative = np.where(np.arange(len(is_cut)) == tie, 0, summary.weights).cumsum()
    is_cut[cumulative.searchsorted(_targets(float(cumulative[-1])))] = True
    return is_cut


@lru_cache(64)
def _targets(rows: float) -> Floats:
    bins = 4 * min(max(rows // (4 * _LEAST_A_BIN), 1), 10)
    tails = _TAIL_RANKS[rows * _TAIL_RANKS >= _LEAST_A_BIN]
    targets: Floats = np.concatenate([tails, np.arange(1, bins) / bins, 1 - tails]) * rows
    return targets


def _rounded(summary: Summary, places: Mask) -> Floats:
    """For each point, itself if a crowd has it, or else a round number just above that none has."""
    cuts = values = summary.values[places]
    room = nearest_gaps(values / 4) if len(values) > 1 else np.abs(values / 4)
    room[room <= 0] = 1
    powers = np.maximum(np.floor(np.log10(room)), -290)
    is_open = summary.weights[places] < max(_CROWD, summary.blur * summary.count)
    for digits in range(16):
        # Whole powers of ten are exact, so these products and quotients print briefly.
        up, down = 10 ** np.maximum(powers - digits, 0), 10 ** np.maximum(digits - powers, 0)
        with np.errstate(over="ignore"):
            rounded = (np.floor(values / up * down) + 1) * up / down
        cuts = np.where(is_open & np.isfinite(rounded), rounded, cuts)
        is_open &= summary.values.take(summary.values.searchsorted(cuts), mode="clip") == cuts
        if not np.count_nonzero(is_open):
            break
    return np.array(sorted(set(cuts.tolist())))


def _group_counts(
    samples: Mapping[GroupKey, Sample], cuts: Floats, tie: Tie | None
) -> GroupCounts | None:
    """Groups share the column's cuts: fewer of them, the more groups there are."""
    samples = {key: each for key, each in samples.items() if each.rows >= _LEAST_A_GROUP}
    if not samples:
        return None
    stride = len(cuts) // max(_CUTS_OF_ALL_GROUPS // len(samples), _LEAST_CUTS_A_GROUP) + 1
    kept = np.arange(len(cuts)) % stride == min(stride, len(cuts)) // 2
    if tie:
        at = int(np.searchsorted(cuts, tie.value))
        kept[max(at - 1, 0) : at + 2] = True
    edges = np.append(tops(cuts[kept]), np.inf)
    sizes = np.array([[each.size] for each in samples.values()])
    shares = np.array([each.summary.shares_at_most(edges) for each in samples.values()])
    bins = np.diff(np.rint(shares * np.where(sizes < _LEAST_A_GROUP, 0, sizes)), prepend=0)
    counts = np.column_stack([[(each.rows, each.missing) for each in samples.values()], bins])
    return GroupCounts({key: place for place, key in enumerate(samples)}, cuts[kept], counts)

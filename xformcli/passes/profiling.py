"""From a survey to each column's profile, which holds counts and cut points but no one's value."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from xformcli.analysis.cuts import cut_points
from xformcli.analysis.drift import Sample
from xformcli.core.arrays import Floats, Mask, in_lots
from xformcli.params import GroupKey
from xformcli.params.profile import NO_CUTS, GroupCounts, Profile, Tie, tops
from xformcli.plan import Survey
from xformcli.table import COLUMNS_AT_ONCE, WHOLE_ROWS, BlockFindings, Coded, Seen

_LEAST_A_GROUP = 10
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


def make_profiles(survey: Survey, positions: Sequence[int]) -> Iterator[tuple[int, Profile]]:
    for lot in in_lots(positions, COLUMNS_AT_ONCE):
        samples = {at: sample_of(survey, at) for at in lot}
        found = cut_points([each.summary for each in samples.values() if each.size])
        for at, whole in samples.items():
            cuts, shares, tie = next(found) if whole.size else (NO_CUTS, NO_CUTS, None)
            groups = _group_counts(samples_by_group(survey, at), cuts, tie)
            yield at, Profile(whole.rows, whole.missing, whole.size, cuts, shares, tie, groups)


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

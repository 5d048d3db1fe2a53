"""Which of the tests in `drift` a column must pass: as a whole, and under `--by` in each group."""

from collections.abc import Iterator, Mapping

import numpy as np

from xformcli.analysis import drift
from xformcli.analysis.drift import Change, Gap, Sample
from xformcli.core.arrays import Floats
from xformcli.params import Column, GroupKey, Profile
from xformcli.params.profile import NO_CUTS, Tie

_MOST_SUSPECTS = 30
# All that format 1 tells of a group's size is that it had enough values for a range of its own.
_UNCOUNTED_GROUP = Profile(0, 0, 10)

Samples = Mapping[GroupKey, Sample]


def compare(
    old: Profile, column: Column, new: Sample, groups: Samples, allowed: float, risk: float
) -> tuple[Gap | None, list[Change]]:
    span, mixed = column.fit.range, _as_mixed(old, column, groups)
    changes = drift.missing_changes(old, new, allowed, risk)
    gap, moved = drift.drift(old, span, new, allowed, risk)
    if mixed:  # a change that the mix of groups explains is none
        changes = drift.missing_changes(mixed, new, allowed, risk) and changes
        if not (unexplained := drift.drift(mixed, span, new, allowed, risk))[1]:
            gap, moved = unexplained
    if gap and gap.exceeds(allowed):
        moved = drift.quartile_changes(old, new.summary) or moved
    if span and old.sample and allowed < 1:
        moved = moved or drift.far_changes(old, span, (mixed or old).sample, new, risk)
    return gap, [*changes, *moved, *_in_groups(old, column, groups, allowed, risk)]


def _of_counts(old: Profile, rows: float, missing: float, size: float, bins: Floats) -> Profile:
    """A profile at the groups' cuts, from a share of missing rows and the shares in each bin."""
    cuts = old.groups.cuts if old.groups else old.values
    tie = old.tie and Tie(old.tie.value, float(bins[np.searchsorted(cuts, old.tie.value)]))
    shares = np.cumsum(bins)[:-1].clip(max=1)
    return Profile(round(rows), round(rows * missing), round(size), cuts, shares, tie)


def _as_mixed(old: Profile, column: Column, groups: Samples) -> Profile | None:
    """The fitted data, had it come from the groups in the new data's proportions."""
    is_much_the_same = 2 * len(groups.keys() & column.groups) > len(column.groups)
    if not groups or (is_much_the_same and not old.groups):
        return None
    places, cuts, counts = old.groups or ({}, old.values, np.empty((0, len(old.values) + 3)))
    bins = np.diff(np.interp(cuts, old.values, old.shares) if old.sample else cuts, 1, 0, 0, 1)
    whole = np.append([old.rows, old.missing], bins * old.sample)
    # A group that may have been too small to store says no more of the rest than one row does.
    stranger = whole if counts[:, 0].sum() == old.rows else whole / max(old.rows, 1)
    table = np.vstack([counts, stranger])[[places.get(key, -1) for key in groups]]
    table[table[:, 2:].sum(axis=1) == 0, 2:] = bins
    rows, values = np.array([(each.rows, each.summary.count) for each in groups.values()]).T
    rows, values, sizes = rows / rows.sum(), values / max(values.sum(), 1), table[:, 2:].sum(axis=1)
    return _of_counts(
        old,
        min(1 / (rows**2 / table[:, 0]).sum(), old.rows),
        (rows * table[:, 1] / table[:, 0]).sum(),
        np.clip(1 / max((values**2 / sizes).sum(), 1e-18), min(1, old.sample), old.sample),
        ((values / sizes)[:, None] * table[:, 2:]).sum(axis=0),
    )


def _in_groups(
    old: Profile, column: Column, groups: Samples, allowed: float, risk: float
) -> Iterator[Change]:
    """Testing thousands of groups would be slow, so only the most surprising are tested."""
    places, cuts, counts = old.groups or (
        dict.fromkeys(column.groups, 0),
        NO_CUTS,
        np.zeros((1, 3)),
    )
    keys = [key for key in groups if key in places]
    spans = {key: fit.range for key, fit in column.groups.items() if fit.range}
    counts, risk = counts[[places[key] for key in keys]], risk / 2 / max(len(keys), 1)
    sizes, edges = counts[:, 2:].sum(axis=1), drift.tops(cuts)
    bins = counts[:, 2:] / sizes.clip(min=1)[:, None]
    missing = counts[:, 1] / counts[:, 0].clip(min=1)

    def surprise(at: int) -> float:
        (rows, gaps, summary), span = groups[keys[at]], spans.get(keys[at])
        moved = [abs(gaps / rows - missing[at]), drift.share_outside(summary, span) if span else 0]
        if summary.count and sizes[at]:
            moved += np.abs(summary.shares_at_most(edges) - bins[at, :-1].cumsum()).tolist()
        return float(max(moved) / (1 / rows + 1 / max(counts[at, 0], 10)) ** 0.5)

    for at in sorted(range(len(keys)), key=surprise, reverse=True)[:_MOST_SUSPECTS]:
        own, new, span = _UNCOUNTED_GROUP, groups[keys[at]], spans.get(keys[at])
        if old.groups:
            own = _of_counts(old, counts[at, 0], missing[at], sizes[at], bins[at])
        moved = drift.drift(own, span, new, allowed, risk)[1]
        if span and own.sample and allowed < 1:
            moved = moved or drift.far_changes(None, span, own.sample, new, risk)
        for change in drift.missing_changes(own, new, allowed, risk) + moved:
            yield change._replace(group=keys[at])

"""Which of the tests in `drift` a column must pass: as a whole, and under `--by` in each group."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from xformcli.analysis import drift
from xformcli.analysis.drift import Change, Gap, Sample, Test
from xformcli.params import Column, GroupKey, Profile

_MOST_SUSPECTS = 30
# All that format 1 tells of a group is its range, and that it had enough values to get one.
_UNCOUNTED = Profile(10, 10, 10)

Groups = Mapping[GroupKey, tuple[Profile | None, Sample]]


def compare(
    column: Column, new: Sample, samples: Mapping[GroupKey, Sample], test: Test
) -> tuple[Gap | None, list[Change]]:
    if not ((old := column.profile) and old.rows and new.rows):
        return None, []
    groups = {key: (old.of_group(key), each) for key, each in samples.items()}
    has_most_groups = 2 * len(groups.keys() & column.groups) > len(column.groups)
    mixed = _mixed(old, groups) if groups and (old.groups or not has_most_groups) else old
    # A change that the mix of groups explains is none; but the whole gives the finer figures.
    span = column.fit.range
    gaps = test.missing(mixed, new) and test.missing(old, new)
    gap, moved = test.distribution(mixed, span, new)
    if moved:
        gap, moved = test.distribution(old, span, new)
    if gap and gap.exceeds(test.allowed):
        moved = drift.quartile_changes(old, new.summary) or moved
    moved = moved or test.far_values(old, span, mixed.sample, new)
    in_groups = [*_in_groups(column, groups, test)]
    is_everywhere = (gaps or moved) and len(in_groups) > max(len(groups) / 2, 2)
    return gap, gaps + moved + ([] if is_everywhere else in_groups)


def _mixed(old: Profile, groups: Groups) -> Profile:
    """The fitted data, had it come from the groups in the new data's proportions."""
    cuts = old.groups.cuts if old.groups else old.values
    shares = old.shares[np.isin(old.values, cuts)]
    # A group that may have been too small to store is as little known as one row of the whole.
    is_unseen = old.groups and old.groups.counts[:, 0].sum() == old.rows
    stranger = old.rows if is_unseen else 1
    by_rows, by_values = [], []
    for own, new in groups.values():
        known = own or old
        by_rows.append((new.rows, own.rows if own else stranger, known.missing / known.rows))
        size, at_cuts = (own.sample, own.shares) if own and own.sample else (stranger, shares)
        by_values.append((new.summary.count or 1e-9, size, at_cuts))
    (rows, missing), (size, shares) = _blend(by_rows, old.rows), _blend(by_values, old.sample)
    return Profile(rows, round(rows * missing), size, cuts, shares, old.tie)


def _blend(parts: Sequence[tuple[float, int, Any]], most: int) -> tuple[int, Any]:
    """From each weight, size and estimate: the size of a sample as good as their mean, and that."""
    weights, sizes, estimates = map(np.array, zip(*parts, strict=True))
    size = weights.sum() ** 2 / (weights**2 / sizes).sum()
    return min(round(size), most), np.average(estimates, 0, weights)


def _in_groups(column: Column, groups: Groups, test: Test) -> Iterator[Change]:
    """Testing thousands of groups would be slow, so only the most surprising are tested."""
    suspects, test = [], test._replace(risk=test.risk / 2 / max(len(groups), 1))
    for key, (own, new) in groups.items():
        span = column.groups[key].range if key in column.groups else None
        if own or span:
            suspects.append((key, own or _UNCOUNTED, span, new))
    if len(suspects) > _MOST_SUSPECTS:
        suspects.sort(key=lambda each: -drift.surprise(*each[1:]))
    for key, own, span, new in suspects[:_MOST_SUSPECTS]:
        moved = test.distribution(own, span, new)[1] or test.far_values(None, span, own.sample, new)
        yield from (each._replace(group=key) for each in test.missing(own, new) + moved)

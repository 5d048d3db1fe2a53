"""`pool=true`: one fit for all of a rule's columns, from their values taken together."""

from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np

from xformcli.missing.base import Fill
from xformcli.params import Column, Fit, GroupKey
from xformcli.passes.fitting.columns import LEAST_GROUP_VALUES, fit_columns
from xformcli.plan import Plan, Survey
from xformcli.summary.column import CAPACITY, EMPTY, Summary
from xformcli.summary.moments import Moments, merge_moments


def fit_with_pools(
    plan: Plan, survey: Survey, given_fills: Mapping[int, Fill]
) -> tuple[dict[str, Column], dict[str, list[str]]]:
    """As `fit_columns`. A pooled column keeps its own fill and range."""
    pools = defaultdict(list)
    for choice in plan.choices.values():
        if choice.pool and choice.steps:
            pools[id(choice.pool)].append(choice)
    fills_only = {
        each.position: replace(each, steps=()) for pool in pools.values() for each in pool
    }
    unpooled = replace(plan, choices={**plan.choices, **fills_only})
    columns, notices = fit_columns(unpooled, survey, given_fills)
    for number, pool in enumerate(pools.values(), start=1):
        first = replace(pool[0], fill=None)
        summaries = {
            (first.position, group): _pooled(
                [survey.summary(each.position, group) for each in pool]
            )
            for group in (None, *survey.groups)
        }
        together = replace(survey, summaries=summaries)
        fitted, remarks = fit_columns(replace(plan, choices={first.position: first}), together, {})
        for choice in pool:
            ranges = {
                group: (own.min, own.max)
                for group in survey.groups
                if (own := survey.summary(choice.position, group)).count >= LEAST_GROUP_VALUES
            }
            columns[choice.name] = _shared(columns[choice.name], ranges, fitted[first.name], number)
            for remark in remarks:
                notices.setdefault(remark, []).append(choice.name)
    return columns, notices


def _pooled(summaries: list[Summary]) -> Summary:
    if not (parts := [each for each in summaries if each.count]):
        return EMPTY
    values = np.concatenate([each.values for each in parts])
    weights = np.concatenate([each.weights for each in parts])
    moments = Moments(*merge_moments(np.array([each.moments for each in parts])).tolist())
    blur = max(each.blur for each in parts)
    together = replace(Summary.of_weighted(values, weights), moments=moments, blur=blur)
    return together.thinned(CAPACITY)


def _shared(
    own: Column, ranges: Mapping[GroupKey, tuple[float, float]], pool: Column, number: int
) -> Column:
    """`ranges` are the column's own, in the groups where it has enough values."""

    def fit(key: GroupKey, shared: Fit) -> Fit:
        fill, span = own.groups.get(key, own.fit).fill, ranges.get(key, own.fit.range)
        # Each column has its own copy, since stacking tells arrays apart by identity.
        return Fit(deepcopy(shared.steps), fill, span or shared.range)

    whole = fit((), pool.fit)
    return replace(
        own,
        fit=whole,
        groups={key: fit(key, each) for key, each in pool.groups.items()},
        is_unfitted=pool.is_unfitted,
        is_nonnegative=bool(whole.steps and whole.range and whole.range[0] >= 0),
        reason=pool.reason,
        rule=pool.rule,
        pool=number,
    )

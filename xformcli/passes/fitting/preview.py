"""What a column's fitted values look like once they are transformed, from its summary alone."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.missing import DROP_COLUMN
from xformcli.numbers import mostly_text
from xformcli.params import Column, Params
from xformcli.passes.rewriting.fits import ColumnFits
from xformcli.plan import Plan, Survey, named_columns
from xformcli.steps import step as steps
from xformcli.summary.column import Summary
from xformcli.summary.moments import Moments, merge_moments
from xformcli.table import Seen, Storage, Table
from xformcli.transforms.shared.linear import Linear

MOST_SHOWN, _WIDEST_SCALED = 100, 10
Shapes = dict[int, list[tuple[float, float]]]


class Preview(NamedTuple):
    """By position: skew and kurtosis, each before and after; and the columns to remark on."""

    shapes: Shapes
    worse: list[int]
    unscaled: list[int]
    with_gaps: list[int]
    """Of the numeric columns that a glob passed over."""


def preview_of(plan: Plan, params: Params, survey: Survey) -> Preview:
    counts, rows = survey.findings.counts, survey.findings.rows_kept
    passed = (at for at in plan.passed_over if at not in plan.choices and not counts[at, Seen.TEXT])
    gappy = [at for at in passed if counts[at, Seen.MISSING] and survey.count(at) < rows]
    found = Preview({}, [], [], gappy)
    for number, (at, choice) in enumerate(plan.choices.items()):
        column, before = params.columns[choice.name], survey.summary(at)
        if len(before.values) < 2 or column.strategy is DROP_COLUMN:
            continue
        is_unscaled = not column.fit.steps and not 0 <= before.min <= before.max <= 1
        is_named_curve = not (column.reason or _is_linear(column))
        if column.fit.steps and (number < MOST_SHOWN or is_named_curve):
            old, new = before.moments, summary_after(column, survey, at).moments
            found.shapes[at] = [(old.skew, new.skew), (old.kurtosis, new.kurtosis)]
            is_unscaled = new.std > _WIDEST_SCALED
            if is_named_curve and _misfit(new) > 1.5 * _misfit(old) + 0.25:
                found.worse.append(at)
        if is_unscaled and not column.is_target:
            found.unscaled.append(at)
    return found


def _misfit(moments: Moments) -> float:
    """The Jarque-Bera measure of distance from normal, but light tails do no harm."""
    return moments.skew**2 + max(moments.kurtosis, 0) ** 2 / 4


def unread_numbers(plan: Plan, table: Table) -> list[int]:
    """The numeric columns that no rule reaches, and that have no other role."""
    covered = {at for _, positions in plan.globs for at in positions}
    covered -= {*named_columns(plan.request.exclude, table.index, "-x"), *plan.under_none}
    rest = {at for at in range(len(table.names)) if table.storage(at) is not Storage.STRINGS}
    rest = rest.difference(covered, plan.choices, plan.passed_over, plan.by, plan.targets)
    return sorted(rest - {*mostly_text(table, rest, plan.request.na)})


def _is_linear(column: Column) -> bool:
    fits = (column.fit, *column.groups.values())
    return all(isinstance(step.transform, Linear) for fit in fits for step in fit.steps)


def summary_after(column: Column, survey: Survey, position: int) -> Summary:
    groups = [each for each in survey.groups if (position, each) in survey.summaries]
    parts = [survey.summaries[position, each] for each in groups]
    parts = parts or [survey.summary(position)]
    fits = ColumnFits(column, {group: at for at, group in enumerate(groups)})

    def forward(x: Floats, counts: Any) -> Floats:
        which = fits.for_groups(np.repeat(np.arange(len(parts)), counts))
        return fits.run(steps.forward, x, which)

    x = np.concatenate([part.values for part in parts])
    y = forward(x, [len(part.values) for part in parts])
    after = Summary.of_weighted(y, np.concatenate([part.weights for part in parts]))
    if not _is_linear(column):
        return after
    # The points may be only a sample, but the moments are exact.
    moments = np.array([part.moments for part in parts])
    means = forward(moments[:, 1], 1)
    moments[:, 2] = forward(moments[:, 1] + moments[:, 2], 1) - means
    moments[:, 1] = means
    return replace(after, moments=Moments(*merge_moments(moments).tolist()))

"""Fitting each column's fill and steps to its summary, on the whole table and by group."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from xformcli import missing
from xformcli.analysis.auto import pick
from xformcli.core.errors import DataError, listing, quote
from xformcli.missing.base import Evidence, Fill
from xformcli.params import Column, Fit, GroupKey
from xformcli.plan import Choice, Plan, StepRequest, Survey
from xformcli.steps import step as steps
from xformcli.summary.column import Summary
from xformcli.transforms.quantile.ranks import MOST_KNOTS, Quantile
from xformcli.transforms.shared.base import Notify
from xformcli.transforms.shared.power import outside_domain

LEAST_GROUP_VALUES = 10
# The knots that all groups and columns share, which bounds the params file.
_KNOTS = 1_000_000


def fit_columns(
    plan: Plan, survey: Survey, given_fills: Mapping[int, Fill]
) -> tuple[dict[str, Column], dict[str, list[str]]]:
    """The columns by name; and each notice, with the columns that it is about."""
    columns, notices = {}, defaultdict(list)
    group_knots = _KNOTS // max(len(survey.groups) * len(plan.choices), 1)
    for choice in plan.choices.values():
        fitter = _ColumnFitter(choice, survey, given_fills.get(choice.position))
        columns[choice.name] = fitter.column(max(min(MOST_KNOTS, group_knots), 8))
        for notice in fitter.notices:
            notices[notice].append(choice.name)
    return columns, dict(notices)


class _ColumnFitter:
    def __init__(self, choice: Choice, survey: Survey, given_fill: Fill | None) -> None:
        self._choice, self._survey, self._given_fill = choice, survey, given_fill
        self.notices: list[str] = []

    def column(self, group_knots: int) -> Column:
        choice, notify = self._choice, self.notices.append
        strategy, summary = choice.strategy, self._survey.summary(choice.position)
        if strategy is missing.DROP_COLUMN:
            return Column(strategy=strategy, is_text=choice.is_text)
        whole, reason = self._fit(None, notify, MOST_KNOTS)
        if choice.why_text:
            notify(f"treated as text ({choice.why_text})")
        elif choice.steps and not summary.count:
            notify("no values, so it stays empty")
        elif choice.steps and summary.is_constant:
            notify("constant")
        needs_values = strategy.fill or (strategy is missing.REGRESSION and not summary.count)
        if whole.fill is None and needs_values:
            notify("no values to fill from, so it stays empty")
            strategy = missing.KEEP
        column = Column(
            whole,
            strategy,
            is_text=choice.is_text and strategy.serves_text,
            is_target=choice.is_target,
            is_unfitted=bool(choice.steps) and not whole.steps,
            is_nonnegative=bool(whole.steps) and summary.min >= 0,
            reason=reason,
        )
        if self._survey.groups and column.varies_by_group:
            return replace(column, groups=self._groups(group_knots))
        return column

    def _groups(self, knots: int) -> dict[GroupKey, Fit]:
        choice, remarks = self._choice, set[str]()
        fits = {
            group: self._fit(group, remarks.add, knots)[0]
            for group in self._survey.groups
            if self._survey.count(choice.position, group) >= LEAST_GROUP_VALUES
        }
        ranges = (fit.range for fit in fits.values() if fit.range)
        if choice.steps and any(low == high for low, high in ranges):
            self.notices.append("constant in some groups")
        self.notices += (f"in some groups, {remark}" for remark in sorted(remarks)[:3])
        return fits

    def _fit(self, group: GroupKey | None, notify: Notify, knots: int) -> tuple[Fit, str | None]:
        """The fit on the whole table or on a group, and why `auto` picked it."""
        choice, fill = self._choice, None
        summary = self._survey.summary(choice.position, group)
        if choice.strategy.fill:
            tally = self._survey.tally(choice.position, group)
            fill = choice.strategy.fill(Evidence(summary, tally, self._given_fill))
        if not summary.count:
            return Fit(fill=None if choice.steps else fill), None
        try:
            chain, reason = fit_chain(choice.steps, summary, notify, knots)
        except DataError as error:
            where = "" if group is None else f", group {listing(group)}"
            raise DataError(
                f"column {quote(choice.name)}{where}: {error.problem}", error.hint
            ) from None
        if isinstance(fill, float) and not np.isfinite(steps.forward(chain, np.array([fill]))[0]):
            raise DataError(
                f"column {quote(choice.name)}: the fill {fill:g} is outside the transform's domain",
                "Choose another fill, or give a shift or tails=slow.",
            )
        return Fit(chain, fill, (summary.min, summary.max)), reason


def fit_chain(
    requests: tuple[StepRequest, ...], summary: Summary, notify: Notify, knots: int = MOST_KNOTS
) -> tuple[tuple[steps.Step, ...], str | None]:
    """Each step is fitted to the points as the steps before it leave them."""
    chain: list[steps.Step] = []
    reason = None
    for kind, options in requests:
        if chain:
            summary = summary.map(chain[-1].forward)
        if kind is None:
            picked = pick(summary, knots)
            chain.append(picked.candidate.step)
            reason = picked.reason
            continue
        if summary.min <= (floor := kind.domain_floor(options)):
            problem, hint = outside_domain(kind.name, floor, summary.min)
            raise DataError(f"the step before gives {summary.min:.6g}, which {problem}", hint)
        defaults = {"knots": knots} if kind is Quantile else {}
        chain.append(steps.fit_step(kind, {**defaults, **options}, summary, notify))
    return tuple(chain), reason

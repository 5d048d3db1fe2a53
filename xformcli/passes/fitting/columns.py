"""Fitting each column's fill and steps to its summary, on the whole table and by group."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from xformcli import missing
from xformcli.analysis import auto, target
from xformcli.core.errors import DataError, listing, quote
from xformcli.core.reasons import Reason, Why
from xformcli.missing.base import Evidence, Fill
from xformcli.params import Column, Fit, GroupKey
from xformcli.plan import Choice, Plan, Survey
from xformcli.plan.decide import consults_target
from xformcli.steps import step as steps
from xformcli.summary.column import Summary
from xformcli.transforms import AUTO
from xformcli.transforms.quantile.ranks import MOST_KNOTS, Quantile
from xformcli.transforms.shared.base import Notify
from xformcli.transforms.shared.power import outside_domain

LEAST_GROUP_VALUES = 10
# The knots that all groups and columns share, which bounds the params file.
_KNOTS = 1_000_000
# With more groups than this, searching each one's likelihood would take most of a run.
_MOST_GROUPS_SEARCHED = 64


def fit_columns(
    plan: Plan, survey: Survey, given_fills: Mapping[int, Fill]
) -> tuple[dict[str, Column], dict[str, list[str]]]:
    """The columns by name; and each notice, with the columns that it is about."""
    fitters = {
        at: _ColumnFitter(each, survey, given_fills.get(at)) for at, each in plan.choices.items()
    }
    knots = max(min(MOST_KNOTS, _KNOTS // max(len(survey.groups) * len(fitters), 1)), 8)
    picks = {
        at: fitters[at].pick()
        for at in fitters
        if at in survey.sample and consults_target(plan, at) and survey.count(at)
    }
    columns = {at: fitter.column(knots) for at, fitter in fitters.items() if at not in picks}
    if picks:
        # Flags and columns with other rules go into the model too, as they will come out.
        seen = {
            at: steps.forward(columns[at].fit.steps, x) if at in columns else x
            for at, x in survey.sample.items()
            if at in fitters or at in plan.targets or plan.passed_over.get(at) == Reason(Why.FLAG)
        }
        targets = [seen.pop(at) for at in plan.targets if at in seen]
        for at, picked in target.checked(picks, survey.summary, seen, targets).items():
            columns[at] = fitters[at].column(knots, picked)
    notices = defaultdict(list)
    for at, fitter in fitters.items():
        for notice in fitter.notices:
            notices[notice].append(plan.choices[at].name)
    return {choice.name: columns[at] for at, choice in plan.choices.items()}, dict(notices)


class _ColumnFitter:
    def __init__(self, choice: Choice, survey: Survey, given_fill: Fill | None) -> None:
        self._choice, self._survey, self._given_fill = choice, survey, given_fill
        self.notices: list[str] = []

    def pick(self) -> auto.Pick:
        with self._naming_errors(None):
            return auto.pick(self._survey.summary(self._choice.position).levelled())

    def column(self, group_knots: int, picked: auto.Pick | None = None) -> Column:
        choice, notify = self._choice, self.notices.append
        strategy, summary = choice.strategy, self._survey.summary(choice.position)
        if strategy is missing.DROP_COLUMN:
            return Column(strategy=strategy, is_text=choice.is_text)
        whole, picks = self._fit(None, notify, MOST_KNOTS, picked)
        reason = next((each.reason for each in reversed(picks) if each.why), None)
        if reason and self._survey.groups:
            reason = f"each group has its own pick (for the whole table, {reason})"
        if choice.why_text:
            notify(f"treated as text ({choice.why_text})")
        elif choice.steps and not summary.count:
            notify("no values, so it stays empty")
        elif choice.steps and summary.is_level:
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
            rule="+".join(each.rule for each in picks) or None,
        )
        if self._survey.groups and column.varies_by_group:
            return replace(column, groups=self._groups(whole, group_knots))
        return column

    def _groups(self, whole: Fit, knots: int) -> dict[GroupKey, Fit]:
        choice, remarks = self._choice, set[str]()
        fits = {
            group: self._fit(group, remarks.add, knots)[0]
            for group in self._survey.groups
            if self._survey.count(choice.position, group) >= LEAST_GROUP_VALUES
        }
        level = [
            x for x in fits if choice.steps and self._survey.summary(choice.position, x).is_level
        ]
        if level:
            # With no scale of their own, they would leave later values in their original units.
            fits |= {group: replace(fits[group], steps=whole.steps) for group in level}
            self.notices.append("constant in some groups")
        self.notices += (f"in some groups, {remark}" for remark in sorted(remarks)[:3])
        return fits

    def _fit(
        self, group: GroupKey | None, notify: Notify, knots: int, picked: auto.Pick | None = None
    ) -> tuple[Fit, list[auto.Pick]]:
        """The fit on the whole table or on a group; and what came of each step asked for."""
        choice, fill = self._choice, None
        summary = self._survey.summary(choice.position, group)
        if choice.strategy.fill:
            tally = self._survey.tally(choice.position, group)
            if choice.strategy is missing.MODE and summary.count and not tally:
                # Only the survey could show that this is a flag, so it was not tallied.
                tally = Counter({float(round(summary.moments.mean)): 1})
            fill = choice.strategy.fill(Evidence(summary, tally, self._given_fill))
        if not summary.count:
            return Fit(fill=None if choice.steps else fill), []
        is_quick = group is not None and len(self._survey.groups) > _MOST_GROUPS_SEARCHED
        with self._naming_errors(group):
            picks = self._chain(summary.levelled(), notify, knots, picked, is_quick)
        chain = tuple(step for each in picks for step in each.steps)
        if isinstance(fill, float) and not np.isfinite(steps.forward(chain, np.array([fill]))[0]):
            raise DataError(
                f"column {quote(choice.name)}: the fill {fill:g} is outside the transform's domain",
                "Choose another fill, or give a shift or tails=slow.",
            )
        return Fit(chain, fill, (summary.min, summary.max)), picks

    @contextmanager
    def _naming_errors(self, group: GroupKey | None) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            where = quote(self._choice.name) + (f", group {listing(group)}" if group else "")
            raise DataError(f"column {where}: {error.problem}", error.hint) from None

    def _chain(
        self, summary: Summary, notify: Notify, knots: int, first: auto.Pick | None, is_quick: bool
    ) -> list[auto.Pick]:
        """Each step is fitted to the points as the steps before it leave them."""
        picks = [first] if first else []
        for kind, options in self._choice.steps[len(picks) :]:
            if picks:
                summary = summary.map(partial(steps.forward, picks[-1].steps))
            if kind is None:
                why = None if picks else self._choice.why_only_scaled
                pick = auto.pick(summary, why, options["goal"], knots, is_quick)
                if self._survey.groups and not why:  # no one rule names every group's pick
                    pick = pick._replace(rule=auto.step_text(AUTO, options))
                picks.append(pick)
                continue
            if summary.min <= (floor := kind.domain_floor(options)):
                problem, hint = outside_domain(kind.name, floor, summary.min)
                raise DataError(f"the step before gives {summary.min:.6g}, which {problem}", hint)
            defaults = {"knots": knots} if kind is Quantile else {}
            step = steps.fit_step(kind, {**defaults, **options}, summary, notify)
            picks.append(auto.Pick((step,), auto.step_text(kind.name, options), why=""))
        return picks

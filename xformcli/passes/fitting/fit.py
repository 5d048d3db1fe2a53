"""From a table and a request to params."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from xformcli import missing
from xformcli.analysis import kinds
from xformcli.analysis.auto import pick
from xformcli.analysis.drift import make_profile
from xformcli.core.arrays import Floats
from xformcli.core.errors import DataError, listing, quote
from xformcli.engine.block import INVALID, MISSING
from xformcli.engine.runner import Runner
from xformcli.missing.base import Evidence, Fill
from xformcli.numbers import spelling
from xformcli.numbers.columns import THOUSANDS
from xformcli.params.model import Column, CsvFacts, Fit, GroupKey, Params
from xformcli.passes.fitting.regress import fit_regressions
from xformcli.passes.rewriting.fits import ColumnFits
from xformcli.plan.decide import Selection, select
from xformcli.plan.rules import Choice, Request, StepRequest
from xformcli.steps import step as steps
from xformcli.summary.column import Summary
from xformcli.summary.moments import Moments, merge_moments
from xformcli.table import text
from xformcli.table.table import Table
from xformcli.transforms.quantile.ranks import MOST_KNOTS, Quantile
from xformcli.transforms.shared.base import Notify
from xformcli.transforms.shared.linear import Linear
from xformcli.transforms.shared.power import outside_domain

LEAST_GROUP_VALUES = 10
# The knots that all groups and columns share, which bounds the params file.
_KNOTS = 1_000_000


@dataclass
class FitResult:
    params: Params
    selection: Selection
    notices: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Each remark, and the columns that it is about."""

    def summary_after(self, position: int) -> Summary:
        """The column's fitted values as its steps leave them, for showing."""
        selection = self.selection
        column = self.params.columns[selection.choices[position].name]
        groups = [each for each in selection.groups if (position, each) in selection.summaries]
        parts = [selection.summaries[position, each] for each in groups]
        parts = parts or [selection.summary(position)]
        fits = ColumnFits(column, {group: at for at, group in enumerate(groups)})

        def forward(x: Floats, counts: Any) -> Floats:
            which = fits.numbers(np.repeat(np.arange(len(parts)), counts))
            return fits.run(steps.forward, x, which)

        x = np.concatenate([part.values for part in parts])
        y = forward(x, [len(part.values) for part in parts])
        after = Summary.of_weighted(y, np.concatenate([part.weights for part in parts]))
        if not all(
            isinstance(step.transform, Linear)
            for fit in (column.fit, *column.groups.values())
            for step in fit.steps
        ):
            return after
        # The points may be only a sample, but the moments are exact.
        moments = np.array([part.moments for part in parts])
        means = forward(moments[:, 1], 1)
        moments[:, 2] = forward(moments[:, 1] + moments[:, 2], 1) - means
        moments[:, 1] = means
        return replace(after, moments=Moments(*merge_moments(moments).tolist()))


def fit(table: Table, request: Request, runner: Runner, will_write: bool = False) -> FitResult:
    selection = select(table, request, runner, will_write)
    params = Params(
        {},
        tuple(table.names[position] for position in selection.by),
        request.na,
        request.suffix,
        request.indicator,
        request.invalid,
        csv=_csv_facts(table, selection),
    )
    fitted = FitResult(params, selection)
    if request.invalid == "error":
        _refuse_invalid(selection)
    runner.progress.start("Fitting", None)
    columns = {choice.name: _fit_column(choice, fitted) for choice in selection.choices.values()}
    regressions = fit_regressions(table, selection, columns, runner)
    fitted.params = replace(params, columns=columns, regressions=regressions)
    return fitted


def _csv_facts(table: Table, selection: Selection) -> CsvFacts | None:
    if not table.dialect:
        return None
    delimiter = text.decode(table.dialect.syntax.delimiter)
    decimals = {}
    for position, choice in selection.choices.items():
        seen = selection.findings.firsts.get(position, {})
        mark = selection.reading.marks.get(
            position, spelling.COMMA if spelling.COMMA in seen else None
        )
        if mark and (mark == spelling.COMMA or THOUSANDS in seen or delimiter == ";"):
            decimals[choice.name] = mark
    return CsvFacts(delimiter, decimals)


def _refuse_invalid(selection: Selection) -> None:
    findings = selection.findings
    for position, choice in selection.choices.items():
        if findings.first(position, INVALID) and choice.strategy is not missing.DROP_COLUMN:
            kind = choice.steps[0].kind if choice.steps else None
            problem, hint = outside_domain(
                kind.name if kind else "", choice.domain_floor, findings.lowest_invalid[position]
            )
            raise findings.invalid_error(position, choice.name, problem, hint)


def _fit_column(choice: Choice, fitted: FitResult) -> Column:
    selection, position, strategy = fitted.selection, choice.position, choice.strategy
    is_text, findings = position in selection.text, selection.findings
    if strategy is missing.DROP_COLUMN:
        return Column(strategy=strategy, is_text=is_text)

    def notify(remark: str) -> None:
        fitted.notices[remark].append(choice.name)

    summary = selection.summary(position)
    whole, reason = _fit_one(choice, fitted, None, notify)
    if is_text and position in selection.read_as_text:
        notify(f"treated as text ({selection.read_as_text[position]})")
    elif not is_text:
        _remark_on(summary, choice, notify)
    has_no_fill = whole.fill is None and (
        strategy.fill or (strategy is missing.REGRESSION and not summary.count)
    )
    if has_no_fill:
        notify("no values to fill from, so it stays empty")
        strategy = missing.KEEP
    column = Column(
        whole,
        strategy,
        is_text=is_text and strategy.serves_text,
        is_target=choice.is_target,
        is_unfitted=bool(choice.steps) and not whole.steps,
        reason=reason,
        profile=make_profile(summary, findings.rows, findings.counts[position, MISSING]),
    )
    if selection.groups and column.varies_by_group:
        return replace(column, groups=_fit_groups(choice, fitted, notify))
    return column


def _fit_groups(choice: Choice, fitted: FitResult, notify: Notify) -> dict[GroupKey, Fit]:
    selection, remarks = fitted.selection, set[str]()
    fits = {
        group: _fit_one(choice, fitted, group, remarks.add)[0]
        for group in selection.groups
        if selection.count(choice.position, group) >= LEAST_GROUP_VALUES
    }
    if choice.steps and any(fit.range and fit.range[0] == fit.range[1] for fit in fits.values()):
        notify("constant in some groups")
    for remark in sorted(remarks)[:3]:
        notify(f"in some groups, {remark}")
    return fits


def _remark_on(summary: Summary, choice: Choice, notify: Notify) -> None:
    if choice.steps and not summary.count:
        notify("no values, so it stays empty")
    elif choice.steps and summary.is_constant:
        notify("constant")
    elif (code := kinds.likely_missing_code(summary)) is not None:
        notify(f"{code:.0f} looks like a code for missing; if so, pass --na {code:.0f}")


def _fit_one(
    choice: Choice, fitted: FitResult, group: GroupKey | None, notify: Notify
) -> tuple[Fit, str | None]:
    """The fit on the whole table or on a group, and why `auto` picked it."""
    selection = fitted.selection
    summary = selection.summary(choice.position, group)
    fill = None
    if choice.strategy.fill:
        tally = selection.tallies.get((choice.position, group)) or Counter()
        fill = choice.strategy.fill(Evidence(summary, tally, _given_fill(choice, selection)))
    if not summary.count:
        return Fit(fill=None if choice.steps else fill), None
    knots = MOST_KNOTS
    if group is not None:
        knots = max(min(knots, _KNOTS // len(selection.groups) // len(selection.choices)), 8)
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


def _given_fill(choice: Choice, selection: Selection) -> Fill | None:
    value = choice.fill.value if choice.fill else None
    if value is None or choice.position in selection.text:
        return value
    readings = spelling.read_cell(text.encode(value)).values
    if not math.isfinite(number := next(iter(readings.values()))):
        raise DataError(f"column {quote(choice.name)}: the fill {quote(value)} is not finite")
    return number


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

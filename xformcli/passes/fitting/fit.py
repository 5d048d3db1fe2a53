"""From a table and a request to params: the order of a fit's passes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from xformcli import missing
from xformcli.analysis.missing_codes import likely_missing_code
from xformcli.core.errors import DataError, quote
from xformcli.engine import Runner
from xformcli.missing.base import Fill
from xformcli.numbers import NumberReader, mostly_text
from xformcli.numbers.marks import typed_number
from xformcli.params import CellType, Column, Params
from xformcli.passes.fitting.columns import fit_columns
from xformcli.passes.fitting.regress import fit_regressions
from xformcli.passes.fitting.remembering import cell_types, csv_facts, passing_through
from xformcli.passes.fitting.survey import Lookout, survey_table
from xformcli.passes.fitting.totals import TotalLookout, refuse_total_row
from xformcli.passes.profiling import make_profile
from xformcli.passes.screening import invalid_error
from xformcli.passes.types import TypeLookout
from xformcli.plan import Plan, Request, Survey, make_plan
from xformcli.plan.decide import decide, narrow
from xformcli.table import WHOLE_ROWS, Findings, Seen, Table
from xformcli.transforms.shared.power import outside_domain


@dataclass(frozen=True)
class FitResult:
    """All that the write pass and the closing summary need. It holds no summaries."""

    params: Params
    plan: Plan
    reader: NumberReader
    types: Mapping[int, CellType]
    findings: Findings
    groups: int
    notices: Mapping[str, Sequence[str]]
    """Each remark, and the columns that it is about."""


def fit(
    table: Table, request: Request, runner: Runner, will_write: bool = False
) -> tuple[FitResult, Survey]:
    plan = make_plan(request, table.index)
    plan = narrow(plan, table, mostly_text(table, {*plan.choices, *plan.passed_over}, request.na))
    reader = NumberReader(
        table, [at for at, c in plan.choices.items() if not c.is_text], request.na
    )
    type_lookout = TypeLookout(table, passing_through(table, plan))
    plan, survey = _survey(table, plan, reader, runner, [type_lookout, TotalLookout()], will_write)
    findings = survey.findings
    if findings.counts[WHOLE_ROWS, Seen.TOTAL] and table.options.skip_footer != 0:
        for part in table.parts:
            refuse_total_row(part, reader)
    if request.invalid == "error":
        _refuse_invalid(plan, findings)
    runner.progress.start("Fitting", None)
    columns, notices = fit_columns(plan, survey, _given_fills(table, plan, reader))
    for at, choice in plan.choices.items():
        if (code := likely_missing_code(survey.summary(at))) is not None:
            notice = f"{code:.0f} looks like a code for missing; if so, pass --na {code:.0f}"
            notices.setdefault(notice, []).append(choice.name)
    types = cell_types(table, plan, type_lookout, findings, reader, runner)
    params = Params(
        {each.name: _profiled(columns[each.name], survey, at) for at, each in plan.choices.items()},
        tuple(table.names[position] for position in plan.by),
        request.na,
        request.suffix,
        request.indicator,
        request.invalid,
        fit_regressions(table, plan, survey, columns, reader, runner),
        csv_facts(table, plan, findings, types),
    )
    return FitResult(params, plan, reader, types, findings, len(survey.groups), notices), survey


def _survey(
    table: Table,
    plan: Plan,
    reader: NumberReader,
    runner: Runner,
    lookouts: Sequence[Lookout],
    will_write: bool,
) -> tuple[Plan, Survey]:
    """Survey and decide; and survey again if that changes a column's kind or the dropped rows."""
    strategies = {choice.strategy for choice in plan.choices.values()}
    reads_again = will_write or bool(strategies & {missing.AUTO, missing.REGRESSION})
    survey = survey_table(table, plan, reader, runner, lookouts, reads_again)
    decided, counts = decide(plan, table, survey), survey.findings.counts

    def dropping(each: Plan) -> set[int]:
        return {
            at for at in each.choices if each.choices[at].drops_rows and counts[at, Seen.MISSING]
        }

    retyped = any(each.is_text != plan.choices[at].is_text for at, each in decided.choices.items())
    if retyped or dropping(decided) != dropping(plan):
        survey = survey_table(table, decided, reader, runner, lookouts, reads_again)
    return decided, survey


def _refuse_invalid(plan: Plan, findings: Findings) -> None:
    for position, choice in plan.choices.items():
        if position in findings.invalid and choice.strategy is not missing.DROP_COLUMN:
            kind = choice.steps[0].kind if choice.steps else None
            lowest = findings.invalid[position][1]
            problem, hint = outside_domain(kind.name if kind else "", choice.domain_floor, lowest)
            raise invalid_error(findings, position, choice.name, problem, hint)


def _given_fills(table: Table, plan: Plan, reader: NumberReader) -> dict[int, Fill]:
    fills: dict[int, Fill] = {}
    for at, choice in plan.choices.items():
        if choice.fill and (typed := choice.fill.value):
            number = (
                None if choice.is_text else typed_number(typed, reader.mark(table.parts[0], at))
            )
            if number is not None and not math.isfinite(number):
                raise DataError(
                    f"column {quote(choice.name)}: the fill {quote(typed)} is not finite"
                )
            fills[at] = typed if number is None else number
    return fills


def _profiled(column: Column, survey: Survey, position: int) -> Column:
    if column.strategy is missing.DROP_COLUMN:
        return column
    return replace(column, profile=make_profile(survey, position))

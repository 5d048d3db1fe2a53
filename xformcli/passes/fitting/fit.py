"""From a table and a request to params: the order of a fit's passes."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from xformcli import missing
from xformcli.analysis.missing_codes import missing_codes
from xformcli.core.errors import DataError, listing, quote
from xformcli.engine import Runner
from xformcli.formats.destination import Destination
from xformcli.missing.base import Fill
from xformcli.numbers import POINT, Foreknown, NumberReader, mostly_text
from xformcli.numbers.marks import typed_number
from xformcli.params import CellType, Params
from xformcli.passes.fitting.pools import fit_with_pools
from xformcli.passes.fitting.regress import fit_regressions
from xformcli.passes.fitting.remembering import cell_types, csv_facts, passing_through, units_of
from xformcli.passes.fitting.rows import FittedRows
from xformcli.passes.fitting.survey import Lookout, survey_table
from xformcli.passes.fitting.suspects import refuse_odd_top
from xformcli.passes.fitting.totals import RowLookout
from xformcli.passes.profiling import make_profiles
from xformcli.passes.screening import invalid_error
from xformcli.passes.types import TypeLookout
from xformcli.plan import Plan, Request, Survey, make_plan
from xformcli.plan.decide import decide, narrow
from xformcli.table import WHOLE_ROWS, Findings, Seen, Storage, Table
from xformcli.transforms.shared.power import outside_domain

IDLE_CONDITION = "--fit-where left no row out; check the spelling of its value"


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
    doubts: Sequence[DataError]


def fit(
    table: Table,
    request: Request,
    runner: Runner,
    output: Destination | None = None,
    strict: bool = True,
) -> tuple[FitResult, Survey]:
    """If `strict`, a doubt is raised; otherwise the fit goes on, and returns it."""
    fills = (*request.fills, *(request.underneath.fills if request.underneath else ()))
    every_na = (*request.na, *(token for fill in fills for token in fill.na))
    refuse_odd_top(table, every_na)
    plan, reader = _begin(table, request, every_na)
    type_lookout = TypeLookout(
        table, passing_through(table, plan), not output or output.needs_types
    )
    suspicious = not (table.has_types or request.as_is)
    row_lookouts = [RowLookout(table, FittedRows(plan, reader), every_na)] if suspicious else []
    lookouts: list[Lookout] = [type_lookout, *row_lookouts]
    plan, survey = _survey(table, plan, reader, runner, lookouts, will_write=bool(output))
    findings = survey.findings
    for lookout in row_lookouts:
        lookout.refuse(findings)
    doubts, code_notices = _missing_codes(plan, survey)
    if doubts and strict:
        raise doubts[0]
    if request.invalid == "error":
        _refuse_invalid(plan, findings)
    runner.progress.start("Fitting", None)
    columns, notices = fit_with_pools(plan, survey, _given_fills(plan, reader))
    types = cell_types(table, plan, type_lookout, survey, reader, runner)
    strings = [at for at in plan.by if table.storage(at) is Storage.STRINGS]
    kept = [at for at, each in plan.choices.items() if each.strategy is not missing.DROP_COLUMN]
    profiles = dict(make_profiles(survey, kept))
    params = Params(
        {
            each.name: replace(columns[each.name], na=reader.own_na(at), profile=profiles.get(at))
            for at, each in plan.choices.items()
        },
        tuple(table.names[position] for position in plan.by),
        reader.na,
        request.suffix,
        request.indicator,
        request.invalid,
        fit_regressions(table, plan, survey, columns, reader, runner),
        csv_facts(table, plan, findings, types),
        units_of(plan, findings),
        tuple(table.names[at] for at in strings if at not in table.partition_columns),
        tuple(table.names),
        tuple(table.names[position] for position in plan.targets),
        request.fit_where,
    )
    for each in plan.conditions:
        if each.sign == "!=" and not findings.counts[WHOLE_ROWS, each]:
            notices.setdefault(IDLE_CONDITION, []).append(each.name)
    notices, groups = notices | code_notices, len(survey.groups)
    return FitResult(params, plan, reader, types, findings, groups, notices, doubts), survey


def _begin(table: Table, request: Request, every_na: tuple[str, ...]) -> tuple[Plan, NumberReader]:
    """All that the names and the first rows settle."""
    plan = make_plan(request, table)
    own_na = {at: choice.fill.na if choice.fill else () for at, choice in plan.choices.items()}
    plan = narrow(plan, table, mostly_text(table, {*plan.choices, *plan.passed_over}, every_na))
    known = {
        at: Foreknown(
            own_na[at], blanks_text=request.invalid == "missing" and choice.must_be_numeric
        )
        for at, choice in plan.choices.items()
    }
    numeric = [at for at, choice in plan.choices.items() if not choice.is_text]
    return plan, NumberReader(table, numeric, request.na, known, tokens_are_typed=True)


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

    def surveyed(each: Plan) -> Survey:
        return survey_table(table, each, reader, runner, lookouts, reads_again)

    survey = surveyed(plan)
    if reader.doubt_points_after(survey.findings):
        runner.forget_numbers()
        survey = surveyed(plan)
    if plan.conditions and not survey.findings.rows_chosen:
        conditions = " and ".join(map(quote, plan.request.fit_where))
        raise DataError(f"--fit-where: no row meets {conditions}")
    decided, counts = decide(plan, table, survey), survey.findings.counts

    def dropping(each: Plan) -> set[int]:
        return {
            at for at in each.choices if each.choices[at].drops_rows and counts[at, Seen.MISSING]
        }

    retyped = any(each.is_text != plan.choices[at].is_text for at, each in decided.choices.items())
    if retyped or dropping(decided) != dropping(plan):
        survey = surveyed(decided)
    return decided, survey


def _refuse_invalid(plan: Plan, findings: Findings) -> None:
    for position, choice in plan.choices.items():
        if position in findings.invalid and choice.strategy is not missing.DROP_COLUMN:
            kind = choice.steps[0].kind if choice.steps else None
            lowest = findings.invalid[position][1]
            problem, hint = outside_domain(kind.name if kind else "", choice.domain_floor, lowest)
            raise invalid_error(findings, position, choice.name, problem, hint)


def _missing_codes(plan: Plan, survey: Survey) -> tuple[list[DataError], dict[str, list[str]]]:
    """A doubt for each code that is unmistakable, and a notice for each other."""
    certain, notices = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for at, choice in () if plan.request.as_is else plan.choices.items():
        is_used = choice.strategy is not missing.DROP_COLUMN
        for text, is_certain in missing_codes(survey.summary(at)) if is_used else ():
            notice = f"{text} looks like a code for missing; if so, pass --na {text}"
            (certain[text] if is_certain else notices[notice]).append(choice.name)
    doubts = [
        DataError(
            f"{code} looks like a code for missing in {listing(names)}: it is frequent, and far "
            "from the other values",
            f"Pass --na {code} if it is one, or --as-is if it is a real value.",
        )
        for code, names in certain.items()
    ]
    return doubts, dict(notices)


def _given_fills(plan: Plan, reader: NumberReader) -> dict[int, Fill]:
    fills: dict[int, Fill] = {}
    for at, choice in plan.choices.items():
        if choice.fill and (typed := choice.fill.value):
            number = None if choice.is_text else typed_number(reader.settled(typed, [at]), POINT)
            if number is not None and not _is_exact(number, typed):
                problem = f"the fill {quote(typed)} is not finite, or has more digits than a float"
                raise DataError(f"column {quote(choice.name)}: {problem}")
            fills[at] = typed if number is None else number
    return fills


def _is_exact(number: float, typed: str) -> bool:
    is_whole = re.fullmatch(r"[-+]?[0-9]+", typed)
    return math.isfinite(number) and (not is_whole or int(typed) == number)

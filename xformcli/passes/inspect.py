"""`inspect`: what each column is, and what `auto` would do with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from xformcli.analysis import auto, kinds
from xformcli.analysis.missing_codes import Code, missing_codes
from xformcli.core.errors import UsageError
from xformcli.core.reasons import Reason, Why
from xformcli.engine import Runner
from xformcli.numbers import NumberReader, mostly_text
from xformcli.passes.fitting.survey import survey_table
from xformcli.passes.fitting.suspects import refuse_odd_top
from xformcli.plan import Choice, Plan, Request, Survey, match_columns, named_columns, parse_step
from xformcli.plan.decide import narrow, why_not_a_measurement, why_not_numbers
from xformcli.summary.column import EMPTY, Summary
from xformcli.table import Findings, Seen, Storage, Table
from xformcli.transforms import AUTO


@dataclass
class InspectedColumn:
    position: int
    name: str
    missing: int
    is_text: bool = True
    summary: Summary = EMPTY
    infinite: int = 0
    why_left: Reason | None = None
    """Why a glob passes over it, if it has numbers."""
    pick: auto.Pick | None = None
    candidates: list[auto.Candidate] = field(default_factory=list)
    codes: Sequence[Code] = ()


@dataclass
class Inspection:
    rows: int
    columns: list[InspectedColumn]
    findings: Findings
    is_narrowed: bool


def inspect_table(
    table: Table,
    columns: Sequence[str],
    exclude: Sequence[str],
    na: tuple[str, ...],
    runner: Runner,
) -> Inspection:
    refuse_odd_top(table, na)
    excluded = set(named_columns(exclude, table.index, "-x"))
    named = {at for each in columns for at in match_columns(each, table.index, "-c").exact}
    asked = named_columns(columns, table.index, "-c") or range(len(table.names))
    if not (shown := [at for at in asked if at not in excluded]):
        raise UsageError("-x leaves no column to inspect")
    steps, text = (parse_step(AUTO),), mostly_text(table, shown, na)
    choices = {at: Choice(at, table.names[at], steps, steps_by_glob=True) for at in sorted(shown)}
    plan = narrow(Plan(Request(na=na), choices, (), (), {}, ()), table, text)
    # Every column is surveyed, text too for its gaps.
    spelled = {at for at in shown if at in text or table.storage(at) is Storage.STRINGS}
    choices = {at: replace(choices[at], is_text=at in spelled) for at in choices}
    plan = replace(plan, choices=choices)
    reader = NumberReader(table, [at for at in shown if at not in spelled], na)
    survey = survey_table(table, plan, reader, runner)
    runner.progress.start("Choosing", None)
    inspected = [_inspect(table, plan, survey, at, at in named, bool(columns)) for at in shown]
    return Inspection(survey.findings.rows, inspected, survey.findings, bool(columns))


def _inspect(
    table: Table, plan: Plan, survey: Survey, at: int, is_named: bool, is_narrowed: bool
) -> InspectedColumn:
    counts, summary, reason = survey.findings.counts, survey.summary(at), plan.passed_over.get(at)
    gaps = counts[at, Seen.MISSING] - counts[at, Seen.TEXT]
    column = InspectedColumn(at, table.names[at], gaps, why_left=reason)
    if plan.choices[at].is_text or counts[at, Seen.TEXT] > summary.count:
        return column
    reason = reason or why_not_numbers(table, survey, at)
    reason = reason or why_not_a_measurement(table, survey, at)
    if not reason and (not summary.count or summary.is_level):
        reason = Reason(Why.CONSTANT if summary.count else Why.EMPTY)
    column.summary, column.infinite, column.why_left = summary, counts[at, Seen.INVALID], reason
    column.is_text, column.codes = False, missing_codes(summary)
    if summary.count and (not reason or (is_named and reason.why is not Why.TEXT)):
        # The command that is recommended for some columns names each exactly.
        why = kinds.why_only_scaled(column.name, summary, by_glob=not is_narrowed)
        column.pick = auto.pick(summary.levelled(), why)
        if is_narrowed and not summary.is_level:
            column.candidates = auto.candidates(summary)
    return column

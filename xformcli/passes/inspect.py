"""`inspect`: what each column is, and what `auto` would do with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xformcli.analysis import auto, kinds
from xformcli.core.errors import UsageError
from xformcli.engine.block import CODES, INVALID, MISSING, UNREADABLE
from xformcli.engine.runner import Runner
from xformcli.plan.decide import Selection, begin, run_survey, why_passed_over
from xformcli.plan.rules import Choice, Request, Resolved, match_columns, named_columns, parse_step
from xformcli.summary.column import EMPTY, Summary
from xformcli.table.table import Table
from xformcli.transforms import AUTO

MEASUREMENT, TEXT = "number", "text"
_KINDS = {
    kinds.IDENTIFIER: "id",
    kinds.FLAG: "flag",
    kinds.EMPTY: "empty",
    kinds.CONSTANT: "constant",
    kinds.SMALL_CODES: "codes",
}


@dataclass
class InspectedColumn:
    name: str
    kind: str
    missing: int
    summary: Summary = EMPTY
    infinite: int = 0
    why_left: str | None = None
    """Why a glob passes over it, if it has numbers."""
    pick: auto.Pick | None = None
    candidates: list[auto.Candidate] = field(default_factory=list)
    missing_code: float | None = None


@dataclass
class Inspection:
    rows: int
    columns: list[InspectedColumn]
    remarks: list[str]
    is_narrowed: bool


def inspect_table(
    table: Table,
    columns: Sequence[str],
    exclude: Sequence[str],
    na: tuple[str, ...],
    runner: Runner,
) -> Inspection:
    excluded = set(named_columns(exclude, table.index, "-x"))
    named = {at for each in columns for at in match_columns(each, table.index, "-c").exact}
    asked = named_columns(columns, table.index, "-c") or range(len(table.names))
    if not (shown := [at for at in asked if at not in excluded]):
        raise UsageError("-x leaves no column to inspect")
    request, steps = Request(na=na), (parse_step(AUTO),)
    choices = {at: Choice(at, table.names[at], steps, steps_by_glob=True) for at in sorted(shown)}
    selection = begin(table, Resolved(dict(choices), [], {}, []), request)
    selection.choices = choices  # text is surveyed too, for its gaps
    run_survey(table, selection, request, runner, keep_blocks=False)
    runner.progress.start("Choosing", None)
    inspected = [_inspect(table, selection, at, at in named, bool(columns)) for at in shown]
    numeric = [at for at, each in zip(shown, inspected, strict=True) if each.kind != TEXT]
    findings = selection.findings
    return Inspection(findings.rows, inspected, findings.reading_remarks(numeric), bool(columns))


def _inspect(
    table: Table, selection: Selection, position: int, is_named: bool, with_candidates: bool
) -> InspectedColumn:
    findings, name, summary = selection.findings, table.names[position], selection.summary(position)
    gaps = findings.counts[position, MISSING] - findings.counts[position, UNREADABLE]
    column = InspectedColumn(name, TEXT, gaps)
    column.why_left = selection.passed_over.get(position)
    if position in selection.text or findings.counts[position, UNREADABLE] > summary.count:
        return column
    has_text = findings.text_error(position, name)
    if not has_text and (error := findings.mark_error(position, name)):
        raise error
    column.summary, column.infinite = summary, findings.counts[position, INVALID]
    column.why_left = column.why_left or why_passed_over(table, selection, position)
    column.why_left = column.why_left or (
        kinds.why_auto_leaves_it(summary) if summary.count else kinds.EMPTY
    )
    column.kind = (
        "mixed"
        if has_text
        else _KINDS.get(
            column.why_left or "", "codes" if findings.first(position, CODES) else MEASUREMENT
        )
    )
    column.missing_code = kinds.likely_missing_code(summary)
    if summary.count and (not column.why_left or (is_named and not has_text)):
        column.pick = auto.pick(summary)
        if with_candidates and not summary.is_constant:
            column.candidates = auto.candidates(summary)
    return column

"""Settling which columns the rules take, and surveying those."""

from collections import Counter
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from xformcli import missing
from xformcli.analysis import kinds
from xformcli.core.errors import UsageError, counted, quote
from xformcli.engine.block import CODES, DROPPED, MISSING, UNREADABLE, WHOLE_ROWS, Reading
from xformcli.engine.findings import Findings
from xformcli.engine.runner import Runner
from xformcli.formats.arrow.pandas_metadata import index_columns
from xformcli.missing.auto import choose_strategies
from xformcli.numbers import spelling
from xformcli.numbers.columns import is_numeric
from xformcli.params.model import GroupKey
from xformcli.passes.fitting.survey import TOTAL, Key, SurveyJob, Watch
from xformcli.passes.fitting.totals import refuse_total_row
from xformcli.passes.probe import probe
from xformcli.plan.rules import Choice, Request, Resolved, resolve
from xformcli.summary.column import EMPTY, Summary
from xformcli.table import text
from xformcli.table.table import Table

_EXTENSION = b"ARROW:extension:name"


@dataclass
class Selection:
    choices: dict[int, Choice]
    by: list[int]
    reading: Reading
    text: set[int]
    """Columns that are not numbers."""
    passed_over: dict[int, str] = field(default_factory=dict)
    """Numeric or mostly numeric columns that a glob left, and why."""
    read_as_text: dict[int, str] = field(default_factory=dict)
    """Mostly numeric columns that a rule treats as text, and why."""
    dropped_at_fit: set[int] = field(default_factory=set)
    """Columns whose rare gaps `-m auto` drops now, and fills later."""
    job: SurveyJob = field(init=False)
    summaries: dict[Key, Summary] = field(default_factory=dict)
    tallies: dict[Key, Counter[Any]] = field(default_factory=dict)
    groups: list[GroupKey] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)

    def summary(self, position: int, group: GroupKey | None = None) -> Summary:
        # A copy, so that what a fit caches on it is not held for every column at once.
        return copy(self.summaries.get((position, group), EMPTY))

    def count(self, position: int, group: GroupKey | None) -> int:
        if position in self.text:
            return self.tallies.get((position, group), Counter()).total()
        return self.summaries.get((position, group), EMPTY).count


def select(table: Table, request: Request, runner: Runner, will_write: bool) -> Selection:
    """Survey the columns that the rules reach; again if that changes which rows are dropped."""
    resolved = resolve(request, table.index)
    selection = begin(table, resolved, request)
    run_survey(table, selection, request, runner, keep_blocks=will_write)
    surveyed = selection.job.watches
    for choice in list(selection.choices.values()):
        _settle(table, selection, choice)
    _refuse_idle_globs(table, resolved, selection)
    _choose_strategies(selection)

    def drops_any(watches: dict[int, Watch]) -> set[int]:
        counts = selection.findings.counts
        return {at for at, watch in watches.items() if watch.drops_rows and counts[at, MISSING]}

    final = {watch.position: watch for watch in _watches(table, selection, request, settled=True)}
    retyped = any(watch.is_text != surveyed[at].is_text for at, watch in final.items())
    if retyped or drops_any(final) != drops_any(surveyed):
        run_survey(table, selection, request, runner, keep_blocks=will_write, settled=True)
    selection.job = SurveyJob(list(final.values()), selection.by, selection.reading)
    return selection


def begin(table: Table, resolved: Resolved, request: Request) -> Selection:
    """Leave out what needs no survey to judge: text, and columns that have another role."""
    choices = resolved.choices
    reading, mostly_text = probe(table, {*choices, *resolved.reserved}, request.na)
    selection = Selection(choices, resolved.by, reading, set())
    reasons = dict(resolved.reserved)
    reasons |= dict.fromkeys(table.partition_columns, "names a folder of the dataset")
    for name in index_columns(table.schema):
        reasons |= dict.fromkeys(table.index.exact.get(name, ()), kinds.IDENTIFIER)
    for position, choice in list(choices.items()):
        kind = table.schema.field(position).type if table.schema is not None else None
        is_stored_text = kind is not None and not is_numeric(kind)
        if is_stored_text:
            reasons[position] = "stored as text"
            if not text.is_text(getattr(kind, "value_type", kind)) or kind.num_fields:  # type: ignore[union-attr]
                mostly_text[position] = None
        if (
            kind is not None
            and kind.num_fields
            and choice.strategy.fill
            and not choice.fill_by_glob
        ):
            raise UsageError(f"{quote(choice.name)} holds nested values, which cannot be filled")
        if table.schema is not None and _EXTENSION in (table.schema.field(position).metadata or {}):
            reasons[position] = "its numbers stand for another type"
        if len(table.index.exact[choice.name]) > 1:
            reasons[position] = "its name is not unique"
        if not choice.name.strip():
            reasons[position] = "it has no name"
        if choice.must_be_numeric or choice.fill_by_glob:
            _refuse_wordy_fill(choice)
        if (position in mostly_text or is_stored_text) and not choice.must_be_numeric:
            selection.text.add(position)
        if position in reasons or position in selection.text:
            _drop_globs(selection, choice, mostly_text.get(position, reasons.get(position)))
    selection.passed_over |= {
        at: why for at, why in resolved.reserved.items() if at not in mostly_text
    }
    return selection


def _wordy_fill(choice: Choice) -> str | None:
    value = choice.fill.value if choice.fill else None
    return value if value and not spelling.is_number(text.encode(value)) else None


def _refuse_wordy_fill(choice: Choice) -> None:
    if value := _wordy_fill(choice):
        raise UsageError(f"{quote(value)} is not a number, so it cannot fill {quote(choice.name)}")


def run_survey(
    table: Table,
    selection: Selection,
    request: Request,
    runner: Runner,
    keep_blocks: bool,
    settled: bool = False,
) -> None:
    watches = _watches(table, selection, request, settled)
    spent = None
    if keep_blocks or any(
        choice.strategy in (missing.AUTO, missing.REGRESSION)
        for choice in selection.choices.values()
    ):
        spent = {
            at
            for at, choice in selection.choices.items()
            if choice.steps
            and not request.suffix
            and (choice.must_be_numeric or at in selection.reading.marks)
        }
    selection.job = SurveyJob(watches, selection.by, selection.reading, spent)
    survey, selection.findings = runner.fold(selection.job, table.members)
    selection.summaries, selection.tallies = survey.summaries(), survey.tallies
    selection.groups = sorted(survey.groups)
    ends_in_total = any(TOTAL in seen for seen in selection.findings.firsts.values())
    if ends_in_total and table.options.skip_footer != 0:
        for member in table.members:
            refuse_total_row(member, selection.reading)


def _watches(table: Table, selection: Selection, request: Request, settled: bool) -> list[Watch]:
    return [
        Watch(
            at,
            choice.name,
            is_text=at in selection.text,
            strict=choice.must_be_numeric,
            drops_rows=at in selection.dropped_at_fit
            or (choice.strategy is missing.DROP and (settled or not choice.fill_by_glob)),
            blanks_invalid=request.invalid == "missing",
            floor=choice.domain_floor,
            needs_points=choice.needs_points,
            needs_tally=choice.strategy.needs_tally,
            may_be_codes=table.schema is None
            and not settled
            and (choice.steps_by_glob or choice.fill_by_glob or not choice.must_be_numeric),
        )
        for at, choice in selection.choices.items()
    ]


def why_passed_over(table: Table, selection: Selection, position: int) -> str | None:
    """Why a surveyed column is not a measurement."""
    findings, summary, name = selection.findings, selection.summary(position), table.names[position]
    if findings.text_error(position, name):
        if not (sighting := findings.first(position, UNREADABLE)):
            return "more than one currency"
        count = counted(findings.counts[position, UNREADABLE], "cell")
        row = sighting.place.rpartition(", ")[2]
        return f"{count} of text, such as {quote(sighting.cell, 20)} in {row}"
    if sighting := findings.first(position, CODES):
        return sighting.detail
    if _is_past_float64(table, position, summary):
        return kinds.IDENTIFIER
    return kinds.why_not_a_measurement(name, summary) if findings.rows else None


def _is_past_float64(table: Table, position: int, summary: Summary) -> bool:
    is_integer = table.schema is not None and "int" in str(table.schema.field(position).type)
    return is_integer and bool(summary.count) and max(-summary.min, summary.max) > 2**53


def _settle(table: Table, selection: Selection, choice: Choice) -> None:
    position, findings = choice.position, selection.findings
    if position in selection.text:
        return
    has_text = findings.text_error(position, choice.name)
    if not has_text and (error := findings.mark_error(position, choice.name)):
        raise error
    reason = why_passed_over(table, selection, position)
    summary = selection.summary(position)
    is_code = findings.first(position, CODES) or _is_past_float64(table, position, summary)
    if not choice.must_be_numeric and (has_text or is_code):
        selection.text.add(position)
        selection.read_as_text[position] = reason or ""
    elif _wordy_fill(choice) and not summary.count:
        selection.text.add(position)
    else:
        _refuse_wordy_fill(choice)
    if reason == kinds.EMPTY and choice.strategy in (missing.AUTO, missing.DROP_COLUMN):
        choice.fill_by_glob = False
    if reason:
        mostly_text = findings.counts[position, UNREADABLE] > summary.count
        _drop_globs(selection, choice, None if mostly_text else reason)
    elif (
        choice.steps_by_glob
        and choice.steps[0].kind is None
        and summary.count
        and (reason := kinds.why_auto_leaves_it(summary))
    ):
        choice.fill_by_glob = False
        _drop_globs(selection, choice, reason)


def _drop_globs(selection: Selection, choice: Choice, reason: str | None) -> None:
    if reason and (choice.steps_by_glob or choice.fill_by_glob):
        selection.passed_over[choice.position] = reason
    if choice.steps_by_glob:
        choice.steps, choice.steps_by_glob = (), False
    if choice.fill_by_glob:
        choice.fill, choice.fill_by_glob = None, False
    if not choice.is_exact:
        del selection.choices[choice.position]


def _refuse_idle_globs(table: Table, resolved: Resolved, selection: Selection) -> None:
    for pattern, covered in resolved.globs:
        if selection.choices.keys().isdisjoint(covered):
            reasons = (
                f"{quote(table.names[at], 30)}: {selection.passed_over.get(at, 'text or excluded')}"
                for at in sorted(covered, key=lambda at: at not in selection.passed_over)[:5]
            )
            raise UsageError(
                f"{quote(pattern)} matches no column of measurements ({'; '.join(reasons)})",
                "A glob takes only measurements. Name a column exactly to take it anyway, or "
                "pass --na for a word that stands for a missing value.",
            )


def _choose_strategies(selection: Selection) -> None:
    findings = selection.findings
    rows = findings.rows - findings.counts[WHOLE_ROWS, DROPPED]
    gaps = {
        at: rows - selection.summary(at).count
        for at, choice in selection.choices.items()
        if choice.strategy is missing.AUTO
    }
    for position, strategy in choose_strategies(gaps, rows).items():
        choice = selection.choices[position]
        assert choice.fill
        choice.fill = choice.fill._replace(strategy=strategy)
        if strategy is missing.MEDIAN:
            selection.dropped_at_fit.add(position)

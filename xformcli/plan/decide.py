"""Deciding which columns the rules really take: from a plan and some facts, to a new plan."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from xformcli import missing
from xformcli.analysis import kinds
from xformcli.core.errors import UsageError, counted, quote
from xformcli.core.reasons import Reason, Why
from xformcli.missing.auto import choose_strategies
from xformcli.numbers import POINT, Style, is_number, notation_error
from xformcli.numbers.marks import typed_number
from xformcli.plan.plan import Choice, Plan
from xformcli.plan.rules import FillRule
from xformcli.plan.survey import Survey
from xformcli.table import Seen, Storage, Table
from xformcli.table.text import encode

Outcome = tuple[Choice, Reason | None]
"""What is left of a choice, and any reason to give for passing its column over."""

_CODES = {Style.LEADING_ZEROS: Why.LEADING_ZEROS, Style.LONG_DIGITS: Why.LONG_DIGITS}


def narrow(plan: Plan, table: Table, mostly_text: Mapping[int, Reason | None]) -> Plan:
    """Before the survey: leave out text, and columns that have another role."""
    passed_over = {at: why for at, why in plan.passed_over.items() if at not in mostly_text}
    outcomes = [_narrowed(choice, table, mostly_text) for choice in plan.choices.values()]
    return _with(replace(plan, passed_over=passed_over), outcomes)


def decide(plan: Plan, table: Table, survey: Survey) -> Plan:
    """After the survey: the final rules, none of which waits on a glob or on `-m auto`."""
    plan = _with(plan, [_decided(choice, table, survey) for choice in plan.choices.values()])
    _refuse_idle_globs(plan, table)
    choices = {
        at: replace(choice, steps_by_glob=False, fill_by_glob=False)
        for at, choice in plan.choices.items()
    }
    rows = survey.findings.rows_kept
    gaps = {at: rows - survey.count(at) for at in choices if choices[at].strategy is missing.AUTO}
    for at, strategy in choose_strategies(gaps, rows).items():
        fill = choices[at].fill
        assert fill
        choices[at] = replace(
            choices[at],
            fill=fill._replace(strategy=strategy),
            drops_at_fit=strategy is missing.MEDIAN,
        )
    return replace(plan, choices=choices)


def consults_target(plan: Plan, position: int) -> bool:
    """Whether a target has a say in what `auto` picks. A group's pick goes by its shape alone."""
    choice = plan.choices[position]
    is_free = not (plan.by or choice.pool or choice.is_target or choice.why_only_scaled)
    return is_free and any(step.options.get("goal") == "model" for step in choice.steps[:1])


def _with(plan: Plan, outcomes: Iterable[Outcome]) -> Plan:
    choices, passed_over = {}, dict(plan.passed_over)
    for choice, reason in outcomes:
        if reason:
            passed_over[choice.position] = reason
        if choice.steps or choice.fill:
            choices[choice.position] = choice
    return replace(plan, choices=choices, passed_over=passed_over)


def _passed_over(choice: Choice, reason: Reason | None) -> Outcome:
    return choice.without_globs(), reason if choice.has_globs else None


def _narrowed(choice: Choice, table: Table, mostly_text: Mapping[int, Reason | None]) -> Outcome:
    at, storage = choice.position, table.storage(choice.position)
    if storage is Storage.NESTED and choice.strategy.fill and not choice.fill_by_glob:
        raise UsageError(f"{quote(choice.name)} holds nested values, which cannot be filled")
    if choice.must_be_numeric or choice.fill_by_glob:
        _refuse_wordy_fill(choice)
    is_text = at in mostly_text or not (storage is Storage.CELLS or storage.is_numeric)
    choice = replace(choice, is_text=is_text and not choice.must_be_numeric)
    why = _other_role(choice, table)
    if why or choice.is_text:
        return _passed_over(choice, mostly_text.get(at, why and Reason(why)))
    return choice, None


def _other_role(choice: Choice, table: Table) -> Why | None:
    at, name, storage = choice.position, choice.name, table.storage(choice.position)
    if not name.strip():
        return Why.NO_NAME
    if len(table.index.exact[name]) > 1:
        return Why.REPEATED_NAME
    if table.is_extension(at):
        return Why.OTHER_TYPE
    if not (storage is Storage.CELLS or storage.is_numeric):
        return Why.STORED_AS_TEXT
    if name in table.parts[0].index_names:
        return Why.IDENTIFIER
    return Why.FOLDER_KEY if at in table.folder_keys else None


def _decided(choice: Choice, table: Table, survey: Survey) -> Outcome:
    at, findings = choice.position, survey.findings
    if choice.is_text:
        return choice, None
    not_numbers, summary = why_not_numbers(table, survey, at), survey.summary(at)
    reason = not_numbers or why_not_a_measurement(table, survey, at)
    if not choice.must_be_numeric and not_numbers:
        choice = replace(choice, is_text=True, why_text=not_numbers)
    elif _wordy_fill(choice) and not summary.count:
        choice = replace(choice, is_text=True)
    else:
        _refuse_wordy_fill(choice)
    if reason == Reason(Why.EMPTY) and choice.strategy in (missing.AUTO, missing.DROP_COLUMN):
        choice = replace(choice, fill_by_glob=False)
    if reason == Reason(Why.FLAG) and choice.fill and choice.fill_by_glob:
        choice = replace(choice, fill=_for_flag(choice.fill), fill_by_glob=False)
    if reason:
        is_mostly_text = findings.counts[at, Seen.TEXT] > summary.count
        choice, reason = _passed_over(choice, None if is_mostly_text else reason)
    if choice.steps and choice.steps[0].kind is None and summary.count:
        if choice.steps_by_glob and summary.is_level:
            return _passed_over(replace(choice, fill_by_glob=False), Reason(Why.CONSTANT))
        for_models = choice.steps[0].options["goal"] == "model"
        why = kinds.why_only_scaled(choice.name, summary, choice.steps_by_glob, for_models)
        choice = replace(choice, why_only_scaled=why)
    return choice, reason


def _for_flag(fill: FillRule) -> FillRule | None:
    """A glob's rule for gaps, unless that could fill with other than 0 or 1, or remove the flag."""
    is_held = fill.value and typed_number(fill.value, POINT) in (0, 1)
    if is_held or fill.strategy is missing.DROP:
        return fill
    fills = fill.strategy not in (missing.KEEP, missing.DROP_COLUMN)
    return fill._replace(strategy=missing.MODE, value=None) if fills else None


def why_not_numbers(table: Table, survey: Survey, position: int) -> Reason | None:
    """Why a surveyed column is text or codes. Raises if its decimal mark or unit is in doubt."""
    findings, summary, name = survey.findings, survey.summary(position), table.names[position]
    if sighting := findings.first(position, Seen.TEXT):
        count = counted(findings.counts[position, Seen.TEXT], "cell")
        return Reason(Why.TEXT, (count, quote(sighting.cell, 20), sighting.place.within_file))
    if error := notation_error(findings, position, name):
        raise error
    for style, why in _CODES.items():
        if findings.first(position, style):
            return Reason(why)
    is_long = summary.count and max(-summary.min, summary.max) > 2**53
    return (
        Reason(Why.IDENTIFIER) if is_long and table.storage(position) is Storage.INTEGERS else None
    )


def why_not_a_measurement(table: Table, survey: Survey, position: int) -> Reason | None:
    why = kinds.why_not_a_measurement(table.names[position], survey.summary(position))
    return Reason(why) if why and survey.findings.rows else None


def _wordy_fill(choice: Choice) -> str | None:
    value = choice.fill.value if choice.fill else None
    return value if value and not is_number(encode(value)) else None


def _refuse_wordy_fill(choice: Choice) -> None:
    if value := _wordy_fill(choice):
        raise UsageError(f"{quote(value)} is not a number, so it cannot fill {quote(choice.name)}")


def _refuse_idle_globs(plan: Plan, table: Table) -> None:
    for pattern, covered in plan.globs:
        if plan.choices.keys().isdisjoint(covered):
            why = {**dict.fromkeys(plan.under_none, "under -t none"), **plan.passed_over}
            reasons = (
                f"{quote(table.names[at], 30)}: {why.get(at, 'text or excluded')}"
                for at in sorted(covered, key=lambda at: at not in why)[:5]
            )
            raise UsageError(
                f"{quote(pattern)} matches no column of measurements ({'; '.join(reasons)})",
                "A glob takes only measurements. Name a column exactly to take it anyway, or "
                "pass --na for a word that stands for a missing value.",
            )

"""The summary on standard error after `fit`, `apply` or `invert`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from xformcli.core.errors import counted, listing, printable
from xformcli.core.options import STANDARD_STREAM
from xformcli.missing import DROP, DROP_COLUMN
from xformcli.params import Column
from xformcli.passes.rewriting.editor import Editor
from xformcli.passes.rewriting.write import Written
from xformcli.table import WHOLE_ROWS, Findings, Seen, Table
from xformcli.views.formulas import fill_words, steps_in_brief
from xformcli.views.reading import say_how_it_was_read
from xformcli.views.terminal import label, print_table, say, shape_figure

if TYPE_CHECKING:
    from xformcli.passes.fitting.fit import FitResult
    from xformcli.plan import Survey

_MOST_ROWS = 100


def shape_changes(fitted: "FitResult", survey: "Survey") -> dict[int, list[str]]:
    """Skew and kurtosis, before and after, for the columns that `print_fit` lists."""
    from xformcli.passes.fitting.preview import summary_after

    changes = {}
    for position, choice in list(fitted.plan.choices.items())[:_MOST_ROWS]:
        before, column = survey.summary(position), fitted.params.columns[choice.name]
        if column.fit.steps and not before.is_constant:
            pair = before.moments, summary_after(column, survey, position).moments
            changes[position] = [
                " → ".join(shape_figure(each.skew) for each in pair),
                " → ".join(shape_figure(each.kurtosis) for each in pair),
            ]
    return changes


def print_fit(
    fitted: "FitResult",
    shapes: Mapping[int, list[str]],
    table: Table,
    written: Written | None,
    params_path: str | None,
) -> None:
    plan, params = fitted.plan, fitted.params
    findings = written.findings if written else fitted.findings
    say_how_it_was_read(fitted.findings, plan.choices)
    rows = []
    for position, choice in list(plan.choices.items())[:_MOST_ROWS]:
        column, shape = params.columns[choice.name], shapes.get(position, ["", ""])
        notes = list(_notes(column, findings, position, params.invalid))
        if column.is_filled and not findings.counts[position, Seen.FILLED]:
            notes.append(f"apply fills with {fill_words(column)}")
        if column.reason:
            notes.append(f"auto: {column.reason.partition(' (')[0]}")
        rows.append(
            [label(choice.name), steps_in_brief(column.fit.steps), *shape, "; ".join(notes)]
        )
    _print_rows(["column", "transform", "skew", "kurtosis", "notes"], rows)
    hidden = list(plan.choices)[_MOST_ROWS:]
    no_params = "No params file was written; name one with -p."
    say([
        *_rest(hidden, findings),
        *_passed_over(fitted, table),
        *(f"Notice on {listing(names)}: {notice}" for notice, names in fitted.notices.items()),
        *(f"Notice: {notice}" for notice in (written.notices if written else ())),
        *_groups(fitted),
        _where(findings, written),
        f"Params: {_shown(params_path)}" if params_path else no_params,
    ])  # fmt: skip


def _passed_over(fitted: "FitResult", table: Table) -> Iterator[str]:
    by_reason = defaultdict(list)
    for position, reason in sorted(fitted.plan.passed_over.items()):
        by_reason[reason].append(table.names[position])
    for reason, names in by_reason.items():
        yield f"Passed over ({reason}): {listing(names, len(names))}"


def print_rewrite(editor: Editor, written: Written, heading: str) -> None:
    findings = written.findings
    say_how_it_was_read(findings, editor.bound)
    rows = [
        [
            label(bound.name),
            steps_in_brief(bound.column.fit.steps),
            "; ".join(_notes(bound.column, findings, position, editor.invalid)),
        ]
        for position, bound in list(editor.bound.items())[:_MOST_ROWS]
    ]
    _print_rows(["column", heading, "notes"], rows)
    say([
        *_rest(list(editor.bound)[_MOST_ROWS:], findings),
        *([f"Columns dropped: {listing(editor.removed)}"] if editor.removed else []),
        *(f"Notice: {notice}" for notice in written.notices),
        _where(findings, written),
    ])  # fmt: skip


def _print_rows(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows and sys.stderr:
        print_table(headings, rows, sys.stderr, ("skew", "kurtosis"), (*headings[:2], "notes"))


def _notes(column: Column, findings: Findings, position: int, invalid: str) -> Iterator[str]:
    if column.strategy is DROP_COLUMN:
        yield "column dropped"
        return
    wording: Mapping[Seen, str] = {
        Seen.FILLED: f"filled with {fill_words(column)}",
        Seen.MISSING: "dropped" if column.strategy is DROP else "missing",
        Seen.DROPPED: "dropped",
        Seen.INVALID: f"invalid, {'clipped' if invalid == 'clip' else 'blanked'}",
        Seen.BEYOND: "beyond the fitted range",
        Seen.POOLED: "in small or unseen groups, on the whole table's fit",
    }
    for topic, words in wording.items():
        if count := findings.counts[position, topic]:
            yield f"{count:,} {words}"


def _rest(positions: Sequence[int], findings: Findings) -> Iterable[str]:
    if not positions:
        return []
    totals = Counter[Seen]()
    for topic in (Seen.FILLED, Seen.MISSING, Seen.INVALID, Seen.BEYOND):
        totals[topic] = sum(findings.counts[position, topic] for position in positions)
    counts = "".join(
        f", {count:,} {topic.name.lower()}" for topic, count in totals.items() if count
    )
    return [f"… and {counted(len(positions), 'more column')}{counts}; `xform show` lists them all."]


def _groups(fitted: "FitResult") -> Iterator[str]:
    params, groups = fitted.params, fitted.groups
    if params.by:
        fits = [len(each.groups) for each in params.columns.values() if each.varies_by_group]
        small = groups - min(fits, default=groups)
        too_small = f"; {small:,} too small, on the whole table's fit" if small else ""
        yield f"{counted(groups, 'group')} by {listing(params.by)}{too_small}."


def _where(findings: Findings, written: Written | None) -> str:
    dropped = findings.counts[WHOLE_ROWS, Seen.DROPPED]
    rows = counted(findings.rows - dropped, "row")
    also = f" ({counted(dropped, 'row')} dropped)" if dropped else ""
    return f"Wrote {rows} to {_shown(written.path)}{also}." if written else f"Fitted {rows}{also}."


def _shown(path: str) -> str:
    return "standard output" if path == STANDARD_STREAM else printable(path)

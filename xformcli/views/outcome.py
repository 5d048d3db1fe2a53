"""The summary on standard error after `fit`, `apply` or `invert`."""

import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from xformcli.core.errors import counted, listing, printable, quote
from xformcli.core.options import STANDARD_STREAM
from xformcli.missing import DROP, DROP_COLUMN, KEEP
from xformcli.params import Column
from xformcli.passes.fitting.preview import MOST_SHOWN, Preview, Shapes, unread_numbers
from xformcli.passes.rewriting.editor import Editor
from xformcli.passes.rewriting.invert import Held
from xformcli.passes.rewriting.write import Written
from xformcli.table import WHOLE_ROWS, Findings, Seen, Table
from xformcli.views.reading import say_how_it_was_read
from xformcli.views.terminal import (
    chain_name,
    label,
    notes,
    parameters,
    print_table,
    say,
    shape_figure,
)

if TYPE_CHECKING:
    from xformcli.passes.fitting.fit import FitResult

Columns = Mapping[int, Column]
Names = Mapping[int, str] | Sequence[str]


def print_fit(
    fitted: "FitResult", preview: Preview, table: Table, written: Written | None, path: str | None
) -> None:
    plan, params, names = fitted.plan, fitted.params, [*map(quote, table.names)]
    findings = written.findings if written else fitted.findings
    columns = {at: params.columns[choice.name] for at, choice in plan.choices.items()}
    say_how_it_was_read(fitted.findings, columns)
    _print_columns(columns, table.names, findings, "transform", preview.shapes)
    remarks = [
        (f"{each.fit.steps[0].transform.name}, as {each.reason.partition(' (')[0]}", names[at])
        for at, each in columns.items()
        if each.reason
    ]
    remarks += [
        (f"Notice ({text})", quote(name)) for text, on in fitted.notices.items() for name in on
    ]
    pooled = (at for at in columns if columns[at].pool is not None)
    remarks += [(f"Pool {columns[at].pool}, with one fit", names[at]) for at in pooled]
    worse = "Made worse by {}, with more skew or heavier tails"
    remarks += [
        (worse.format(chain_name(columns[at].fit.steps)), names[at]) for at in preview.worse
    ]
    passed = ((f"Passed over ({why})", names[at]) for at, why in sorted(plan.passed_over.items()))
    kept = (at for at in columns if columns[at].strategy is KEEP and not plan.choices[at].is_text)
    with_gaps = [*preview.with_gaps, *(at for at in kept if findings.counts[at, Seen.MISSING])]
    left = {
        "Still with gaps": sorted(with_gaps),
        "Still unscaled": preview.unscaled,
        "Not selected, so unscaled and with any gaps": unread_numbers(plan, table),
    }
    say([
        *notes([*remarks, *_counts(columns, table.names, findings, params.invalid)], sys.stderr),
        *notes(passed, sys.stderr, MOST_SHOWN),
        *_fitted_on(fitted, written),
        *(_wrote(written) if written else ()),
        f"Params: {_shown(path)}" if path else "No params file was written; name one with -p.",
        *notes(((what, names[at]) for what in left for at in left[what]), sys.stderr, 20),
    ])  # fmt: skip


def print_rewrite(editor: Editor, written: Written, heading: str) -> None:
    findings, columns = written.findings, {at: each.column for at, each in editor.bound.items()}
    names = {at: each.name for at, each in editor.bound.items()}
    say_how_it_was_read(findings, columns)
    _print_columns(columns, names, findings, heading, {})
    removed = (("Columns dropped", quote(name)) for name in editor.removed)
    say(notes([*_counts(columns, names, findings, editor.invalid), *removed], sys.stderr))
    say(_wrote(written))


def _print_columns(
    columns: Columns, names: Names, findings: Findings, heading: str, shapes: Shapes
) -> None:
    rows = []
    for at, column in list(columns.items())[:MOST_SHOWN]:
        changes = [f"{shape_figure(a)} → {shape_figure(b):>5}" for a, b in shapes.get(at, ())]
        steps, gaps = column.fit.steps, _gaps(column, findings, at)
        how = "by group" if column.groups else parameters(steps)
        cells = [chain_name(steps), *(changes or ["", ""]), gaps, how]
        dropped = ["column dropped", "", "", "", ""]
        rows.append([label(names[at]), *(dropped if column.strategy is DROP_COLUMN else cells)])
    headings = ("column", heading, "skew", "kurtosis", "gaps", "parameters")
    if rows and sys.stderr:
        print_table(headings, rows, sys.stderr, headings[2:5], [heading], spare="parameters")
    if more := len(columns) - len(rows):
        say([f"… and {counted(more, 'more column')}; `xform show` lists them all."])


def _gaps(column: Column, findings: Findings, position: int) -> str:
    fate = "dropped" if column.strategy is DROP else "to fill" if column.is_filled else "kept"
    wording = {Seen.FILLED: "filled", Seen.DROPPED: "dropped", Seen.MISSING: fate}
    counts = ((findings.counts[position, topic], words) for topic, words in wording.items())
    return ", ".join(f"{count:,} {words}" for count, words in counts if count)


def _counts(
    columns: Columns, names: Names, findings: Findings, invalid: str
) -> Iterator[tuple[str, str]]:
    """The fills, and what befell the values."""
    for at, column in columns.items():
        if column.is_filled:
            fill, name = None if column.groups else column.fit.fill, quote(names[at])
            value = quote(fill) if isinstance(fill, str) else f"{fill or 0:.6g}"
            yield f"Fill by {column.strategy.name}", name if fill is None else f"{name} ({value})"
    wording: Mapping[Hashable, str] = {
        Seen.TEXT: "not numeric, blanked",
        Seen.INVALID: f"invalid, {'clipped' if invalid == 'clip' else 'blanked'}",
        Seen.BEYOND: "beyond the fitted range",
        Held.AT_ZERO: "below zero, set to 0",
        Held.IN_RANGE: "clipped to the fitted range",
        Seen.POOLED: "in small or unseen groups, on the whole table's fit",
    }
    for topic, words in wording.items():
        counts = {at: count for at in columns if (count := findings.counts[at, topic])}
        total = f"{sum(counts.values()):,} {words}"
        for at, count in counts.items():
            yield total, quote(names[at]) + (f" ({count:,})" if len(counts) > 1 else "")


def _fitted_on(fitted: "FitResult", written: Written | None) -> Iterator[str]:
    params, groups, findings = fitted.params, fitted.groups, fitted.findings
    if params.by:
        fits = [len(each.groups) for each in params.columns.values() if each.varies_by_group]
        small = groups - min(fits, default=groups)
        too_small = f"; {small:,} too small, on the whole table's fit" if small else ""
        yield f"{counted(groups, 'group')} by {listing(params.by)}{too_small}."
    if params.fit_where or not written:
        some = f"{findings.rows_kept:,} of " if findings.rows_kept < findings.rows else ""
        yield f"Fitted on {some}{counted(findings.rows, 'row')}."


def _wrote(written: Written) -> Iterator[str]:
    yield from (f"Notice: {notice}" for notice in written.notices)
    dropped = written.findings.counts[WHOLE_ROWS, Seen.DROPPED]
    also = f" ({counted(dropped, 'row')} dropped)" if dropped else ""
    yield f"Wrote {counted(written.findings.rows_kept, 'row')} to {_shown(written.path)}{also}."


def _shown(path: str) -> str:
    return "standard output" if path == STANDARD_STREAM else printable(path)

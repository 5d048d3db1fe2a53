"""What `check` prints."""

import sys
from collections.abc import Iterator
from typing import Any

from xformcli.analysis.drift import Change, Figure
from xformcli.core.errors import DataError, counted, listing, quote
from xformcli.passes.check import Checkup, Verdict
from xformcli.views.terminal import label, notes, percent, print_table, say, write

_HEADINGS = ("column", "missing then", "now", "beyond range", "drift", "limit", "verdict")
_MOST_ROWS, _MOST_PROBLEMS = 100, 6
_SHARE = "went from {before} to {now}"
_FIGURES = {
    Figure.MISSING: "the missing share " + _SHARE,
    Figure.MEDIAN: "the distribution's median went from about {before} to {now}",
    Figure.QUARTILE_RANGE: "the interquartile range went from about {before} to {now}",
    Figure.SHARE_ABOVE: "the share above {0:.12g} " + _SHARE,
    Figure.SHARE_BELOW: "the share below {0:.12g} " + _SHARE,
    Figure.SHARE_AT_MOST: "the share at or below {0:.12g} " + _SHARE,
    Figure.SHARE_OUTSIDE: "{now} of values are outside the fitted range, {0:.12g} to {1:.12g}",
    Figure.EXTREME: "{0:,.0f} far beyond the fitted range, which ends at {before}, out to {now}",
}
_IN_UNITS = (Figure.MEDIAN, Figure.QUARTILE_RANGE, Figure.EXTREME)


def print_checkup(checkup: Checkup) -> None:
    shown = checkup.verdicts if len(checkup.verdicts) <= _MOST_ROWS else checkup.failed[:_MOST_ROWS]
    if shown and checkup.rows:
        rows = [_row(verdict, checkup) for verdict in shown]
        styles = ["red" if verdict.problems else None for verdict in shown]
        print_table(_HEADINGS, rows, sys.stdout, _HEADINGS[1:6], styles=styles)
    remarks = [(note, each.name) for each in checkup.verdicts for note in _notes(each, checkup)]
    remarks += [("seen by fit, and now absent", name) for name in checkup.absent]
    for lines in notes(((note, quote(name)) for note, name in remarks), sys.stdout, _MOST_ROWS):
        write(f"{lines}\n")
    if checkup.passed:
        write(
            f"Passed: {counted(len(checkup.verdicts), 'column')}, {counted(checkup.rows, 'row')}.\n"
        )
    say_failures(checkup)


def _row(verdict: Verdict, checkup: Checkup) -> list[str]:
    profile, gap = verdict.column.profile, verdict.drift
    return [
        label(verdict.name),
        percent(profile.missing, profile.rows) if profile else "",
        "" if verdict.missing is None else percent(verdict.missing, checkup.rows),
        f"{verdict.beyond:,}" if verdict.summary.count else "",
        f"{gap.size:.3f}" if gap else "",
        f"{gap.limit(checkup.max_drift):.3f}" if gap else "",
        "FAILED" if verdict.problems else "ok",
    ]


def _notes(verdict: Verdict, checkup: Checkup) -> Iterator[str]:
    if verdict.invalid and not any(isinstance(each, DataError) for each in verdict.problems):
        yield f"{verdict.invalid:,} invalid, allowed by --invalid {checkup.invalid}"
    if verdict.pooled:
        yield f"{verdict.pooled:,} in small or unseen groups"
    if verdict.missing is not None and not verdict.column.profile:
        yield "no profile to measure drift from"
    if verdict.has_too_few_rows:
        yield "too few rows to judge drift"


def problems(verdict: Verdict) -> list[str]:
    return list(map(_worded, verdict.problems))


def _worded(problem: DataError | Change) -> str:
    if isinstance(problem, DataError):
        return problem.problem
    aspect, figure, before, now, at, group = problem
    shown = [f"{100 * before:.3g}%", f"{100 * now:.3g}%"]
    if figure in _IN_UNITS:  # times and years differ only in their last digits
        digits = 6 if abs(now - before) > 1e-3 * abs(before) else 12
        shown = [f"{before:.{digits}g}", f"{now:.{digits}g}"]
    figures = _FIGURES[figure].format(*at, before=shown[0], now=shown[1])
    return f"{figures} ({aspect.name.lower()}{f', in group {listing(group)}' if group else ''})"


def say_failures(checkup: Checkup) -> None:
    say(f"xform: check failed: {problem}" for problem in _failures(checkup, _MOST_PROBLEMS))


def _failures(checkup: Checkup, most: int = sys.maxsize) -> Iterator[str]:
    if not checkup.rows:
        yield "there are no rows"
    for verdict in checkup.failed:
        column, worded = f"column {quote(verdict.name)}: ", problems(verdict)
        yield from (each if column in each else column + each for each in worded[:most])
        if len(worded) > most:
            yield f"{column}{len(worded) - most} more, which --json lists"


def document(checkup: Checkup) -> dict[str, Any]:
    return {
        "passed": checkup.passed,
        "rows": checkup.rows,
        "max_drift": checkup.max_drift,
        "problems": list(_failures(checkup)),
        "absent": checkup.absent,
        "columns": [
            {
                "name": verdict.name,
                "passed": not verdict.problems,
                "missing": verdict.missing,
                "invalid": verdict.invalid,
                "beyond": verdict.beyond,
                "drift": verdict.drift and verdict.drift.size,
                "limit": verdict.drift and verdict.drift.limit(checkup.max_drift),
                "problems": problems(verdict),
                "notes": list(_notes(verdict, checkup)),
            }
            for verdict in checkup.verdicts
        ],
    }

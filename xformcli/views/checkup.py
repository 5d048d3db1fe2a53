"""What `check` prints."""

import sys
from collections.abc import Iterator
from typing import Any

from xformcli.core.errors import counted, quote
from xformcli.passes.check import Checkup, Verdict
from xformcli.views.terminal import label, percent, print_table, say, write

_HEADINGS = ("column", "missing then", "now", "drift", "limit", "verdict")
_MOST_ROWS = 100


def print_checkup(checkup: Checkup) -> None:
    shown = checkup.verdicts if len(checkup.verdicts) <= _MOST_ROWS else checkup.failed[:_MOST_ROWS]
    if shown and checkup.rows:
        rows = [_row(verdict, checkup) for verdict in shown]
        styles = ["red" if verdict.problems else None for verdict in shown]
        print_table(_HEADINGS, rows, sys.stdout, _HEADINGS[1:5], ("column", "verdict"), styles)
    if checkup.passed:
        write(
            f"Passed: {counted(len(checkup.verdicts), 'column')}, {counted(checkup.rows, 'row')}.\n"
        )
    say_failures(checkup)


def _row(verdict: Verdict, checkup: Checkup) -> list[str]:
    profile, gap = verdict.profile, verdict.drift
    return [
        label(verdict.name),
        percent(profile.missing, profile.rows) if profile else "",
        "" if verdict.missing is None else percent(verdict.missing, checkup.rows),
        f"{gap.size:.3f}" if gap else "",
        f"{gap.limit(checkup.max_drift):.3f}" if gap else "",
        "; ".join(["FAILED" if verdict.problems else "ok", *verdict.notes]),
    ]


def say_failures(checkup: Checkup) -> None:
    say(f"xform: check failed: {problem}" for problem in _problems(checkup))


def _problems(checkup: Checkup) -> Iterator[str]:
    if not checkup.rows:
        yield "there are no rows"
    for verdict in checkup.failed:
        column = f"column {quote(verdict.name)}: "
        yield from (each if column in each else column + each for each in verdict.problems)


def document(checkup: Checkup) -> dict[str, Any]:
    return {
        "passed": checkup.passed,
        "rows": checkup.rows,
        "max_drift": checkup.max_drift,
        "problems": list(_problems(checkup)),
        "columns": [
            {
                "name": verdict.name,
                "passed": not verdict.problems,
                "missing": verdict.missing,
                "invalid": verdict.invalid,
                "drift": verdict.drift and verdict.drift.size,
                "limit": verdict.drift and verdict.drift.limit(checkup.max_drift),
                "problems": verdict.problems,
                "notes": verdict.notes,
            }
            for verdict in checkup.verdicts
        ],
    }

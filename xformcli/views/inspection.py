"""What `inspect` prints."""

import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from xformcli.analysis.auto import Candidate
from xformcli.core.errors import counted, listing
from xformcli.passes.inspect import InspectedColumn, Inspection
from xformcli.views.formulas import steps_in_brief
from xformcli.views.terminal import (
    brief,
    console,
    label,
    percent,
    print_table,
    shape_figure,
    shell_word,
    sparkline,
    write,
)

_HEADINGS = ("column", "kind", "gaps", "min", "max", "skew", "kurt", "shape", "auto")


def print_inspection(found: Inspection, command: str | None) -> None:
    width = console(sys.stdout).width
    write(f"{counted(found.rows, 'row')}, {counted(len(found.columns), 'column')}\n\n")
    rows = [_row(column, found.rows) for column in found.columns]
    taken = sum(
        max(len(row[at]) for row in [_HEADINGS, *rows]) + 1 for at in range(1, len(_HEADINGS))
    )
    for row in rows:
        row[0] = label(row[0], max(width - taken - 1, 12))
    styles = [None if column.pick else "dim" for column in found.columns]
    print_table(_HEADINGS, rows, sys.stdout, _HEADINGS[2:7], _HEADINGS[:1], styles, gap=1)
    for column in found.columns:
        if column.candidates:
            _print_candidates(column)
    paragraphs = (
        textwrap.fill(
            each, width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
        for each in _explanations(found)
    )
    write("".join(f"\n{paragraph}" for paragraph in paragraphs) + "\n")
    write(f"\nRecommended:\n{command}\n" if command else "\nNo column needs a transform.\n")


def _row(column: InspectedColumn, rows: int) -> list[str]:
    summary, figures = column.summary, ["", "", "", ""]
    if summary.count:
        figures[:2] = brief(summary.min), brief(summary.max)
    if column.pick and not summary.is_constant:
        figures[2:] = shape_figure(summary.moments.skew), shape_figure(summary.moments.kurtosis)
    gaps = percent(column.missing, rows) if column.missing else ""
    picked = column.pick.candidate.label if column.pick else ""
    return [column.name, column.kind.value, gaps, *figures, sparkline(summary), picked]


def _print_candidates(column: InspectedColumn) -> None:
    assert column.pick
    write(f"\n{label(column.name)}: {column.pick.reason}\n")
    rows, styles = [], []
    for candidate in column.candidates:
        after = column.summary.map(candidate.step.forward)
        is_picked = candidate.label == column.pick.candidate.label
        rows.append([
            f"{'>' if is_picked else ' '} {candidate.label}",
            f"{candidate.distance:.3f}",
            shape_figure(after.moments.skew),
            shape_figure(after.moments.kurtosis),
            sparkline(after),
            steps_in_brief([candidate.step]).partition(" ")[2],
        ])  # fmt: skip
        styles.append("bold" if is_picked else None)
    headings = ("  candidate", "distance", "skew", "kurt", "shape", "parameters")
    print_table(headings, rows, sys.stdout, headings[1:4], headings[-1:], styles)


def _explanations(found: Inspection) -> Iterator[str]:
    picks, left, codes = defaultdict(list), defaultdict(list), defaultdict(list)
    for column in found.columns:
        if column.pick and not column.candidates:
            picks[f"{column.pick.candidate.label}, as {column.pick.why}"].append(column.name)
        elif column.why_left and not column.pick:
            left[str(column.why_left)].append(column.name)
        if column.missing_code is not None:
            codes[f"{column.missing_code:.0f}"].append(column.name)
    for why, names in picks.items():
        yield f"{why}: {listing(names, 4)}"
    for why, names in left.items():
        yield f"Left alone ({why}): {listing(names, 4)}"
    for code, names in codes.items():
        where = listing(names, 4)
        yield f"{code} looks like a code for missing in {where}; if so, pass --na {code}"
    if infinite := [column.name for column in found.columns if column.infinite]:
        yield f"Infinite values in {listing(infinite, 4)}; --invalid missing blanks them"
    if any(column.candidates for column in found.columns):
        yield "Distance is the typical gap, in sd, between the output and normal scores."


def recommended_command(
    found: Inspection, inputs: Sequence[str], flags: Sequence[str]
) -> str | None:
    if not (picked := [column for column in found.columns if column.pick]):
        return None
    words = [
        "xform",
        "fit",
        *(f"./{each}" if each.startswith("-") and each != "-" else each for each in inputs),
    ]
    words += ["-o", _output_name(inputs), *flags]
    for code in dict.fromkeys(
        each.missing_code for each in picked if each.missing_code is not None
    ):
        words += ["--na", f"{code:.0f}"]
    for columns in [column.name for column in picked] if found.is_narrowed else ["*"]:
        words += ["-t", "auto", columns]
    if any(column.infinite for column in picked):
        words += ["--invalid", "missing"]
    return " ".join(map(shell_word, words))


def _output_name(inputs: Sequence[str]) -> str:
    name = PurePath(inputs[0]).name if len(inputs) == 1 else ""
    stem = name.partition(".")[0].lstrip("-")
    ending = "parquet" if name.lower().endswith(".parquet") else "csv"
    return f"{stem if stem and not set(stem) & set('*?[') else 'data'}_xform.{ending}"


def document(found: Inspection, command: str | None) -> dict[str, Any]:
    columns = [_entry(column, found.rows) for column in found.columns]
    return {"rows": found.rows, "columns": columns, "command": command}


def _entry(column: InspectedColumn, rows: int) -> dict[str, Any]:
    summary, pick = column.summary, column.pick
    entry: dict[str, Any] = {
        "name": column.name,
        "kind": column.kind.value,
        "missing": column.missing,
        "missing_share": column.missing / max(rows, 1),
        "auto": pick and pick.candidate.label,
        "reason": pick.reason if pick else column.why_left and str(column.why_left),
    }
    if summary.count:
        entry |= {"min": summary.min, "median": summary.median, "max": summary.max}
        entry |= {key: value for key, value in summary.moments._asdict().items() if key != "size"}
        entry |= {"infinite": column.infinite, "likely_missing_code": column.missing_code}
    if column.candidates:
        entry["candidates"] = [_score(candidate, column) for candidate in column.candidates]
    return entry


def _score(candidate: Candidate, column: InspectedColumn) -> dict[str, Any]:
    after = column.summary.map(candidate.step.forward).moments
    return {
        "transform": candidate.label,
        "distance": candidate.distance,
        "skew": after.skew,
        "kurtosis": after.kurtosis,
    }

"""What `inspect` prints."""

import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from xformcli.analysis.auto import Candidate
from xformcli.core.errors import counted, quote
from xformcli.core.reasons import Why
from xformcli.passes.inspect import InspectedColumn, Inspection
from xformcli.summary.column import Summary
from xformcli.transforms.shared.power import Power
from xformcli.views.terminal import (
    brief,
    label,
    notes,
    parameters,
    percent,
    print_table,
    shape_figure,
    shell_word,
    sparkline,
    write,
)

_HEADINGS = ("column", "kind", "gaps", "min", "max", "skew", "kurt", "shape", "auto")
_KINDS = {Why.TEXT: "mixed", Why.IDENTIFIER: "id", Why.FLAG: "flag", Why.EMPTY: "empty"}
_KINDS |= {Why.CONSTANT: "constant", Why.LEADING_ZEROS: "codes", Why.LONG_DIGITS: "codes"}


def print_inspection(found: Inspection, command: str | None) -> None:
    write(f"{counted(found.rows, 'row')}, {counted(len(found.columns), 'column')}\n\n")
    rows = [_row(column, found.rows) for column in found.columns]
    styles = [None if column.pick else "dim" for column in found.columns]
    print_table(_HEADINGS, rows, sys.stdout, _HEADINGS[2:7], (), styles, gap=1)
    for column in found.columns:
        if column.candidates:
            _print_candidates(column)
    for paragraph in notes(((text, quote(name)) for text, name in _remarks(found)), sys.stdout):
        write(f"\n{paragraph}")
    if any(column.candidates for column in found.columns):
        write("\nDistance is the typical gap, in sd, between the output and normal scores.")
    write(f"\n\nRecommended:\n{command}\n" if command else "\n\nNo column needs a transform.\n")


def _kind(column: InspectedColumn) -> str:
    kind = _KINDS.get(column.why_left.why) if column.why_left else None
    return "text" if column.is_text else kind or "number"


def _row(column: InspectedColumn, rows: int) -> list[str]:
    summary, figures = column.summary, ["", "", "", ""]
    if summary.count:
        figures[:2] = brief(summary.min), brief(summary.max)
    if column.pick and not summary.is_constant:
        figures[2:] = shape_figure(summary.moments.skew), shape_figure(summary.moments.kurtosis)
    gaps = percent(column.missing, rows) if column.missing else ""
    picked = column.pick.label if column.pick else ""
    return [label(column.name), _kind(column), gaps, *figures, sparkline(summary), picked]


def _print_candidates(column: InspectedColumn) -> None:
    assert column.pick
    picked, rows, intervals = column.pick.label, [], ""
    (heading,) = notes([(f"{picked}, as {column.pick.reason}", quote(column.name))], sys.stdout)
    write(f"\n{heading}\n")
    for candidate in column.candidates:
        score = _score(candidate, column.summary)
        rows.append([
            f"{'>' if candidate.label == picked else ' '} {candidate.label}",
            f"{candidate.distance:.3f}",
            *(shape_figure(score[key]) for key in ("skew", "kurtosis")),
            sparkline(column.summary.map(candidate.step.forward)),
            parameters([candidate.step]),
        ])  # fmt: skip
        if ends := score.get("lambda_interval"):
            span = " to ".join("unbounded" if end is None else f"{end:.4g}" for end in ends)
            intervals += f"{candidate.label}: lambda {score['lambda']:.4g}, 95% interval {span}\n"
    headings = ("  candidate", "distance", "skew", "kurt", "shape", "parameters")
    styles = ["bold" if each.label == picked else None for each in column.candidates]
    print_table(headings, rows, sys.stdout, headings[1:4], headings[-1:], styles)
    write(intervals)


def _remarks(found: Inspection) -> Iterator[tuple[str, str]]:
    for column in sorted(found.columns, key=lambda column: not column.pick):
        if column.pick and not column.candidates:
            yield f"{column.pick.label}, as {column.pick.why}", column.name
        elif column.why_left and not column.pick:
            yield f"Left alone ({column.why_left})", column.name
    for column in found.columns:
        for code, _ in column.codes:
            yield f"{code} looks like a code for missing (if so, pass --na {code})", column.name
        if column.infinite:
            yield "Infinite values (--invalid missing blanks them)", column.name


def recommended_command(
    found: Inspection, inputs: Sequence[str], flags: Sequence[str]
) -> str | None:
    if not (picked := [column for column in found.columns if column.pick]):
        return None
    paths = (f"./{each}" if each.startswith("-") and each != "-" else each for each in inputs)
    words = ["xform", "fit", *paths, "-o", _output_name(inputs), *flags]
    for code, is_certain in dict.fromkeys(code for column in picked for code in column.codes):
        words += ["--na", code] if is_certain else []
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
        "kind": _kind(column),
        "missing": column.missing,
        "missing_share": column.missing / max(rows, 1),
        "auto": pick and pick.label,
        "reason": pick.reason if pick else column.why_left and str(column.why_left),
    }
    if summary.count:
        entry |= {"min": summary.min, "median": summary.median, "max": summary.max}
        entry |= {key: value for key, value in summary.moments._asdict().items() if key != "size"}
        code = float(column.codes[0].text) if column.codes else None
        entry |= {"infinite": column.infinite, "likely_missing_code": code}
    if column.candidates:
        entry["candidates"] = [_score(each, column.summary) for each in column.candidates]
    return entry


def _score(candidate: Candidate, summary: Summary) -> dict[str, Any]:
    after = summary.map(candidate.step.forward).moments
    score: dict[str, Any] = {"transform": candidate.label, "distance": candidate.distance}
    if isinstance(power := candidate.step.transform, Power):
        ends = [end if math.isfinite(end) else None for end in power.lambda_interval(summary)]
        score |= {"lambda": power.params["lambda"], "lambda_interval": ends}
    return score | {"skew": after.skew, "kurtosis": after.kurtosis}

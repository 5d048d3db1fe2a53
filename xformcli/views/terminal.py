"""Writing to a terminal, where users' own text must stay text."""

import json
import os
import shlex
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from xformcli.core.errors import printable
from xformcli.core.options import STANDARD_STREAM
from xformcli.files.outputs import explaining_write_errors
from xformcli.steps.step import Step
from xformcli.summary.column import Summary

if TYPE_CHECKING:
    from rich.console import Console

_BARS = " ▁▂▃▄▅▆▇█"
_WIDTH_OF_A_LOG = 200
_UNBROKEN = "\N{NO-BREAK SPACE}"


def write(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    with explaining_write_errors(STANDARD_STREAM):
        stream.write(text.encode(stream.encoding, "replace").decode(stream.encoding))
        stream.flush()


def say(lines: Iterable[str]) -> None:
    if sys.stderr:
        write("".join(f"{line}\n" for line in lines), sys.stderr)


def print_json(document: Any) -> None:
    write(json.dumps(document, indent=2, allow_nan=False, default=np.ndarray.tolist) + "\n")


def console(stream: TextIO) -> "Console":
    from rich.console import Console

    is_log = stream and stream is sys.stderr and not stream.isatty() and "COLUMNS" not in os.environ
    return Console(
        file=stream,
        width=_WIDTH_OF_A_LOG if is_log else None,
        markup=False,
        emoji=False,
        highlight=False,
        # NO_COLOR would leave bold on.
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


def print_table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    stream: TextIO,
    numeric: Sequence[str] = (),
    wrapping: Sequence[str] = (),
    styles: Sequence[str | None] = (),
    gap: int = 2,
    spare: str = "",
) -> None:
    """Empty columns are left out. To fit, those in `wrapping` take more lines; or else the column
    `spare` is cut short, and then the names in the first.
    """
    from rich.cells import cell_len
    from rich.table import Table

    screen, columns = console(stream), dict(zip(headings, zip(*rows, strict=True), strict=True))
    widths = {key: max(map(cell_len, [key, *each])) for key, each in columns.items() if any(each)}
    room = screen.width + gap - sum(widths.values()) - gap * len(widths)
    if room < 0 and spare in widths and (room := room + widths.pop(spare) + gap) >= 14 + gap:
        cut = (textwrap.shorten(cell, room - gap, placeholder=" …") for cell in columns[spare])
        columns[spare], widths[spare] = tuple(cut), room - gap
    if room < 0 and (spare or not wrapping):
        most = max(widths[headings[0]] + room, 12)
        columns[headings[0]] = tuple(label(name, most) for name in columns[headings[0]])
    table = Table(box=None, pad_edge=False, padding=(0, gap, 0, 0), header_style="bold")
    for heading in widths:
        justify: Any = "right" if heading in numeric else "left"
        table.add_column(heading, justify=justify, overflow="fold", no_wrap=heading not in wrapping)
    for at in range(len(rows)):
        table.add_row(*(columns[key][at] for key in widths), style=styles[at] if styles else None)
    with screen.capture() as captured:
        screen.print(table)
    write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()), stream)


def notes(remarks: Iterable[tuple[str, str]], stream: TextIO, most: int = 8) -> Iterator[str]:
    """From pairs of a remark and what it is about: each remark once, wrapped, with its subjects."""
    subjects = defaultdict(list)
    for remark, subject in remarks:
        subjects[remark].append(subject.replace(" ", _UNBROKEN))
    for remark, each in subjects.items():
        more = f" and {len(each) - most:,} more" if len(each) > most else ""
        text, width = f"{remark}: {', '.join(each[:most])}{more}", console(stream).width
        lines = textwrap.fill(text, width, subsequent_indent="    ", break_on_hyphens=False)
        yield lines.replace(_UNBROKEN, " ")


def chain_name(steps: Sequence[Step]) -> str:
    """As a rule would spell it: a standardized log is log+zscore."""
    return "+".join(each.transform.name + ("+zscore" if each.standardize else "") for each in steps)


def parameters(steps: Sequence[Step]) -> str:
    return " + ".join(filter(None, (step.transform.in_brief() for step in steps)))


def label(name: str, width: int = 60) -> str:
    """A column's name, shortened in the middle, since names often differ only at one end."""
    shown = printable(name) if name.strip() else "(unnamed)"
    return shown if len(shown) <= width else f"{shown[: width // 2]}…{shown[-((width - 1) // 2) :]}"


def brief(number: float, digits: int = 3) -> str:
    """Such as 0.25, 2010, 51.2k or 1e-9. Three digits take at most seven characters."""
    size = abs(float(f"{number:.{digits}g}"))
    if size and not 1e-3 <= size < 1e15:
        leading, _, power = f"{number:.{digits - 3}e}".partition("e")
        return f"{float(leading):.{digits}g}e{int(power)}"
    for unit, scale in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if size >= max(scale, 1e4):
            return f"{number / scale:.{digits}g}{unit}"
    return f"{number:.{max(digits, 4) if size >= 1000 else digits if size >= 1 else digits - 1}g}"


def shape_figure(number: float) -> str:
    """A skew or a kurtosis."""
    return f"{round(number, 2) + 0:.2f}" if abs(number) < 9.995 else brief(number)


def percent(part: float, whole: float) -> str:
    if 0 < part < 0.005 * whole:
        return "<1%"
    return ">99%" if 0.995 * whole <= part < whole else f"{part / max(whole, 1):.0%}"


def histogram(summary: Summary, low: float, high: float, bins: int) -> Any:
    """The share of the rows in each of some equal bins. Values outside go to the end bins."""
    places = (summary.values / 2 - low / 2) / (high / 2 - low / 2 or 1) * bins
    # A rounded value is spread over its step, or some bins would get more steps than others.
    gaps = np.diff(places)
    reach = (np.minimum(np.append(gaps, 2), np.append(2, gaps)) / 2).clip(1e-9, 1)
    reach[reach == 1] = 1e-9
    corners = np.column_stack([places - reach, places + reach]).ravel()
    shares_below = np.repeat(np.append(0, np.cumsum(summary.shares)), 2)[1:-1]
    at_edges = np.interp(np.arange(1, bins), corners, shares_below)
    return np.diff(at_edges, prepend=0, append=1).round(12)


def sparkline(summary: Summary, width: int = 8) -> str:
    if not summary.count:
        return ""
    low, high = summary.quantiles([0.005, 0.995])
    if low == high:
        low, high = summary.min, summary.max
    shares = histogram(summary, low, high, width)
    return "".join(_BARS[level] for level in np.ceil(shares / shares.max() * 8).astype(int))


def shell_word(word: str) -> str:
    """Quoted for pasting, with control characters and stray bytes spelled out."""
    if word.isprintable():
        return shlex.quote(word)
    spelled = (
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}"
        for byte in os.fsencode(word)
    )
    return f"$'{''.join(spelled)}'"

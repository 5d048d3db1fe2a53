"""Writing to a terminal, where users' own text must stay text."""

import json
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from xformcli.core.errors import printable
from xformcli.core.options import STANDARD_STREAM
from xformcli.files.outputs import explaining_write_errors
from xformcli.summary.column import Summary

if TYPE_CHECKING:
    from rich.console import Console

_BARS = " ▁▂▃▄▅▆▇█"
_WIDTH_OF_A_LOG = 200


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

    is_log = stream is sys.stderr and not stream.isatty() and "COLUMNS" not in os.environ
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
    numeric: Iterable[str] = (),
    wrapping: Iterable[str] = (),
    styles: Sequence[str | None] = (),
    gap: int = 2,
) -> None:
    """Columns with nothing in them are left out. Only those in `wrapping` give up width."""
    from rich.table import Table

    used = [at for at in range(len(headings)) if any(row[at] for row in rows)]
    table = Table(box=None, pad_edge=False, padding=(0, gap, 0, 0), header_style="bold")
    for heading in (headings[at] for at in used):
        justify: Any = "right" if heading in numeric else "left"
        table.add_column(heading, justify=justify, overflow="fold", no_wrap=heading not in wrapping)
    for at, row in enumerate(rows):
        table.add_row(*(row[each] for each in used), style=styles[at] if styles else None)
    screen = console(stream)
    with screen.capture() as captured:
        screen.print(table)
    write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()), stream)


def label(name: str, width: int = 60) -> str:
    """A column's name, shortened in the middle, since names often differ only at one end."""
    shown = printable(name) if name.strip() else "(unnamed)"
    return shown if len(shown) <= width else f"{shown[: width // 2]}…{shown[-((width - 1) // 2) :]}"


def brief(number: float) -> str:
    """About three digits, in at most seven characters."""
    size = abs(float(f"{number:.3g}"))
    if size and not 1e-3 <= size < 1e15:
        return _exponent(number)
    for unit, scale in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if size >= max(scale, 1e4):
            return f"{number / scale:.3g}{unit}"
    return f"{number:.0f}" if size >= 100 else f"{number:.{3 if size >= 1 else 2}g}"


def _exponent(number: float) -> str:
    digit, _, power = f"{number:.0e}".partition("e")
    return f"{digit}e{int(power)}"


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
    return np.diff(np.interp(np.arange(1, bins), corners, shares_below), prepend=0, append=1).round(
        12
    )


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

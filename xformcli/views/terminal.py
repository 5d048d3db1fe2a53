"""Writing to a terminal, where users' own text must stay text."""

import json
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from xformcli.errors import printable
from xformcli.summary import Summary
from xformcli.tables.outputs import explaining_write_errors
from xformcli.tables.sources import STANDARD_STREAM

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


def say_remarks(remarks: Sequence[str]) -> None:
    say([f"Read with {', '.join(remarks)}."] if remarks else [])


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
    for limit, unit in ((1e15, ""), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e4, "k")):
        if abs(number) >= limit:
            scale = 1e3 if unit == "k" else limit
            return (
                f"{number / scale:.4g}"[: 4 + (number < 0)].rstrip(".") + unit
                if unit
                else _exponent(number)
            )
    if abs(number) >= 100:
        return f"{number:.0f}"
    return (
        f"{number:.{3 if abs(number) >= 1 else 2}g}"
        if abs(number) >= 1e-3 or not number
        else _exponent(number)
    )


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
    return np.bincount(places.clip(0, bins - 1).astype(np.intp), summary.shares, bins)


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

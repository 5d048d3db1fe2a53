"""CSV rows one at a time, with their lines: for the top and foot of a file, and for faults."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from xformcli.core.errors import counted
from xformcli.formats.csv.cutting import Syntax

_LINE = re.compile(rb"([^\r\n]*)(\r\n|\r|\n|\Z)")


class Record(NamedTuple):
    cells: list[bytes]
    line: int
    """How many lines come before it."""
    start: int
    end: int
    is_blank: bool
    """Nothing but separators and spaces."""

    @property
    def filled(self) -> list[bytes]:
        return [cell for cell in self.cells if cell.strip()]


class Malformed(Exception):
    def __init__(self, line: int, problem: str, hint: str) -> None:
        self.line, self.problem, self.hint = line, problem, hint


@cache
def _cell_pattern(syntax: Syntax) -> re.Pattern[bytes]:
    stop = re.escape(syntax.delimiter) + rb"\r\n"
    spaces = b"" if syntax.delimiter == b" " else b" *"
    quoted = rb'%s"([^"]*+(?:""[^"]*+)*+)"%s(?![^%s])' % (spaces * syntax.padded, spaces, stop)
    return re.compile(rb"%s|([^%s]*)" % (quoted, stop))


def read_records(data: bytes, syntax: Syntax) -> Iterator[Record]:
    start = line = 0
    while start < len(data) and (match := _LINE.match(data, start)):
        text, lines = match[1], 1
        if b'"' in text:
            cells, stop = _quoted_cells(data, start, line, syntax)
            lines = len(data[start:stop].splitlines())
            end = stop + (2 if data.startswith(b"\r\n", stop) else stop < len(data))
        else:
            cells, end = text.split(syntax.delimiter), match.end()
            if syntax.padded:
                cells = [cell.strip(b" ") for cell in cells]
        yield Record(cells, line, start, end, not text.strip(b" \t\x1a" + syntax.delimiter))
        start, line = end, line + lines


def _quoted_cells(data: bytes, start: int, line: int, syntax: Syntax) -> tuple[list[bytes], int]:
    cells, position = [], start
    while match := _cell_pattern(syntax).match(data, position):
        if match[1] is not None:
            cells.append(match[1].replace(b'""', b'"'))
        else:
            cell = match[2].strip(b" ") if syntax.padded else match[2]
            # Quotes that pair up inside a bare cell ("Big" Joe) are part of its text.
            if cell.startswith(b'"') and cell.count(b'"') % 2:
                raise Malformed(
                    line + len(data[start : position + 1].splitlines()) - 1,
                    "a quote opens here and is never closed at the end of a cell",
                    'Close the quote, or write a literal one as "" inside a quoted cell.',
                )
            cells.append(cell)
        position = match.end()
        if not data.startswith(syntax.delimiter, position):
            break
        position += 1
    return cells, position


def readable_records(data: bytes, syntax: Syntax) -> Iterator[Record]:
    """The records before the first fault, for samples that may end in the middle of a row."""
    try:
        yield from read_records(data, syntax)
    except Malformed:
        return


def data_records(data: bytes, syntax: Syntax, width: int) -> Iterator[Record]:
    """The records that are rows of the table. With one column, a blank line is a missing value."""
    return (record for record in read_records(data, syntax) if width == 1 or not record.is_blank)


def tidy(data: bytes, syntax: Syntax, width: int, named: int) -> bytes:
    """The same rows in strict CSV, with `width` cells of which only `named` may be filled."""
    lines = []
    for record in data_records(data, syntax, width):
        cells = record.cells
        if len(cells) != width or any(cell.strip() for cell in cells[named:]):
            expected = named if len(cells) == width else width
            raise Malformed(
                record.line,
                f"the row has {counted(len(cells), 'cell')} where {expected:,} are expected",
                "The row is cut short or has a stray separator. If it is not data, use --skip N or "
                "--skip-footer N; if the separator is another, use --delimiter.",
            )
        lines.append(syntax.delimiter.join(b'"%s"' % cell.replace(b'"', b'""') for cell in cells))
    return b"\n".join([*lines, b""])

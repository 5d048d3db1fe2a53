"""CSV rows one at a time, with their lines: for the top and foot of a file, and for faults."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from xformcli.core.errors import counted
from xformcli.formats.csv.cutting import ALIGNED, Syntax

_LINE = re.compile(rb"([^\r\n]*)(\r\n|\r|\n|\Z)")
_WORD = re.compile(rb'"((?:[^"]|"")*+)"(?!\S)|(\S+)')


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


def read_records(data: bytes, syntax: Syntax, start: int = 0) -> Iterator[Record]:
    line = 0
    while start < len(data) and (match := _LINE.match(data, start)):
        text, lines = match[1], 1
        if syntax == ALIGNED:
            words = _WORD.findall(text) or [(b"", b"")]
            cells, end = [bare or inner.replace(b'""', b'"') for inner, bare in words], match.end()
        elif b'"' in text:
            cells, stop = _quoted_cells(data, start, line, syntax)
            lines = len(data[start:stop].splitlines())
            end = stop + (2 if data.startswith(b"\r\n", stop) else stop < len(data))
        else:
            cells, end = text.split(syntax.delimiter), match.end()
            if syntax.padded:
                cells = [cell.strip(b" ") for cell in cells]
        yield Record(cells, line, start, end, not text.strip(syntax.bare))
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


def readable_records(data: bytes, syntax: Syntax, start: int = 0) -> Iterator[Record]:
    """The records before the first fault, for samples that may end in the middle of a row."""
    try:
        yield from read_records(data, syntax, start)
    except Malformed:
        return


def quoted(cell: bytes, delimiter: bytes, always: bool = False) -> bytes:
    needs_quotes = always or any(each in cell for each in (delimiter, b'"', b"\r", b"\n"))
    return b'"%s"' % cell.replace(b'"', b'""') if needs_quotes else cell


def unpadded(data: bytes, syntax: Syntax) -> bytes:
    if not syntax.padded:
        return data
    delimiter = re.escape(syntax.delimiter)
    if syntax == ALIGNED:
        if b'"' in data:
            return data
        data = data.replace(b"\t", b" ")
    elif b'"' in data:
        cell = rb'("(?:[^"]|"")*+"|[^%s\r\n]*?)' % delimiter
        return re.sub(rb" *+%s *+(%s|\r|\n|\Z)" % (cell, delimiter), rb"\1\2", data)
    for end in (syntax.delimiter, b"\n", b"\r"):
        while b" " + end in data or end + b" " in data:
            data = data.replace(b" " + end, end).replace(end + b" ", end)
    return data.strip(b" ")


def tidy(data: bytes, syntax: Syntax, width: int) -> bytes:
    """The same lines in strict CSV. Raises at a row of another width, or an unclosed quote."""
    lines = []
    for record in read_records(data, syntax):
        if len(record.cells) != width and not record.is_blank:
            raise wrong_width(record.line, len(record.cells), width)
        line = syntax.delimiter.join(quoted(cell, syntax.delimiter) for cell in record.cells)
        lines.append(line if record.is_blank or line.strip(syntax.bare) else b'""' + line)
    return b"\n".join([*lines, b""])


def wrong_width(line: int, cells: int, width: int) -> Malformed:
    return Malformed(
        line,
        f"the row has {counted(cells, 'cell')} where {width:,} are expected",
        "The row is cut short or has a stray separator. If it is not data, use --skip N or "
        "--skip-footer N; if the separator is another, use --delimiter.",
    )
